//! Finds out why a signature fails, by trying the usual mistakes until one matches.

use std::fmt;

use crate::{Invalid, Request, SecretError, Verifier};

/// Why a request failed. Its `Display` gives the cause and the fix, and never the secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// A header is missing, repeated or malformed.
    Headers(Invalid),
    /// The signature is right, but the timestamp is too far from now.
    Clock(Invalid),
    /// The sender signed this other path.
    Path(String),
    /// The sender signed this other method.
    Method(&'static str),
    /// The body changed on the way, as described.
    Body(&'static str),
    /// The two secrets differ, as described.
    Secret(&'static str),
    /// None of the usual mistakes fits.
    Unknown,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Headers(invalid) => invalid.fmt(f),
            Self::Clock(invalid) => write!(
                f,
                "the signature is right, but {invalid}. Check both clocks, and that the timestamp \
                 is in seconds"
            ),
            Self::Path(path) => write!(
                f,
                "the sender signed the path {path:?}. Verify against that path, or set the \
                 endpoint's signed_path to the one that arrives"
            ),
            Self::Method(method) => write!(f, "the sender signed the method {method}"),
            Self::Body(change) => {
                write!(f, "the body {change} after signing. Verify the raw bytes as they arrived")
            }
            Self::Secret(difference) => write!(f, "{difference}. Save the secret again without it"),
            Self::Unknown => f.write_str(
                "the signature does not match. Most often the secret is another one; else a proxy \
                 rewrote the path, or the body was parsed and serialised again",
            ),
        }
    }
}

/// Why `request` does not verify with `secret` at the time `now`, or `None` if it does.
///
/// This signs the body many times and says more than a stranger should hear. It is for a
/// developer's terminal, not for the answer of a receiver in production.
///
/// ```
/// use hookwax_signature::{Cause, Key, Request, Signed, explain};
///
/// let (method, timestamp, nonce, body) = ("POST", "1700000000", "n1", b"{}");
/// let signature = Key::new("s")?.sign(&Signed { method, path: "/hook/", timestamp, nonce, body });
/// let headers =
///     [("x-timestamp", timestamp), ("x-nonce", nonce), ("x-signature", signature.as_str())];
/// let request = Request { method, path: "/hook", headers: headers.into_iter().collect(), body };
/// assert_eq!(explain("s", &request, 1_700_000_000)?, Some(Cause::Path("/hook/".into())));
/// # Ok::<(), hookwax_signature::SecretError>(())
/// ```
pub fn explain(
    secret: &str,
    request: &Request<'_>,
    now: u64,
) -> Result<Option<Cause>, SecretError> {
    let verifier = Verifier::new([secret])?;
    let Err(invalid) = verifier.verify(request, now) else { return Ok(None) };
    if invalid.check() == "headers" {
        return Ok(Some(Cause::Headers(invalid)));
    }
    let fits = |request: Request<'_>| is_signed_with(secret, &request);
    let cause = (fits(*request).then_some(Cause::Clock(invalid)))
        .or_else(|| fits(Request { method: "POST", ..*request }).then_some(Cause::Method("POST")))
        .or_else(|| {
            let mut paths = other_paths(request.path).into_iter();
            paths.find(|path| fits(Request { path, ..*request })).map(Cause::Path)
        })
        .or_else(|| {
            let mut secrets = other_secrets(secret).into_iter();
            let found = secrets.find(|(other, _)| is_signed_with(other, request));
            found.map(|(_, difference)| Cause::Secret(difference))
        })
        .or_else(|| {
            let mut bodies = other_bodies(request.body).into_iter();
            let found = bodies.find(|(body, _)| fits(Request { body, ..*request }));
            found.map(|(_, change)| Cause::Body(change))
        });
    Ok(Some(cause.unwrap_or(Cause::Unknown)))
}

fn is_signed_with(secret: &str, request: &Request<'_>) -> bool {
    Verifier::new([secret]).is_ok_and(|any| any.with_tolerance(u64::MAX).verify(request, 0).is_ok())
}

fn other_paths(given: &str) -> Vec<String> {
    const MAX_PREFIXES: usize = 8;
    let path = given.split_once('?').map_or(given, |(path, _query)| path);
    let without_prefix = path.match_indices('/').take(MAX_PREFIXES).map(|(at, _)| &path[at..]);
    let mut paths: Vec<String> = without_prefix.map(str::to_owned).collect();
    paths.extend([format!("{path}/"), format!("/{path}"), format!("/api{path}")]);
    paths.extend([path.trim_end_matches('/'), "/"].map(str::to_owned));
    paths.push(path.replace(' ', "%20"));
    paths
}

fn other_secrets(secret: &str) -> [(String, &'static str); 6] {
    let own = |text: &str| text.to_owned();
    [
        (own(secret.trim_end_matches(['\r', '\n'])), "this secret has a trailing newline"),
        (own(secret.trim()), "this secret has white space around it"),
        (own(secret.trim_start_matches('\u{feff}').trim()), "this secret has a byte order mark"),
        (own(secret.trim_matches(['"', '\''])), "this secret has a pair of quotes around it"),
        (format!("{secret}\n"), "the sender's secret has a trailing newline"),
        (format!("{secret}\r\n"), "the sender's secret has a trailing newline"),
    ]
}

fn other_bodies(body: &[u8]) -> [(Vec<u8>, &'static str); 4] {
    let without_mark = body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(body);
    [
        (body.trim_ascii_end().to_vec(), "gained a trailing newline"),
        ([body, b"\n"].concat(), "lost a trailing newline"),
        (without_mark.trim_ascii_end().to_vec(), "gained a byte order mark"),
        (without_layout(without_mark), "was laid out anew as JSON"),
    ]
}

/// JSON without the white space between its tokens.
fn without_layout(json: &[u8]) -> Vec<u8> {
    let (mut in_string, mut escaped) = (false, false);
    let mut compact = json.to_vec();
    compact.retain(|&byte| {
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        in_string || !byte.is_ascii_whitespace()
    });
    compact
}
