//! The event types that an endpoint asks for.

use serde::{Deserialize, Serialize};

use crate::alert::RESERVED_PREFIX;
use crate::{Invalid, check_token, require};

/// A name, a prefix such as `invoice.*`, or `*`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(transparent)]
pub struct Pattern(String);

impl Pattern {
    pub fn all() -> Pattern {
        Pattern("*".into())
    }

    pub fn new(text: &str) -> Result<Pattern, Invalid> {
        check_token("event_types", text)?;
        let name = text.strip_suffix(".*").unwrap_or(text);
        require(
            text == "*" || !(name.is_empty() || name.contains('*')),
            "event_types",
            format_args!("{text} is neither a name nor a pattern such as invoice.*"),
        )?;
        Ok(Pattern(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `*` leaves out the server's own alerts, which must be asked for.
    pub fn matches(&self, event_type: &str) -> bool {
        match self.0.strip_suffix('*') {
            Some("") => !event_type.starts_with(RESERVED_PREFIX),
            Some(prefix) => event_type.starts_with(prefix),
            None => self.0 == event_type,
        }
    }

    /// Whether some type matches both.
    pub fn overlaps(&self, other: &Pattern) -> bool {
        // Read as a type, a pattern is one that it matches, and as general as any.
        self.matches(&other.0) || other.matches(&self.0)
    }
}
