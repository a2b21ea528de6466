//! `hookwax completions`

use clap::CommandFactory;

use crate::{output, settings};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut script = Vec::new();
    let mut command = settings::declare(super::Cli::command());
    clap_complete::generate(args.shell, &mut command, "hookwax", &mut script);
    output::write(&script)
}
