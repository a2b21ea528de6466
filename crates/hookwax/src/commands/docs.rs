//! `hookwax docs`: writes the guide for one endpoint's owner.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;
use hookwax_core::{endpoint::Settings, event::EventType};
use hookwax_engine::ops::ClientCertificate;
use hookwax_kit::guide::{Guide, Language};

use super::endpoint;
use crate::client::{self, v1};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The endpoint's id or name
    endpoint: String,
    /// The partner whose endpoint has that name
    #[arg(long, value_name = "PARTNER")]
    partner: Option<String>,
    /// Whose verifier to include: node, python, go, php or java
    #[arg(long, visible_alias = "lang", value_name = "LANGUAGE", default_value = "node")]
    language: Language,
    /// What to write [default: html for an --output that ends in .html, else markdown]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    format: Option<Format>,
    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    api: client::Args,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(alias = "md")]
    Markdown,
    Html,
}

/// The API shows an endpoint's settings under their own names, except for these two.
#[derive(serde::Deserialize)]
struct Shown {
    #[serde(flatten)]
    settings: Settings,
    headers: BTreeMap<String, String>,
    client_certificate: Option<ClientCertificate>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let client = args.api.connect()?;
    let id = endpoint::id_of(&client, &args.endpoint, args.partner.as_deref()).await?;
    let Shown { mut settings, headers, client_certificate } =
        client.get(&v1(["endpoints", &id])).await?;
    settings.header_names = headers.into_keys().collect();
    settings.client_certificate = client_certificate.map(|shown| shown.certificate);
    let catalogue: Vec<EventType> = client.all(&v1(["event-types"])).await?;
    let guide = Guide { endpoint: &settings, catalogue: &catalogue, language: args.language };

    let extension = args.output.as_ref().and_then(|path| path.extension());
    let named_html = extension.is_some_and(|extension| extension.eq_ignore_ascii_case("html"));
    let html = args.format.map_or(named_html, |format| format == Format::Html);
    let text = if html { guide.html() } else { guide.markdown() };
    match &args.output {
        Some(path) => {
            std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
        }
        None if args.api.json => output::json(&serde_json::json!({"guide": text})),
        None => output::data(text.as_bytes()),
    }
}
