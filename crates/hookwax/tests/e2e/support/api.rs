//! A small HTTP client, and the API calls that most tests begin with.

use std::sync::{Arc, RwLock};

use bytes::Bytes;
use hookwax_net::{client, tls};
use http::{HeaderMap, Request};
use http_body_util::{BodyExt, Full};

use super::{PATIENCE, Receiver, SECRET, Value, eventually, json};

/// Clones follow the server through restarts.
#[derive(Clone)]
pub struct Api {
    http: client::Client,
    url: Arc<RwLock<String>>,
    key: String,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    /// Asserts the status, and gives the body as JSON (null if there is none).
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        if self.text.is_empty() { Value::Null } else { serde_json::from_str(&self.text).unwrap() }
    }

    /// As [`Answer::expect`], for any 2xx.
    #[track_caller]
    pub fn ok(self) -> Value {
        let status = if self.status / 100 == 2 { self.status } else { 200 };
        self.expect(status)
    }

    /// Asserts a problem document with this status and these words in its `detail`.
    #[track_caller]
    pub fn refused(self, status: u16, words: &str) -> Value {
        let problem = self.expect(status);
        assert!(problem["detail"].as_str().unwrap().contains(words), "no {words:?} in {problem}");
        problem
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl Api {
    /// An empty key sends no `Authorization` header.
    pub fn new(url: &str, key: &str) -> Api {
        let http = client::new(tls::client_config(&[], None).unwrap());
        Api { http, url: Arc::new(RwLock::new(url.to_owned())), key: key.to_owned() }
    }

    pub(super) fn point_at(&mut self, url: &str, key: &str) {
        *self.url.write().unwrap() = url.to_owned();
        self.key = key.to_owned();
    }

    pub fn with_key(&self, key: &str) -> Api {
        Api { key: key.to_owned(), ..self.clone() }
    }

    pub fn trusting(&self, root_pem: &str) -> Api {
        let http = client::new(tls::client_config(&[root_pem.as_bytes()], None).unwrap());
        Api { http, ..self.clone() }
    }

    pub fn url(&self) -> String {
        self.url.read().unwrap().clone()
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    /// Any request. It is an error only if no whole answer came.
    pub async fn try_send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<Bytes>,
    ) -> anyhow::Result<Answer> {
        let mut request = Request::builder().method(method).uri(self.url() + path);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let mut request = request.body(Full::new(body.into())).unwrap();
        let headers = request.headers_mut();
        headers.entry("content-type").or_insert("application/json".parse()?);
        if !self.key.is_empty() {
            headers.entry("authorization").or_insert(format!("Bearer {}", self.key).parse()?);
        }
        let response = tokio::time::timeout(PATIENCE, self.http.request(request)).await??;
        let (head, body) = response.into_parts();
        let text = String::from_utf8_lossy(&body.collect().await?.to_bytes()).into_owned();
        Ok(Answer { status: head.status.as_u16(), headers: head.headers, text })
    }

    /// `body` is a `json!` value, or text that is sent as it is.
    pub async fn send(&self, method: &str, path: &str, body: impl ToString) -> Answer {
        self.try_send(method, path, &[], body.to_string()).await.unwrap()
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.send("GET", path, "").await
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> Answer {
        self.send("POST", path, body).await
    }

    /// Makes an endpoint for `receiver`, with [`SECRET`], quick retries and `settings` over those.
    /// Gives its id.
    pub async fn add_endpoint(&self, receiver: &Receiver, settings: Value) -> String {
        let retry = json!({"max_attempts": 3, "base_ms": 10, "cap_ms": 50, "jitter_ms": 0});
        let mut endpoint = json!({"url": receiver.url("/hook"), "secret": SECRET, "retry": retry});
        endpoint.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        let made = self.post("/v1/endpoints", endpoint).await.expect(201);
        made["id"].as_str().unwrap().to_owned()
    }

    /// Publishes an `invoice.paid` event with this id.
    pub async fn publish(&self, event_id: &str) -> Value {
        let event = json!({"event_id": event_id, "event_type": "invoice.paid", "data": {"n": 1}});
        self.post("/v1/events", event).await.expect(202)
    }

    /// The items of every page of a list.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let path = format!("{path}{}limit=1000", if path.contains('?') { '&' } else { '?' });
        let (mut items, mut after) = (Vec::new(), String::new());
        loop {
            let mut page = self.get(&format!("{path}{after}")).await.expect(200);
            items.append(page["items"].as_array_mut().unwrap());
            let Some(next) = page["next"].as_str() else { return items };
            after = format!("&after={next}");
        }
    }

    /// Waits until a delivery of this event has this status, and gives it with its attempts.
    pub async fn delivery(&self, event_id: &str, status: &str) -> Value {
        let event: String = url::form_urlencoded::byte_serialize(event_id.as_bytes()).collect();
        let id = eventually(&format!("{event_id} to be {status}"), async || {
            let all = self.list(&format!("/v1/deliveries?event_id={event}")).await;
            let found = all.iter().find(|delivery| delivery["status"] == status);
            found.map(|found| found["id"].as_str().unwrap().to_owned()).ok_or(json!(all))
        })
        .await;
        self.get(&format!("/v1/deliveries/{id}")).await.expect(200)
    }
}
