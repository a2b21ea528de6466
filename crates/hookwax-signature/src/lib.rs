//! Sign and verify Hookwax and Standard Webhooks requests.
