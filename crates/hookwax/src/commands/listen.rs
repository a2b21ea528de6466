//! `hookwax listen`: a receiver for development that prints what it gets.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Context;
use hookwax_kit::listen::{self, Fault, Options, Seen, Verdict};
use hookwax_net::serve;
use http::StatusCode;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::output::{self, Usage, printable};
use crate::settings::{self, Secret};
use crate::shutdown;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("fault").multiple(true))]
pub struct Args {
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8471")]
    listen: SocketAddr,
    /// The endpoint's secret; repeat for more. With none, nothing is verified
    #[arg(long, env, value_name = "SECRET")]
    secret: Vec<Secret>,
    /// The path that the sender signs, if a tunnel or proxy rewrites it
    #[arg(long, value_name = "PATH")]
    public_path: Option<String>,
    /// Answer valid requests with this status, or with 503 if none follows
    #[arg(long, value_name = "STATUS", num_args = 0..=1, default_missing_value = "503")]
    #[arg(value_parser = clap::value_parser!(u16).range(300..600), group = "fault")]
    fail: Option<u16>,
    /// Send Retry-After with each failure
    #[arg(long, value_name = "TIME", value_parser = settings::duration, requires = "fail")]
    retry_after: Option<Duration>,
    /// Hold each answer back for so long
    #[arg(long, value_name = "TIME", value_parser = settings::duration, group = "fault")]
    stall: Option<Duration>,
    /// Fail or stall only this many times, then behave
    #[arg(long, value_name = "N", requires = "fault")]
    times: Option<u64>,
    /// Print each request's headers too
    #[arg(long)]
    headers: bool,
    /// Print one JSON object a request, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let options = Options {
        secrets: args.secret.iter().map(|secret| secret.expose().to_owned()).collect(),
        public_path: args.public_path,
        fault: Fault {
            status: args.fail.map(StatusCode::from_u16).transpose()?,
            retry_after: args.retry_after,
            stall: args.stall.unwrap_or_default(),
            times: args.times,
        },
    };
    let (broken, mut output_error) = mpsc::channel(1);
    let print = move |seen: Seen| {
        let printed = if args.json {
            output::json(&seen)
        } else {
            output::say(describe(&seen, args.headers))
        };
        if let Err(error) = printed {
            _ = broken.try_send(error);
        }
    };
    let router = listen::router(options, print).map_err(|error| Usage(error.to_string()))?;

    let stop = shutdown::requested()?;
    let socket = TcpListener::bind(args.listen).await;
    let socket =
        socket.with_context(|| format!("cannot listen on {}; see --listen", args.listen))?;
    output::note(format_args!("listening on http://{}", socket.local_addr()?));
    if args.secret.is_empty() {
        output::note("no --secret was given, so requests are not verified");
    }
    // Stopping does not wait for a stalled answer.
    let limits = serve::Options { drain_timeout: Duration::from_secs(1), ..Default::default() };
    tokio::select! {
        _ = serve::serve(socket, router, limits, stop) => Ok(()),
        Some(error) = output_error.recv() => Err(error),
    }
}

fn describe(seen: &Seen, with_headers: bool) -> String {
    let verdict = match seen.verdict {
        Verdict::Verified => "verified",
        Verdict::Duplicate => "duplicate",
        Verdict::Refused => "REFUSED",
        Verdict::Unverified => "not verified",
    };
    let Seen { method, path, status, stall_ms, .. } = seen;
    let time = seen.time.strftime("%TZ");
    let mut heading = format!("{time}  {method} {path}  {verdict}");
    for part in [&seen.event_type, &seen.event_id].into_iter().flatten() {
        heading += &format!("  {part}");
    }
    heading += &format!("  -> {status}");
    if *stall_ms > 0 {
        heading += &format!(" after {stall_ms} ms");
    }
    let headers = seen.headers.iter().filter(|_| with_headers);
    let details = seen.reason.iter().cloned();
    let details = details.chain(headers.map(|(name, value)| format!("{name}: {value}")));
    let details = details.chain(seen.body.lines().map(str::to_owned));
    details.fold(printable(&heading).into_owned(), |text, line| text + "\n  " + &printable(&line))
}
