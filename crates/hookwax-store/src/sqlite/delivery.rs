//! A delivery's row, as reads and writes share it.

use hookwax_core::{Cause, DeliveryId, EndpointId, EventSeq, Status, Time};
use rusqlite::{Connection, Result, Row};

use super::sql::{Sql, decode, time};

#[derive(Clone, Debug)]
pub struct Delivery {
    pub id: DeliveryId,
    pub status: Status,
    pub due_at: Option<Time>,
    pub finished_at: Option<Time>,
    pub generation: u32,
    pub step: u32,
    pub budget_used: u32,
    pub attempt_count: u32,
    pub last_attempt: Option<i64>,
    pub tripped: bool,
    pub ever_delivered: bool,
    pub corrected: bool,
    /// In a line, and not its head.
    pub waiting: bool,
    pub line: Option<String>,
    pub cause: Option<Cause>,
    pub last_error: Option<String>,
}

impl Delivery {
    /// From a `SELECT *`.
    pub fn read(row: &Row) -> Result<Delivery> {
        let cause: Option<i16> = row.get(15)?;
        Ok(Delivery {
            id: DeliveryId { event: EventSeq(row.get(0)?), endpoint: EndpointId(row.get(1)?) },
            status: decode(row.get(2)?, Status::from_code)?,
            due_at: time(row, 3)?,
            finished_at: time(row, 4)?,
            generation: row.get(5)?,
            step: row.get(6)?,
            budget_used: row.get(7)?,
            attempt_count: row.get(8)?,
            last_attempt: row.get(9)?,
            tripped: row.get(10)?,
            ever_delivered: row.get(11)?,
            corrected: row.get(12)?,
            waiting: row.get(13)?,
            line: row.get(14)?,
            cause: cause.map(|code| decode(code, Cause::from_code)).transpose()?,
            last_error: row.get(16)?,
        })
    }

    pub fn load(db: &Connection, id: DeliveryId) -> Result<Option<Delivery>> {
        let sql = "SELECT * FROM deliveries WHERE event = ? AND endpoint = ?";
        db.first(sql, [id.event.0, id.endpoint.0], Delivery::read)
    }

    pub fn of_event(db: &Connection, event: i64) -> Result<Vec<Delivery>> {
        db.all("SELECT * FROM deliveries WHERE event = ?", [event], Delivery::read)
    }

    pub fn correction(&self, db: &Connection) -> Result<Option<bytes::Bytes>> {
        if !self.corrected {
            return Ok(None);
        }
        let sql = "SELECT body FROM corrections WHERE event = ? AND endpoint = ?";
        let key = [self.id.event.0, self.id.endpoint.0];
        Ok(db.first(sql, key, |row| super::sql::bytes(row, 0))?.flatten())
    }

    /// Pending or dead: someone may still want it sent.
    pub fn is_open(&self) -> bool {
        matches!(self.status, Status::Pending | Status::Dead)
    }

    /// The `cause` under which it counts in `tallies`.
    pub fn tally(&self) -> Option<i16> {
        match self.status {
            Status::Pending => Some(0),
            Status::Dead => self.cause.map(Cause::code),
            Status::Delivered | Status::Discarded => None,
        }
    }

    pub fn finish(&mut self, status: Status, now: Time) {
        (self.status, self.due_at, self.finished_at) = (status, None, Some(now));
    }

    pub fn leave_line(&mut self) {
        (self.line, self.waiting) = (None, false);
    }

    /// Makes the outcome of any attempt that is under way late.
    pub fn next_generation(&mut self) {
        (self.generation, self.step) = (self.generation + 1, 0);
    }
}
