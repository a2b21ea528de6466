//! Signing in and out, and the cookie in between.

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use hookwax_engine::Error;
use http::{HeaderMap, StatusCode, Uri, header};

use super::prelude::*;
use super::visit::{Failure, dead_end, explain, root};

const COOKIE: &str = "hookwax_session";

pub fn routes() -> Router<App> {
    Router::new().route("/sign-in", get(form).post(sign_in)).route("/enter/{token}", get(enter))
}

/// Middleware for every page that needs a session.
pub async fn require(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let to_sign_in = {
        let wanted = request.uri().path_and_query().filter(|_| request.method().is_safe());
        let wanted = wanted.map_or("", |it| it.as_str().trim_start_matches('/'));
        root(request.uri()) + &Params::default().with("next", wanted).at("sign-in")
    };
    let visit = match authenticate(&app, request.headers()).await {
        Ok(caller) => Visit::new(app.engine, caller, request.uri()),
        Err(Error::Unauthenticated) => return Redirect::to(&to_sign_in).into_response(),
        Err(error) => {
            return dead_end(request.uri(), StatusCode::SERVICE_UNAVAILABLE, &error.to_string());
        }
    };
    request.extensions_mut().insert(visit.clone());
    let response = next.run(request).await;
    match response.extensions().get() {
        Some(Failure(Error::Unauthenticated)) => Redirect::to(&to_sign_in).into_response(),
        Some(Failure(error)) => explain(&visit, error),
        None => response,
    }
}

async fn authenticate(app: &App, headers: &HeaderMap) -> Result<Caller, Error> {
    let lines = headers.get_all(header::COOKIE).iter().map(|line| line.as_bytes());
    let token = lines.flat_map(|line| line.split(|&byte| byte == b';')).find_map(|cookie| {
        str::from_utf8(cookie).ok()?.trim().strip_prefix(COOKIE)?.strip_prefix('=')
    });
    app.engine.authenticate_session(token.ok_or(Error::Unauthenticated)?).await
}

/// With no `Path`, a browser keeps it to the folder of the page that set it: the path prefix.
fn cookie(app: &App, headers: &HeaderMap, token: &str, seconds: u64) -> String {
    let https = |url: &[u8]| url.starts_with(b"https:");
    let secure = app.site.tls || headers.get(header::ORIGIN).is_some_and(|it| https(it.as_bytes()));
    let secure = if secure { "; Secure" } else { "" };
    format!("{COOKIE}={token}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    root: String,
    next: &'a str,
    /// The token of the entry link that led here.
    link: Option<String>,
    error: Option<String>,
}

async fn form(uri: Uri) -> Shown {
    let query = Params::from_query(uri.query());
    show(SignIn { root: root(&uri), next: query.get("next"), link: None, error: None })
}

/// Only shows a button, because mail scanners and chat previews fetch links too.
async fn enter(uri: Uri, Path(token): Path<String>) -> Shown {
    show(SignIn { root: root(&uri), next: "", link: Some(token), error: None })
}

async fn sign_in(State(app): State<App>, uri: Uri, headers: HeaderMap, form: Params) -> Shown {
    let next = Some(form.get("next")).filter(|it| it.bytes().all(|byte| byte.is_ascii_graphic()));
    let next = next.unwrap_or_default();
    match app.engine.sign_in(form.get("token")).await {
        Ok((_, token)) => {
            let cookie = cookie(&app, &headers, &token, SESSION_LIFE.as_secs());
            // After `./`, nothing can name another host.
            Ok(([(header::SET_COOKIE, cookie)], Redirect::to(&format!("./{next}"))).into_response())
        }
        Err(error) => {
            let message = match &error {
                Error::Unauthenticated if form.has("link") => {
                    "This link has expired, was revoked or was already used. Ask for a new one."
                        .into()
                }
                Error::Unauthenticated => "This key is unknown or was revoked.".into(),
                Error::Forbidden(_) => "This key can only publish. Use a read or admin key.".into(),
                other => other.to_string(),
            };
            refused(&error, SignIn { root: root(&uri), next, link: None, error: Some(message) })
        }
    }
}

pub async fn sign_out(State(app): State<App>, visit: Visit, headers: HeaderMap) -> Shown {
    visit.engine.sign_out(&visit.caller).await?;
    Ok(([(header::SET_COOKIE, cookie(&app, &headers, "", 0))], visit.go("sign-in")?)
        .into_response())
}
