//! Shows an object from the API. Its values stay raw, so no digit of a payload is rounded.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{json, say, table};

/// Longer text is cut in a list, and whole in the view of one item.
const MAX_CELL: usize = 100;

#[derive(Default, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Item(IndexMap<String, Box<RawValue>>);

impl Item {
    /// A field as a person reads it; empty if it is null or missing.
    pub fn text(&self, field: &str) -> String {
        self.0.get(field).map(|raw| plain(raw)).unwrap_or_default()
    }

    /// Takes a field out, to be shown in another way.
    pub fn take<T: serde::de::DeserializeOwned + Default>(
        &mut self,
        field: &str,
    ) -> anyhow::Result<T> {
        let Some(raw) = self.0.shift_remove(field) else { return Ok(T::default()) };
        Ok(serde_json::from_str::<Option<T>>(raw.get())?.unwrap_or_default())
    }

    /// Prints every field that has a value, one a line.
    pub fn show(&self, as_json: bool) -> anyhow::Result<()> {
        if as_json {
            return json(self);
        }
        let rows = self.0.iter().map(|(field, raw)| (field, plain(raw)));
        let rows: Vec<_> = rows.filter(|(_, text)| !text.is_empty()).collect();
        let width = rows.iter().map(|(field, _)| field.len()).max().unwrap_or_default();
        // Not a table, which would pad every line to the width of a payload.
        rows.iter().try_for_each(|(field, text)| {
            say(format_args!("{field:width$}  {}", super::printable(text)))
        })
    }

    /// Prints the item for a script, or `sentence` for a person.
    pub fn report(&self, as_json: bool, sentence: impl std::fmt::Display) -> anyhow::Result<()> {
        super::report(as_json, self, sentence)
    }
}

fn plain(raw: &RawValue) -> String {
    let text = raw.get();
    match text {
        "null" | "{}" => String::new(),
        _ => serde_json::from_str::<String>(text)
            .or_else(|_| serde_json::from_str::<Vec<String>>(text).map(|list| list.join(", ")))
            .unwrap_or_else(|_| text.to_owned()),
    }
}

/// Prints these fields of each item as columns, leaving out those that are empty throughout.
pub fn columns(fields: &[&str], items: &[Item]) -> anyhow::Result<()> {
    let is_used = |field: &&str| items.iter().any(|item| !item.text(field).is_empty());
    let fields: Vec<&str> = fields.iter().copied().filter(is_used).collect();
    let header: Vec<_> = fields.iter().map(|field| field.to_uppercase()).collect();
    let cell = |item: &Item, field: &str| match item.text(field) {
        text if text.is_empty() => "-".to_owned(),
        text if field.ends_with("id") => text,
        text => hookwax_core::excerpt(&text, MAX_CELL),
    };
    let rows = items.iter().map(|item| fields.iter().map(|field| cell(item, field)).collect());
    table(&header.iter().map(String::as_str).collect::<Vec<_>>(), rows)
}
