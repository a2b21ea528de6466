//! TLS settings for clients and listeners.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsAcceptor;

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds anywhere")]
static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| ring::default_provider().into());

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs();
    for error in &found.errors {
        tracing::warn!(%error, "cannot read some of the system's root certificates");
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(found.certs);
    Arc::new(roots)
});

/// The cryptography behind every TLS connection.
pub fn provider() -> Arc<CryptoProvider> {
    PROVIDER.clone()
}

/// Why certificates or a key cannot be used. The message never quotes them.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("the {0} is not PEM: expected -----BEGIN CERTIFICATE-----, base64 and an END line")]
    NoCertificate(&'static str),
    #[error("the private key is not an unencrypted PEM key, such as -----BEGIN PRIVATE KEY-----")]
    NoKey,
    #[error("the private key does not belong to the first certificate")]
    KeyMismatch,
    #[error("the {0} cannot be used: {1}")]
    Unusable(&'static str, rustls::Error),
}

/// A client that trusts the system's roots and `extra_roots_pem`, and shows `identity` (a
/// certificate chain and its key, both PEM) to servers that ask. It offers no ALPN protocol.
pub fn client_config(
    extra_roots_pem: &[&[u8]],
    identity: Option<(&[u8], &[u8])>,
) -> Result<ClientConfig, TlsError> {
    const ROOT: &str = "CA certificate";
    let mut roots = SYSTEM_ROOTS.clone();
    for pem in extra_roots_pem {
        for root in certificates(pem, ROOT)? {
            Arc::make_mut(&mut roots).add(root).map_err(|error| TlsError::Unusable(ROOT, error))?;
        }
    }
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .with_root_certificates(roots);
    let Some((chain, key)) = identity else { return Ok(builder.with_no_client_auth()) };
    builder
        .with_client_auth_cert(certificates(chain, "client certificate")?, private_key(key)?)
        .map_err(unusable_identity)
}

/// A listener's certificate and key. It offers HTTP/2 and HTTP/1.1.
#[derive(Debug, Clone)]
pub struct ServerTls(Arc<ServerConfig>);

impl ServerTls {
    /// Reads a PEM certificate chain, the server's own certificate first, and its PEM key.
    pub fn from_files(certificate: &Path, key: &Path) -> Result<Self, TlsError> {
        Self::from_pem(&read(certificate)?, &read(key)?)
    }

    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, TlsError> {
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .with_no_client_auth()
            .with_single_cert(certificates(chain, "certificate")?, private_key(key)?)
            .map_err(unusable_identity)?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Self(Arc::new(config)))
    }

    pub(crate) fn acceptor(&self) -> TlsAcceptor {
        TlsAcceptor::from(self.0.clone())
    }
}

/// Reads a PEM file, with its path in the error.
pub fn read(path: &Path) -> Result<Vec<u8>, TlsError> {
    std::fs::read(path).map_err(|cause| TlsError::Read { path: path.to_owned(), cause })
}

pub(crate) fn certificates(
    pem: &[u8],
    what: &'static str,
) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    CertificateDer::pem_slice_iter(without_bom(pem))
        .collect::<Result<Vec<_>, _>>()
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or(TlsError::NoCertificate(what))
}

pub(crate) fn private_key(pem: &[u8]) -> Result<PrivateKeyDer<'static>, TlsError> {
    PrivateKeyDer::from_pem_slice(without_bom(pem)).map_err(|_| TlsError::NoKey)
}

/// After a byte order mark the first BEGIN line would be passed over in silence.
fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(pem)
}

fn unusable_identity(error: rustls::Error) -> TlsError {
    match error {
        rustls::Error::InconsistentKeys(_) => TlsError::KeyMismatch,
        other => TlsError::Unusable("certificate or its key", other),
    }
}
