//! The parts of an endpoint that are stored encrypted and never shown.

use std::collections::BTreeMap;

use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use crate::{Invalid, excerpt, require};

/// Stands for a secret value in what is shown. Sent back, it keeps the stored value.
pub const MASK: &str = "********";

const MAX_HEADERS: usize = 32;
const MAX_HEADER_BYTES: usize = 16 * 1024;

/// Hookwax sets these itself, or they would change how the request is framed or routed.
const RESERVED_HEADERS: [&str; 22] = [
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "idempotency-key",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "traceparent",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "user-agent",
    "webhook-id",
    "webhook-signature",
    "webhook-timestamp",
    "x-nonce",
    "x-signature",
    "x-timestamp",
];

/// Text that `Debug` does not show.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(transparent)]
pub struct Secret(pub String);

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(MASK)
    }
}

impl Secret {
    pub fn check_for_signing(&self) -> Result<(), Invalid> {
        require((1..=1024).contains(&self.0.len()), "secret", "must be 1 to 1,024 bytes")?;
        let clean = self.0.trim() == self.0 && !self.0.contains(char::is_control);
        require(clean, "secret", "must not hold a line break, or start or end with a space")
    }

    /// This value or, where it is the mask, the stored one.
    pub(super) fn or_stored(self, field: &str, stored: Option<&Secret>) -> Result<Secret, Invalid> {
        if self.0 != MASK {
            return Ok(self);
        }
        let cause =
            "is masked, and no value is stored for this origin and use; send the value itself";
        stored.cloned().ok_or_else(|| Invalid::field(field, cause))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Credentials {
    pub secret: Secret,
    pub previous_secret: Option<Secret>,
    /// As hex.
    pub ed25519_seed: Option<Secret>,
    pub headers: BTreeMap<String, Secret>,
    pub oauth2_client_secret: Option<Secret>,
    pub client_key: Option<Secret>,
}

impl Credentials {
    pub(super) fn set_headers(&mut self, headers: BTreeMap<String, Secret>) -> Result<(), Invalid> {
        require(headers.len() <= MAX_HEADERS, "headers", "must be at most 32")?;
        let mut checked = BTreeMap::<String, Secret>::new();
        for (name, value) in headers {
            let field = format!("headers.{}", excerpt(&name, 100));
            let parsed = HeaderName::try_from(&name)
                .map_err(|_| Invalid::field(&field, "is not a valid header name"))?;
            require(
                !RESERVED_HEADERS.contains(&parsed.as_str()),
                &field,
                "is set by Hookwax itself",
            )?;
            let same = |other: &String| other.eq_ignore_ascii_case(&name);
            require(!checked.keys().any(same), &field, "is given twice")?;
            let stored = self.headers.iter().find(|(other, _)| same(other));
            let value = value.or_stored(&field, stored.map(|(_, value)| value))?;
            let valid = value.0.is_ascii() && HeaderValue::try_from(&value.0).is_ok();
            require(valid, &field, "must be ASCII text on one line")?;
            checked.insert(name, value);
        }
        let size: usize = checked.iter().map(|(name, value)| name.len() + value.0.len()).sum();
        require(size <= MAX_HEADER_BYTES, "headers", "must be at most 16 KiB in all")?;
        self.headers = checked;
        Ok(())
    }
}
