//! A stretch of the event log, and the direction in which to read it.

use rusqlite::{Connection, Result, ToSql};

use crate::sqlite::sql::Sql;

#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// Both ends are included.
    pub low: i64,
    pub high: i64,
    pub oldest_first: bool,
    /// How many events to take from its start.
    pub take: usize,
}

impl Span {
    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn order(self) -> &'static str {
        if self.oldest_first { "ASC" } else { "DESC" }
    }

    /// The first events of the span among the rows of `source`, which is a FROM and a WHERE clause
    /// with a column `event`, and may use parameters from `?4` on.
    pub fn select(self, db: &Connection, source: &str, keys: &[i64]) -> Result<Vec<i64>> {
        let order = self.order();
        let sql = format!(
            "SELECT DISTINCT event FROM {source} AND event BETWEEN ?1 AND ?2
             ORDER BY event {order} LIMIT ?3"
        );
        let bounds = [self.low, self.high, self.take as i64];
        let params: Vec<_> = bounds.iter().chain(keys).map(|value| value as &dyn ToSql).collect();
        db.all(&sql, &params[..], |row| row.get(0))
    }

    /// Adds `more` to `found`, and keeps the first events of the span among them.
    pub fn merge(self, found: &mut Vec<i64>, more: Vec<i64>) {
        found.extend(more.into_iter().filter(|event| (self.low..=self.high).contains(event)));
        found.sort_by_key(|&event| if self.oldest_first { event } else { -event });
        found.dedup();
        found.truncate(self.take);
    }

    /// The part in which another source could still better what was `found`.
    pub fn up_to(self, found: &[i64]) -> Span {
        match found.get(self.take - 1) {
            Some(&last) if self.oldest_first => Span { high: last, ..self },
            Some(&last) => Span { low: last, ..self },
            None => self,
        }
    }

    /// The part from `event` on.
    pub fn from(self, event: i64) -> Span {
        if self.oldest_first {
            Span { low: self.low.max(event), ..self }
        } else {
            Span { high: self.high.min(event), ..self }
        }
    }

    pub fn past(self, event: i64) -> Span {
        self.from(event.saturating_add(if self.oldest_first { 1 } else { -1 }))
    }
}
