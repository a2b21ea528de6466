//! [Standard Webhooks](https://www.standardwebhooks.com): `v1` (HMAC-SHA256) and `v1a` (Ed25519),
//! both over `id.timestamp.body`.
//!
//! ```
//! use hookwax_signature::{Request, Verifier, standard::SigningKey};
//!
//! let key = SigningKey::from_seed(&[7; 32]);
//! let signature = key.sign("dlv_1", "1700000000", b"{}");
//! let headers = [
//!     ("webhook-id", "dlv_1"),
//!     ("webhook-timestamp", "1700000000"),
//!     ("webhook-signature", &signature),
//! ];
//! let headers = headers.into_iter().collect();
//! let request = Request { method: "POST", path: "/", headers, body: b"{}" };
//! Verifier::new([key.public_key()])?.verify(&request, 1_700_000_000)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::{fmt, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::{
    hmac,
    signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey},
};
use subtle::ConstantTimeEq;

use crate::SecretError;

const SECRET_PREFIX: &str = "whsec_";
pub(crate) const PUBLIC_KEY_PREFIX: &str = "whpk_";

/// A `v1` key: the bytes that follow `whsec_`, decoded from base64.
#[derive(Clone)]
pub struct Key(hmac::Key);

impl Key {
    pub fn new(secret: &str) -> Result<Self, SecretError> {
        let encoded = secret.strip_prefix(SECRET_PREFIX).ok_or(SecretError::NoStandardPrefix)?;
        let bytes = BASE64_STANDARD.decode(encoded).map_err(|_| SecretError::NotBase64)?;
        if bytes.is_empty() {
            return Err(SecretError::NotBase64);
        }
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, &bytes)))
    }

    /// One entry of `webhook-signature`: `v1,` and base64.
    pub fn sign(&self, id: &str, timestamp: &str, body: &[u8]) -> String {
        labelled("v1,", self.tag(&content(id, timestamp, body)))
    }

    pub(crate) fn made_one_of(&self, header: &str, content: &Content<'_>) -> bool {
        let tag = self.tag(content);
        entries(header, "v1,").any(|given| tag.as_ref().ct_eq(&given).into())
    }

    fn tag(&self, content: &Content<'_>) -> hmac::Tag {
        let mut context = hmac::Context::with_key(&self.0);
        content.iter().for_each(|part| context.update(part));
        context.sign()
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("standard::Key(..)")
    }
}

/// The private half of a `v1a` key.
#[derive(Clone)]
pub struct SigningKey(Arc<Ed25519KeyPair>);

impl SigningKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(Arc::new(Ed25519KeyPair::from_seed_unchecked(seed).expect("any 32 bytes are a seed")))
    }

    /// One entry of `webhook-signature`: `v1a,` and base64.
    pub fn sign(&self, id: &str, timestamp: &str, body: &[u8]) -> String {
        labelled("v1a,", self.0.sign(&content(id, timestamp, body).concat()))
    }

    /// What the receiver verifies with: `whpk_` and base64.
    pub fn public_key(&self) -> String {
        labelled(PUBLIC_KEY_PREFIX, self.0.public_key())
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SigningKey").field(&self.public_key()).finish()
    }
}

/// The public half of a `v1a` key.
#[derive(Debug, Clone)]
pub(crate) struct PublicKey(UnparsedPublicKey<[u8; 32]>);

impl PublicKey {
    pub(crate) fn from_base64(encoded: &str) -> Result<Self, SecretError> {
        let bytes = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| bytes.try_into().ok());
        Ok(Self(UnparsedPublicKey::new(&ED25519, bytes.ok_or(SecretError::BadPublicKey)?)))
    }

    pub(crate) fn made_one_of(&self, header: &str, content: &Content<'_>) -> bool {
        entries(header, "v1a,").any(|given| self.0.verify(&content.concat(), &given).is_ok())
    }
}

/// The signed text in pieces, so that HMAC need not copy the body.
pub(crate) type Content<'a> = [&'a [u8]; 5];

pub(crate) fn content<'a>(id: &'a str, timestamp: &'a str, body: &'a [u8]) -> Content<'a> {
    [id.as_bytes(), b".", timestamp.as_bytes(), b".", body]
}

fn labelled(label: &str, bytes: impl AsRef<[u8]>) -> String {
    let mut text = label.to_owned();
    BASE64_STANDARD.encode_string(bytes, &mut text);
    text
}

/// The signatures of one version. The scheme has receivers pass over versions they do not know.
fn entries<'a>(header: &'a str, label: &'a str) -> impl Iterator<Item = Vec<u8>> + 'a {
    header
        .split(' ')
        .filter_map(move |entry| BASE64_STANDARD.decode(entry.strip_prefix(label)?).ok())
}
