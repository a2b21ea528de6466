//! The checks that need no memory: headers, then timestamp, then signature.

use crate::{Headers, Key, SecretError, Signed, standard};

/// How far a timestamp may be from the receiver's clock, either way.
pub const DEFAULT_TOLERANCE_SECONDS: u64 = 300;

/// A request as it arrived.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub method: &'a str,
    /// The path that the sender signed, without the query.
    pub path: &'a str,
    pub headers: Headers<'a>,
    /// The raw bytes, before any parsing or decoding.
    pub body: &'a [u8],
}

/// A way of signing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    /// `X-Timestamp`, `X-Nonce` and `X-Signature`.
    Hookwax,
    /// Standard Webhooks, `v1` or `v1a`. It signs neither method nor path, and has no nonce.
    Standard,
}

/// What a valid request leaves for the replay check.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verified<'a> {
    /// The `X-Nonce`, if the Hookwax scheme is the one that was verified.
    pub nonce: Option<&'a str>,
    /// The `webhook-id` and `webhook-timestamp`, if that scheme's signature is valid. A request that
    /// is signed both ways has them too, since a copy could come back without its Hookwax headers.
    pub standard: Option<(&'a str, &'a str)>,
}

/// Why a request is not authentic. The message is safe to send back and to log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("the {header} header is missing")]
    MissingHeader { header: &'static str },
    #[error("the {header} header is there more than once")]
    RepeatedHeader { header: &'static str },
    #[error("the {header} header must be {expected}")]
    MalformedHeader { header: &'static str, expected: &'static str },
    #[error("the timestamp is {seconds} s behind the receiver's clock; {tolerance} s is allowed")]
    Stale { seconds: u64, tolerance: u64 },
    #[error("the timestamp is {seconds} s ahead of the receiver's clock; {tolerance} s is allowed")]
    Future { seconds: u64, tolerance: u64 },
    #[error("the signature does not match")]
    Mismatch,
}

impl Invalid {
    /// The check that failed: `headers`, `timestamp` or `signature`.
    pub fn check(&self) -> &'static str {
        match self {
            Self::MissingHeader { .. }
            | Self::RepeatedHeader { .. }
            | Self::MalformedHeader { .. } => "headers",
            Self::Stale { .. } | Self::Future { .. } => "timestamp",
            Self::Mismatch => "signature",
        }
    }
}

/// Verifies requests against one or more secrets.
#[derive(Debug, Clone)]
pub struct Verifier {
    hookwax: Vec<Key>,
    standard: Vec<standard::Key>,
    public: Vec<standard::PublicKey>,
    tolerance: u64,
}

impl Verifier {
    /// Every secret serves the Hookwax scheme, and a `whsec_` one serves Standard Webhooks `v1`
    /// too. A `whpk_` public key serves `v1a` alone: it is no secret, so it is never an HMAC key.
    pub fn new(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, SecretError> {
        let (mut hookwax, mut standard, mut public) = (Vec::new(), Vec::new(), Vec::new());
        for secret in secrets {
            let secret = secret.as_ref();
            if let Some(encoded) = secret.strip_prefix(standard::PUBLIC_KEY_PREFIX) {
                public.push(standard::PublicKey::from_base64(encoded)?);
            } else {
                hookwax.push(Key::new(secret)?);
                standard.extend(standard::Key::new(secret).ok());
            }
        }
        if hookwax.is_empty() && public.is_empty() {
            return Err(SecretError::Missing);
        }
        Ok(Self { hookwax, standard, public, tolerance: DEFAULT_TOLERANCE_SECONDS })
    }

    /// Refuses the other scheme. Fails if none of the secrets can serve this one.
    pub fn only(mut self, scheme: Scheme) -> Result<Self, SecretError> {
        match scheme {
            Scheme::Hookwax if self.hookwax.is_empty() => return Err(SecretError::Missing),
            Scheme::Standard if !self.takes_standard() => return Err(SecretError::NotBase64),
            Scheme::Hookwax => (self.standard, self.public) = (Vec::new(), Vec::new()),
            Scheme::Standard => self.hookwax.clear(),
        }
        Ok(self)
    }

    /// Sets how far a timestamp may be from now, either way.
    pub fn with_tolerance(self, seconds: u64) -> Self {
        Self { tolerance: seconds, ..self }
    }

    /// How far a timestamp may be from now, in seconds.
    pub fn tolerance(&self) -> u64 {
        self.tolerance
    }

    /// Checks headers, timestamp and signature at the time `now`, in Unix seconds.
    pub fn verify<'a>(&self, request: &Request<'a>, now: u64) -> Result<Verified<'a>, Invalid> {
        let Request { method, path, headers, body } = *request;
        if self.scheme_of(&headers) == Scheme::Standard {
            return Ok(Verified { nonce: None, standard: Some(self.standard(request, now)?) });
        }
        let given = headers.hookwax()?;
        self.check_clock(given.timestamp, now)?;
        let signed = Signed { method, path, timestamp: given.timestamp, nonce: given.token, body };
        if !self.hookwax.iter().any(|key| key.made(&given.signature, &signed)) {
            return Err(Invalid::Mismatch);
        }
        Ok(Verified { nonce: Some(given.token), standard: self.standard(request, now).ok() })
    }

    /// The id and timestamp of a request with a valid Standard Webhooks signature.
    fn standard<'a>(&self, request: &Request<'a>, now: u64) -> Result<(&'a str, &'a str), Invalid> {
        let given = request.headers.standard()?;
        self.check_clock(given.timestamp, now)?;
        let content = standard::content(given.token, given.timestamp, request.body);
        let valid = self.standard.iter().any(|key| key.made_one_of(given.signature, &content))
            || self.public.iter().any(|key| key.made_one_of(given.signature, &content));
        valid.then_some((given.token, given.timestamp)).ok_or(Invalid::Mismatch)
    }

    /// The checks that need no body, so that most strangers are refused before theirs is read.
    pub fn check_headers(&self, headers: &Headers<'_>, now: u64) -> Result<(), Invalid> {
        let timestamp = match self.scheme_of(headers) {
            Scheme::Hookwax => headers.hookwax()?.timestamp,
            Scheme::Standard => headers.standard()?.timestamp,
        };
        self.check_clock(timestamp, now)
    }

    /// The Hookwax scheme signs more, so a request that tries it may not fall back on the other.
    fn scheme_of(&self, headers: &Headers<'_>) -> Scheme {
        let standard_alone = headers.mention_standard() && !headers.mention_hookwax();
        if self.hookwax.is_empty() || (standard_alone && self.takes_standard()) {
            Scheme::Standard
        } else {
            Scheme::Hookwax
        }
    }

    fn takes_standard(&self) -> bool {
        !(self.standard.is_empty() && self.public.is_empty())
    }

    fn check_clock(&self, digits: &str, now: u64) -> Result<(), Invalid> {
        // Digits fail to parse only by being too many.
        let sent = digits.parse().unwrap_or(u64::MAX);
        let (seconds, tolerance) = (now.abs_diff(sent), self.tolerance);
        if seconds <= tolerance {
            Ok(())
        } else if sent < now {
            Err(Invalid::Stale { seconds, tolerance })
        } else {
            Err(Invalid::Future { seconds, tolerance })
        }
    }
}
