//! `hookwax serve`: puts store, engine and listener together, and runs them until a signal.

mod args;
mod banner;
mod data;
mod keys;
mod otlp;
mod outbound;

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;

use anyhow::Context;
use hookwax_engine::{Clock, Engine, Parts, Settings, SystemClock};
use hookwax_net::{serve, tls};
use hookwax_server::Site;
use tokio::net::TcpListener;

use crate::output::{self, Usage};
use crate::settings::Secret;
use crate::shutdown;
pub use args::Args;
use data::Data;
use otlp::Exporter;

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut stop = Box::pin(shutdown::requested()?);
    let server = tokio::select! {
        started = Server::start(&args, Arc::new(SystemClock)) => started?,
        () = &mut stop => return Ok(()),
    };
    // Anywhere but on a terminal, the link would be kept in a log for others to find.
    let sign_in_link = match std::io::stdout().is_terminal() {
        true => server.sign_in_link().await,
        false => None,
    };
    // A server has work to do even if nobody reads its output.
    let _ = output::write(banner::text(&args, &server, sign_in_link)?.as_bytes());
    tracing::info!(url = server.url, data = server.data.place, new = server.data.is_new, "started");
    server.run_until(stop).await;
    Ok(())
}

pub struct Server {
    /// Where it listens.
    pub url: String,
    /// Where a browser finds it, with no trailing slash.
    public_url: String,
    pub api_key: Secret,
    data: Data,
    engine: Engine,
    exporter: Option<Exporter>,
    listener: TcpListener,
    site: Site,
    options: serve::Options,
}

impl Server {
    /// Every setting is checked, and the port taken, before anything is written.
    pub async fn start(args: &Args, clock: Arc<dyn Clock>) -> anyhow::Result<Server> {
        serve::raise_open_file_limit();
        let identity = args.tls_cert.as_deref().zip(args.tls_key.as_deref());
        let tls = identity.map(|(certificate, key)| tls::ServerTls::from_files(certificate, key));
        let tls = tls.transpose().context("--tls-cert and --tls-key")?;
        let guard = args.outbound.guard(args.dev);
        let (transport, collector) = args.outbound.clients(guard.clone())?;
        if let Some(key) = &args.api_key {
            hookwax_core::check_token("--api-key", key.expose()).map_err(|it| Usage(it.0))?;
        }
        let listener = TcpListener::bind(args.listen).await.with_context(|| {
            format!(
                "cannot listen on {} (is another server running? --listen moves this one)",
                args.listen
            )
        })?;
        let (scheme, address) =
            (if tls.is_some() { "https" } else { "http" }, listener.local_addr()?);
        let public_url = match &args.public_url {
            Some(url) => url.as_str().trim_end_matches('/').to_owned(),
            None => format!("{scheme}://{}", reachable(address)),
        };

        let (data, dir) = (data::open(&args.storage).await?, &args.storage.data_dir);
        let api_key = args.api_key.clone().map_or_else(|| keys::saved_api_key(dir), Ok)?;
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let settings = Settings {
            previous_master_key: data.previous_master_key.clone(),
            guard,
            retention: args.storage.retention,
            max_event_size: args.max_event_size,
            disk_reserve: args.storage.disk_reserve,
            backlog_alert_after: args.backlog_alert_after,
            drain_timeout: args.drain_timeout,
            node_name: format!("{} {address}", host.trim()),
            ..Settings::new(data.master_key.clone(), api_key.expose().to_owned())
        };
        let (exporter, tracer) = collector.map(Exporter::start).unzip();
        let parts = Parts { tracer, clock, ..Parts::new(data.store.clone(), transport) };
        let engine = Engine::start(parts, settings).await?;
        if args.storage.master_key.is_none() {
            keys::retire_previous_master_key(dir)?;
        }
        let site = Site {
            public_url: args.public_url.as_ref().map(ToString::to_string),
            tls: tls.is_some(),
        };
        let options =
            serve::Options { tls, drain_timeout: args.drain_timeout, ..Default::default() };
        let url = format!("{scheme}://{address}");
        Ok(Server { url, public_url, api_key, data, engine, exporter, listener, site, options })
    }

    /// The link is made, and its hour starts, when this is awaited.
    pub fn sign_in_link(&self) -> impl Future<Output = Option<String>> + use<> {
        let (engine, site) = (self.engine.clone(), self.site.clone());
        let address = self.listener.local_addr().map(reachable);
        async move {
            let token = engine.sign_in_token().await.ok()?;
            Some(site.entry_link(&address.ok()?.to_string(), &token))
        }
    }

    /// Serves, and after `stop` lets requests and attempts under way finish.
    pub async fn run_until(self, stop: impl Future<Output = ()>) {
        let stop = async {
            stop.await;
            tracing::info!("stopping");
            self.engine.stop_sending();
        };
        let router = hookwax_server::router(self.engine.clone(), self.site);
        serve::serve(self.listener, router, self.options, stop).await;
        self.engine.shutdown().await;
        if let Some(exporter) = self.exporter {
            exporter.finish().await;
        }
        tracing::info!("stopped");
    }
}

/// A browser cannot open 0.0.0.0.
fn reachable(address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        (Ipv4Addr::LOCALHOST, address.port()).into()
    } else {
        address
    }
}

/// clap would repeat the value in its error.
fn parse_secret<T: FromStr<Err: std::fmt::Display>>(
    flag: &str,
    secret: &Option<Secret>,
) -> Result<Option<T>, Usage> {
    let parsed = secret.as_ref().map(|secret| secret.expose().parse()).transpose();
    parsed.map_err(|error| Usage(format!("{flag} {error}")))
}
