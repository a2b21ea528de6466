//! What a lane has in memory, and what it knows of the rest on disk.
//!
//! There is no cursor. A read leaves out what the lane holds, and a delivery is held from when it
//! is queued until its outcome is saved.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::future::BoxFuture;
use hookwax_core::lane::Next;
use hookwax_core::{EndpointId, EventSeq, Time};
use hookwax_store::{DueQuery, Work};
use rustc_hash::FxHashMap;
use tokio::sync::OwnedSemaphorePermit;

use super::Saved;
use super::capacity::{BYTES_PER_POOL, Pool};
use crate::Engine;

const PAGE_BYTES: usize = 1 << 20;
const LANE_BYTES: usize = BYTES_PER_POOL / 2;
/// What a queued delivery costs besides its body.
const OVERHEAD: usize = 256;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(500);
const AT_ONCE: Time = Time(0);

pub(super) struct Item {
    pub work: Work,
    pub bytes: OwnedSemaphorePermit,
}

#[derive(Default)]
pub(super) struct Page {
    items: Vec<Item>,
    next_due: Option<Time>,
    /// More was due than it could take.
    full: bool,
    /// It was left on disk, to be read with the capacity for troubled lanes.
    pub too_risky: bool,
}

#[derive(Default)]
pub(super) struct Backlog {
    queue: VecDeque<Item>,
    /// With whether the store must be read again when it is let go.
    held: FxHashMap<EventSeq, bool>,
    /// Of the queue and of what is in flight.
    bytes: usize,
    /// The earliest due time of what is on disk and not held.
    pub next_due: Option<Time>,
    far_behind: bool,
    pub reading: Option<BoxFuture<'static, Page>>,
    /// Saved during a read, whose snapshot may still show them as pending.
    release_after_read: Vec<EventSeq>,
}

fn size(work: &Work) -> usize {
    work.body.len() + OVERHEAD
}

impl Backlog {
    pub fn queued(&self) -> usize {
        self.queue.len()
    }

    pub fn holds_nothing(&self) -> bool {
        self.held.is_empty() && self.reading.is_none()
    }

    pub fn due_at(&mut self, time: Time) {
        self.next_due = Some(self.next_due.map_or(time, |known| known.min(time)));
    }

    /// Queues what there is `room` for. The rest is on disk, and is read from there.
    pub fn hand_over(&mut self, fresh: Vec<Work>, room: usize, pool: &Pool, unproven: bool) {
        for work in fresh {
            let risky = unproven && pool.cannot_risk(self.bytes + size(&work));
            let fits = !self.far_behind && self.queue.len() < room && self.may_take_more(pool);
            let Some(bytes) = (fits && !risky).then(|| pool.try_bytes(size(&work))).flatten()
            else {
                return self.due_at(AT_ONCE);
            };
            self.push(Item { work, bytes });
        }
    }

    fn push(&mut self, item: Item) {
        if let std::collections::hash_map::Entry::Vacant(free) = self.held.entry(item.work.event) {
            free.insert(false);
            self.bytes += size(&item.work);
            self.queue.push_back(item);
        }
    }

    pub fn pop(&mut self) -> Option<Item> {
        self.queue.pop_front()
    }

    /// The attempt is over. The delivery stays held until it is saved.
    pub fn sent(&mut self, work: &Work) {
        self.bytes -= size(work);
    }

    pub fn saved(&mut self, saved: Saved) {
        match saved.next {
            _ if !saved.applied => self.read_again_after(saved.event),
            Next::Retry { due_at } => self.due_at(due_at),
            Next::Delivered | Next::Dead { .. } => {}
        }
        self.release(saved.event);
    }

    pub fn read_again_after(&mut self, event: EventSeq) {
        self.held.insert(event, true);
    }

    pub fn release(&mut self, event: EventSeq) {
        if self.reading.is_some() {
            self.release_after_read.push(event);
        } else if self.held.remove(&event) == Some(true) {
            self.due_at(AT_ONCE);
        }
    }

    fn end_read(&mut self) {
        self.reading = None;
        std::mem::take(&mut self.release_after_read)
            .into_iter()
            .for_each(|event| self.release(event));
    }

    /// Leaves to the disk all that is not yet in flight.
    pub fn put_back(&mut self) {
        if self.reading.is_some() || !self.queue.is_empty() {
            self.end_read();
            self.due_at(AT_ONCE);
            for item in std::mem::take(&mut self.queue) {
                self.sent(&item.work);
                self.release(item.work.event);
            }
        }
    }

    /// Someone else has changed pending deliveries.
    pub fn distrust(&mut self) {
        self.put_back();
        self.look_again();
    }

    /// Deliveries have become due: perhaps one that is held, which a read would skip.
    pub fn look_again(&mut self) {
        self.held.values_mut().for_each(|read_again| *read_again = true);
        self.due_at(AT_ONCE);
    }

    /// Whether a page of this many is worth reading, once something is due.
    pub fn has_room_for(&self, page: usize, pool: &Pool) -> bool {
        self.reading.is_none() && self.queue.len() <= page / 2 && self.may_take_more(pool)
    }

    fn may_take_more(&self, pool: &Pool) -> bool {
        self.bytes < PAGE_BYTES || self.bytes < LANE_BYTES - PAGE_BYTES && !pool.crowded()
    }

    pub fn start_read(
        &mut self,
        engine: Engine,
        endpoint: EndpointId,
        pool: Pool,
        limit: usize,
        probe: bool,
        unproven: bool,
    ) {
        let mut skip: Vec<_> = self.held.keys().copied().collect();
        skip.sort_unstable();
        self.next_due = None;
        self.reading = Some(Box::pin(async move {
            let _turn = pool.read().await;
            let now = engine.now();
            let query = DueQuery {
                endpoint,
                now,
                skip,
                limit: limit as u32,
                max_bytes: PAGE_BYTES,
                untripped_first: probe,
            };
            let page = match engine.store.due(query).await {
                Ok(page) => page,
                Err(error) => {
                    tracing::error!(%endpoint, %error, "cannot read pending deliveries");
                    return Page {
                        next_due: Some(engine.now() + PAUSE_AFTER_ERROR),
                        ..Page::default()
                    };
                }
            };
            let needed = page.work.iter().map(size).sum();
            if unproven && pool.cannot_risk(needed) {
                return Page { next_due: Some(AT_ONCE), too_risky: true, ..Page::default() };
            }
            let mut bytes = pool.bytes(needed).await;
            let items = page.work.into_iter().map(|work| {
                let share = bytes.split(size(&work).min(bytes.num_permits()));
                Item { bytes: share.expect("no more is split off than is left"), work }
            });
            let full = page.next_due.is_some_and(|due| due <= now);
            Page { items: items.collect(), next_due: page.next_due, full, too_risky: false }
        }));
    }

    pub fn finish_read(&mut self, page: Page) {
        page.items.into_iter().for_each(|item| self.push(item));
        page.next_due.into_iter().for_each(|due| self.due_at(due));
        self.far_behind = page.full;
        self.end_read();
    }
}
