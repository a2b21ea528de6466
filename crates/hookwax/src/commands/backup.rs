//! `hookwax backup`

use std::path::PathBuf;

use crate::data_dir;
use crate::output::{self, Usage};
use crate::settings::Secret;

#[derive(clap::Args)]
pub struct Args {
    /// The new file for the copy
    file: PathBuf,
    /// The server's data directory
    #[arg(long, env, value_name = "DIR", default_value = data_dir::DEFAULT)]
    data_dir: PathBuf,
    /// Read only to refuse: a copy of a leftover SQLite file would look like a backup
    #[arg(long, env, hide = true)]
    database_url: Option<Secret>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    if args.database_url.is_some() {
        let advice = "this server uses PostgreSQL; back it up with `pg_dump --schema=hookwax`";
        return Err(Usage(advice.into()).into());
    }
    hookwax_store::sqlite::backup(&args.data_dir, &args.file)?;
    output::say(format_args!("Saved {}.", args.file.display()))?;
    let saved_key = args.data_dir.join(data_dir::MASTER_KEY);
    let key =
        if saved_key.exists() { saved_key.display().to_string() } else { "--master-key".into() };
    output::say(format_args!("A restore also needs the master key ({key}). Keep that elsewhere."))
}
