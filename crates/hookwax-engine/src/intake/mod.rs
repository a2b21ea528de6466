//! The way in: checks, routing, and the one writer that commits everything.

mod admission;
pub(crate) mod routing;
pub(crate) mod writer;

use hookwax_core::event::{Event, EventInput};
use hookwax_core::{Invalid, Time};
use hookwax_store::{BatchResult, NewEvent, Stored};
use serde_json::value::RawValue;

pub(crate) use admission::Admission;
pub use admission::{MAX_REQUEST_BYTES, Reservation};

use crate::{Engine, Error, Result};
use writer::{Origin, Submission};

impl Engine {
    /// Every published event passes here, whether it came by the API or the outbox.
    pub(crate) fn check_event(&self, input: EventInput, now: Time) -> Result<Event> {
        let (data, max_size) = (input.data, self.settings.max_event_size);
        let event = input.check(now, max_size, || self.new_event_id(now))?;
        self.check_schema(&event.event_type, data)?;
        Ok(event)
    }

    pub(crate) fn check_schema(&self, event_type: &str, data: &RawValue) -> Result<(), Invalid> {
        let catalogued = self.config.read().types.get(event_type).cloned();
        match catalogued.as_ref().and_then(|entry| entry.schema.as_ref()) {
            Some(schema) => schema.as_ref().map_err(Invalid::clone)?.check("data", data),
            None => Ok(()),
        }
    }

    pub(crate) fn new_event_id(&self, now: Time) -> String {
        uuid::Builder::from_unix_timestamp_millis(now.0 as u64, &self.random.bytes())
            .into_uuid()
            .to_string()
    }

    /// Routes the events and stores all or none of them. It returns once they are on disk.
    pub(crate) fn accept(
        &self,
        mut events: Vec<NewEvent>,
        origin: Origin,
    ) -> impl Future<Output = Result<Vec<Stored>>> + use<> {
        let registry = self.config.read();
        if origin.is_routed() {
            events.iter_mut().for_each(|event| routing::route(&registry, event));
        }
        let (reply, answer) = tokio::sync::oneshot::channel();
        self.writer.submit(Submission { events, routed_at: registry.version, origin, reply });
        async move {
            let stopped = |_| Error::Unavailable("the server is stopping; try again".into());
            match answer.await.map_err(stopped)?? {
                BatchResult::Stored(stored) => Ok(stored),
                BatchResult::Conflict(indexes) => {
                    let cause = "event_id: is already used by an event with another type or data";
                    let conflict = |index| (index, Error::Conflict(cause.into()));
                    Err(Error::Batch(indexes.into_iter().map(conflict).collect()))
                }
            }
        }
    }
}
