//! The commands, one module each.

mod audit;
mod backup;
mod check;
mod completions;
mod delivery;
mod demo;
mod docs;
mod endpoint;
mod event;
mod event_type;
mod gate;
mod key;
mod listen;
mod migrate;
mod node;
mod outbox;
mod partner;
#[cfg(test)]
mod reference;
mod send;
mod serve;
mod signature;

use std::path::PathBuf;

use tracing::level_filters::LevelFilter;

/// Signed webhooks that arrive
#[derive(clap::Parser)]
#[command(name = "hookwax", version, max_term_width = 100)]
#[command(after_help = "New here? Try `hookwax demo`, then `hookwax serve --dev`.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The settings file [default: hookwax.toml, if there is one]
    #[arg(long, env, global = true, value_name = "FILE", help_heading = "General")]
    config: Option<PathBuf>,
    #[command(flatten)]
    pub logging: crate::logging::Args,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the server
    Serve(Box<serve::Args>),
    /// Watch a delivery, a retry, a dead letter and its replay, in about 20 seconds
    Demo(demo::Args),
    /// Publish one event, or a file of them
    Send(Box<send::Args>),
    /// Manage the URLs that get events
    Endpoint(Box<endpoint::Args>),
    /// Look at published events
    Event(event::Args),
    /// Keep the catalogue of event types
    EventType(event_type::Args),
    /// Look at deliveries and their attempts; replay or discard them
    Delivery(delivery::Args),
    /// Look at dead letters; replay or discard them
    Dead(delivery::DeadArgs),
    /// Manage API keys
    Key(key::Args),
    /// Give a partner its portal, or erase its data
    Partner(partner::Args),
    /// Show who changed, replayed or discarded what
    Audit(audit::Args),
    /// Look at outbox rows that were refused (PostgreSQL)
    Outbox(outbox::Args),
    /// Look at the nodes of a cluster
    Node(node::Args),
    /// Copy a stopped server's data directory into PostgreSQL
    Migrate(migrate::Args),
    /// Print the headers that sign a body
    Sign(signature::SignArgs),
    /// Check a signature, and say why it fails
    Verify(signature::VerifyArgs),
    /// Check webhooks in front of any application, and pass on each event once
    Gate(Box<gate::Args>),
    /// Test a receiver with valid, repeated and forged requests
    Check(check::Args),
    /// Receive webhooks on this machine, and print each one
    Listen(listen::Args),
    /// Write the guide for an endpoint's owner
    Docs(docs::Args),
    /// Copy the SQLite database, even while the server runs
    Backup(backup::Args),
    /// Print the completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub fn usual_log_level(&self) -> LevelFilter {
        // The demo's failures are part of its story, and it tells them itself.
        if matches!(self, Command::Demo(_)) { LevelFilter::OFF } else { LevelFilter::INFO }
    }

    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Command::Serve(args) => serve::run(*args).await,
            Command::Demo(args) => demo::run(args).await,
            Command::Send(args) => send::run(*args).await,
            Command::Endpoint(args) => endpoint::run(*args).await,
            Command::Event(args) => event::run(args).await,
            Command::EventType(args) => event_type::run(args).await,
            Command::Delivery(args) => delivery::run(args).await,
            Command::Dead(args) => delivery::run_dead(args).await,
            Command::Key(args) => key::run(args).await,
            Command::Partner(args) => partner::run(args).await,
            Command::Audit(args) => audit::run(args).await,
            Command::Outbox(args) => outbox::run(args).await,
            Command::Node(args) => node::run(args).await,
            Command::Migrate(args) => migrate::run(args).await,
            Command::Sign(args) => signature::sign(args),
            Command::Verify(args) => signature::verify(args),
            Command::Gate(args) => gate::run(*args).await,
            Command::Check(args) => check::run(args).await,
            Command::Docs(args) => docs::run(args).await,
            Command::Listen(args) => listen::run(args).await,
            Command::Backup(args) => backup::run(args),
            Command::Completions(args) => completions::run(args),
        }
    }
}
