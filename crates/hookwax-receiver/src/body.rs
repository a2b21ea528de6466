//! Reading a request's body within a limit for one and a budget for all.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::body::{Body, HttpBody};
use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;

use crate::Refusal;

/// The bytes that bodies may still take.
pub struct Budget(AtomicUsize);

/// A body's share of the budget, returned on drop.
pub struct Share<'a> {
    budget: &'a Budget,
    bytes: usize,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self(AtomicUsize::new(bytes))
    }

    /// Takes from the budget as bytes arrive: to announce a length costs a stranger nothing.
    pub async fn read(&self, body: Body, limit: usize) -> Result<(Bytes, Share<'_>), Refusal> {
        let mut share = Share { budget: self, bytes: 0 };
        let (mut first, mut joined) = (Bytes::new(), BytesMut::new());
        each_chunk(body, limit, |chunk| {
            (self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(chunk.len())))
                .map_err(|_| Refusal::Busy)?;
            share.bytes += chunk.len();
            // Most bodies are one chunk, which needs no copy.
            if share.bytes == chunk.len() {
                first = chunk;
            } else {
                joined.extend_from_slice(&std::mem::take(&mut first));
                joined.extend_from_slice(&chunk);
            }
            Ok(())
        })
        .await?;
        Ok((if joined.is_empty() { first } else { joined.freeze() }, share))
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.budget.0.fetch_add(self.bytes, Relaxed);
    }
}

/// Reads a refused request's body into nothing. A sender that is cut off while it writes sees a
/// broken connection instead of the reason.
pub async fn discard(body: Body, limit: usize) -> Result<(), Refusal> {
    each_chunk(body, limit, |_| Ok(())).await
}

async fn each_chunk(
    mut body: Body,
    limit: usize,
    mut take: impl FnMut(Bytes) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    if body.size_hint().lower() > limit as u64 {
        return Err(Refusal::TooLarge { limit });
    }
    let mut left = limit;
    while let Some(frame) = body.frame().await {
        if let Ok(chunk) = frame.map_err(|_| Refusal::Incomplete)?.into_data() {
            left = left.checked_sub(chunk.len()).ok_or(Refusal::TooLarge { limit })?;
            take(chunk)?;
        }
    }
    Ok(())
}
