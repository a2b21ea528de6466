//! The kit, tested through its public interface.

mod check;
mod guide;
mod listen;
