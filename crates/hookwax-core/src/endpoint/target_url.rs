//! URLs as they are saved, which is as they go on the request line.

use std::fmt::Write;

use url::Url;

use crate::{Invalid, require};

const MAX_LENGTH: usize = 4096;

/// No error repeats the URL, which may hold a token.
pub fn normalise_url(field: &str, text: &str) -> Result<Url, Invalid> {
    let text = text.trim();
    require(!text.contains(char::is_control), field, "must not hold control characters")?;
    let mut url = Url::parse(text).map_err(|error| {
        Invalid::field(
            field,
            format_args!("{error}; it should look like https://example.com/webhooks"),
        )
    })?;
    require(matches!(url.scheme(), "http" | "https"), field, "must start with https://")?;
    let bare = url.username().is_empty() && url.password().is_none();
    require(bare, field, "must not hold a user or password; put them in an Authorization header")?;
    require(url.port() != Some(0), field, "must not have port 0")?;
    url.set_fragment(None);
    url.set_path(&escape_path(url.path()));
    require(url.as_str().len() <= MAX_LENGTH, field, "must be at most 4,096 bytes")?;
    http::Uri::try_from(url.as_str()).map_err(|error| Invalid::field(field, error))?;
    Ok(url)
}

/// Browsers' URL rules let some characters through that RFC 3986 does not, and a proxy that
/// escapes them on the way would break the signature.
pub(super) fn escape_path(path: &str) -> String {
    let bytes = path.as_bytes();
    let mut escaped = String::with_capacity(path.len());
    for (index, &byte) in bytes.iter().enumerate() {
        let next_two = bytes.get(index + 1..index + 3);
        let starts_escape =
            byte == b'%' && next_two.is_some_and(|two| two.iter().all(u8::is_ascii_hexdigit));
        if byte.is_ascii_alphanumeric() || b"/-._~!$&'()*+,;=:@".contains(&byte) || starts_escape {
            escaped.push(char::from(byte));
        } else {
            write!(escaped, "%{byte:02X}").expect("writing to a string cannot fail");
        }
    }
    escaped
}
