//! The flags that select deliveries.

use hookwax_core::{Cause, Time};

use crate::client::Client;
use crate::commands::endpoint;
use crate::settings;

#[derive(clap::Args)]
pub struct Filter {
    /// Only deliveries to this endpoint: its id or name
    #[arg(long)]
    endpoint: Option<String>,
    /// Only deliveries of this event
    #[arg(long, value_name = "ID")]
    event_id: Option<String>,
    /// Only events of this type
    #[arg(long = "type", alias = "event-type", value_name = "TYPE")]
    event_type: Option<String>,
    /// Only this partner's
    #[arg(long)]
    partner: Option<String>,
    /// Only those that last failed in this way
    #[arg(long, value_parser = Vec::from_iter(Cause::ALL.iter().map(|cause| cause.as_str())))]
    cause: Option<String>,
    /// Only events accepted since then: a time, a date, or how long ago, such as 2h
    #[arg(long, value_name = "TIME", value_parser = settings::moment)]
    since: Option<Time>,
    /// Only events accepted before then
    #[arg(long, value_name = "TIME", value_parser = settings::moment)]
    until: Option<Time>,
}

impl Filter {
    /// Those that were given, under the API's names.
    pub async fn fields(
        self,
        client: &Client,
        status: Option<&str>,
    ) -> anyhow::Result<Vec<(&'static str, String)>> {
        let endpoint = match &self.endpoint {
            Some(name) => Some(endpoint::id_of(client, name, self.partner.as_deref()).await?),
            None => None,
        };
        let fields = [
            ("status", status.map(str::to_owned)),
            ("endpoint", endpoint),
            ("event_id", self.event_id),
            ("event_type", self.event_type),
            ("partner", self.partner),
            ("cause", self.cause),
            ("since", self.since.map(|time| time.to_string())),
            ("until", self.until.map(|time| time.to_string())),
        ];
        Ok(fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
    }
}
