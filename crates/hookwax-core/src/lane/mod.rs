//! The rules of one endpoint's lane: when it may send, and what follows an answer.

mod breaker;
mod pace;
mod secrets;
mod step;
mod window;

pub use breaker::{Breaker, DISABLE_AFTER};
pub use pace::Pace;
pub use secrets::{SecretChoice, Which};
pub use step::{Next, Step, Tried, next_step};
pub use window::Window;
