//! Hookwax's storage: one trait, on SQLite and PostgreSQL.
