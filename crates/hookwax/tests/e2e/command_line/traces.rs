use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;

use super::*;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER: &str = "00f067aa0ba902b7";

fn spans(request: &Received) -> Vec<Span> {
    assert_eq!(request.uri.path(), "/otel/v1/traces");
    assert_eq!(request.header("content-type"), "application/x-protobuf");
    assert_eq!(request.header("x-token"), "t0ken");
    let resources = ExportTraceServiceRequest::decode(&*request.body).unwrap().resource_spans;
    resources.into_iter().flat_map(|it| it.scope_spans).flat_map(|it| it.spans).collect()
}

async fn traced_server(collector: &Receiver) -> Server {
    let flags = ["--otlp-endpoint", &collector.url("/otel/"), "--otlp-header", "X-Token: t0ken"];
    Server::start_with(Backend::Sqlite, &flags).await
}

#[tokio::test]
async fn one_trace_joins_the_caller_the_publish_and_each_attempt() {
    let busy_once =
        |request: &Received| Reply::status(if request.attempt == 1 { 503 } else { 200 });
    let (collector, receiver) = (mock_server(busy_once).await, Receiver::scripted(busy_once).await);
    let server = traced_server(&collector).await;
    server.add_endpoint(&receiver, json!({})).await;
    let traceparent = format!("00-{TRACE}-{CALLER}-01");
    let event = r#"{"event_id":"e1","event_type":"t","data":"private"}"#;
    let answer =
        server.try_send("POST", "/v1/events", &[("traceparent", &traceparent)], event).await;
    answer.unwrap().expect(202);

    let taken = eventually("three spans", async || {
        let taken = Vec::from_iter(collector.requests().iter().skip(1).flat_map(spans));
        Some(taken).filter(|taken| taken.len() == 3)
    })
    .await;
    let (publish, attempts): (Vec<_>, Vec<_>) =
        taken.iter().partition(|span| span.name == "publish");
    assert_eq!(hex::encode(&publish[0].parent_span_id), CALLER);
    for (attempt, request) in attempts.iter().zip(receiver.requests()) {
        assert_eq!(hex::encode(&attempt.trace_id), TRACE);
        assert_eq!(attempt.parent_span_id, publish[0].span_id);
        assert_eq!(attempt.status.is_some(), request.attempt == 1);
        let sent = format!("00-{TRACE}-{}-01", hex::encode(&attempt.span_id));
        assert_eq!(request.header("traceparent"), sent);
    }
    assert!(!format!("{taken:?}").contains("private"));
}

#[tokio::test]
async fn a_collector_that_hangs_holds_up_neither_delivery_nor_the_exit() {
    let (collector, receiver) = (mock_server(|_| Reply::hang()).await, Receiver::start().await);
    let mut server = traced_server(&collector).await;
    server.add_endpoint(&receiver, json!({})).await;
    server.publish("first").await;
    collector.wait_for(1).await;
    server.publish("second").await;
    server.delivery("second", "delivered").await;
    server.stop().await.ok();
}
