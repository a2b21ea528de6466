//! Lays JSON out without parsing it, so that digits, escapes and order stay as they were published.

use askama::Template;
use askama::filters::HtmlSafe;
use hookwax_core::Invalid;
use hookwax_engine::Error;
use serde_json::value::RawValue;

/// Longer text is shown as it is, since markup would multiply it.
const LONGEST_LAID_OUT: usize = 128 * 1024;
const DEEPEST_INDENT: usize = 16;

/// Strings, punctuation and bare words, without the white space between them.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    const PUNCTUATION: [char; 6] = ['{', '}', '[', ']', ',', ':'];
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let length = match rest.chars().next()? {
            '"' => {
                let mut escaped = false;
                let end = rest.bytes().skip(1).position(|byte| {
                    let closes = byte == b'"' && !escaped;
                    escaped = byte == b'\\' && !escaped;
                    closes
                });
                end.map(|at| at + 2)
            }
            first if PUNCTUATION.contains(&first) => Some(1),
            _ => rest.find(|c: char| c.is_ascii_whitespace() || PUNCTUATION.contains(&c)),
        };
        let token;
        (token, rest) = rest.split_at(length.unwrap_or(rest.len()));
        Some(token)
    })
}

/// JSON from a text area, without the indentation that it was given for editing.
pub fn read(field: &str, text: &str) -> Result<Box<RawValue>, Error> {
    serde_json::from_str::<&RawValue>(text)
        .and_then(|valid| RawValue::from_string(tokens(valid.get()).collect()))
        .map_err(|error| Invalid::field(field, format_args!("not valid JSON: {error}")).into())
}

struct Piece {
    /// The white space before it.
    space: String,
    class: &'static str,
    text: String,
}

/// Indented and coloured if it is JSON, and otherwise as it is.
#[derive(Template)]
#[template(
    source = r#"{% for it in pieces %}{{ it.space }}{% if it.class.is_empty() %}{{ it.text }}{% else %}<span class="{{ it.class }}">{{ it.text }}</span>{% endif %}{% endfor %}"#,
    ext = "html"
)]
pub struct Code {
    pieces: Vec<Piece>,
}

impl HtmlSafe for Code {}

impl Code {
    pub fn new(text: &str) -> Code {
        if text.len() > LONGEST_LAID_OUT
            || serde_json::from_str::<serde::de::IgnoredAny>(text).is_err()
        {
            return Code {
                pieces: vec![Piece { space: String::new(), class: "", text: text.into() }],
            };
        }
        let (mut pieces, mut depth, mut before) = (Vec::new(), 0, "");
        let mut tokens = tokens(text).peekable();
        while let Some(token) = tokens.next() {
            let (opened, closes) = (matches!(before, "{" | "["), matches!(token, "}" | "]"));
            depth = depth + usize::from(opened) - usize::from(closes);
            let space = match before {
                ":" => " ".into(),
                _ if before == "," || opened != closes => {
                    format!("\n{}", "  ".repeat(depth.min(DEEPEST_INDENT)))
                }
                _ => String::new(),
            };
            let class = match token.as_bytes()[0] {
                b'"' if tokens.peek() == Some(&":") => "key",
                b'"' => "string",
                b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => "literal",
                _ => "",
            };
            pieces.push(Piece { space, class, text: token.into() });
            before = token;
        }
        Code { pieces }
    }

    pub fn plain(&self) -> String {
        self.pieces.iter().flat_map(|piece| [piece.space.as_str(), &piece.text]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ODD: &str = r#"{"z":12345678901234567890.10,"a":["\\","\", é{",{}],"z":1E+2}"#;

    #[test]
    fn only_white_space_is_added() {
        let laid_out = Code::new(ODD).plain();
        let expected = r#"{
  "z": 12345678901234567890.10,
  "a": [
    "\\",
    "\", é{",
    {}
  ],
  "z": 1E+2
}"#;
        assert_eq!(laid_out, expected);
        assert_eq!(read("data", &laid_out).unwrap().get(), ODD);
    }

    #[test]
    fn other_text_is_left_alone_and_escaped() {
        assert_eq!(Code::new("}} <b>\"").to_string(), "}} &#60;b&#62;&#34;");
    }
}
