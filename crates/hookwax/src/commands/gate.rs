//! `hookwax gate`: the receiver's checks in front of any application.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use hookwax_kit::gate::{self, Gate, Upstream};
use hookwax_net::{client, serve, tls};
use hookwax_receiver::{Builder, Receiver, Scheme};
use tokio::net::TcpListener;

use crate::output::Usage;
use crate::settings::{self, Secret};
use crate::{data_dir, shutdown};

#[derive(clap::Args)]
pub struct Args {
    /// The address that senders reach
    #[arg(long, env, value_name = "ADDR", default_value = "127.0.0.1:8480")]
    listen: SocketAddr,
    /// The application. With no path here, each request keeps its own
    #[arg(long, env, value_name = "URL", value_parser = settings::http_url)]
    upstream: url::Url,
    /// The endpoint's secret, or a whpk_ public key. Repeat it during a rotation
    #[arg(long, env, value_name = "SECRET", required = true)]
    secret: Vec<Secret>,
    /// How long the application may take to answer
    #[arg(long, env, value_name = "TIME", default_value = "60s", value_parser = settings::duration)]
    upstream_timeout: Duration,
    /// Serve GET /metrics at this address
    #[arg(long, env, value_name = "ADDR")]
    metrics_listen: Option<SocketAddr>,
    #[command(flatten)]
    tls: TlsArgs,
    #[command(flatten)]
    store: StoreArgs,
    #[command(flatten)]
    checks: CheckArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "TLS")]
struct TlsArgs {
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, env, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The PEM private key of --tls-cert
    #[arg(long, env, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// TLS ends at a proxy in front, so plain HTTP may be served beyond loopback
    #[arg(long, env)]
    behind_tls_proxy: bool,
    /// PEM roots to trust for an https upstream, besides the system's
    #[arg(long, env, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Store")]
struct StoreArgs {
    /// Where nonces and answers are kept, unless --store-url is set
    #[arg(long, env, value_name = "DIR", default_value = data_dir::DEFAULT)]
    data_dir: PathBuf,
    /// A redis:// or postgres:// URL, for a store that replicas share
    #[arg(long, env, value_name = "URL")]
    store_url: Option<Secret>,
    /// Keeps the gates of different applications apart in one store
    #[arg(long, env, value_name = "NAME", default_value = "hookwax")]
    namespace: String,
    /// How long an event is known as a duplicate
    #[arg(long, env, value_name = "TIME", default_value = "30d", value_parser = settings::duration)]
    remember: Duration,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Checks")]
struct CheckArgs {
    /// The path that the sender signs, if a proxy in front rewrites it
    #[arg(long, env, value_name = "PATH")]
    public_path: Option<String>,
    /// How far a timestamp may be from this machine's clock
    #[arg(long, env, value_name = "TIME", default_value = "5m", value_parser = settings::duration)]
    tolerance: Duration,
    /// Refuse the other way of signing
    #[arg(long, env, value_name = "SCHEME")]
    only_scheme: Option<OnlyScheme>,
    /// A folder of JSON Schemas for the data of events, named like invoice.paid.json
    #[arg(long, env, value_name = "DIR")]
    schema_dir: Option<PathBuf>,
    /// Answer duplicates with 409, for an endpoint that has conflict_is_success
    #[arg(long, env)]
    duplicates_conflict: bool,
    /// The largest request body
    #[arg(long, env, value_name = "SIZE", default_value = "2MiB", value_parser = settings::size)]
    max_body_size: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OnlyScheme {
    Hookwax,
    Standard,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let server_tls = args.server_tls()?;
    let scheme = if server_tls.is_some() { "https" } else { "http" };
    let (upstream, receiver) = (args.upstream()?, args.receiver()?);
    let store = match &args.store.store_url {
        Some(url) => gate::open_url(url.expose()).await?,
        None => {
            data_dir::create(&args.store.data_dir)?;
            gate::open_file(&args.store.data_dir)?
        }
    };
    let gate = Gate::new(receiver.build(store).map_err(usage)?, upstream);

    serve::raise_open_file_limit();
    let stop = shutdown::requested()?;
    let listener = bind(args.listen).await?;
    if let Some(address) = args.metrics_listen {
        let listener = bind(address).await?;
        tracing::info!("metrics at http://{}/metrics", listener.local_addr()?);
        let options = serve::Options { max_connections: 16, ..Default::default() };
        tokio::spawn(serve::serve(
            listener,
            gate.metrics_router(),
            options,
            std::future::pending(),
        ));
    }
    tracing::info!("gate listening on {scheme}://{}", listener.local_addr()?);

    let options = serve::Options { tls: server_tls, ..Default::default() };
    let (drain_timeout, mut deadline) = (options.drain_timeout, tokio::time::Instant::now());
    let stop = async {
        stop.await;
        deadline = tokio::time::Instant::now() + drain_timeout;
    };
    serve::serve(listener, gate.router(), options, stop).await;
    if tokio::time::timeout_at(deadline, gate.drained()).await.is_err() {
        tracing::warn!("stopped before the application answered; those events will come again");
    }
    Ok(())
}

impl Args {
    fn server_tls(&self) -> anyhow::Result<Option<tls::ServerTls>> {
        if let (Some(certificate), Some(key)) = (&self.tls.tls_cert, &self.tls.tls_key) {
            let loaded = tls::ServerTls::from_files(certificate, key);
            return Ok(Some(loaded.context("--tls-cert and --tls-key")?));
        }
        if !self.tls.behind_tls_proxy && !self.listen.ip().to_canonical().is_loopback() {
            return Err(usage(format!(
                "refusing to serve plain HTTP on {}. Give --tls-cert and --tls-key, or \
                 --behind-tls-proxy if TLS ends in front of the gate",
                self.listen
            )));
        }
        Ok(None)
    }

    fn upstream(&self) -> anyhow::Result<Upstream> {
        let roots = self.tls.ca_file.as_deref().map(tls::read).transpose()?;
        let trust = tls::client_config(roots.as_deref().as_slice(), None).context("--ca-file")?;
        let upstream =
            Upstream::new(self.upstream.as_str(), client::new(trust), self.upstream_timeout);
        let over_https = self.tls.behind_tls_proxy || self.tls.tls_cert.is_some();
        Ok(upstream.map_err(usage)?.reached_over_https(over_https))
    }

    fn receiver(&self) -> anyhow::Result<Builder> {
        let checks = &self.checks;
        let mut receiver = Receiver::builder(self.secret.iter().map(Secret::expose))
            .namespace(&self.store.namespace)
            .remember_for(self.store.remember)
            .tolerance(checks.tolerance)
            .max_body_bytes(checks.max_body_size.try_into()?);
        // With no proxy, the listener has settled it: it speaks TLS, or it is on loopback.
        receiver = match self.tls.behind_tls_proxy {
            true => receiver.assume_https(),
            false => receiver.allow_http(),
        };
        receiver = match checks.only_scheme {
            Some(OnlyScheme::Hookwax) => receiver.only(Scheme::Hookwax),
            Some(OnlyScheme::Standard) => receiver.only(Scheme::Standard),
            None => receiver,
        };
        if let Some(path) = &checks.public_path {
            receiver = receiver.public_path(path);
        }
        if checks.duplicates_conflict {
            receiver = receiver.duplicates_conflict();
        }
        match &checks.schema_dir {
            Some(dir) => with_schemas(receiver, dir).context("--schema-dir"),
            None => Ok(receiver),
        }
    }
}

fn with_schemas(mut receiver: Builder, dir: &Path) -> anyhow::Result<Builder> {
    let unreadable = |path: &Path| format!("cannot read {}", path.display());
    let mut found = false;
    for entry in dir.read_dir().with_context(|| unreadable(dir))? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            let text = std::fs::read_to_string(&path).with_context(|| unreadable(&path))?;
            let schema = serde_json::from_str(text.trim_start_matches('\u{feff}'));
            let event_type = path.file_stem().unwrap_or_default().to_string_lossy();
            receiver = receiver.schema(event_type, schema.with_context(|| unreadable(&path))?);
            found = true;
        }
    }
    anyhow::ensure!(found, "{} holds no .json file", dir.display());
    Ok(receiver)
}

async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

fn usage(cause: impl ToString) -> anyhow::Error {
    Usage(cause.to_string()).into()
}
