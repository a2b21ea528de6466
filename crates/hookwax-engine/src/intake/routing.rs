//! Which endpoints get an event.

use hookwax_core::alert::{AlertKind, RESERVED_PREFIX};
use hookwax_core::event::{Event, FilterInput};
use hookwax_store::{AlertNote, NewDelivery, NewEvent};

use crate::config::{Entry, Registry};

pub(crate) fn unrouted(event: Event, traceparent: Option<String>) -> NewEvent {
    let Event { partner, event_id, event_type, ordering_key, fingerprint, body } = event;
    let (deliveries, alert) = (Vec::new(), None);
    NewEvent {
        partner,
        event_id,
        event_type,
        ordering_key,
        traceparent,
        fingerprint,
        body,
        deliveries,
        alert,
    }
}

pub(crate) fn route(registry: &Registry, event: &mut NewEvent) {
    let ordering_key = event.ordering_key.as_deref();
    let input = FilterInput::new(&event.body, &event.partner, ordering_key);
    let mut subscribed = false;
    event.deliveries = (registry.subscribers(&event.partner, &event.event_type))
        .inspect(|_| subscribed = true)
        .filter_map(|entry| delivery_for(entry, &input, ordering_key))
        .collect();
    // An event that a filter turned down was meant to go nowhere.
    let alarming = !subscribed && !event.event_type.starts_with(RESERVED_PREFIX);
    event.alert = alarming.then(|| AlertNote {
        kind: AlertKind::EventUnrouted,
        endpoint: None,
        example: Some(event.event_id.clone()),
    });
}

/// A filter that fails gives a delivery with a fault, which its lane turns into a dead letter.
pub(crate) fn delivery_for(
    entry: &Entry,
    input: &FilterInput,
    ordering_key: Option<&str>,
) -> Option<NewDelivery> {
    let wanted = match entry.filter() {
        None => Ok(true),
        Some(Ok(filter)) => filter.wants(input),
        Some(Err(invalid)) => Err(invalid.to_string()),
    };
    (wanted != Ok(false)).then(|| NewDelivery {
        endpoint: entry.id,
        line: entry.line(ordering_key),
        fault: wanted.err(),
    })
}
