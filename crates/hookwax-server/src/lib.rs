//! Hookwax's HTTP API, dashboard and partner portal.
