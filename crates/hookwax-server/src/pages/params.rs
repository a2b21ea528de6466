//! The fields of a query or a form, as people fill them in.

use axum::extract::{Form, FromRequest, Request};
use hookwax_core::Invalid;
use hookwax_engine::Error;
use serde::de::DeserializeOwned;
use url::form_urlencoded;

use super::visit::Failure;

/// Values are trimmed, and a blank field counts as left out.
#[derive(Clone, Debug, Default)]
pub struct Params(Vec<(String, String)>);

impl<N: ToString, V: ToString> FromIterator<(N, V)> for Params {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Params {
        let clean = |(name, value): (N, V)| {
            (name.to_string(), value.to_string().trim().replace("\r\n", "\n"))
        };
        Params(pairs.into_iter().map(clean).filter(|(_, value)| !value.is_empty()).collect())
    }
}

impl<S: Send + Sync> FromRequest<S> for Params {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Params, Failure> {
        let form = Form::<Vec<(String, String)>>::from_request(request, state).await;
        Ok(form
            .map_err(|refusal| Error::from(Invalid(refusal.body_text())))?
            .0
            .into_iter()
            .collect())
    }
}

impl Params {
    pub fn from_query(query: Option<&str>) -> Params {
        form_urlencoded::parse(query.unwrap_or_default().as_bytes()).collect()
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.0
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Empty if it is not there.
    pub fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    pub fn optional(&self, name: &str) -> Option<String> {
        self.all(name).next().map(str::to_owned)
    }

    pub fn only(&self, names: &[&str]) -> Params {
        Params(self.0.iter().filter(|(name, _)| names.contains(&name.as_str())).cloned().collect())
    }

    /// With this field set or, if `value` is empty, removed.
    pub fn with(&self, name: &str, value: impl ToString) -> Params {
        let others = self.0.iter().filter(|(key, _)| key != name).cloned();
        others.chain([(name.to_owned(), value.to_string())]).collect()
    }

    /// The address of `path` with these as its query.
    pub fn at(&self, path: &str) -> String {
        match self.0.is_empty() {
            true => path.to_owned(),
            false => format!("{path}?{}", encode(self.0.iter().cloned())),
        }
    }

    /// The named fields as one of the engine's inputs.
    pub fn read<T: DeserializeOwned>(&self, names: &[&str]) -> Result<T, Error> {
        let query = encode(self.only(names).0.into_iter().map(with_full_time));
        let reader = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
        serde_path_to_error::deserialize(reader).map_err(|error| Invalid(error.to_string()).into())
    }
}

fn encode(pairs: impl Iterator<Item = (String, String)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// A browser's date picker gives no zone, and the pages are in UTC.
fn with_full_time((name, value): (String, String)) -> (String, String) {
    let rest = match (name.as_str(), value.len()) {
        ("since" | "until", 16) => ":00Z",
        ("since" | "until", 19) => "Z",
        _ => "",
    };
    (name, value + rest)
}
