//! `hookwax migrate`: moves a data directory up to PostgreSQL.

use std::path::PathBuf;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};

use crate::data_dir::{self, MASTER_KEY};
use crate::output::{self, counted};
use crate::settings::Secret;

#[derive(clap::Args)]
pub struct Args {
    /// The data directory of the stopped server, which is left as it is
    #[arg(long, env, value_name = "DIR", default_value = data_dir::DEFAULT)]
    data_dir: PathBuf,
    /// The postgres:// URL of a database that Hookwax has not used yet
    #[arg(long, env, value_name = "URL")]
    database_url: Secret,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let style = ProgressStyle::with_template("{wide_bar} {percent}%  {eta} left")?;
    let bar = ProgressBar::no_length().with_style(style);
    let shown = bar.clone();
    let progress = move |done, total| {
        if done == 1 {
            shown.set_length(total);
        }
        shown.set_position(done);
    };
    let url = args.database_url.expose();
    let copied = hookwax_store::postgres::import(&args.data_dir, url, progress).await;
    bar.finish_and_clear();
    let copied = copied.context("cannot migrate")?;
    output::say(format_args!(
        "Copied all settings and keys, {} and {}.\n\n\
         The secrets are still encrypted, so every node needs this server's master key:\n  \
         hookwax serve --database-url URL --master-key-file {}\n\
         (or the same --master-key as before, if you gave one).\n\n\
         Do not start the SQLite server again: it would send the pending deliveries a second time.",
        counted(copied.events, "event", "events"),
        counted(copied.deliveries, "delivery", "deliveries"),
        args.data_dir.join(MASTER_KEY).display(),
    ))
}
