//! Sign and verify webhook requests. Nothing here reads a clock, draws a random number or needs
//! a runtime: the caller hands in the time and the nonce.
//!
//! ```
//! use hookwax_signature::{Key, Request, Signed, Verifier};
//!
//! let (path, body) = ("/partner/webhooks", br#"{"event_id":"e1"}"#);
//! let (timestamp, nonce) = ("1700000000", "00000000000000000000000000000000");
//! let signature =
//!     Key::new("test-secret")?.sign(&Signed { method: "POST", path, timestamp, nonce, body });
//! assert_eq!(
//!     signature.as_str(),
//!     "785f552fe8e6d328c724aa36ad4ea4f04b90b35c424a2227e591854cd214b25a"
//! );
//!
//! let headers =
//!     [("X-Timestamp", timestamp), ("X-Nonce", nonce), ("X-Signature", signature.as_str())];
//! let request = Request { method: "POST", path, headers: headers.into_iter().collect(), body };
//! Verifier::new(["test-secret"])?.verify(&request, 1_700_000_060)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A valid signature does not make a request new. The `hookwax-receiver` crate adds the nonce and
//! idempotency checks.

mod explain;
mod headers;
mod key;
mod secret;
pub mod standard;
mod verifier;

pub use explain::{Cause, explain};
pub use headers::{Headers, MAX_NONCE_LEN};
pub use key::{Key, Signature, Signed};
pub use secret::{SecretError, secret_from_file};
pub use verifier::{DEFAULT_TOLERANCE_SECONDS, Invalid, Request, Scheme, Verified, Verifier};
