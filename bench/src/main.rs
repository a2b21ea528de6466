//! Hookwax's benchmark. `scripts/bench` builds what it needs and runs it.
//!
//! The load generator and the receiver share this process's one thread. Every figure is printed
//! beside a ratio to another from the same run, and a run that loses an event fails.

mod cases;
mod client;
mod events;
mod load;
mod process;
mod receiver;
mod senders;

use std::path::PathBuf;

use clap::Parser;

use cases::Case;
use senders::Database;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Args {
    /// The cases to run [default: all]
    cases: Vec<Case>,
    #[arg(long, value_delimiter = ',', default_value = "sqlite,postgres")]
    databases: Vec<Database>,
    /// Multiplies every count of events and endpoints
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    #[arg(long, env = "HOOKWAX_BIN")]
    hookwax: PathBuf,
    /// A server on which the benchmark may create and drop databases
    #[arg(long, env = "HOOKWAX_TEST_POSTGRES_URL")]
    postgres_url: Option<String>,
    /// Writes the main table's chart to this SVG file
    #[arg(long)]
    chart: Option<PathBuf>,
}

impl Args {
    fn scaled(&self, count: usize) -> usize {
        ((count as f64 * self.scale) as usize).max(1)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    hookwax_net::serve::raise_open_file_limit();
    cases::run(Args::parse()).await
}
