//! The error for input that breaks a rule.

use std::fmt::Display;

/// Names the field and the cause, in words fit to show to whoever sent it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

impl Invalid {
    pub fn field(field: impl Display, cause: impl Display) -> Invalid {
        Invalid(format!("{field}: {cause}"))
    }
}

pub fn require(holds: bool, field: &str, cause: impl Display) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::field(field, cause)) }
}

/// The longest id, type, name or key.
pub const MAX_NAME: usize = 255;

/// For what travels in a header or a path.
pub fn check_token(field: &str, text: &str) -> Result<(), Invalid> {
    let fits = (1..=MAX_NAME).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_graphic());
    require(fits, field, "must be 1 to 255 visible ASCII characters, with no spaces")
}

/// For names that people choose. Outer spaces would make two names that look the same.
pub fn check_name(field: &str, text: &str) -> Result<(), Invalid> {
    require(!text.is_empty(), field, "must not be empty")?;
    require(text.len() <= MAX_NAME, field, "must be at most 255 bytes")?;
    require(!text.contains(char::is_control), field, "must not hold control characters")?;
    require(text.trim() == text, field, "must not start or end with a space")
}

/// Reads an optional `partner`. A variable that was never set arrives as `null` or `""`, and taking
/// either for "no partner" would send one customer's data to another.
pub fn check_partner(partner: Option<Option<&str>>) -> Result<&str, Invalid> {
    match partner {
        None => Ok(""),
        Some(None | Some("")) => Err(Invalid::field(
            "partner",
            "must not be empty or null; leave the field out for no partner",
        )),
        Some(Some(name)) => check_name("partner", name).map(|()| name),
    }
}

/// Cuts a stranger's text to a length that is safe to store and show, without control characters.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    text.chars().take(max_chars).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
