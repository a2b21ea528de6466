//! Kinds of value that several commands take.

use std::fmt;
use std::time::Duration;

use clap::builder::{TypedValueParser, ValueParserFactory};
use clap::error::ErrorKind;

/// A value that is never printed. A flag of this type also gets a `--NAME-file` twin.
#[derive(Clone, PartialEq)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Secret {
        Secret(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

/// clap's own parsers repeat a refused value in their errors.
#[derive(Clone)]
pub struct SecretParser;

impl ValueParserFactory for Secret {
    type Parser = SecretParser;
    fn value_parser() -> SecretParser {
        SecretParser
    }
}

impl TypedValueParser for SecretParser {
    type Value = Secret;

    fn parse_ref(
        &self,
        _: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<Secret, clap::Error> {
        let text = value.to_str().filter(|text| !text.is_empty());
        text.map(|text| Secret(text.to_owned())).ok_or_else(|| {
            let flag = arg.and_then(clap::Arg::get_long).unwrap_or_default();
            clap::Error::raw(ErrorKind::InvalidValue, format!("--{flag} is empty or not text\n"))
        })
    }
}

/// Parses `90s`, `12h` or `30d`.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let parse = || {
        let span: jiff::Span = if text == "0" { jiff::Span::new() } else { text.parse().ok()? };
        span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    };
    parse().ok_or("expected a length of time with its unit, such as 90s, 15m, 12h or 30d")
}

/// Parses a number of bytes, with or without a unit.
pub fn size(text: &str) -> Result<u64, &'static str> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let (number, unit) = text.split_at(digits);
    let parse = || {
        let unit: u64 = match unit.trim().to_ascii_lowercase().as_str() {
            "" | "b" => 1,
            "kb" => 1_000,
            "mb" => 1_000_000,
            "gb" => 1_000_000_000,
            "kib" => 1 << 10,
            "mib" => 1 << 20,
            "gib" => 1 << 30,
            _ => return None,
        };
        number.parse::<u64>().ok()?.checked_mul(unit)
    };
    parse().ok_or("expected a whole number of bytes, such as 65536, 512KiB, 4MiB or 1GiB")
}

/// Parses an `http` or `https` URL.
pub fn http_url(text: &str) -> Result<url::Url, &'static str> {
    let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected a URL that starts with http:// or https://")
}

/// Parses an RFC 3339 time, a date (at midnight UTC), or a length of time before now.
pub fn moment(text: &str) -> Result<hookwax_core::Time, &'static str> {
    let now = hookwax_core::Time(jiff::Timestamp::now().as_millisecond());
    let exact = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse());
    exact.or_else(|_| duration(text).map(|ago| now - ago)).map_err(
        |_| "expected a time such as 2026-10-29T10:12:45Z, a date, or how long ago, such as 2h",
    )
}

/// Parses JSON, given in place or as `@FILE`, and keeps its bytes.
pub fn json(text: &str) -> Result<Box<serde_json::value::RawValue>, String> {
    let text = match text.strip_prefix('@') {
        Some(path) => {
            std::fs::read_to_string(path).map_err(|error| format!("cannot read it: {error}"))?
        }
        None => text.to_owned(),
    };
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("not valid JSON: {error}"))
}

/// Parses an address to listen on.
pub fn address(text: &str) -> Result<std::net::SocketAddr, &'static str> {
    let address = text.replacen("localhost:", "127.0.0.1:", 1).parse();
    address.map_err(|_| "expected an IP address and a port, such as 127.0.0.1:8470 or [::]:8470")
}
