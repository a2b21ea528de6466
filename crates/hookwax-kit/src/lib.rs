//! Tools for webhook receivers: the gate, a local listener, a conformance check and a partner guide.

pub mod check;
pub mod gate;
pub mod guide;
pub mod listen;
