//! A change to the configuration, with the audit entries and alerts that commit with it.

use hookwax_core::EndpointId;
use hookwax_core::access::Key;
use hookwax_core::alert::AlertKind;
use hookwax_core::endpoint::Endpoint;
use hookwax_core::event::EventType;
use hookwax_store::{AlertNote, AuditEntry, ConfigUpdate, Document};
use serde::Serialize;

pub(super) const ENDPOINT: &str = "endpoint";
pub(super) const KEY: &str = "key";
pub(super) const EVENT_TYPE: &str = "event_type";
pub(super) const KEY_CHECK: &str = "master_key_check";

#[derive(Default)]
pub(crate) struct Change(pub(super) ConfigUpdate);

impl Change {
    fn put(&mut self, kind: &str, id: String, value: Option<&impl Serialize>) {
        let json =
            value.map(|value| serde_json::to_string(value).expect("documents always serialise"));
        self.0.documents.push(Document { kind: kind.to_owned(), id, json });
    }

    pub fn endpoint(&mut self, id: EndpointId, endpoint: Option<&Endpoint>) {
        self.put(ENDPOINT, id.to_string(), endpoint);
    }

    pub fn key(&mut self, id: &str, key: Option<&Key>) {
        self.put(KEY, id.to_owned(), key);
    }

    pub fn event_type(&mut self, name: &str, event_type: Option<&EventType>) {
        self.put(EVENT_TYPE, name.to_owned(), event_type);
    }

    pub fn key_check(&mut self, sealed: &str) {
        self.put(KEY_CHECK, KEY_CHECK.to_owned(), Some(&sealed));
    }

    pub fn audit(&mut self, entry: AuditEntry) {
        self.0.audit.push(entry);
    }

    pub fn alert(&mut self, kind: AlertKind, endpoint: EndpointId) {
        self.0.alerts.push(AlertNote { kind, endpoint: Some(endpoint), example: None });
    }
}
