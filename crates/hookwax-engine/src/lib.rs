//! Hookwax's intake, delivery lanes and operations.
