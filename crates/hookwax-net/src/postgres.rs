//! From a `postgres://` URL to connections. No error here holds the URL or its password.

mod trust;

use std::time::Duration;

use deadpool_postgres::{Manager, Runtime};
pub use deadpool_postgres::{Pool, PoolError};
use percent_encoding::percent_decode_str;
use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres::{Client, Config, Connection, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::trust::TlsOptions;

/// For each host that the URL names.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// For a new connection with its handshakes, and for a free one from the pool.
const POOL_TIMEOUT: Duration = Duration::from_secs(15);

/// A server that acknowledges nothing for this long is taken for dead.
const DEAD_AFTER: Duration = Duration::from_secs(10);

/// Connection poolers' and other drivers' switches that hosted databases put in their URLs.
const IGNORED_PARAMETERS: [&str; 3] = ["pgbouncer", "supa", "gssencmode"];

#[derive(Debug, thiserror::Error)]
#[error("the PostgreSQL URL {0}")]
pub struct UrlError(String);

pub type TlsStream = <MakeRustlsConnect as tokio_postgres::tls::MakeTlsConnect<Socket>>::Stream;

/// Where a database is, and how to reach it.
#[derive(Clone)]
pub struct Database {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Database {
    /// Reads the URL and the certificate files that it names. Connects to nothing.
    pub fn from_url(url: &str) -> Result<Database, UrlError> {
        let (url, tls) = split_tls_options(url.trim())?;
        let mut config: Config =
            url.parse().map_err(|error| UrlError(format!("is wrong: {}", describe(&error))))?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(UrlError("names no host".into()));
        }
        config.ssl_mode(tls.mode()?);
        fill_in_defaults(&mut config, &url);
        Ok(Database { config, tls: MakeRustlsConnect::new(tls.client_config()?) })
    }

    /// Connections are made when first needed, and made again when they break.
    pub fn pool(&self, size: usize) -> Pool {
        Pool::builder(Manager::new(self.config.clone(), self.tls.clone()))
            .max_size(size)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(POOL_TIMEOUT))
            .wait_timeout(Some(POOL_TIMEOUT))
            .build()
            .expect("a pool with a runtime always builds")
    }

    /// A connection outside any pool, which the caller drives, as `LISTEN` needs.
    pub async fn connect(
        &self,
    ) -> Result<(Client, Connection<Socket, TlsStream>), tokio_postgres::Error> {
        self.config.connect(self.tls.clone()).await
    }
}

/// The cause of a driver's or pool's error, which their own `Display` leaves out. The server's
/// `DETAIL` is dropped, because it can quote a row.
pub fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    match error.downcast_ref::<PoolError>() {
        Some(PoolError::Backend(error)) => return describe(error),
        Some(PoolError::Timeout(_)) => return "timed out waiting for a connection".into(),
        _ => {}
    }
    if let Some(refusal) = error.downcast_ref().and_then(tokio_postgres::Error::as_db_error) {
        return refusal.message().into();
    }
    crate::client::describe(error)
}

/// Takes out of the URL the parameters that the driver does not know.
fn split_tls_options(url: &str) -> Result<(String, TlsOptions), UrlError> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(UrlError("must start with postgres://".into()));
    }
    // Otherwise the end of a password would be read, and reported, as a host or a parameter.
    if url.matches('@').count() > 1 {
        return Err(UrlError("has more than one @; write it as %40 in a name or password".into()));
    }
    let (credentials, rest) = url.split_at(url.find('@').unwrap_or(0));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (mut tls, mut kept) = (TlsOptions::default(), Vec::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let value = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
        match key {
            "sslmode" => tls.sslmode = value,
            "sslrootcert" => tls.sslrootcert = value,
            "sslcert" => tls.sslcert = value,
            "sslkey" => tls.sslkey = value,
            _ if IGNORED_PARAMETERS.contains(&key) => {}
            _ => kept.push(pair),
        }
    }
    Ok((format!("{credentials}{place}?{}", kept.join("&")), tls))
}

fn fill_in_defaults(config: &mut Config, url: &str) {
    if config.get_application_name().is_none() {
        config.application_name("hookwax");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(DEAD_AFTER);
    }
    if !url.contains("keepalives") {
        config.keepalives_idle(DEAD_AFTER / 2).keepalives_interval(Duration::from_secs(1));
    }
    // Of several hosts, only the primary is of any use.
    if config.get_hosts().len() > 1 && !url.contains("target_session_attrs") {
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::{ChannelBinding, SslMode};

    use super::*;

    #[test]
    fn a_hosted_databases_url_is_read() {
        let url = "postgresql://u:p%40?s@db.test/app?sslmode=require&channel_binding=require\n";
        let config = Database::from_url(url).unwrap().config;
        assert_eq!(config.get_password(), Some(&b"p@?s"[..]));
        assert_eq!(config.get_dbname(), Some("app"));
        assert_eq!(config.get_ssl_mode(), SslMode::Require);
        assert_eq!(config.get_channel_binding(), ChannelBinding::Require);
    }

    #[test]
    fn a_bad_url_is_explained_without_its_password() {
        for (url, cause) in [
            ("mysql://u:hunter2@db.test/app", "must start with postgres://"),
            ("postgres://u:x@y?hunter2=@db.test/app", "%40"),
            ("postgres://u:hunter2@db.test:port/app", "port"),
            ("postgres://u:hunter2@/app", "no host"),
            ("postgres://u:hunter2@db.test/app?sslmode=yes", "verify-full"),
            ("postgres://u:hunter2@db.test/app?sslmode=verify-ca", "needs sslrootcert"),
            ("postgres://u:hunter2@db.test/app?sslmod=require", "sslmod"),
            ("postgres://u:hunter2@db.test/app?sslrootcert=/no/such.pem", "/no/such.pem"),
            ("postgres://u:hunter2@db.test/app?sslcert=a.pem", "sslkey"),
        ] {
            let error = Database::from_url(url).err().expect(url).to_string();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{url}: {error}");
        }
    }
}
