//! Which of a commit's events are new, duplicates or conflicts.

use std::collections::HashMap;

use hookwax_core::EventSeq;

use crate::{BatchResult, NewEvent, Stored};

/// The low bits of a seq tell apart the commits that are under way at once.
const SEQ_STRIDE: i64 = 64;

type Key<'a> = (&'a str, &'a str);

pub fn key(event: &NewEvent) -> Key<'_> {
    (&event.event_id, &event.partner)
}

#[derive(Clone, Copy)]
pub enum Place {
    Stored(EventSeq),
    /// Among this commit's new events.
    New(usize),
}

/// The event that has an id.
#[derive(Clone, Copy)]
pub struct Holder {
    pub place: Place,
    pub fingerprint: [u8; 16],
    pub deliveries: u32,
}

/// What the database has been found to hold.
pub type Taken<'a> = HashMap<Key<'a>, Holder>;

/// What to write, if no id is taken but those known to be.
#[derive(Default)]
pub struct Plan<'a> {
    pub new: Vec<&'a NewEvent>,
    /// Events of refused batches, which may be conflicts too.
    pub unchecked: Vec<&'a NewEvent>,
    verdicts: Vec<Verdict>,
}

enum Verdict {
    /// Each event's holder, and whether that is another event.
    Stored(Vec<(Holder, bool)>),
    Conflict(Vec<usize>),
}

impl<'a> Plan<'a> {
    pub fn new(batches: &'a [Vec<NewEvent>], taken: &Taken<'a>) -> Plan<'a> {
        let (mut plan, mut holders) = (Plan::default(), taken.clone());
        holders.reserve(batches.iter().map(Vec::len).sum());
        for batch in batches {
            let before = plan.new.len();
            let (mut stored, mut conflicts) = (Vec::with_capacity(batch.len()), Vec::new());
            for (index, event) in batch.iter().enumerate() {
                let mut duplicate = true;
                let holder = *holders.entry(key(event)).or_insert_with(|| {
                    duplicate = false;
                    plan.new.push(event);
                    Holder {
                        place: Place::New(plan.new.len() - 1),
                        fingerprint: event.fingerprint,
                        deliveries: event.deliveries.len() as u32,
                    }
                });
                if holder.fingerprint != event.fingerprint {
                    conflicts.push(index);
                }
                stored.push((holder, duplicate));
            }
            if conflicts.is_empty() {
                plan.verdicts.push(Verdict::Stored(stored));
                continue;
            }
            for event in plan.new.drain(before..) {
                holders.remove(&key(event));
                plan.unchecked.push(event);
            }
            plan.verdicts.push(Verdict::Conflict(conflicts));
        }
        plan
    }

    pub fn results(self, first_seq: i64) -> Vec<BatchResult> {
        let stored = |(holder, duplicate): (Holder, bool)| {
            let seq = match holder.place {
                Place::Stored(seq) => seq,
                Place::New(place) => EventSeq(first_seq + SEQ_STRIDE * place as i64),
            };
            Stored { seq, duplicate, deliveries: holder.deliveries }
        };
        let result = |verdict| match verdict {
            Verdict::Stored(events) => {
                BatchResult::Stored(Vec::from_iter(events.into_iter().map(stored)))
            }
            Verdict::Conflict(indexes) => BatchResult::Conflict(indexes),
        };
        self.verdicts.into_iter().map(result).collect()
    }
}
