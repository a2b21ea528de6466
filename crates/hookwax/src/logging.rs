//! Logs go to standard error: text for a person at a terminal, JSON for anything else.

use std::io::{IsTerminal, stderr};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::field::MakeExt;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::{format::debug_fn, layer};
use tracing_subscriber::prelude::*;

use crate::output::printable;

#[derive(clap::Args)]
#[command(next_help_heading = "General")]
pub struct Args {
    /// How logs are written; `auto` is text on a terminal and JSON otherwise
    #[arg(long, env, global = true, value_name = "FORMAT", default_value = "auto")]
    log_format: Format,
    /// The least important logs to write: off, error, warn, info, debug or trace [default: info]
    #[arg(long, env, global = true, value_name = "LEVEL")]
    log_level: Option<LevelFilter>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Auto,
    Text,
    Json,
}

pub fn start(args: &Args, usual_level: LevelFilter) {
    let level = args.log_level.unwrap_or(usual_level);
    // Below warnings, libraries log queries and headers, which hold payloads and secrets.
    let filter =
        Targets::new().with_default(level.min(LevelFilter::WARN)).with_target("hookwax", level);
    let logs = tracing_subscriber::registry().with(filter);
    let layer = layer().with_writer(stderr).with_target(false).log_internal_errors(false);
    let terminal = stderr().is_terminal();
    if args.log_format == Format::Json || args.log_format == Format::Auto && !terminal {
        logs.with(layer.json().flatten_event(true).with_span_list(false)).init();
    } else {
        let fields = debug_fn(|writer, field, value| {
            if field.name() != "message" {
                write!(writer, "{field}=")?;
            }
            writer.write_str(&printable(&format!("{value:?}")))
        });
        let layer = if terminal { layer } else { layer.with_ansi(false) };
        logs.with(layer.fmt_fields(fields.delimited(" "))).init();
    }
}
