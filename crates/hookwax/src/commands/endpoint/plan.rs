//! What an endpoints file asks for, and how that differs from what a server has.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, ensure};
use hookwax_core::endpoint::{Credentials, EndpointInput, Settings};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use toml::Spanned;

use crate::settings::file::TomlFile;
use crate::settings::read_secret;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(alias = "endpoints")]
    endpoint: Vec<Spanned<Map<String, Value>>>,
}

/// One `[[endpoint]]`, which has passed every check that needs no server.
pub struct Wanted {
    pub name: String,
    pub partner: Option<String>,
    pub fields: Map<String, Value>,
    settings: Settings,
    /// Header values and the like, which the server never shows and so cannot be compared.
    pub has_credentials: bool,
}

#[derive(serde::Serialize)]
pub struct Change {
    pub field: String,
    pub from: Value,
    pub to: Value,
}

pub fn read(path: &Path) -> anyhow::Result<Vec<Wanted>> {
    let file = TomlFile::read(path)?;
    let document: Document = toml::from_str(&file.text).map_err(|error| file.explain(&error))?;
    let mut seen = HashSet::new();
    let mut read_one = |fields| {
        let wanted = Wanted::new(fields, &file)?;
        ensure!(seen.insert((wanted.name.clone(), wanted.partner.clone())), "name: is used twice");
        Ok(wanted)
    };
    let entries =
        document.endpoint.into_iter().map(|entry| (entry.span().start, entry.into_inner()));
    entries.map(|(start, fields)| read_one(fields).with_context(|| file.place(start))).collect()
}

/// Replaces `secret_file = "path"` and its like with `secret` and the file's content.
fn read_named_files(fields: &mut Map<String, Value>, file: &TomlFile) -> anyhow::Result<()> {
    for field in ["secret", "client_secret", "ca_certificate", "certificate", "key"] {
        let Some(path) = fields.remove(&format!("{field}_file")) else { continue };
        let path =
            file.resolve(path.as_str().with_context(|| format!("{field}_file: must be text"))?);
        let content = match field.ends_with("secret") {
            true => read_secret(&path)?.expose().to_owned(),
            false => super::fields::read_pem(&path)?,
        };
        let was_free = fields.insert(field.to_owned(), content.into()).is_none();
        ensure!(was_free, "set {field} or {field}_file, not both");
    }
    for table in ["oauth2", "client_certificate"] {
        if let Some(Value::Object(fields)) = fields.get_mut(table) {
            read_named_files(fields, file)?;
        }
    }
    Ok(())
}

impl Wanted {
    fn new(mut fields: Map<String, Value>, file: &TomlFile) -> anyhow::Result<Wanted> {
        read_named_files(&mut fields, file)?;
        let input: EndpointInput = hookwax_core::json::object(&json!(fields).to_string())?;
        let partner = input.partner.clone().flatten();
        let (mut settings, mut credentials) = (Settings::default(), Credentials::default());
        input.apply(&mut settings, &mut credentials)?;
        let name =
            settings.name.clone().context("name: is required, to find the endpoint again")?;
        let has_credentials = credentials != Credentials::default();
        Ok(Wanted { name, partner, fields, settings, has_credentials })
    }

    pub fn changes_from(&self, endpoint: &Value) -> anyhow::Result<Vec<Change>> {
        let comparable = |settings: Settings| {
            let retry = Some(settings.retry());
            Map::deserialize(json!(Settings { retry, public_key: None, ..settings }))
        };
        // The API shows these two in another shape than the settings have.
        let mut saved = endpoint.clone();
        saved["client_certificate"] = endpoint["client_certificate"]["certificate"].clone();
        saved["header_names"] =
            endpoint["headers"].as_object().into_iter().flat_map(Map::keys).cloned().collect();
        let now = comparable(Settings::deserialize(saved)?)?;
        let differing =
            comparable(self.settings.clone())?.into_iter().filter(|(field, to)| now[field] != *to);
        Ok(differing.map(|(field, to)| Change { from: now[&field].clone(), field, to }).collect())
    }

    /// The body that makes these changes: what the file leaves out goes back to its default.
    pub fn patch(&self, changes: &[Change]) -> Value {
        let mut body = self.fields.clone();
        // A secret changes only by rotation, which gives the receiver time to follow.
        body.retain(|field, _| field != "secret" && field != "partner");
        for field in changes.iter().map(|change| change.field.as_str()).chain(["retry"]) {
            body.entry(if field == "header_names" { "headers" } else { field })
                .or_insert(Value::Null);
        }
        body.into()
    }
}
