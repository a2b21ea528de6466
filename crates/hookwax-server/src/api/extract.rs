//! The parts of a request, each refused with a problem document that names the cause.

use std::str::FromStr;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use bytes::Bytes;
use hookwax_core::{Invalid, excerpt, json};
use hookwax_engine::ops::Paging;
use hookwax_engine::{Caller, Error, MAX_REQUEST_BYTES};
use http::request::Parts;
use http::{HeaderMap, StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;

use super::problem::{Answer, Problem};
use crate::App;

/// Besides the data of one event, which a replay can carry.
const MAX_INPUT_BYTES: usize = 1 << 20;
const DRAIN_PATIENCE: Duration = Duration::from_secs(2);

pub struct Auth(pub Caller);

pub async fn authenticate(app: &App, headers: &HeaderMap) -> Answer<Caller> {
    let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let bearer = value
        .and_then(|it| it.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    Ok(app.engine.authenticate(bearer.ok_or(Error::Unauthenticated)?.1.trim()).await?)
}

impl FromRequestParts<App> for Auth {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Answer<Auth> {
        authenticate(app, &parts.headers).await.map(Auth)
    }
}

/// The one variable part of the path. What cannot be an id names nothing, so it is a 404.
pub struct Id<T>(pub T);

impl<T: FromStr<Err: std::fmt::Display>> FromRequestParts<App> for Id<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Answer<Id<T>> {
        let not_found = |detail| Problem::new(StatusCode::NOT_FOUND, detail);
        let path = Path::<String>::from_request_parts(parts, app).await;
        let Path(text) = path.map_err(|_| not_found("the path is not UTF-8".to_owned()))?;
        text.parse().map(Id).map_err(|error| not_found(format!("{}: {error}", excerpt(&text, 100))))
    }
}

/// The query of a list: its filter, and `limit` and `after`.
pub struct List<F = NoParameters>(pub F, pub Paging);

/// The query of any other call.
pub struct Query<T>(pub T);

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParameters {}

fn parameters<T: DeserializeOwned>(parts: &Parts, keep: impl Fn(&str) -> bool) -> Answer<T> {
    let pairs = parts.uri.query().unwrap_or_default().split('&');
    let kept: Vec<_> =
        pairs.filter(|pair| keep(pair.split('=').next().unwrap_or_default())).collect();
    let query = kept.join("&");
    let reader = serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(reader)
        .map_err(|error| Invalid(excerpt(&error.to_string(), 600)).into())
}

impl<F: DeserializeOwned> FromRequestParts<App> for List<F> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Answer<List<F>> {
        let pages = |name: &str| matches!(name, "limit" | "after");
        Ok(List(parameters(parts, |name| !pages(name))?, parameters(parts, pages)?))
    }
}

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Answer<Query<T>> {
        parameters(parts, |_| true).map(Query)
    }
}

/// A JSON object, whatever the `Content-Type` says. No body stands for `{}`.
pub struct Input<T>(pub T);

/// For a call that destroys: a `dry_run` that it does not have must stop it.
pub type NoOptions = Input<NoParameters>;

impl<T: DeserializeOwned> FromRequest<App> for Input<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Answer<Input<T>> {
        let (parts, mut body) = request.into_parts();
        // `?dry_run=true` must not be passed over in silence.
        parameters::<NoParameters>(&parts, |_| true)?;
        let limit = MAX_INPUT_BYTES + app.engine.max_event_size();
        let bytes = match read(&mut body, limit).await {
            Ok(bytes) => bytes,
            Err(problem) => return Err(refuse(&parts.headers, body, problem).await),
        };
        let text = json::text(&bytes)?;
        Ok(Input(json::object(if text.is_empty() { "{}" } else { text })?))
    }
}

async fn read(body: &mut Body, limit: usize) -> Answer<Bytes> {
    match Limited::new(body, limit).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(Error::TooLarge(format!("this call takes {limit} bytes at most")).into())
        }
        Err(error) => Err(unreadable(error)),
    }
}

pub fn unreadable(error: impl std::fmt::Display) -> Problem {
    Invalid(format!("the body did not arrive whole: {error}")).into()
}

/// Reads past a refused body for a moment. A client that is still sending would otherwise get a
/// reset connection in place of the reason.
pub async fn refuse(headers: &HeaderMap, body: Body, problem: Problem) -> Problem {
    if !headers.contains_key(header::EXPECT) {
        let mut body = Limited::new(body, 4 * MAX_REQUEST_BYTES);
        let drain = async { while let Some(Ok(_)) = body.frame().await {} };
        tokio::time::timeout(DRAIN_PATIENCE, drain).await.ok();
    }
    problem
}
