//! One attempt on its way, from the lane and back to it.

use std::sync::Arc;

use hookwax_core::Cause;
use hookwax_core::answer::Failure;
use hookwax_core::lane::Which;
use hookwax_store::Work;
use tokio::sync::OwnedSemaphorePermit;

use crate::Engine;
use crate::sender::{self, Report, Shortage, Target};

pub(super) struct Launch {
    pub work: Work,
    /// Goes to the writer with the outcome.
    pub ticket: OwnedSemaphorePermit,
    pub target: Arc<Target>,
    pub secrets: &'static [Which],
    pub epoch: i64,
    pub as_probe: bool,
}

/// A final answer that says nothing if the endpoint's URL or secret has been replaced since.
pub(super) fn may_be_outdated(failure: &Failure) -> bool {
    !failure.retryable && matches!(failure.cause, Cause::Unauthorized | Cause::Gone)
}

impl Launch {
    pub async fn run(self, engine: &Engine) -> (Launch, Result<Report, Shortage>) {
        let mut report = sender::attempt(engine, &self.target, &self.work, self.secrets).await;
        // Another node may have changed the endpoint, and its hint been lost.
        if let Ok(Report { result: Err(failure), .. }) = &mut report
            && may_be_outdated(failure)
            && engine.store.cluster().is_some()
        {
            // Boxed, so that every attempt does not carry this future's size.
            failure.retryable = Box::pin(engine.refresh_config()).await.is_err();
        }
        (self, report)
    }
}
