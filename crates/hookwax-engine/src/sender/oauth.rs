//! Bearer tokens by OAuth2's client-credentials grant.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use hookwax_core::answer::Failure;
use hookwax_core::endpoint::{OAuth2, Secret};
use hookwax_core::{Cause, Invalid, json};
use http::{HeaderValue, Request, header};
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::form_urlencoded;

use super::request::USER_AGENT;
use crate::transport::{Client, SendError};

/// For a token that does not say how long it lives; a 401 replaces it sooner.
const DEFAULT_LIFE_SECONDS: f64 = 3600.0;
const LONGEST_LIFE_SECONDS: f64 = 30.0 * 86_400.0;

pub(crate) struct TokenSource {
    request: Request<Bytes>,
    client: Arc<dyn Client>,
    /// Locked while a token is fetched, so that many attempts cause one request.
    cached: Mutex<Option<(HeaderValue, Instant)>>,
}

#[derive(serde::Deserialize)]
struct Grant {
    access_token: String,
    /// Some providers send this number as a string.
    expires_in: Option<serde_json::Value>,
}

impl TokenSource {
    pub fn new(
        oauth2: &OAuth2,
        secret: &Secret,
        client: Arc<dyn Client>,
    ) -> Result<TokenSource, Invalid> {
        let mut request = Request::post(&oauth2.token_url)
            .header(header::USER_AGENT, USER_AGENT)
            .header(header::ACCEPT, "application/json")
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials");
        form.extend_pairs(oauth2.scope.iter().map(|scope| ("scope", scope)));
        form.extend_pairs(oauth2.audience.iter().map(|audience| ("audience", audience)));
        if oauth2.credentials_in_body {
            form.append_pair("client_id", &oauth2.client_id)
                .append_pair("client_secret", &secret.0);
        } else {
            let encode =
                |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            let login = BASE64_STANDARD.encode(format!(
                "{}:{}",
                encode(&oauth2.client_id),
                encode(&secret.0)
            ));
            request = request.header(header::AUTHORIZATION, format!("Basic {login}"));
        }
        let request =
            request.body(form.finish().into()).map_err(|error| Invalid::field("oauth2", error))?;
        Ok(TokenSource { request, client, cached: Mutex::default() })
    }

    /// The `Authorization` value. One that the receiver has just `refused` is replaced.
    pub async fn bearer(&self, refused: Option<&HeaderValue>) -> Result<HeaderValue, SendError> {
        let mut cached = self.cached.lock().await;
        match &*cached {
            Some((token, good_until)) if Instant::now() < *good_until && Some(token) != refused => {
                Ok(token.clone())
            }
            _ => {
                *cached = None;
                Ok(cached.insert(self.fetch().await?).0.clone())
            }
        }
    }

    async fn fetch(&self) -> Result<(HeaderValue, Instant), SendError> {
        let no_token =
            |cause: &str| Failure::new(Cause::Token, format!("no OAuth2 token: {cause}"));
        let response =
            self.client.send(self.request.clone()).await.map_err(|error| match error {
                SendError::Failed(failure) => SendError::Failed(no_token(&failure.message)),
                SendError::StaleConnection(failure) => {
                    SendError::StaleConnection(no_token(&failure.message))
                }
                shortage => shortage,
            })?;
        let failed = |cause: &str| SendError::Failed(no_token(cause));
        if !response.status().is_success() {
            return Err(failed(&format!("the token URL answered {}", response.status())));
        }
        let grant = json::text(response.body()).and_then(json::object::<Grant>);
        let grant = grant.map_err(|_| failed("the answer is not JSON with an access_token"))?;
        let mut token = HeaderValue::try_from(format!("Bearer {}", grant.access_token))
            .map_err(|_| failed("the access_token cannot go in a header"))?;
        token.set_sensitive(true);
        let life =
            grant.expires_in.and_then(|it| it.as_f64().or_else(|| it.as_str()?.parse().ok()));
        let life = life.filter(|life| life.is_finite()).unwrap_or(DEFAULT_LIFE_SECONDS);
        Ok((
            token,
            Instant::now() + Duration::from_secs_f64(life.clamp(0.0, LONGEST_LIFE_SECONDS) * 0.9),
        ))
    }
}
