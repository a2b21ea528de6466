//! Tests that drive the real `hookwax` program over its command line, HTTP and TLS.

#[macro_use]
mod support;
mod command_line;
mod gate;
mod postgres;
mod receiving;
