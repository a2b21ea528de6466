//! One attempt: sign, send, and judge the answer, all within the endpoint's deadline.

mod oauth;
mod request;
mod target;

use std::time::Duration;

use hookwax_core::answer::{self, Failure};
use hookwax_core::lane::Which;
use hookwax_core::{Attempt, Cause, DeliveryId};
use hookwax_store::Work;
use http::{HeaderValue, StatusCode};
use tokio::time::{Instant, timeout_at};

pub(crate) use target::{Target, ed25519_key};

use crate::Engine;
use crate::trace::{Context, SpanKind};
use crate::transport::SendError;
use request::Stamp;

pub(crate) struct Report {
    /// Each request that it took. Those after the first followed at once: with the other secret of
    /// a rotation, a new token, or a new connection.
    pub requests: Vec<Attempt>,
    pub result: Result<(), Failure>,
    /// The secret that signed the last of them.
    pub secret: Which,
}

/// This machine could not send, which is not the delivery's fault.
pub(crate) struct Shortage(pub String);

/// `secrets` are tried in turn for as long as the answer is 401 or 403.
pub(crate) async fn attempt(
    engine: &Engine,
    target: &Target,
    work: &Work,
    secrets: &[Which],
) -> Result<Report, Shortage> {
    let mut report = Report { requests: Vec::with_capacity(1), result: Ok(()), secret: secrets[0] };
    if let Some(fault) = &work.fault {
        return Ok(Report { result: Err(Failure::new(Cause::Filter, fault)), ..report });
    }
    let trace =
        Context::under(work.traceparent.as_deref(), engine.tracer.is_some(), &*engine.random);
    let traceparent = trace.map(|trace| trace.traceparent());
    let mut exchange =
        Exchange { engine, target, work, traceparent, bearer: None, bearer_refused: false };
    let (mut other_secrets, mut may_reconnect, mut may_renew) = (secrets[1..].iter(), true, true);
    let mut deadline = exchange.deadline();
    loop {
        let (record, result) = exchange.once(report.secret, deadline).await;
        let unauthorized = record.status_code == Some(StatusCode::UNAUTHORIZED.as_u16());
        let stale = matches!(result, Err(SendError::StaleConnection(_)));
        report.result = match result {
            Ok(()) => Ok(()),
            Err(SendError::Failed(failure) | SendError::StaleConnection(failure)) => Err(failure),
            Err(SendError::Shortage(cause)) => return Err(Shortage(cause)),
        };
        report.requests.push(record);
        let refused =
            report.result.as_ref().is_err_and(|failure| failure.cause == Cause::Unauthorized);
        if stale && std::mem::take(&mut may_reconnect) {
            continue;
        } else if refused && let Some(&other) = other_secrets.next() {
            report.secret = other;
        } else if unauthorized && target.tokens.is_some() && std::mem::take(&mut may_renew) {
            exchange.bearer_refused = true;
            (report.secret, other_secrets) = (secrets[0], secrets[1..].iter());
        } else {
            break;
        }
        // The receiver did answer, so the next request gets the whole time.
        deadline = exchange.deadline();
    }
    record_span(
        engine,
        trace,
        DeliveryId { event: work.event, endpoint: target.endpoint.id },
        work,
        &report,
    );
    Ok(report)
}

struct Exchange<'a> {
    engine: &'a Engine,
    target: &'a Target,
    work: &'a Work,
    traceparent: Option<String>,
    bearer: Option<HeaderValue>,
    bearer_refused: bool,
}

impl Exchange<'_> {
    fn deadline(&self) -> Instant {
        Instant::now() + Duration::from_millis(self.target.endpoint.settings.timeout_ms.into())
    }

    async fn once(&mut self, secret: Which, deadline: Instant) -> (Attempt, Result<(), SendError>) {
        let started = Instant::now();
        let url = self.target.url.clone();
        let mut record = Attempt {
            started_at: self.engine.now(),
            duration_ms: 0,
            url,
            request_headers: String::new(),
            status_code: None,
            error: None,
            response: bytes::Bytes::new(),
            correlation_id: None,
            probe: false,
            already_had_it: false,
        };
        let result =
            timeout_at(deadline, self.send(secret, &mut record)).await.unwrap_or_else(|_| {
                let message = format!(
                    "timeout: no whole answer in {} ms",
                    self.target.endpoint.settings.timeout_ms
                );
                Err(SendError::Failed(Failure::new(Cause::Timeout, message)))
            });
        record.duration_ms = started.elapsed().as_millis() as u32;
        record.error = result.as_ref().err().map(SendError::to_string);
        (record, result)
    }

    async fn send(&mut self, secret: Which, record: &mut Attempt) -> Result<(), SendError> {
        let Exchange { engine, target, work, .. } = *self;
        if let Some(tokens) = &target.tokens {
            let refused = self.bearer.as_ref().filter(|_| std::mem::take(&mut self.bearer_refused));
            // Boxed, so that endpoints without OAuth2 do not carry this future's size.
            self.bearer = Some(Box::pin(tokens.bearer(refused)).await?);
        }
        let (bearer, traceparent) = (self.bearer.as_ref(), self.traceparent.as_deref());
        let stamp =
            Stamp { now: engine.now(), nonce: engine.random.bytes(), secret, bearer, traceparent };
        let (request, headers) = request::build(target, work, &stamp);
        record.request_headers = headers;
        let response = target.client.send(request).await?;
        record.status_code = Some(response.status().as_u16());
        record.correlation_id = answer::correlation_id(response.headers());
        record.already_had_it = answer::already_had_it(response.headers());
        let verdict =
            answer::judge(&response, &work.event_id, &target.endpoint.settings, engine.now());
        record.response = request::kept_response(target, bearer, response.into_body());
        verdict.map_err(SendError::Failed)
    }
}

fn record_span(
    engine: &Engine,
    trace: Option<Context>,
    id: DeliveryId,
    work: &Work,
    report: &Report,
) {
    let (Some(tracer), Some(trace), Some(first)) = (&engine.tracer, trace, report.requests.first())
    else {
        return;
    };
    let Some(mut span) = trace.span(SpanKind::Attempt, first.started_at, engine.now()) else {
        return;
    };
    span.attributes = vec![
        ("hookwax.event_id", work.event_id.clone()),
        ("hookwax.endpoint_id", id.endpoint.to_string()),
        ("hookwax.delivery_id", id.to_string()),
        ("hookwax.attempt", (work.attempt_count + 1).to_string()),
    ];
    let status = report.requests.last().and_then(|last| last.status_code);
    span.attributes.extend(status.map(|code| ("http.response.status_code", code.to_string())));
    span.error = report.result.as_ref().err().map(|failure| failure.cause.to_string());
    tracer.record(span);
}
