//! Finding and parsing the signature headers of both schemes.

use crate::Invalid;

/// The longest `X-Nonce` that is accepted. Hookwax sends 32 characters.
pub const MAX_NONCE_LEN: usize = 128;
const MAX_ID_LEN: usize = 255;
/// Each `v1a` entry costs a pass over the body, so a stranger may not list many.
const MAX_SIGNATURES: usize = 10;

const NAMES: [&str; 6] = [
    "X-Timestamp",
    "X-Nonce",
    "X-Signature",
    "webhook-timestamp",
    "webhook-id",
    "webhook-signature",
];

#[derive(Debug, Clone, Copy, Default)]
enum Seen<'a> {
    #[default]
    Never,
    Once(&'a [u8]),
    Repeatedly,
}

/// The signature headers of a request. Collect it from all of the request's `(name, value)`
/// pairs, with names in any letter case: `headers.iter().collect()`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Headers<'a>([Seen<'a>; NAMES.len()]);

impl<'a, N: AsRef<str>, V: AsRef<[u8]> + ?Sized> FromIterator<(N, &'a V)> for Headers<'a> {
    fn from_iter<I: IntoIterator<Item = (N, &'a V)>>(pairs: I) -> Self {
        let mut headers = Self::default();
        for (name, value) in pairs {
            let name = name.as_ref();
            if let Some(index) = NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)) {
                headers.0[index] = match headers.0[index] {
                    Seen::Never => Seen::Once(value.as_ref()),
                    _ => Seen::Repeatedly,
                };
            }
        }
        headers
    }
}

/// One scheme's three headers, each well formed.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Parsed<'a, S> {
    pub timestamp: &'a str,
    /// `X-Nonce` or `webhook-id`.
    pub token: &'a str,
    pub signature: S,
}

impl<'a> Headers<'a> {
    pub(crate) fn mention_hookwax(&self) -> bool {
        self.0[..3].iter().any(|seen| !matches!(seen, Seen::Never))
    }

    pub(crate) fn mention_standard(&self) -> bool {
        self.0[3..].iter().any(|seen| !matches!(seen, Seen::Never))
    }

    pub(crate) fn hookwax(&self) -> Result<Parsed<'a, [u8; 32]>, Invalid> {
        Ok(Parsed {
            timestamp: self.parse(0, "Unix seconds, digits only", digits)?,
            token: self.parse(1, "1 to 128 visible ASCII characters", token::<MAX_NONCE_LEN>)?,
            signature: self.parse(2, "exactly 64 hex digits", |text| {
                let mut tag = [0; 32];
                hex::decode_to_slice(text, &mut tag).ok().map(|()| tag)
            })?,
        })
    }

    pub(crate) fn standard(&self) -> Result<Parsed<'a, &'a str>, Invalid> {
        Ok(Parsed {
            timestamp: self.parse(3, "Unix seconds, digits only", digits)?,
            // Dots divide the signed text, so one in the id would let the parts be cut anew.
            token: self.parse(4, "1 to 255 visible ASCII characters without a dot", |text| {
                token::<MAX_ID_LEN>(text).filter(|id| !id.contains('.'))
            })?,
            signature: self.parse(5, "at most 10 signatures with spaces between them", |text| {
                text.split(' ').nth(MAX_SIGNATURES).is_none().then_some(text)
            })?,
        })
    }

    fn parse<T>(
        &self,
        index: usize,
        expected: &'static str,
        parser: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T, Invalid> {
        let header = NAMES[index];
        match self.0[index] {
            Seen::Never => Err(Invalid::MissingHeader { header }),
            Seen::Repeatedly => Err(Invalid::RepeatedHeader { header }),
            Seen::Once(value) => str::from_utf8(value)
                .ok()
                .and_then(parser)
                .ok_or(Invalid::MalformedHeader { header, expected }),
        }
    }
}

fn digits(text: &str) -> Option<&str> {
    (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())).then_some(text)
}

fn token<const MAX_LEN: usize>(text: &str) -> Option<&str> {
    ((1..=MAX_LEN).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic()))
        .then_some(text)
}
