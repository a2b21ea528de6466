//! An endpoint's settings as flags, and as the JSON that the API takes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use serde_json::{Map, Value, json};

use crate::client::without_nulls;
use crate::output::Usage;
use crate::settings::{self, Secret};

#[derive(clap::Args)]
pub struct Fields {
    /// A name to use in place of its id; unique within a partner
    #[arg(long)]
    name: Option<String>,
    /// What it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The event types it gets: names or patterns such as 'invoice.*' [default: all]
    #[arg(long = "type", aliases = ["event-type", "event-types", "types"])]
    #[arg(value_name = "TYPE", value_delimiter = ',')]
    event_types: Option<Vec<String>>,
    /// A CEL expression that an event must satisfy, such as 'data.amount > 100'
    #[arg(long, value_name = "CEL")]
    filter: Option<String>,
    /// Confirm that, with no partner, it may get the same events as another endpoint
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    shared: Option<bool>,
    #[command(flatten)]
    flow: Flow,
    #[command(flatten)]
    trust: Trust,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Retries and flow")]
struct Flow {
    /// Spread attempts over about three days
    #[arg(long, value_name = "PRESET", value_parser = ["patient"])]
    #[arg(conflicts_with_all = ["max_attempts", "retry_base", "retry_cap", "retry_jitter"])]
    retry: Option<String>,
    /// Attempts before a dead letter [default: 8]
    #[arg(long, value_name = "N")]
    max_attempts: Option<u32>,
    /// The first wait, which then doubles [default: 500ms]
    #[arg(long, value_name = "DURATION", value_parser = settings::duration)]
    retry_base: Option<Duration>,
    /// The longest wait [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = settings::duration)]
    retry_cap: Option<Duration>,
    /// The most that is added to a wait at random [default: 250ms]
    #[arg(long, value_name = "DURATION", value_parser = settings::duration)]
    retry_jitter: Option<Duration>,
    /// Statuses to retry that would otherwise make a dead letter at once
    #[arg(
        long = "retry-status",
        alias = "retry-statuses",
        value_name = "STATUS",
        value_delimiter = ','
    )]
    retry_statuses: Option<Vec<u16>>,
    /// The time for one attempt, from DNS to the end of the answer [default: 15s]
    #[arg(long, value_name = "DURATION", value_parser = settings::duration)]
    timeout: Option<Duration>,
    /// Count a 2xx only if its JSON body repeats the event_id
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    require_ack: Option<bool>,
    /// Count a 409 as delivered
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    conflict_is_success: Option<bool>,
    /// Requests at once [default: 64]
    #[arg(long, value_name = "N")]
    max_in_flight: Option<u32>,
    /// Attempts a second, evenly spaced
    #[arg(long, value_name = "RATE")]
    rate_limit: Option<serde_json::Number>,
    /// Deliver events with the same ordering_key in order
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    ordered: Option<bool>,
    /// When ordered, let later events pass a dead letter
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    skip_dead: Option<bool>,
    /// Hold deliveries through an outage; on unless --breaker=false
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    breaker: Option<bool>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Signing and credentials")]
struct Trust {
    /// The signing schemes [default: hookwax]
    #[arg(long, value_name = "SCHEME", value_delimiter = ',')]
    #[arg(value_parser = ["hookwax", "standard", "standard-ed25519"])]
    signing: Option<Vec<String>>,
    /// The path to sign, for a receiver behind a proxy that rewrites paths
    #[arg(long, value_name = "PATH")]
    signed_path: Option<String>,
    /// A header for every request, as 'Name: value'; those given replace all stored ones
    #[arg(long, value_name = "HEADER")]
    header: Vec<Secret>,
    /// Get a bearer token from this URL, by OAuth2 client credentials
    #[arg(long, value_name = "URL", requires_all = ["oauth2_client_id", "oauth2_client_secret"])]
    oauth2_token_url: Option<String>,
    /// The OAuth2 client's id
    #[arg(long, value_name = "ID", requires = "oauth2_token_url")]
    oauth2_client_id: Option<String>,
    /// The OAuth2 client's secret
    #[arg(long, value_name = "SECRET", requires = "oauth2_token_url")]
    oauth2_client_secret: Option<Secret>,
    /// The scope to ask for
    #[arg(long, value_name = "SCOPE", requires = "oauth2_token_url")]
    oauth2_scope: Option<String>,
    /// The audience to ask for
    #[arg(long, value_name = "AUDIENCE", requires = "oauth2_token_url")]
    oauth2_audience: Option<String>,
    /// Send the client's id and secret as form fields, not as Basic authentication
    #[arg(long, requires = "oauth2_token_url")]
    oauth2_credentials_in_body: bool,
    /// A client certificate (PEM) for mutual TLS
    #[arg(long, value_name = "FILE", requires = "client_key")]
    client_certificate: Option<PathBuf>,
    /// The client certificate's key (PEM)
    #[arg(long, value_name = "FILE", requires = "client_certificate")]
    client_key: Option<PathBuf>,
    /// Root certificates (PEM) to trust for this endpoint
    #[arg(long, value_name = "FILE")]
    ca_certificate: Option<PathBuf>,
}

impl Fields {
    /// Only those that were given.
    pub fn to_json(&self) -> anyhow::Result<Value> {
        let Fields { flow, trust, .. } = self;
        Ok(without_nulls(json!({
            "name": self.name,
            "description": self.description,
            "event_types": self.event_types,
            "filter": self.filter,
            "shared": self.shared,
            "retry": flow.retry(),
            "retry_statuses": flow.retry_statuses,
            "timeout_ms": milliseconds(flow.timeout),
            "require_ack": flow.require_ack,
            "conflict_is_success": flow.conflict_is_success,
            "max_in_flight": flow.max_in_flight,
            "rate_limit": flow.rate_limit,
            "ordered": flow.ordered,
            "skip_dead": flow.skip_dead,
            "breaker": flow.breaker,
            "signing": trust.signing,
            "signed_path": trust.signed_path,
            "headers": trust.headers()?,
            "oauth2": trust.oauth2(),
            "client_certificate": trust.client_certificate()?,
            "ca_certificate": trust.ca_certificate.as_deref().map(read_pem).transpose()?,
        })))
    }
}

fn milliseconds(duration: Option<Duration>) -> Option<u64> {
    duration.map(|duration| duration.as_millis().try_into().unwrap_or(u64::MAX))
}

pub fn read_pem(path: &Path) -> anyhow::Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

impl Flow {
    fn retry(&self) -> Value {
        let policy = without_nulls(json!({
            "max_attempts": self.max_attempts,
            "base_ms": milliseconds(self.retry_base),
            "cap_ms": milliseconds(self.retry_cap),
            "jitter_ms": milliseconds(self.retry_jitter),
        }));
        if policy == json!({}) { json!(self.retry) } else { policy }
    }
}

impl Trust {
    fn headers(&self) -> Result<Option<Map<String, Value>>, Usage> {
        let mut headers = Map::new();
        for header in &self.header {
            let parts = header.expose().split_once(':');
            let (name, value) = parts.ok_or(Usage("--header must be 'Name: value'".into()))?;
            if headers.insert(name.to_owned(), value.trim().into()).is_some() {
                return Err(Usage(format!("--header {name} is given twice")));
            }
        }
        Ok(Some(headers).filter(|headers| !headers.is_empty()))
    }

    fn oauth2(&self) -> Option<Value> {
        Some(json!({
            "token_url": self.oauth2_token_url.as_ref()?,
            "client_id": self.oauth2_client_id,
            "client_secret": self.oauth2_client_secret.as_ref().map(Secret::expose),
            "scope": self.oauth2_scope,
            "audience": self.oauth2_audience,
            "credentials_in_body": self.oauth2_credentials_in_body,
        }))
    }

    fn client_certificate(&self) -> anyhow::Result<Option<Value>> {
        let (Some(certificate), Some(key)) = (&self.client_certificate, &self.client_key) else {
            return Ok(None);
        };
        Ok(Some(json!({"certificate": read_pem(certificate)?, "key": read_pem(key)?})))
    }
}
