//! The command line's way to a running server.

mod pages;
mod refusal;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bytes::Bytes;
use hookwax_net::{client, tls};
use http::header::{AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use http::{HeaderValue, Method, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::data_dir;
use crate::output::Usage;
use crate::settings::{self, Secret};
pub use pages::Paging;
pub use refusal::Refusal;

pub const DEFAULT_SERVER: &str = "http://127.0.0.1:8470";

/// Long enough for a bulk call over millions of deliveries.
const TIMEOUT: Duration = Duration::from_secs(600);

/// The flags of every command that calls the API.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The server's URL
    #[arg(long, env, global = true, help_heading = "Server", value_name = "URL")]
    #[arg(default_value = DEFAULT_SERVER, value_parser = settings::http_url)]
    server: Url,
    /// The API key [default: the one saved in the data directory]
    #[arg(long, env, global = true, help_heading = "Server", value_name = "KEY")]
    api_key: Option<Secret>,
    /// The server's data directory, where its API key is saved
    #[arg(long, env, global = true, help_heading = "Server", value_name = "DIR")]
    #[arg(default_value = data_dir::DEFAULT)]
    data_dir: PathBuf,
    /// Root certificates (PEM) to trust besides the system's
    #[arg(long, env, global = true, help_heading = "Server", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Print the API's JSON, for scripts
    #[arg(long, global = true, help_heading = "General")]
    pub json: bool,
}

impl Args {
    pub fn connect(&self) -> anyhow::Result<Client> {
        let saved = self.data_dir.join(data_dir::API_KEY);
        let key = match &self.api_key {
            Some(key) => key.clone(),
            None => data_dir::read_key(&saved)?.with_context(|| {
                format!(
                    "no API key: {} does not exist. Start `hookwax serve` in this directory, or \
                     give --api-key or --data-dir",
                    saved.display()
                )
            })?,
        };
        let roots = self.ca_file.as_deref().map(tls::read).transpose()?;
        Client::new(self.server.clone(), &key, roots.as_deref())
    }
}

/// A command whose subcommands all call the API.
#[derive(clap::Args)]
pub struct Group<Action: clap::Subcommand> {
    #[command(subcommand)]
    pub action: Action,
    #[command(flatten)]
    pub api: Args,
}

/// A call's path and query. Each part is percent-encoded, so an id can hold anything.
#[derive(Clone)]
pub struct Route {
    segments: Vec<String>,
    query: Vec<(String, String)>,
}

/// `v1(["endpoints", id])` is `/v1/endpoints/{id}`.
pub fn v1<'a>(segments: impl IntoIterator<Item = &'a str>) -> Route {
    Route { segments: segments.into_iter().map(str::to_owned).collect(), query: Vec::new() }
}

impl Route {
    /// Adds a query parameter, if it has a value.
    pub fn with(mut self, name: &str, value: Option<impl ToString>) -> Route {
        self.query.extend(value.map(|value| (name.to_owned(), value.to_string())));
        self
    }

    pub fn with_all(self, parameters: Vec<(&str, String)>) -> Route {
        parameters.into_iter().fold(self, |route, (name, value)| route.with(name, Some(value)))
    }
}

/// To the API, a null field is not the same as one left out.
pub fn without_nulls(mut object: serde_json::Value) -> serde_json::Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// Cheap to clone. An answer other than 2xx is an error that holds a [`Refusal`].
#[derive(Clone)]
pub struct Client {
    http: client::Client,
    server: Url,
    authorization: HeaderValue,
}

impl Client {
    pub fn new(server: Url, key: &Secret, roots: Option<&[u8]>) -> anyhow::Result<Client> {
        let mut authorization = HeaderValue::try_from(format!("Bearer {}", key.expose()))
            .map_err(|_| Usage("the API key holds a character that no key has".to_owned()))?;
        authorization.set_sensitive(true);
        let http = client::new(tls::client_config(roots.as_slice(), None)?);
        Ok(Client { http, server, authorization })
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &Route) -> anyhow::Result<T> {
        self.call(Method::GET, route, Bytes::new()).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        route: &Route,
        body: &impl Serialize,
    ) -> anyhow::Result<T> {
        self.call(Method::POST, route, serde_json::to_vec(body)?.into()).await
    }

    pub async fn delete<T: DeserializeOwned>(&self, route: &Route) -> anyhow::Result<T> {
        self.call(Method::DELETE, route, Bytes::new()).await
    }

    /// An answer without a body reads as `{}`.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &Route,
        body: Bytes,
    ) -> anyhow::Result<T> {
        let body = self.open(method, route, body).await?.into_body().collect();
        let body = self.in_time(body).await?.to_bytes();
        serde_json::from_slice(if body.is_empty() { b"{}" } else { &body })
            .with_context(|| format!("{} did not answer as a Hookwax server does", self.server))
    }

    /// Makes a call, and leaves its answer's body to be streamed.
    pub async fn open(
        &self,
        method: Method,
        route: &Route,
        body: Bytes,
    ) -> anyhow::Result<Response<Incoming>> {
        let mut request = Request::builder().method(method).uri(self.url(route)?.as_str());
        if !body.is_empty() {
            request = request.header(CONTENT_TYPE, "application/json");
        }
        let request = request
            .header(AUTHORIZATION, &self.authorization)
            .header(USER_AGENT, concat!("hookwax-cli/", env!("CARGO_PKG_VERSION")))
            .body(Full::new(body))?;
        let response = self.in_time(self.http.request(request)).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        Err(Refusal::new(&head, &self.in_time(body.collect()).await?.to_bytes()).into())
    }

    fn url(&self, route: &Route) -> anyhow::Result<Url> {
        // A URL would resolve these away, and the call would reach something else.
        if let Some(id) = route.segments.iter().find(|id| matches!(id.as_str(), "" | "." | "..")) {
            return Err(Usage(format!("{id:?} cannot be used as an id or name here")).into());
        }
        let mut url = self.server.clone();
        let mut path = url.path_segments_mut().map_err(|()| anyhow!("--server is not a URL"))?;
        path.pop_if_empty().push("v1").extend(&route.segments);
        drop(path);
        if !route.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&route.query);
        }
        Ok(url)
    }

    pub async fn in_time<T, E: std::error::Error + 'static>(
        &self,
        step: impl Future<Output = Result<T, E>>,
    ) -> Result<T, NoAnswer> {
        let cause = match tokio::time::timeout(TIMEOUT, step).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => client::describe(&error),
            Err(elapsed) => elapsed.to_string(),
        };
        Err(NoAnswer { server: self.server.to_string(), cause })
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "no answer from {server} ({cause}). Is `hookwax serve` running there? --server names another"
)]
pub struct NoAnswer {
    server: String,
    cause: String,
}
