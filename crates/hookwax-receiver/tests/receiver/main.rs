//! The layer and its stores, as an application uses them.

mod answers;
mod backends;
mod bodies;
mod standard;
mod stores;
mod support;
mod vectors;
mod work;
