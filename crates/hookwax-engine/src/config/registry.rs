//! The configuration in memory, indexed for routing and for checking keys.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use hookwax_core::access::Key;
use hookwax_core::endpoint::{Endpoint, State};
use hookwax_core::event::{EventType, Filter, Schema};
use hookwax_core::{EndpointId, Invalid, Time};
use hookwax_store::Document;
use rustc_hash::FxHashMap;

use super::change::{ENDPOINT, EVENT_TYPE, KEY, KEY_CHECK};

#[derive(Default)]
pub(crate) struct Registry {
    pub version: u64,
    /// With the deleted ones.
    pub endpoints: BTreeMap<EndpointId, Arc<Entry>>,
    /// Those with a rotation under way, so that no chore has to walk over all.
    pub rotating: BTreeSet<EndpointId>,
    /// Those that are paused, disabled or failing, for the same reason.
    pub troubled: BTreeSet<EndpointId>,
    partners: FxHashMap<String, Partner>,
    pub keys: BTreeMap<String, Arc<Key>>,
    keys_by_hash: FxHashMap<String, Arc<Key>>,
    pub types: BTreeMap<String, Arc<TypeEntry>>,
    /// A sealed text that only the right master key opens.
    pub key_check: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Entry {
    endpoint: Endpoint,
    /// Compiled on first use, so that a start with many endpoints stays quick.
    filter: OnceLock<Box<Result<Filter, Invalid>>>,
}

pub(crate) struct TypeEntry {
    pub catalogued: EventType,
    pub schema: Option<Result<Schema, Invalid>>,
}

#[derive(Default)]
struct Partner {
    /// With the deleted ones, in the order of their ids.
    endpoints: Vec<Arc<Entry>>,
    index: OnceLock<Box<TypeIndex>>,
}

/// Spares a partner with many endpoints a walk over all of them for each event.
#[derive(Default)]
struct TypeIndex {
    by_name: FxHashMap<String, Vec<Arc<Entry>>>,
    with_patterns: Vec<Arc<Entry>>,
}

const INDEX_FROM: usize = 16;

impl std::ops::Deref for Entry {
    type Target = Endpoint;
    fn deref(&self) -> &Endpoint {
        &self.endpoint
    }
}

impl Entry {
    pub fn filter(&self) -> Option<&Result<Filter, Invalid>> {
        let source = self.settings.filter.as_deref()?;
        Some(self.filter.get_or_init(|| Box::new(Filter::compile(source))))
    }

    pub fn live(&self) -> bool {
        self.state != State::Deleted
    }
}

impl TypeIndex {
    fn new(endpoints: &[Arc<Entry>]) -> Box<TypeIndex> {
        let mut index = Box::<TypeIndex>::default();
        for entry in endpoints.iter().filter(|entry| entry.live()) {
            let mut types: Vec<_> =
                entry.settings.event_types.iter().map(|it| it.as_str()).collect();
            if types.iter().any(|name| name.ends_with('*')) {
                index.with_patterns.push(entry.clone());
                continue;
            }
            types.sort_unstable();
            types.dedup();
            for name in types {
                index.by_name.entry(name.to_owned()).or_default().push(entry.clone());
            }
        }
        index
    }
}

impl Registry {
    /// With the deleted ones. `partner` is empty for those without one.
    pub fn of_partner(&self, partner: &str) -> &[Arc<Entry>] {
        self.partners.get(partner).map_or(&[], |partner| &partner.endpoints)
    }

    /// The endpoints that ask for this type, before their filters have a say.
    pub fn subscribers(
        &self,
        partner: &str,
        event_type: &str,
    ) -> impl Iterator<Item = &Arc<Entry>> {
        let (named, others): (&[_], &[_]) = match self.partners.get(partner) {
            None => (&[], &[]),
            Some(partner) if partner.endpoints.len() < INDEX_FROM => (&[], &partner.endpoints),
            Some(partner) => {
                let index = partner.index.get_or_init(|| TypeIndex::new(&partner.endpoints));
                (index.by_name.get(event_type).map_or(&[], Vec::as_slice), &index.with_patterns)
            }
        };
        named
            .iter()
            .chain(others.iter().filter(move |entry| entry.live() && entry.wants(event_type)))
    }

    pub fn key_by_hash(&self, hash: &str, now: Time) -> Option<&Arc<Key>> {
        self.keys_by_hash.get(hash).filter(|key| self.key_is_good(&key.id, now))
    }

    pub fn key_is_good(&self, id: &str, now: Time) -> bool {
        self.keys.get(id).is_some_and(|key| {
            !key.expired(now)
                && key.parent.as_ref().is_none_or(|parent| self.key_is_good(parent, now))
        })
    }

    pub fn put_key(&mut self, id: String, key: Option<Key>) {
        if let Some(old) = self.keys.remove(&id) {
            self.keys_by_hash.remove(&old.hash);
        }
        if let Some(key) = key.map(Arc::new) {
            self.keys_by_hash.insert(key.hash.clone(), key.clone());
            self.keys.insert(id, key);
        }
    }

    /// Answers with the endpoint that the document names, if it names one.
    pub fn apply(&mut self, document: Document) -> serde_json::Result<Option<EndpointId>> {
        fn read<T: serde::de::DeserializeOwned>(
            json: Option<String>,
        ) -> serde_json::Result<Option<T>> {
            json.as_deref().map(serde_json::from_str).transpose()
        }
        let Document { kind, id, json } = document;
        match kind.as_str() {
            ENDPOINT => {
                let id = id.parse().map_err(serde::de::Error::custom)?;
                self.put_endpoint(id, read(json)?);
                return Ok(Some(id));
            }
            KEY => self.put_key(id, read(json)?),
            EVENT_TYPE => match read::<EventType>(json)? {
                Some(catalogued) => {
                    let schema = catalogued.schema.as_deref().map(Schema::compile);
                    self.types.insert(id, Arc::new(TypeEntry { catalogued, schema }));
                }
                None => drop(self.types.remove(&id)),
            },
            KEY_CHECK => self.key_check = read(json)?,
            _ => return Err(serde::de::Error::custom(format_args!("unknown kind {kind}"))),
        }
        Ok(None)
    }

    fn put_endpoint(&mut self, id: EndpointId, endpoint: Option<Endpoint>) {
        match endpoint.as_ref().and_then(|endpoint| endpoint.rotation) {
            Some(_) => self.rotating.insert(id),
            None => self.rotating.remove(&id),
        };
        let troubled = |it: &Endpoint| {
            matches!(it.state, State::Paused | State::Disabled) || it.failing_since.is_some()
        };
        match endpoint.as_ref().is_some_and(troubled) {
            true => self.troubled.insert(id),
            false => self.troubled.remove(&id),
        };
        let new = endpoint.map(|endpoint| Arc::new(Entry { endpoint, filter: OnceLock::new() }));
        let old = match &new {
            Some(entry) => self.endpoints.insert(id, entry.clone()),
            None => self.endpoints.remove(&id),
        };
        let Some(name) = new.as_ref().or(old.as_ref()).map(|entry| entry.partner.clone()) else {
            return;
        };
        let partner = self.partners.entry(name).or_default();
        partner.index.take();
        let (start, end) = match partner.endpoints.binary_search_by_key(&id, |entry| entry.id) {
            Ok(at) => (at, at + 1),
            Err(at) => (at, at),
        };
        partner.endpoints.splice(start..end, new);
    }
}
