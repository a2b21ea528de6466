//! Encrypts endpoints' credentials with the master key: AES-256-GCM, bound to the owner's id.

use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::world::{Random, SystemRandom};

#[derive(Clone)]
pub struct MasterKey(LessSafeKey);

#[derive(Debug, thiserror::Error)]
#[error("must be base64 of 32 bytes, such as `openssl rand -base64 32` prints")]
pub struct BadMasterKey;

impl FromStr for MasterKey {
    type Err = BadMasterKey;

    fn from_str(text: &str) -> Result<MasterKey, BadMasterKey> {
        let bytes = BASE64_STANDARD.decode(text.trim()).map_err(|_| BadMasterKey)?;
        let key = UnboundKey::new(&AES_256_GCM, &bytes).map_err(|_| BadMasterKey)?;
        Ok(MasterKey(LessSafeKey::new(key)))
    }
}

impl std::fmt::Debug for MasterKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("MasterKey")
    }
}

impl MasterKey {
    /// A new key, as text to save and parse.
    pub fn generate() -> String {
        BASE64_STANDARD.encode((&SystemRandom as &dyn Random).bytes::<32>())
    }

    pub(crate) fn seal(&self, owner: &str, value: &impl Serialize, random: &dyn Random) -> String {
        let nonce = random.bytes::<NONCE_LEN>();
        let mut text = serde_json::to_vec(value).expect("credentials always serialise");
        (self.0)
            .seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::from(owner),
                &mut text,
            )
            .expect("credentials are far below the cipher's size limit");
        BASE64_STANDARD.encode([&nonce[..], &text].concat())
    }

    pub(crate) fn open<T: DeserializeOwned>(&self, owner: &str, sealed: &str) -> Option<T> {
        let mut bytes = BASE64_STANDARD.decode(sealed).ok()?;
        let (nonce, text) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        serde_json::from_slice(self.0.open_in_place(nonce, Aad::from(owner), text).ok()?).ok()
    }
}
