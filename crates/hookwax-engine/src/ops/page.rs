//! Lists, a page at a time.

use std::str::FromStr;

use hookwax_core::{Invalid, require};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Give this as `after` for the next page.
    pub next: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub after: Option<String>,
}

impl Paging {
    pub fn first(limit: u32) -> Paging {
        Paging { limit: Some(limit), after: None }
    }

    /// How many rows to ask for: one more than the page holds, to know whether there is a next.
    pub(super) fn fetch(&self) -> Result<u32, Invalid> {
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        require((1..=MAX_LIMIT).contains(&limit), "limit", "must be 1 to 1,000")?;
        Ok(limit + 1)
    }

    pub(super) fn cursor<T: FromStr>(&self) -> Result<Option<T>, Invalid> {
        let cursor = self.after.as_deref().map(str::parse).transpose();
        cursor.map_err(|_| Invalid::field("after", "is not a cursor of this list"))
    }

    pub(super) fn page<R, C: ToString, T>(
        &self,
        rows: impl IntoIterator<Item = R>,
        cursor: impl Fn(&R) -> C,
        view: impl FnMut(R) -> T,
    ) -> Result<Page<T>, Invalid> {
        let fetch = self.fetch()? as usize;
        let mut rows: Vec<R> = rows.into_iter().take(fetch).collect();
        let more = rows.len() == fetch;
        rows.truncate(fetch - 1);
        let next = rows.last().filter(|_| more).map(|last| cursor(last).to_string());
        Ok(Page { items: rows.into_iter().map(view).collect(), next })
    }
}

/// The store writes no partner as the empty string, and JSON as null.
pub(super) fn some_partner(partner: &str) -> Option<String> {
    (!partner.is_empty()).then(|| partner.to_owned())
}
