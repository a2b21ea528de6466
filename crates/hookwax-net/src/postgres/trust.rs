//! What `sslmode` and its companions mean, as libpq defines them.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;

use super::UrlError;
use crate::tls::{self, TlsError};

#[derive(Default)]
pub struct TlsOptions {
    pub sslmode: Option<String>,
    pub sslrootcert: Option<String>,
    pub sslcert: Option<String>,
    pub sslkey: Option<String>,
}

impl TlsOptions {
    fn sslmode(&self) -> &str {
        let system = self.sslrootcert.as_deref() == Some("system");
        self.sslmode.as_deref().unwrap_or(if system { "verify-full" } else { "prefer" })
    }

    pub fn mode(&self) -> Result<SslMode, UrlError> {
        match self.sslmode() {
            "disable" => Ok(SslMode::Disable),
            "allow" | "prefer" => Ok(SslMode::Prefer),
            "require" | "verify-ca" | "verify-full" => Ok(SslMode::Require),
            _ => Err(UrlError(
                "has an unknown sslmode; use disable, allow, prefer, require, verify-ca or \
                 verify-full"
                    .into(),
            )),
        }
    }

    /// `None` if any certificate will do.
    fn roots(&self) -> Result<Option<Vec<CertificateDer<'static>>>, UrlError> {
        match (self.sslmode(), self.sslrootcert.as_deref()) {
            ("disable", _) => Ok(None),
            ("verify-full", None | Some("system")) => {
                Ok(Some(rustls_native_certs::load_native_certs().certs))
            }
            // Anyone can get a certificate from a public root, so only its name means anything.
            ("verify-ca", None) | (_, Some("system")) => Err(UrlError(
                "needs sslrootcert=FILE, or sslmode=verify-full to use the system's roots".into(),
            )),
            (_, Some(path)) => certificates("sslrootcert", path).map(Some),
            (_, None) => Ok(None),
        }
    }

    pub fn client_config(&self) -> Result<ClientConfig, UrlError> {
        let provider = tls::provider();
        let verifier = Verifier {
            trusted: self.roots()?.map(Trusted::new),
            checks_name: self.sslmode() == "verify-full",
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match (&self.sslcert, &self.sslkey) {
            (None, None) => builder.with_no_client_auth(),
            (Some(chain), Some(path)) => {
                let key = load("sslkey", path, tls::private_key)?;
                builder
                    .with_client_auth_cert(certificates("sslcert", chain)?, key)
                    .map_err(|error| unusable("sslkey", path, error))?
            }
            _ => return Err(UrlError("needs both sslcert and sslkey, or neither".into())),
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(config)
    }
}

fn unusable(parameter: &str, path: &str, cause: impl std::fmt::Display) -> UrlError {
    UrlError(format!("names {parameter} {path}, which cannot be used: {cause}"))
}

fn load<T>(
    parameter: &str,
    path: &str,
    parse: fn(&[u8]) -> Result<T, TlsError>,
) -> Result<T, UrlError> {
    let pem = std::fs::read(path).map_err(|error| unusable(parameter, path, error))?;
    parse(&pem).map_err(|error| unusable(parameter, path, error))
}

fn certificates(parameter: &str, path: &str) -> Result<Vec<CertificateDer<'static>>, UrlError> {
    load(parameter, path, |pem| tls::certificates(pem, "certificate"))
}

#[derive(Debug)]
struct Trusted {
    roots: RootCertStore,
    /// A self-signed server shows its root as its own certificate, which is no chain to check.
    certificates: Vec<CertificateDer<'static>>,
}

impl Trusted {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Trusted {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Trusted { roots, certificates }
    }
}

#[derive(Debug)]
struct Verifier {
    trusted: Option<Trusted>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(Trusted { roots, certificates }) = &self.trusted {
            let parsed = ParsedCertificate::try_from(own)?;
            if !certificates.iter().any(|trusted| trusted == own) {
                let algorithms = self.algorithms.all;
                verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, algorithms)?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
