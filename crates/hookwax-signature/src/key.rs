//! The Hookwax scheme: HMAC-SHA256 over method, path, timestamp, nonce and body.

use std::fmt;

use ring::hmac;
use subtle::ConstantTimeEq;

use crate::SecretError;

/// The parts of a request that the signature covers.
#[derive(Debug, Clone, Copy)]
pub struct Signed<'a> {
    pub method: &'a str,
    /// The path on the request line, byte for byte, without the query.
    pub path: &'a str,
    pub timestamp: &'a str,
    pub nonce: &'a str,
    pub body: &'a [u8],
}

/// A secret, ready to sign with. The HMAC key is the secret's UTF-8 bytes, whatever it looks like.
#[derive(Clone)]
pub struct Key(hmac::Key);

impl Key {
    pub fn new(secret: &str) -> Result<Self, SecretError> {
        if secret.is_empty() {
            return Err(SecretError::Empty);
        }
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())))
    }

    /// The value for `X-Signature`.
    pub fn sign(&self, signed: &Signed<'_>) -> Signature {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.tag(signed), &mut digits).expect("SHA-256 gives 32 bytes");
        Signature(digits)
    }

    pub(crate) fn made(&self, tag: &[u8; 32], signed: &Signed<'_>) -> bool {
        self.tag(signed).as_ref().ct_eq(tag).into()
    }

    fn tag(&self, signed: &Signed<'_>) -> hmac::Tag {
        let mut context = hmac::Context::with_key(&self.0);
        for line in [signed.method, signed.path, signed.timestamp, signed.nonce] {
            context.update(line.as_bytes());
            context.update(b"\n");
        }
        context.update(signed.body);
        context.sign()
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}

/// 64 lower-case hex digits. To check one, use a [`Verifier`](crate::Verifier), which compares in
/// constant time.
#[derive(Clone, Copy)]
pub struct Signature([u8; 64]);

impl Signature {
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("hex digits are ASCII")
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
