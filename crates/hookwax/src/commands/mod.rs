//! The commands, one module each.

mod completions;
mod gate;

use std::path::PathBuf;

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
    /// Check webhooks in front of any application, and pass on each event once
    Gate(Box<gate::Args>),
    /// Print the completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Command::Gate(args) => gate::run(*args).await,
            Command::Completions(args) => completions::run(args),
        }
    }
}
