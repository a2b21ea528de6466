//! Publishing one event or a batch.

use hookwax_core::access::Permission;
use hookwax_core::event::{EventInput, split_batch};
use hookwax_core::{Invalid, Time, check_token, json};
use hookwax_store::NewEvent;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Caller;
use crate::intake::{routing, writer::Origin};
use crate::trace::{Context, SpanKind};
use crate::{Engine, Error, Reservation, Result};

pub struct PublishRequest<'a> {
    /// One event as a JSON object, or a batch as an array.
    pub body: bytes::Bytes,
    pub idempotency_key: Option<&'a str>,
    pub traceparent: Option<&'a str>,
    /// From [`Engine::reserve`], before the body was read.
    pub room: Reservation,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Published {
    One(Accepted),
    Batch { results: Vec<Accepted> },
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Accepted {
    pub status: AcceptedStatus,
    pub event_id: String,
    /// It was published before, and nothing more is sent.
    pub duplicate: bool,
    /// How many endpoints get it. For a duplicate, how many got the first.
    pub deliveries: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AcceptedStatus {
    Accepted,
}

impl Engine {
    /// Makes room for a body of this size.
    pub async fn reserve(&self, caller: &Caller, bytes: usize) -> Result<Reservation> {
        caller.require(Permission::Publish)?;
        self.admission.reserve(bytes).await.inspect_err(|error| {
            self.stats.turned_away.inc_by(matches!(error, Error::Unavailable(_)).into());
        })
    }

    /// Returns once the events are on disk. It is safe to drop.
    pub async fn publish(&self, caller: &Caller, request: PublishRequest<'_>) -> Result<Published> {
        let PublishRequest { body, idempotency_key, traceparent, room } = request;
        caller.require(Permission::Publish)?;
        let started = self.now();
        let trace = Context::under(traceparent, self.tracer.is_some(), &*self.random);
        let reader = Reader {
            engine: self,
            caller,
            now: started,
            traceparent: trace.map(|it| it.traceparent()),
        };
        let (events, batch) = reader.request(json::text(&body)?, idempotency_key)?;
        drop(body);
        let ids: Vec<_> = events.iter().map(|event| event.event_id.clone()).collect();
        let stored =
            self.accept(events, Origin::Publisher { caller: caller.clone(), _room: room }).await;
        if let Some(tracer) = &self.tracer
            && let Some(mut span) =
                trace.and_then(|trace| trace.span(SpanKind::Publish, started, self.now()))
        {
            span.attributes.push(("hookwax.events", ids.len().to_string()));
            span.attributes
                .extend(ids.first().filter(|_| !batch).map(|id| ("hookwax.event_id", id.clone())));
            span.error = stored.as_ref().err().map(|error| error.status().to_string());
            tracer.record(span);
        }
        let stored = stored.map_err(|error| if batch { error } else { error.of_one() })?;
        let mut results = ids.into_iter().zip(stored).map(|(event_id, stored)| Accepted {
            status: AcceptedStatus::Accepted,
            event_id,
            duplicate: stored.duplicate,
            deliveries: stored.deliveries,
        });
        Ok(match batch {
            true => Published::Batch { results: results.collect() },
            false => Published::One(results.next().expect("the store answers for each event")),
        })
    }
}

struct Reader<'a> {
    engine: &'a Engine,
    caller: &'a Caller,
    now: Time,
    traceparent: Option<String>,
}

impl Reader<'_> {
    /// Answers with the events, and whether they came as a batch.
    fn request(&self, text: &str, idempotency_key: Option<&str>) -> Result<(Vec<NewEvent>, bool)> {
        if !text.starts_with('[') {
            return Ok((vec![self.event(text, idempotency_key)?], false));
        }
        if idempotency_key.is_some() {
            let cause = "cannot name a whole batch; give each event its own event_id";
            return Err(Invalid::field("Idempotency-Key", cause).into());
        }
        let items = split_batch(text)?;
        let (mut events, mut errors) = (Vec::with_capacity(items.len()), Vec::new());
        for (index, item) in items.into_iter().enumerate() {
            match self.event(item.get(), None) {
                Ok(event) => events.push(event),
                Err(error) => errors.push((index, error)),
            }
        }
        if errors.is_empty() { Ok((events, true)) } else { Err(Error::Batch(errors)) }
    }

    fn event(&self, text: &str, idempotency_key: Option<&str>) -> Result<NewEvent> {
        let mut input = EventInput::parse(text, self.engine.settings.max_event_size)?;
        if let Some(key) = idempotency_key.filter(|_| input.event_id.is_none()) {
            check_token("Idempotency-Key", key)?;
            input.event_id = Some(key.to_owned());
        }
        let mut event = self.engine.check_event(input, self.now)?;
        let named = Some(event.partner.as_str()).filter(|name| !name.is_empty());
        if let (None, Some(own)) = (named, self.caller.partner_for(named)?) {
            event.partner = own.to_owned();
        }
        Ok(routing::unrouted(event, self.traceparent.clone()))
    }
}
