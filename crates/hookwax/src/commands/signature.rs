//! `hookwax sign` and `hookwax verify`, which need no server.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, bail};
use hookwax_signature::{Key, Request, Signed, explain};
use indexmap::IndexMap;
use serde_json::json;

use crate::output::{self, Usage};
use crate::settings::Secret;

#[derive(clap::Args)]
struct Message {
    /// The file that holds the body, byte for byte [default: standard input]
    file: Option<PathBuf>,
    /// The body itself
    #[arg(long, value_name = "TEXT", conflicts_with = "file")]
    body: Option<String>,
    /// The endpoint's secret
    #[arg(long, env)]
    secret: Secret,
    /// The path on the request line, such as /webhooks
    #[arg(long)]
    path: String,
    /// The request's method
    #[arg(long, default_value = "POST")]
    method: String,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

impl Message {
    fn read_body(&self) -> anyhow::Result<Vec<u8>> {
        if let Some(body) = &self.body {
            return Ok(body.clone().into());
        }
        if let Some(path) = self.file.as_ref().filter(|path| *path != "-") {
            return std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        }
        let mut body = Vec::new();
        std::io::stdin().read_to_end(&mut body)?;
        Ok(body)
    }
}

#[derive(clap::Args)]
pub struct SignArgs {
    #[command(flatten)]
    message: Message,
    /// Unix seconds [default: now]
    #[arg(long, value_name = "SECONDS")]
    timestamp: Option<u64>,
    /// The nonce [default: 16 random bytes as hex]
    #[arg(long)]
    nonce: Option<String>,
}

#[derive(clap::Args)]
pub struct VerifyArgs {
    #[command(flatten)]
    message: Message,
    /// The value of X-Timestamp
    #[arg(long, value_name = "SECONDS")]
    timestamp: Option<String>,
    /// The value of X-Nonce
    #[arg(long)]
    nonce: Option<String>,
    /// The value of X-Signature
    #[arg(long, value_name = "HEX")]
    signature: Option<String>,
    /// Headers as they arrived, one 'Name: value' a line; Standard Webhooks ones too
    #[arg(long, short = 'H', value_name = "HEADER", required_unless_present = "signature")]
    header: Vec<String>,
    /// When the request arrived, in Unix seconds [default: now]
    #[arg(long, value_name = "SECONDS")]
    now: Option<u64>,
}

fn now() -> u64 {
    jiff::Timestamp::now().as_second().unsigned_abs()
}

pub fn sign(SignArgs { message, timestamp, nonce }: SignArgs) -> anyhow::Result<()> {
    let Message { method, path, .. } = &message;
    if !path.starts_with('/') || path.contains('?') {
        return Err(Usage("--path must start with /, and have no host or query".into()).into());
    }
    let timestamp = &timestamp.unwrap_or_else(now).to_string();
    let nonce = &nonce.unwrap_or_else(|| format!("{:032x}", rand::random::<u128>()));
    let signed = Signed { method, path, timestamp, nonce, body: &message.read_body()? };
    let signature = &Key::new(message.secret.expose())?.sign(&signed).to_string();
    let headers = [("X-Timestamp", timestamp), ("X-Nonce", nonce), ("X-Signature", signature)];
    if message.json {
        return output::json(&IndexMap::from(headers));
    }
    headers.iter().try_for_each(|(name, value)| output::say(format_args!("{name}: {value}")))
}

pub fn verify(args: VerifyArgs) -> anyhow::Result<()> {
    let Message { method, path, secret, json, .. } = &args.message;
    let named = [
        ("x-timestamp", &args.timestamp),
        ("x-nonce", &args.nonce),
        ("x-signature", &args.signature),
    ];
    let named = named.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
    let lines =
        args.header.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once(':'));
    let headers = named.chain(lines.map(|(name, value)| (name.trim(), value.trim()))).collect();
    let request = Request { method, path, headers, body: &args.message.read_body()? };
    let cause = explain(secret.expose(), &request, args.now.unwrap_or_else(now))?;
    if *json {
        let cause = cause.as_ref().map(ToString::to_string);
        output::json(&json!({"valid": cause.is_none(), "cause": cause}))?;
    }
    match cause {
        Some(cause) => bail!("{cause}"),
        None if *json => Ok(()),
        None => output::say("The signature is valid."),
    }
}
