//! Listeners, TLS and database connections shared by the Hookwax server and gate.
