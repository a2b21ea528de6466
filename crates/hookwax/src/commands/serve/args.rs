//! The server's settings.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use ipnet::IpNet;
use url::Url;

use crate::data_dir;
use crate::settings::{self, Secret};

#[derive(clap::Args)]
pub struct Args {
    /// The address of the API and the dashboard
    #[arg(long, env, value_name = "ADDR", default_value = "127.0.0.1:8470", value_parser = settings::address)]
    pub listen: SocketAddr,
    /// Allow receivers on this machine, and print commands to try
    #[arg(long, env)]
    pub dev: bool,
    /// The admin key [default: made on the first start, and saved in the data directory]
    #[arg(long, env, value_name = "KEY")]
    pub api_key: Option<Secret>,
    /// The URL at which browsers reach this server, for links to the dashboard and portal
    #[arg(long, env, value_name = "URL", value_parser = settings::http_url)]
    pub public_url: Option<Url>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, env, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The PEM private key of --tls-cert
    #[arg(long, env, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// The largest event, up to 16MiB
    #[arg(long, env, value_name = "SIZE", default_value = "1MiB", value_parser = event_size)]
    pub max_event_size: usize,
    /// Raise hookwax.endpoint.backlog when a delivery has been pending this long
    #[arg(long, env, value_name = "DURATION", default_value = "15m", value_parser = settings::duration)]
    pub backlog_alert_after: Duration,
    /// How long a stop waits for requests, and then for attempts; those cut off are sent again
    #[arg(long, env, value_name = "DURATION", default_value = "8s", value_parser = settings::duration)]
    pub drain_timeout: Duration,
    #[command(flatten)]
    pub storage: Storage,
    #[command(flatten)]
    pub outbound: Outbound,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Storage")]
pub struct Storage {
    /// Holds the SQLite database and the keys that the server makes
    #[arg(long, env, value_name = "DIR", default_value = data_dir::DEFAULT)]
    pub data_dir: PathBuf,
    /// A postgres:// URL, to use PostgreSQL in place of SQLite
    #[arg(long, env, value_name = "URL")]
    pub database_url: Option<Secret>,
    /// Encrypts stored secrets: base64 of 32 bytes. PostgreSQL needs it [default: made on the first
    /// start, and saved in the data directory]
    #[arg(long, env, value_name = "KEY")]
    pub master_key: Option<Secret>,
    /// The master key before this one; secrets are encrypted anew at the start
    #[arg(long, env, value_name = "KEY")]
    pub previous_master_key: Option<Secret>,
    /// Replace the master key in the data directory with a new one, and encrypt secrets anew
    #[arg(long, conflicts_with_all = ["master_key", "previous_master_key", "database_url"])]
    pub rotate_master_key: bool,
    /// How long an event is kept after its last delivery finished
    #[arg(long, env, value_name = "DURATION", default_value = "30d", value_parser = retention)]
    pub retention: Duration,
    /// With less free disk space than this, new events get 503
    #[arg(long, env, value_name = "SIZE", default_value = "128MiB", value_parser = settings::size)]
    pub disk_reserve: u64,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Outgoing requests")]
pub struct Outbound {
    /// A private network, such as 10.0.0.0/8, in which endpoints may be, over http too
    #[arg(long, env, value_name = "CIDR", value_delimiter = ',', value_parser = network)]
    pub allow_network: Vec<IpNet>,
    /// Root certificates (PEM) to trust besides the system's
    #[arg(long, env, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// Send webhooks through this HTTP proxy; HTTPS_PROXY and its like are ignored
    #[arg(long, env, value_name = "URL")]
    pub proxy: Option<Secret>,
    /// Send traces to this OTLP/HTTP collector, such as http://localhost:4318
    #[arg(long, env, value_name = "URL", value_parser = settings::http_url)]
    pub otlp_endpoint: Option<Url>,
    /// A header for the collector, as 'Name: value'
    #[arg(long, env, value_name = "HEADER", requires = "otlp_endpoint")]
    pub otlp_header: Vec<Secret>,
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| "expected a network such as 10.0.0.0/8 or fd00::/8, or one address")
}

fn event_size(text: &str) -> Result<usize, &'static str> {
    match settings::size(text)? {
        size @ 1..=0x100_0000 => Ok(size as usize),
        _ => Err("must be 1 byte to 16MiB, the limit of one request"),
    }
}

/// Zero is often meant as "for ever", and would do the opposite.
fn retention(text: &str) -> Result<Duration, &'static str> {
    let retention = Some(settings::duration(text)?).filter(|retention| !retention.is_zero());
    retention.ok_or("must be more than zero; to keep events for a century, say 36500d")
}
