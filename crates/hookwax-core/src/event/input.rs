//! An event as a publisher sends it, and the checks that it must pass.

use std::borrow::Cow;

use bytes::Bytes;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Envelope;
use crate::alert::RESERVED_PREFIX;
use crate::{Invalid, Time, check_name, check_partner, check_token, json, require};

pub const MAX_BATCH: usize = 1000;

#[derive(Debug, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EventInput<'a> {
    /// A business key such as `INV-1:paid:v1`. Publishing it again sends nothing.
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    pub event_id: Option<String>,
    #[serde(borrow)]
    #[schema(value_type = String, example = "invoice.paid")]
    pub event_type: Cow<'a, str>,
    /// Sent on as given. Defaults to the time of acceptance.
    #[schema(value_type = Option<Time>)]
    pub occurred_at: Option<String>,
    /// Any JSON value, sent on byte for byte.
    #[serde(borrow)]
    #[schema(value_type = Value)]
    pub data: &'a RawValue,
    /// Only this partner's endpoints get the event.
    #[serde(default, deserialize_with = "json::present")]
    #[schema(value_type = String, required = false)]
    pub partner: Option<Option<String>>,
    /// On an ordered endpoint, events with the same key arrive in order.
    pub ordering_key: Option<String>,
}

/// An event that passed its checks, with its body fixed.
#[derive(Clone, Debug)]
pub struct Event {
    /// Empty for none.
    pub partner: String,
    pub event_id: String,
    pub event_type: String,
    pub ordering_key: Option<String>,
    pub fingerprint: [u8; 16],
    pub body: Bytes,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("{0}")]
    TooLarge(String),
}

impl<'a> EventInput<'a> {
    pub fn parse(text: &'a str, max_size: usize) -> Result<EventInput<'a>, Refusal> {
        check_size("the event", text.len(), max_size)?;
        Ok(json::object(text)?)
    }

    /// `new_id` is asked only if the event has no id of its own.
    pub fn check(
        self,
        now: Time,
        max_size: usize,
        new_id: impl FnOnce() -> String,
    ) -> Result<Event, Refusal> {
        let event_id = self.event_id.unwrap_or_else(new_id);
        check_token("event_id", &event_id)?;
        check_type("event_type", &self.event_type)?;
        let partner = check_partner(self.partner.as_ref().map(Option::as_deref))?;
        if let Some(key) = &self.ordering_key {
            check_name("ordering_key", key)?;
        }
        if let Some(time) = &self.occurred_at {
            time.parse::<Time>().map_err(|error| Invalid::field("occurred_at", error))?;
        }
        check_data(self.data, max_size)?;
        let occurred_at = self.occurred_at.unwrap_or_else(|| now.to_string());
        let envelope = Envelope {
            event_id: event_id.into(),
            event_type: self.event_type,
            occurred_at: occurred_at.into(),
            data: self.data,
        };
        Ok(Event { ordering_key: self.ordering_key, ..envelope.into_event(partner) })
    }
}

/// A type that may be published or catalogued.
pub fn check_type(field: &str, name: &str) -> Result<(), Invalid> {
    check_token(field, name)?;
    require(!name.contains('*'), field, "must not hold *, which is for patterns")?;
    let start = name.get(..RESERVED_PREFIX.len());
    let reserved = start.is_some_and(|start| start.eq_ignore_ascii_case(RESERVED_PREFIX));
    require(!reserved, field, "types that start with hookwax. are the server's own")
}

pub fn check_data(data: &RawValue, max_size: usize) -> Result<(), Refusal> {
    check_size("data", data.get().len(), max_size)?;
    let too_deep = json::nests_deeper_than(data.get(), json::MAX_DEPTH - 1);
    Ok(require(!too_deep, "data", "nests deeper than the limit of 128 levels for an event")?)
}

fn check_size(what: &str, size: usize, max_size: usize) -> Result<(), Refusal> {
    if size <= max_size {
        return Ok(());
    }
    Err(Refusal::TooLarge(format!(
        "{what} has {size} bytes, and the limit is {max_size} (--max-event-size)"
    )))
}

/// The items of a JSON array, unread. It stops at the first one past [`MAX_BATCH`].
pub fn split_batch(text: &str) -> Result<Vec<&RawValue>, Refusal> {
    struct Items;

    impl<'de> Visitor<'de> for Items {
        type Value = Vec<&'de RawValue>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("an array of events")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
            let mut items = Vec::new();
            while let Some(item) = array.next_element()? {
                if items.len() == MAX_BATCH {
                    return Err(A::Error::custom("too many"));
                }
                items.push(item);
            }
            Ok(items)
        }
    }

    let mut reader = serde_json::Deserializer::from_str(text);
    let items = reader.deserialize_seq(Items).and_then(|items| reader.end().map(|()| items));
    items.map_err(|error| match error.is_data() {
        true => Refusal::TooLarge(format!("a batch holds at most {MAX_BATCH} events")),
        false => Invalid(format!("not valid JSON: {error}")).into(),
    })
}
