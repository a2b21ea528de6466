//! Exports the engine's spans to an OpenTelemetry collector, as OTLP over HTTP.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{bail, ensure};
use bytes::Bytes;
use hookwax_core::Time;
use hookwax_engine::{Span, SpanKind, Tracer};
use hookwax_net::client::Client;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, Request};
use http_body_util::{BodyExt, Full, Limited};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1 as otlp;
use prost::Message;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use url::Url;

/// Past this many waiting spans, new ones are dropped: a slow collector must not slow delivery.
const QUEUE: usize = 8192;
const BATCH: usize = 1024;
const GATHER_FOR: Duration = Duration::from_millis(100);
const TRIES: u32 = 3;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Collector {
    pub http: Client,
    pub url: Url,
    pub headers: HeaderMap,
}

pub struct Exporter {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

struct Queue {
    spans: mpsc::Sender<Span>,
    dropped: Arc<AtomicU64>,
}

impl Tracer for Queue {
    fn record(&self, span: Span) {
        if self.spans.try_send(span).is_err() {
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }
}

impl Exporter {
    pub fn start(mut collector: Collector) -> (Exporter, Arc<dyn Tracer>) {
        if !collector.url.path().ends_with("/v1/traces") {
            let path = format!("{}/v1/traces", collector.url.path().trim_end_matches('/'));
            collector.url.set_path(&path);
        }
        collector.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-protobuf"));
        let ((spans, waiting), (stop, stopped)) = (mpsc::channel(QUEUE), oneshot::channel());
        let queue = Queue { spans, dropped: Arc::default() };
        let task = tokio::spawn(collector.export(waiting, queue.dropped.clone(), stopped));
        (Exporter { stop, task }, Arc::new(queue))
    }

    /// Sends the spans that still wait.
    pub async fn finish(self) {
        drop(self.stop);
        if timeout(FLUSH_TIMEOUT, self.task).await.is_err() {
            tracing::warn!("stopped before the collector took the last spans");
        }
    }
}

impl Collector {
    async fn export(
        self,
        mut waiting: mpsc::Receiver<Span>,
        dropped: Arc<AtomicU64>,
        mut stopped: oneshot::Receiver<()>,
    ) {
        let (mut batch, mut was_failing) = (Vec::new(), false);
        loop {
            let count = tokio::select! {
                _ = &mut stopped, if !waiting.is_closed() => {
                    waiting.close();
                    continue;
                }
                count = waiting.recv_many(&mut batch, BATCH) => count,
            };
            if count == 0 {
                return;
            }
            let mut result = self.post(encode(batch.drain(..))).await;
            if dropped.swap(0, Ordering::Relaxed) > 0 && result.is_ok() {
                result = Err(anyhow::anyhow!("the collector is too slow"));
            }
            if let (Err(error), false) = (&result, was_failing) {
                tracing::warn!(error = format!("{error:#}"), "spans are being dropped");
            }
            was_failing = result.is_err();
            if count < BATCH {
                sleep(GATHER_FOR).await;
            }
        }
    }

    /// Tries again after the statuses that OTLP calls retryable.
    async fn post(&self, body: Bytes) -> anyhow::Result<()> {
        for tried in 1..=TRIES {
            let mut request = Request::post(self.url.as_str()).body(Full::new(body.clone()))?;
            *request.headers_mut() = self.headers.clone();
            let exchange = async {
                let (head, body) = self.http.request(request).await?.into_parts();
                // Read only so that the connection can be used again.
                let _ = Limited::new(body, 64 << 10).collect().await;
                anyhow::Ok(head)
            };
            let head = timeout(REQUEST_TIMEOUT, exchange).await??;
            if !matches!(head.status.as_u16(), 429 | 502..=504) {
                ensure!(head.status.is_success(), "the collector answered {}", head.status);
                return Ok(());
            }
            let asked = head.headers.get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
            sleep(asked.map_or(GATHER_FOR * tried, Duration::from_secs).min(REQUEST_TIMEOUT)).await;
        }
        bail!("the collector is busy")
    }
}

fn encode(spans: impl Iterator<Item = Span>) -> Bytes {
    let (name, version) = ("hookwax".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
    let service = [("service.name", name.clone()), ("service.version", version.clone())];
    let scope_spans = vec![otlp::ScopeSpans {
        scope: Some(InstrumentationScope { name, version, ..Default::default() }),
        spans: spans.map(convert).collect(),
        ..Default::default()
    }];
    let resource =
        Some(Resource { attributes: service.map(attribute).into(), ..Default::default() });
    let resource_spans = vec![otlp::ResourceSpans { resource, scope_spans, ..Default::default() }];
    ExportTraceServiceRequest { resource_spans }.encode_to_vec().into()
}

fn convert(span: Span) -> otlp::Span {
    let (name, kind) = match span.kind {
        SpanKind::Publish => ("publish", otlp::span::SpanKind::Producer),
        SpanKind::Attempt => ("attempt", otlp::span::SpanKind::Client),
    };
    let nanoseconds = |time: Time| time.0.unsigned_abs() * 1_000_000;
    let failed = |message| otlp::Status { message, code: otlp::status::StatusCode::Error.into() };
    otlp::Span {
        name: name.to_owned(),
        kind: kind.into(),
        trace_id: span.trace_id.into(),
        span_id: span.span_id.into(),
        parent_span_id: span.parent_span_id.map(Vec::from).unwrap_or_default(),
        start_time_unix_nano: nanoseconds(span.start),
        end_time_unix_nano: nanoseconds(span.end),
        attributes: span.attributes.into_iter().map(attribute).collect(),
        status: span.error.map(failed),
        ..Default::default()
    }
}

fn attribute((key, text): (&str, String)) -> KeyValue {
    let value = Some(AnyValue { value: Some(any_value::Value::StringValue(text)) });
    KeyValue { key: key.to_owned(), value, ..Default::default() }
}
