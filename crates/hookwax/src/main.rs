//! The `hookwax` program: command line, settings and wiring. The rules live in the other crates.

mod client;
mod commands;
mod data_dir;
mod logging;
mod output;
mod settings;
mod shutdown;

use std::process::ExitCode;

use commands::Cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    output::exit_code(run())
}

fn run() -> anyhow::Result<()> {
    let cli: Cli = settings::parse()?;
    logging::start(&cli.logging, cli.command.usual_log_level());
    // One core is left to the database, whose writer is the busiest thread.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads((cores - 1).max(1))
        .enable_all()
        .build()?;
    let result = runtime.block_on(cli.command.run());
    // A blocked read of standard input must not hold up the exit.
    runtime.shutdown_background();
    result
}
