//! Reading JSON that people and programs send.

use serde::{Deserialize, Deserializer};

use crate::{Invalid, excerpt};

/// Levels of nesting in one event, whose own object is the first.
pub const MAX_DEPTH: usize = 128;

/// The document without a byte order mark and the white space around it.
pub fn text(bytes: &[u8]) -> Result<&str, Invalid> {
    let text = std::str::from_utf8(bytes).map_err(|error| {
        Invalid(format!(
            "the body is not UTF-8 (at byte {}); save it as UTF-8",
            error.valid_up_to()
        ))
    })?;
    Ok(text.trim_start_matches('\u{feff}').trim_ascii())
}

/// Reads one object, with an error that names the field.
pub fn object<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Invalid> {
    // serde would also fill a struct from an array, by position.
    if !text.starts_with('{') {
        return Err(Invalid("expected a JSON object".into()));
    }
    // Tracking the path costs time, so it is done only to explain a failure.
    serde_json::from_str(text).map_err(|error| {
        let mut reader = serde_json::Deserializer::from_str(text);
        let path = serde_path_to_error::deserialize::<_, T>(&mut reader).err();
        let path = path.map(|error| error.path().to_string()).filter(|path| path != ".");
        let cause = excerpt(&without_quoted_value(&error.to_string()), 600);
        match path {
            _ if !error.is_data() => Invalid(format!("not valid JSON: {cause}")),
            Some(path) => Invalid::field(excerpt(&path, 200), cause),
            None => Invalid(cause),
        }
    })
}

/// serde repeats a string of the wrong type in its message, and that string may be a secret.
fn without_quoted_value(message: &str) -> String {
    match (message.find("string \""), message.rfind("\", expected")) {
        (Some(start), Some(end)) if start < end => {
            format!("{}string{}", &message[..start], &message[end + 1..])
        }
        _ => message.to_owned(),
    }
}

/// For `deserialize_with`: tells a field that is `null` from one that is left out.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Whether valid JSON nests more than `limit` levels.
pub fn nests_deeper_than(json: &str, limit: usize) -> bool {
    // This count is vectorised, and settles nearly every event.
    let opens = |chunk: &[u8]| chunk.iter().map(|&b| u8::from(b | 0x20 == b'{')).sum::<u8>();
    if json.as_bytes().chunks(128).map(|chunk| usize::from(opens(chunk))).sum::<usize>() <= limit {
        return false;
    }
    let (mut depth, mut in_string, mut escaped) = (0, false, false);
    json.bytes().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
        depth > limit
    })
}
