//! The accept loop of the API server and the gate.
//!
//! A request sets no timer. It only moves a few counters, which this loop reads every second to
//! find the clients that hold a connection without using it.

mod activity;
mod connection;
mod roster;

use std::{io, pin::pin, sync::Arc, time::Duration};

use axum::Router;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::TcpListener,
    time::{MissedTickBehavior, interval, sleep, timeout},
};

use crate::tls::ServerTls;
use connection::Handler;
use roster::Roster;

/// How to serve. Time that the server itself takes over a request counts toward no limit here.
#[derive(Debug, Clone)]
pub struct Options {
    /// Serve HTTPS instead of HTTP.
    pub tls: Option<ServerTls>,
    /// At this many connections, a new one replaces the one that has waited longest on its client.
    pub max_connections: usize,
    /// The time for the TLS handshake and the first request's headers together.
    pub header_timeout: Duration,
    /// The time for each 16 KiB of a request's body.
    pub body_timeout: Duration,
    /// The time from an answer to the end of the next request's headers.
    pub idle_timeout: Duration,
    /// The time that requests under way get to finish at shutdown.
    pub drain_timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        // The other descriptors are for databases and outgoing connections.
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self {
            tls: None,
            max_connections: (descriptors / 3).min(4096) as usize,
            header_timeout: Duration::from_secs(10),
            body_timeout: Duration::from_secs(10),
            // Longer than the 60 s for which load balancers commonly reuse a connection.
            idle_timeout: Duration::from_secs(75),
            drain_timeout: Duration::from_secs(20),
        }
    }
}

/// Lifts the soft limit on open files, often 1,024, to the hard one. Call it before
/// [`Options::default`], which sizes the connection cap by that limit.
pub fn raise_open_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}

/// Serves HTTP/1.1 and HTTP/2 until `shutdown` completes, then drains. Each request carries an
/// [`axum::extract::ConnectInfo`] with the client's `SocketAddr`.
pub async fn serve(
    listener: TcpListener,
    router: Router,
    options: Options,
    shutdown: impl Future<Output = ()>,
) {
    let handler = Arc::new(Handler::new(router, options.tls.clone()));
    let mut roster = Roster::new(&options);
    let mut sweep = interval(Duration::from_secs(1));
    sweep.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut shutdown = pin!(shutdown);
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, peer)) => roster.admit(|activity, closing| {
                    handler.clone().run(stream, peer, activity, closing)
                }),
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    // Most likely out of descriptors, which trying again at once would not mend.
                    roster.evict();
                    sleep(Duration::from_millis(100)).await;
                }
            },
            true = roster.reap() => {}
            _ = sweep.tick(), if !roster.is_empty() => roster.sweep(),
            () = &mut shutdown => break,
        }
    }
    drop(listener);
    if timeout(options.drain_timeout, roster.drain()).await.is_err() {
        tracing::warn!("closing connections whose requests did not finish in time");
    }
}
