//! The cases, each of which prints its own lines.

mod big;
mod database;
mod distance;
mod reads;
mod receivers;
mod table;
mod variations;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};

use crate::Args;
use crate::events::Events;
use crate::load::Load;
use crate::receiver::Receiver;
use crate::senders::{Database, Hookwax, Nginx, add_endpoints};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Case {
    /// Single events, batches, fan-out, latency and memory, beside the hand-built peer
    Table,
    /// 1,000 endpoints over TLS, each answering in 100 ms
    Tls,
    /// 99 endpoints that hang or fail, beside a healthy one
    Neighbours,
    /// 100,000 endpoints, mostly idle
    Endpoints,
    /// 5 million events and 10,000 endpoints stored: lists, pages, and retention at work
    Stored,
    /// A backlog of 5 million, and a bulk replay of 1 million
    Backlog,
    /// Payloads of 100 B, 20 KiB and 1 MiB
    Payloads,
    /// Order, a filter, a schema, and two signatures
    Features,
    /// Far more offered than can be taken
    Overload,
    /// A slow disk, or a distant PostgreSQL
    Distance,
    /// PostgreSQL's CPU time and log bytes for each delivery
    Database,
    /// `hookwax send` from a file
    Send,
    /// `hookwax gate`
    Gate,
}

const SINGLE_EVENTS: usize = 300_000;
const BATCHED_EVENTS: usize = 500_000;

/// One database's turn at the cases.
struct Bench<'a> {
    args: &'a Args,
    database: Database,
    /// nginx's rate.
    r: f64,
    single: Option<f64>,
    batches: Option<f64>,
}

/// A server with an empty database, and a receiver that has had nothing.
struct Rig {
    server: Hookwax,
    receiver: Receiver,
}

impl Rig {
    async fn add_endpoint(&self, mut settings: Value) -> Result<String> {
        settings["url"] = self.receiver.url("ok", 0).into();
        Ok(add_endpoints(self.server.address(), [settings]).await?.remove(0))
    }

    async fn rate(&self, load: Load, events: &Events) -> Result<f64> {
        load.rate(self.server.address(), events, &self.receiver).await
    }
}

impl Bench<'_> {
    async fn empty_rig(&self) -> Result<Rig> {
        Ok(Rig {
            server: Hookwax::start(self.args, self.database).await?,
            receiver: Receiver::start().await?,
        })
    }

    /// With one endpoint that answers at once.
    async fn rig(&self) -> Result<Rig> {
        let rig = self.empty_rig().await?;
        rig.add_endpoint(json!({})).await?;
        Ok(rig)
    }

    fn single_load(&self) -> Load {
        Load::single(self.args.scaled(SINGLE_EVENTS))
    }

    fn batch_load(&self) -> Load {
        Load::batches(self.args.scaled(BATCHED_EVENTS))
    }

    /// The plain rate that other cases are held against, measured once.
    async fn plain(&mut self, batched: bool) -> Result<f64> {
        if let Some(known) = if batched { self.batches } else { self.single } {
            return Ok(known);
        }
        let rig = self.rig().await?;
        let rate = rig
            .rate(if batched { self.batch_load() } else { self.single_load() }, &Events::usual())
            .await?;
        rig.server.finish().await?;
        Ok(*(if batched { &mut self.batches } else { &mut self.single }).insert(rate))
    }

    fn say(&self, case: &str, result: impl std::fmt::Display) {
        println!("{:<11} {case:<34} {result}", self.database);
    }

    fn of_r(&self, rate: f64) -> String {
        format!("{rate:.0}/s = {:.2} R", rate / self.r)
    }
}

fn share(rate: f64, plain: f64) -> String {
    format!("{rate:.0}/s = {:.0}% of {plain:.0}/s", 100.0 * rate / plain)
}

pub async fn run(args: Args) -> Result<()> {
    let cases = if args.cases.is_empty() { Case::value_variants() } else { &args.cases };
    let receiver = Receiver::start().await?;
    let nginx = Nginx::start(receiver.address).await?;
    let r = Load::single(args.scaled(BATCHED_EVENTS))
        .rate(nginx.process.address, &Events::usual(), &receiver)
        .await?;
    drop((nginx, receiver));
    println!(
        "R = {r:.0} requests a second: nginx forwarding the same requests and storing nothing\n"
    );

    let bench = |&database| Bench { args: &args, database, r, single: None, batches: None };
    let mut benches: Vec<_> = args.databases.iter().map(bench).collect();
    if cases.contains(&Case::Table) {
        table::run(&args, r, &mut benches).await?;
    }
    for case in cases {
        for bench in &mut benches {
            match case {
                Case::Table => {}
                Case::Tls => receivers::slow_over_tls(bench).await?,
                Case::Neighbours => receivers::bad_neighbours(bench).await?,
                Case::Endpoints => big::many_endpoints(bench).await?,
                Case::Stored => big::many_stored(bench).await?,
                Case::Backlog => big::backlog(bench).await?,
                Case::Payloads => variations::payloads(bench).await?,
                Case::Features => variations::features(bench).await?,
                Case::Overload => variations::overload(bench).await?,
                Case::Distance => distance::run(bench).await?,
                Case::Database => database::run(bench).await?,
                Case::Send => variations::send(bench).await?,
                Case::Gate => receivers::gate(bench).await?,
            }
        }
    }
    Ok(())
}
