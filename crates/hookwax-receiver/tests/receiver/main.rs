//! The layer and its stores, as an application uses them.
