//! A receiver written from the contract, with a switch for each usual mistake.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;
use hookwax_signature::{Key, Signed};
use http::{Request, Response};
use serde_json::{Value, json};
use tokio::task::yield_now;

pub const SECRET: &str = "test-secret";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flaw {
    None,
    Says403,
    DuplicatesGet409,
    NoSignatureCheck,
    SignatureIsOptional,
    ComparesPrefix,
    LenientHex,
    CrashesOnLength,
    TakesFirstHeader,
    NonceIsOptional,
    NoWindow,
    NoFutureLimit,
    NarrowWindow,
    LenientTimestamp,
    SerialisesAgain,
    SecretWithNewline,
    DropsPrefix,
    SignsQuery,
    NoNonceCheck,
    NonceBeforeSignature,
    RacyNonce,
    NoEnvelopeCheck,
    TrustsKey,
    NoIdempotency,
    RefusesDuplicates,
    RacyClaim,
    NoBodyHash,
    BareAnswer,
    SilentRefusals,
    Slow,
    Hangs,
}

pub struct Flawed {
    flaw: Flaw,
    nonces: Mutex<HashSet<String>>,
    /// Each event's body, and whether its work is done.
    events: Mutex<HashMap<String, (Bytes, bool)>>,
}

type Refusal = (u16, &'static str);

fn require(passed: bool, status: u16, check: &'static str) -> Result<(), Refusal> {
    if passed { Ok(()) } else { Err((status, check)) }
}

impl Flawed {
    pub fn new(flaw: Flaw) -> Self {
        Self { flaw, nonces: Mutex::default(), events: Mutex::default() }
    }

    pub async fn receive(&self, request: Request<Bytes>) -> Result<Response<Bytes>, String> {
        let refused = |(status, check): Refusal| {
            let status = if status == 401 && self.has(Flaw::Says403) { 403 } else { status };
            let body = if self.has(Flaw::SilentRefusals) { "no" } else { check };
            Response::builder().status(status).header("retry-after", 1).body(body.into()).unwrap()
        };
        let answer = async {
            self.authenticate(&request).await?;
            self.handle(&request).await
        };
        Ok(answer.await.unwrap_or_else(refused))
    }

    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == flaw
    }

    fn header(&self, request: &Request<Bytes>, name: &str) -> String {
        let values = request.headers().get_all(name).iter().map(|value| value.to_str().unwrap());
        let limit = if self.has(Flaw::TakesFirstHeader) { 1 } else { usize::MAX };
        values.take(limit).collect::<Vec<_>>().join(", ")
    }

    async fn authenticate(&self, request: &Request<Bytes>) -> Result<(), Refusal> {
        let [timestamp, nonce, given] =
            ["x-timestamp", "x-nonce", "x-signature"].map(|name| self.header(request, name));
        require(!timestamp.is_empty(), 401, "headers")?;
        require(!nonce.is_empty() || self.has(Flaw::NonceIsOptional), 401, "headers")?;
        let window = match self.flaw {
            Flaw::NoWindow => i64::MIN..=i64::MAX,
            Flaw::NoFutureLimit => -300..=i64::MAX,
            Flaw::NarrowWindow => -60..=60,
            _ => -300..=300,
        };
        let skew = timestamp.parse::<i64>().map(|sent| sent - jiff::Timestamp::now().as_second());
        let fresh = skew.map_or(self.has(Flaw::LenientTimestamp), |skew| window.contains(&skew));
        require(fresh, 401, "timestamp")?;
        if self.has(Flaw::NonceBeforeSignature) {
            require(self.nonces.lock().unwrap().insert(nonce.clone()), 401, "nonce")?;
        }

        let expected = self.signature(request, &timestamp, &nonce);
        let matches = match self.flaw {
            Flaw::NoSignatureCheck => true,
            Flaw::SignatureIsOptional if given.is_empty() => true,
            Flaw::ComparesPrefix if !given.is_empty() => expected.starts_with(&given),
            Flaw::LenientHex => given.trim_end_matches('z') == expected,
            Flaw::CrashesOnLength if given.len() == 32 => return Err((500, "crash")),
            _ => given == expected,
        };
        require(matches, 401, "signature")?;

        if !matches!(self.flaw, Flaw::NoNonceCheck | Flaw::NonceBeforeSignature) {
            require(!self.nonces.lock().unwrap().contains(&nonce), 401, "nonce")?;
            if self.has(Flaw::RacyNonce) {
                yield_now().await;
            }
            self.nonces.lock().unwrap().insert(nonce);
        }
        Ok(())
    }

    fn signature(&self, request: &Request<Bytes>, timestamp: &str, nonce: &str) -> String {
        let secret =
            format!("{SECRET}{}", if self.has(Flaw::SecretWithNewline) { "\n" } else { "" });
        let path = match self.flaw {
            Flaw::DropsPrefix => request.uri().path().strip_prefix("/api").unwrap(),
            Flaw::SignsQuery => request.uri().path_and_query().unwrap().as_str(),
            _ => request.uri().path(),
        };
        let mut body = String::from_utf8(request.body().to_vec()).unwrap();
        if self.has(Flaw::SerialisesAgain) {
            let event: Value = serde_json::from_str(&body).unwrap();
            if let Some((start, _)) = body.split_once(r#""data":"#) {
                body = format!(r#"{start}"data":{}}}"#, event["data"]);
            }
        }
        let signed = Signed { method: "POST", path, timestamp, nonce, body: body.as_bytes() };
        Key::new(&secret).unwrap().sign(&signed).to_string()
    }

    async fn handle(&self, request: &Request<Bytes>) -> Result<Response<Bytes>, Refusal> {
        let event: Value = serde_json::from_slice(request.body()).unwrap();
        let id = event["event_id"].as_str().unwrap();
        let complete = event.as_object().unwrap().len() == 4;
        require(complete || self.has(Flaw::NoEnvelopeCheck), 400, "envelope")?;
        let agrees = self.header(request, "idempotency-key") == id;
        require(agrees || self.has(Flaw::TrustsKey), 400, "idempotency_key")?;

        let accepted = json!({"status": "accepted", "event_id": id}).to_string();
        let accepted = Bytes::from(if self.has(Flaw::BareAnswer) { "ok".into() } else { accepted });
        let known = self.events.lock().unwrap().get(id).cloned();
        if let Some((body, done)) = known.filter(|_| !self.has(Flaw::NoIdempotency)) {
            require(body == request.body() || self.has(Flaw::NoBodyHash), 422, "conflict")?;
            require(done, 503, "in_progress")?;
            require(!self.has(Flaw::DuplicatesGet409), 409, "duplicate")?;
            require(!self.has(Flaw::RefusesDuplicates), 400, "duplicate")?;
            return Ok(Response::builder()
                .header("idempotent-replayed", "true")
                .body(accepted)
                .unwrap());
        }
        let record =
            |done| self.events.lock().unwrap().insert(id.into(), (request.body().clone(), done));
        if !matches!(self.flaw, Flaw::RacyClaim | Flaw::RacyNonce) {
            record(false);
        }
        let seconds = match self.flaw {
            Flaw::Slow => 6,
            Flaw::Hangs => 3600,
            _ => 1,
        };
        if !self.has(Flaw::RacyNonce) {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
        }
        record(true);
        Ok(Response::new(accepted))
    }
}
