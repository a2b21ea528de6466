//! How values are shown. Nothing here knows of requests.

pub mod causes;
pub mod chart;
pub mod format;
pub mod json;
pub mod labels;
