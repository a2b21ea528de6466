//! Lists, which the API gives a page at a time.

use serde::Deserialize;

use super::{Client, Route};
use crate::output::{self, Item};

const MAX_PAGE: u64 = 1000;

#[derive(Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

#[derive(clap::Args)]
pub struct Paging {
    /// How many to list
    #[arg(long, value_name = "N", default_value = "50", value_parser = clap::value_parser!(u64).range(1..))]
    limit: u64,
    /// List them all
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Go on from where an earlier list ended
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
}

impl Paging {
    /// Prints each page as it comes: as `columns`, or as part of one JSON document.
    pub async fn print(
        self,
        api: &super::Args,
        route: Route,
        columns: &[&str],
    ) -> anyhow::Result<()> {
        let client = api.connect()?;
        let wanted = if self.all { u64::MAX } else { self.limit };
        let (mut printed, mut after) = (0, self.after);
        loop {
            let limit = (wanted - printed).min(MAX_PAGE);
            let page: Page<Item> = client.page(&route, limit, after).await?;
            let mut json = Vec::new();
            for item in &page.items {
                if api.json {
                    json.extend(if printed == 0 { &br#"{"items":["#[..] } else { b"," });
                    serde_json::to_writer(&mut json, item)?;
                }
                printed += 1;
            }
            if api.json {
                output::data(&json)?;
            } else if !page.items.is_empty() {
                output::columns(columns, &page.items)?;
            }
            after = page.next;
            if after.is_none() || printed >= wanted {
                break;
            }
        }
        if api.json {
            let start = if printed == 0 { r#"{"items":["# } else { "" };
            output::data(format!("{start}],\"next\":{}}}\n", serde_json::json!(after)).as_bytes())?;
        } else if let Some(cursor) = after {
            output::note(format_args!("There are more: add --all, or --after {cursor}"));
        } else if printed == 0 {
            output::note("None.");
        }
        Ok(())
    }
}

impl Client {
    /// The items of every page.
    pub async fn all<T: serde::de::DeserializeOwned>(
        &self,
        route: &Route,
    ) -> anyhow::Result<Vec<T>> {
        let (mut items, mut after) = (Vec::new(), None);
        loop {
            let page = self.page::<T>(route, MAX_PAGE, after).await?;
            items.extend(page.items);
            after = page.next;
            if after.is_none() {
                return Ok(items);
            }
        }
    }

    async fn page<T: serde::de::DeserializeOwned>(
        &self,
        route: &Route,
        limit: u64,
        after: Option<String>,
    ) -> anyhow::Result<Page<T>> {
        self.get(&route.clone().with("limit", Some(limit)).with("after", after)).await
    }
}
