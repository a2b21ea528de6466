//! `hookwax check`: tests a receiver from outside.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use hookwax_kit::check::{self, Outcome, Report, Target};
use hookwax_net::{client, tls};
use http::{HeaderName, HeaderValue};

use crate::output::{self, Usage};
use crate::settings::{self, Secret};

#[derive(clap::Args)]
#[command(after_help = "It sends about 40 requests, with events of the type hookwax.test.")]
pub struct Args {
    /// The receiver's URL
    url: String,
    /// The secret that the receiver expects
    #[arg(long, env, value_name = "SECRET")]
    secret: Secret,
    /// The path to sign, if it is not the URL's
    #[arg(long, value_name = "PATH")]
    signed_path: Option<String>,
    /// A header to add to every request; repeat for more
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<Secret>,
    /// How long one answer may take
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = settings::duration)]
    timeout: Duration,
    /// Root certificates (PEM) to trust besides the system's
    #[arg(long, env, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Print the report as JSON, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let target = Target {
        url: &args.url,
        secret: args.secret.expose(),
        signed_path: args.signed_path.as_deref(),
        headers: args.header.iter().map(header).collect::<Result<_, _>>()?,
        timeout: args.timeout,
    };
    let roots = args.ca_file.as_deref().map(tls::read).transpose()?;
    let client = client::new(tls::client_config(roots.as_deref().as_slice(), None)?);
    let report = check::run(&target, |request| check::send_directly(&client, request)).await;
    let report = report.map_err(|error| Usage(error.to_string()))?;

    let printed = if args.json { output::json(&report) } else { output::say(describe(&report)) };
    // A reader that stops early must not turn a failure into a success.
    ensure!(report.passed(false), "the receiver failed the check");
    ensure!(report.passed(args.strict), "the receiver has warnings, and --strict was given");
    printed
}

fn header(line: &Secret) -> Result<(HeaderName, HeaderValue), Usage> {
    let parse = || {
        let (name, value) = line.expose().split_once(':')?;
        Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
    };
    parse().ok_or_else(|| Usage("--header must look like 'Name: value'".to_owned()))
}

fn describe(report: &Report) -> String {
    let mut lines = Vec::new();
    for finding in &report.findings {
        let mark = match finding.outcome {
            Outcome::Pass => "ok  ",
            Outcome::Skip => "skip",
            Outcome::Warn => "WARN",
            Outcome::Fail => "FAIL",
        };
        lines.push(format!("{mark}  {}", finding.title));
        if finding.outcome != Outcome::Pass {
            lines.push(format!("        {}", output::printable(&finding.observed)));
        }
        lines.extend(finding.advice.iter().map(|advice| format!("        {advice}")));
    }
    let [passed, warnings, failed] =
        [Outcome::Pass, Outcome::Warn, Outcome::Fail].map(|outcome| report.count(outcome));
    if passed == 0 {
        lines.push("\nThe other tests need a valid request to be accepted first.".to_owned());
    } else {
        lines.push("\nA test from outside cannot show:".to_owned());
        lines.extend(report.unseen.iter().map(|point| format!("  - {point}")));
        lines.push(format!("\npassed: {passed}, warnings: {warnings}, failed: {failed}"));
    }
    lines.join("\n")
}
