//! Tests that drive the real `hookwax` program over its command line, HTTP and TLS.

#[macro_use]
mod support;
mod command_line;
mod formats;
mod gate;
mod manual;
mod postgres;
mod receiving;
mod server;
mod soak;
