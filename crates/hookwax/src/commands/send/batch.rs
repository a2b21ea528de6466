//! Gathers the events of a file into requests.

use std::io::Read;

use anyhow::anyhow;
use hookwax_core::Time;
use hookwax_core::event::{EventInput, MAX_BATCH};
use serde::Serialize;
use serde_json::value::RawValue;

use super::reader::{Next, Reader, without_position};

/// A request is closed at this size, so that several fit in the server's intake at once.
const BATCH_BYTES: usize = 512 << 10;

/// It always has an id, so that sending it again is harmless.
#[derive(Serialize)]
pub struct Outgoing<'a> {
    pub event_id: String,
    pub event_type: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partner: Option<Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ordering_key: Option<String>,
    pub data: &'a RawValue,
}

pub fn new_id() -> String {
    uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string()
}

#[derive(Default)]
pub struct Batch {
    /// A JSON array.
    pub body: Vec<u8>,
    /// The line that each event starts on.
    pub lines: Vec<u64>,
    /// How much of the file these events take up.
    pub source_bytes: u64,
    pub has_ordering_keys: bool,
}

impl Batch {
    fn add(&mut self, text: &str, line: u64) -> anyhow::Result<()> {
        let event = EventInput::parse(text, usize::MAX).map_err(at(line))?;
        self.has_ordering_keys |= event.ordering_key.is_some();
        self.body.push(if self.lines.is_empty() { b'[' } else { b',' });
        self.lines.push(line);
        self.source_bytes += text.len() as u64 + 1;
        let outgoing = Outgoing {
            event_id: event.event_id.unwrap_or_else(new_id),
            event_type: &event.event_type,
            occurred_at: event.occurred_at,
            partner: event.partner,
            ordering_key: event.ordering_key,
            data: event.data,
        };
        Ok(serde_json::to_writer(&mut self.body, &outgoing)?)
    }
}

fn at<E: ToString>(line: u64) -> impl Fn(E) -> anyhow::Error {
    move |error| anyhow!("line {line}: {}", without_position(&error.to_string()))
}

/// Reads to the end, making every check that needs no server.
pub fn check(source: impl Read) -> anyhow::Result<()> {
    let mut reader = Reader::new(source);
    loop {
        match reader.next()? {
            Next::Event(text, line) => {
                let event = EventInput::parse(text, usize::MAX).map_err(at(line))?;
                event.check(Time(0), usize::MAX, || "id".to_owned()).map_err(at(line))?;
            }
            Next::Drained => {}
            Next::End => return Ok(()),
        }
    }
}

/// Hands each batch to `send`. One is also closed when the source has nothing more for now, so a
/// slow pipe's events do not wait.
pub fn gather(
    source: impl Read,
    mut send: impl FnMut(Batch) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut close = |batch: &mut Batch| {
        if batch.lines.is_empty() {
            return Ok(());
        }
        batch.body.push(b']');
        send(std::mem::take(batch))
    };
    let (mut reader, mut batch) = (Reader::new(source), Batch::default());
    loop {
        match reader.next()? {
            Next::Event(text, line) => {
                if batch.lines.len() == MAX_BATCH || batch.body.len() + text.len() > BATCH_BYTES {
                    close(&mut batch)?;
                }
                batch.add(text, line)?;
            }
            Next::Drained => close(&mut batch)?,
            Next::End => return close(&mut batch),
        }
    }
}
