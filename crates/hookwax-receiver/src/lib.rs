//! Verify signed webhooks, refuse replays and handle each event once: a tower layer.
