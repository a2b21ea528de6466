//! `hookwax event`

use hookwax_core::Time;

use super::delivery::COLUMNS as DELIVERY_COLUMNS;
use crate::client::{self, Paging, v1};
use crate::output::{self, Confirm, Item};
use crate::settings;

pub type Args = client::Group<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List events, newest first
    List {
        /// Only events of this type
        #[arg(long = "type", alias = "event-type", value_name = "TYPE")]
        event_type: Option<String>,
        /// Only this partner's events
        #[arg(long)]
        partner: Option<String>,
        /// Only events that matched no endpoint
        #[arg(long)]
        unrouted: bool,
        /// Only events accepted since then: a time, a date, or how long ago, such as 2h
        #[arg(long, value_name = "TIME", value_parser = settings::moment)]
        since: Option<Time>,
        /// Only events accepted before then
        #[arg(long, value_name = "TIME", value_parser = settings::moment)]
        until: Option<Time>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show one event with its deliveries
    #[command(alias = "show")]
    Get(Which),
    /// Erase an event's payload for good, and discard what is undelivered of it
    Erase {
        #[command(flatten)]
        event: Which,
        #[command(flatten)]
        confirm: Confirm,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// The event's id
    event_id: String,
    /// The partner that the event belongs to
    #[arg(long)]
    partner: Option<String>,
}

pub async fn run(Args { action, api }: Args) -> anyhow::Result<()> {
    match action {
        Action::List { event_type, partner, unrouted, since, until, paging } => {
            let route = v1(["events"]).with("event_type", event_type).with("partner", partner);
            let route = route.with("unrouted", unrouted.then_some(true));
            let columns = ["event_id", "event_type", "partner", "accepted_at", "delivery_count"];
            paging.print(&api, route.with("since", since).with("until", until), &columns).await
        }
        Action::Get(Which { event_id, partner }) => {
            let route = v1(["events", &event_id]).with("partner", partner);
            let mut event: Item = api.connect()?.get(&route).await?;
            if api.json {
                return output::json(&event);
            }
            let deliveries: Vec<Item> = event.take("deliveries")?;
            event.show(false)?;
            if deliveries.is_empty() {
                return output::say("\nIt matched no endpoint.");
            }
            output::say("")?;
            output::columns(DELIVERY_COLUMNS, &deliveries)
        }
        Action::Erase { event: Which { event_id, partner }, confirm } => {
            let client = api.connect()?;
            confirm.ask(&format!("Erase the payload of {event_id} for good?"))?;
            let route = v1(["events", &event_id, "payload"]).with("partner", partner);
            let answer: Item = client.delete(&route).await?;
            answer.report(api.json, format_args!("Erased the payload of {event_id}."))
        }
    }
}
