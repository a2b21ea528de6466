//! One signed-in request, and the ways to answer it.

use askama::Template;
use axum::extract::FromRequestParts;
use axum::response::{Html, IntoResponse, Redirect, Response};
use hookwax_core::Time;
use hookwax_core::access::Permission;
use hookwax_engine::ops::Paging;
use hookwax_engine::{Caller, Engine, Error};
use http::request::Parts;
use http::{StatusCode, Uri};

use super::params::Params;

const ROWS_A_PAGE: u32 = 50;

pub type Shown = Result<Response, Failure>;

#[derive(Clone)]
pub struct Visit {
    pub engine: Engine,
    pub caller: Caller,
    /// The way from this page up to the first one.
    pub root: String,
    /// From the root, so with no leading slash.
    pub path: String,
    pub query: Params,
    pub now: Time,
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Visit, Failure> {
        Ok(parts.extensions.remove().ok_or(Error::Unauthenticated)?)
    }
}

impl Visit {
    pub fn new(engine: Engine, caller: Caller, uri: &Uri) -> Visit {
        let (path, now) = (uri.path().trim_start_matches('/').to_owned(), engine.now());
        Visit { engine, caller, root: root(uri), path, query: Params::from_query(uri.query()), now }
    }

    pub fn may_manage(&self) -> bool {
        self.caller.may(Permission::Manage)
    }

    pub fn sees_server(&self) -> bool {
        self.caller.may(Permission::ReadServer)
    }

    pub fn manages_server(&self) -> bool {
        self.caller.may(Permission::ManageServer)
    }

    pub fn paging(&self) -> Paging {
        Paging { limit: Some(ROWS_A_PAGE), after: self.query.optional("after") }
    }

    /// This page's own address.
    pub fn here(&self) -> String {
        format!("./{}", self.query.at(&self.path))
    }

    /// The top of this page, with one parameter set or, if `value` is empty, removed.
    pub fn with(&self, name: &str, value: impl ToString) -> String {
        let query = self.query.with("done", "").with("count", "").with("after", "");
        format!("./{}", query.with(name, value).at(&self.path))
    }

    pub fn go(&self, to: &str) -> Shown {
        Ok(Redirect::to(&format!("{}{to}", self.root)).into_response())
    }

    /// What the action before the redirect did. A link chooses among these, and cannot add words.
    pub fn notice(&self) -> Option<String> {
        let count = self.query.get("count").parse::<u64>().unwrap_or(1);
        let deliveries =
            if count == 1 { "1 delivery".into() } else { format!("{count} deliveries") };
        Some(match self.query.get("done") {
            "replay" => format!("Replayed {deliveries}."),
            "discard" => format!("Discarded {deliveries}."),
            "backfill" => format!("Added {deliveries}."),
            "save" => "Saved.".into(),
            "pause" => "Paused. New events wait until you resume.".into(),
            "resume" => "Resumed.".into(),
            "test" => "Test event queued.".into(),
            "delete" => "Deleted.".into(),
            "revoke" => "Revoked. Its sessions have ended.".into(),
            _ => return None,
        })
    }
}

pub fn root(uri: &Uri) -> String {
    format!("./{}", "../".repeat(uri.path().matches('/').count().saturating_sub(1)))
}

/// An id from the address. What cannot be one names nothing.
pub fn id<T: std::str::FromStr<Err: std::fmt::Display>>(text: &str) -> Result<T, Error> {
    text.parse().map_err(|cause| Error::NotFound(format!("the id in this address {cause}")))
}

fn render(status: StatusCode, page: impl Template) -> Response {
    match page.render() {
        Ok(html) => (status, Html(html)).into_response(),
        Err(error) => {
            tracing::error!(%error, "cannot render a page");
            StatusCode::INTERNAL_SERVER_ERROR.into_response()
        }
    }
}

pub fn show(page: impl Template) -> Shown {
    Ok(render(StatusCode::OK, page))
}

/// A form again, with what was typed and why it was refused.
pub fn refused(error: &Error, page: impl Template) -> Shown {
    Ok(render(status(error), page))
}

fn status(error: &Error) -> StatusCode {
    StatusCode::from_u16(error.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

/// A refusal by the engine. It rides on the response until [`explain`] makes a page of it.
#[derive(Clone, Debug)]
pub struct Failure(pub Error);

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Failure {
        Failure(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (status(&self.0), axum::Extension(self.clone()), self.0.to_string()).into_response()
    }
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage<'a> {
    visit: &'a Visit,
    title: &'a str,
    detail: String,
}

pub fn explain(visit: &Visit, error: &Error) -> Response {
    let title = match error {
        Error::NotFound(_) => "Not found",
        Error::Forbidden(_) => "Not allowed",
        Error::Unavailable(_) => "Try again in a moment",
        _ => "That did not work",
    };
    render(status(error), FailurePage { visit, title, detail: error.to_string() })
}

#[derive(Template)]
#[template(path = "dead_end.html")]
struct DeadEnd<'a> {
    root: String,
    title: &'a str,
    detail: &'a str,
}

/// An error page for someone who may not be signed in.
pub fn dead_end(uri: &Uri, status: StatusCode, detail: &str) -> Response {
    let title = status.canonical_reason().unwrap_or_default();
    render(status, DeadEnd { root: root(uri), title, detail })
}

pub async fn no_such_page(uri: Uri) -> Response {
    dead_end(&uri, StatusCode::NOT_FOUND, "There is no page at this address.")
}
