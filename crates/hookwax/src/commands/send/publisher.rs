//! Posts events, and posts them again while the server is busy or restarting.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::Method;
use serde::de::DeserializeOwned;

use crate::client::{Client, NoAnswer, Refusal, v1};

const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(5);

pub struct Publisher {
    client: Client,
    retry_for: Duration,
    /// Until the server has answered once, silence more likely means a wrong address.
    has_answered: AtomicBool,
}

impl Publisher {
    pub fn new(client: Client, retry_for: Duration) -> Publisher {
        Publisher { client, retry_for, has_answered: AtomicBool::new(false) }
    }

    pub async fn post<T: DeserializeOwned>(&self, body: Bytes) -> anyhow::Result<T> {
        let (started, mut backoff) = (Instant::now(), FIRST_WAIT);
        loop {
            let result = self.client.call(Method::POST, &v1(["events"]), body.clone()).await;
            let is_silent = result.as_ref().is_err_and(|error| error.is::<NoAnswer>());
            let has_answered = self.has_answered.fetch_or(!is_silent, Ordering::Relaxed);
            let wait = match result.as_ref().err().and_then(|error| error.downcast_ref()) {
                Some(Refusal { status, retry_after, .. })
                    if matches!(status.as_u16(), 429 | 502..=504) =>
                {
                    retry_after.unwrap_or_default().max(backoff)
                }
                _ if is_silent && has_answered => backoff,
                _ => return result,
            };
            if started.elapsed().saturating_add(wait) > self.retry_for {
                return result;
            }
            tokio::time::sleep(wait).await;
            backoff = (backoff * 2).min(LONGEST_WAIT);
        }
    }
}
