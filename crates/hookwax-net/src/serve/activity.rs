//! The counters by which a connection shows whether it waits on the server or on its client.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
    },
    task::{Context, Poll},
};

use bytes::Bytes;
use hyper::body::{Body, Frame, SizeHint};

/// Fewer bytes than this are no progress, so that a trickle keeps no connection alive.
const STEP: u64 = 16 * 1024;

#[derive(Default)]
pub struct Activity {
    /// Body bytes moved, plus one step for each request begun and each answered.
    moved: AtomicU64,
    /// Handlers that are running, and response bodies that have nothing to send yet.
    working: AtomicU32,
    /// Request bodies for whose next bytes a handler waits.
    starved: AtomicU32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WaitingFor {
    Server,
    FirstRequest,
    Body,
    NextRequest,
}

impl Activity {
    /// A number that grows while the connection is in honest use.
    pub fn progress(&self) -> u64 {
        self.moved.load(Relaxed) / STEP
    }

    pub fn waiting_for(&self) -> WaitingFor {
        let starved = self.starved.load(Relaxed);
        if self.working.load(Relaxed) > starved {
            WaitingFor::Server
        } else if starved > 0 {
            WaitingFor::Body
        } else if self.progress() == 0 {
            WaitingFor::FirstRequest
        } else {
            WaitingFor::NextRequest
        }
    }
}

/// Counts a handler as running until it is dropped.
pub struct Handling(pub Arc<Activity>);

impl Handling {
    pub fn begin(activity: Arc<Activity>) -> Self {
        activity.working.fetch_add(1, Relaxed);
        activity.moved.fetch_add(STEP, Relaxed);
        Self(activity)
    }
}

impl Drop for Handling {
    fn drop(&mut self) {
        self.0.moved.fetch_add(STEP, Relaxed);
        self.0.working.fetch_sub(1, Relaxed);
    }
}

/// A body that reports its bytes and its waits.
pub struct Watched<B> {
    body: B,
    activity: Arc<Activity>,
    waits: fn(&Activity) -> &AtomicU32,
    waiting: bool,
}

impl<B> Watched<B> {
    pub fn request(body: B, activity: Arc<Activity>) -> Self {
        Self { body, activity, waits: |activity| &activity.starved, waiting: false }
    }

    pub fn response(body: B, activity: Arc<Activity>) -> Self {
        Self { body, activity, waits: |activity| &activity.working, waiting: false }
    }

    fn set_waiting(&mut self, waiting: bool) {
        let waits = (self.waits)(&self.activity);
        match (std::mem::replace(&mut self.waiting, waiting), waiting) {
            (false, true) => waits.fetch_add(1, Relaxed),
            (true, false) => waits.fetch_sub(1, Relaxed),
            _ => return,
        };
    }
}

impl<B> Drop for Watched<B> {
    fn drop(&mut self) {
        self.set_waiting(false);
    }
}

impl<B: Body<Data = Bytes> + Unpin> Body for Watched<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        self.set_waiting(polled.is_pending());
        if let Poll::Ready(Some(Ok(frame))) = &polled {
            self.activity.moved.fetch_add(frame.data_ref().map_or(0, Bytes::len) as u64, Relaxed);
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
