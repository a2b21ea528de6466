//! Hookwax's types and rules, free of I/O.
