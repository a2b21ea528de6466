//! What counts as a secret, and how one is read from a file.

/// Why a text cannot serve as a secret or key. The message never repeats the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum SecretError {
    #[error("the secret is empty")]
    Empty,
    #[error("no secret or public key was given")]
    Missing,
    #[error("a Standard Webhooks secret must start with whsec_")]
    NoStandardPrefix,
    #[error("a Standard Webhooks secret must be whsec_ followed by padded base64")]
    NotBase64,
    #[error("a Standard Webhooks public key must be whpk_ followed by the base64 of 32 bytes")]
    BadPublicKey,
    #[error("the secret file is not UTF-8 text; if it is UTF-16, save it again as UTF-8")]
    NotUtf8,
    #[error("the secret file has text on more than one line; it must hold one secret alone")]
    SeveralLines,
}

/// The secret in a file's bytes. A byte order mark and white space around the secret are the
/// editor's and are dropped.
///
/// ```
/// assert_eq!(hookwax_signature::secret_from_file(b"\xEF\xBB\xBFs3cret\r\n"), Ok("s3cret"));
/// ```
pub fn secret_from_file(contents: &[u8]) -> Result<&str, SecretError> {
    let text = str::from_utf8(contents).map_err(|_| SecretError::NotUtf8)?;
    let secret = text.trim_start_matches('\u{feff}').trim_ascii();
    if secret.is_empty() {
        Err(SecretError::Empty)
    } else if secret.contains('\0') {
        Err(SecretError::NotUtf8)
    } else if secret.contains(['\r', '\n']) {
        Err(SecretError::SeveralLines)
    } else {
        Ok(secret)
    }
}
