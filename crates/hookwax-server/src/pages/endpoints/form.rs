//! The form that adds or edits an endpoint. It becomes the API's own input, which does the checking.

use hookwax_core::endpoint::{EndpointInput, MASK, Settings};
use hookwax_core::retry::Retry;
use hookwax_core::{EndpointId, Invalid, json};
use hookwax_engine::Error;
use serde_json::{Map, Value};

use super::fields::{self, Field, Kind, SECTIONS, Section};
use crate::pages::prelude::*;

#[derive(Template)]
#[template(path = "endpoints/form.html")]
struct Form<'a> {
    visit: &'a Visit,
    /// `None` for a new one.
    endpoint: Option<EndpointView>,
    values: Params,
    error: Option<String>,
}

impl Form<'_> {
    fn offers(&self, field: &Field) -> bool {
        match field.name {
            "secret" => self.endpoint.is_none(),
            "partner" => self.endpoint.is_none() && self.visit.sees_server(),
            "shared" => self.visit.sees_server(),
            _ => true,
        }
    }

    /// A refusal starts with the name of its field.
    fn blames(&self, field: &Field) -> bool {
        let rest = self.error.as_deref().and_then(|error| error.strip_prefix(field.name));
        rest.is_some_and(|rest| rest.starts_with([':', '[']) || field.kind == Kind::Headers)
    }

    fn opens(&self, section: &Section) -> bool {
        section.title == SECTIONS[0].title || section.fields.iter().any(|field| self.blames(field))
    }

    fn chosen(&self, field: &Field, option: &str) -> bool {
        self.values.all(field.name).any(|value| value == option)
    }
}

pub async fn new(visit: Visit) -> Shown {
    let defaults = values(&serde_json::to_value(Settings::default()).unwrap_or_default());
    let values = defaults.with("event_types", "").with("partner", visit.query.get("partner"));
    show(Form { visit: &visit, endpoint: None, values, error: None })
}

pub async fn create(visit: Visit, values: Params) -> Shown {
    match async { visit.engine.create_endpoint(&visit.caller, input(&values)?).await }.await {
        Ok(endpoint) => super::show_secret(&visit, endpoint),
        Err(error) => again(&visit, None, values, error),
    }
}

pub async fn edit(visit: Visit, Path(endpoint): Path<String>) -> Shown {
    let endpoint = visit.engine.endpoint(&visit.caller, id(&endpoint)?).await?;
    let values = values_of(&endpoint);
    show(Form { visit: &visit, endpoint: Some(endpoint), values, error: None })
}

pub async fn update(visit: Visit, Path(endpoint): Path<String>, values: Params) -> Shown {
    let (Visit { engine, caller, .. }, id) = (&visit, id::<EndpointId>(&endpoint)?);
    match async { engine.update_endpoint(caller, id, input(&values)?).await }.await {
        Ok(_) => visit.go(&format!("endpoints/{id}?done=save")),
        Err(error) => again(&visit, Some(engine.endpoint(caller, id).await?), values, error),
    }
}

fn again(visit: &Visit, endpoint: Option<EndpointView>, values: Params, error: Error) -> Shown {
    refused(&error, Form { visit, endpoint, values, error: Some(error.to_string()) })
}

/// What the form holds for a saved endpoint.
pub fn values_of(endpoint: &EndpointView) -> Params {
    let mut json = serde_json::to_value(endpoint).unwrap_or_default();
    if endpoint.retry == (Settings { ordered: endpoint.ordered, ..Settings::default() }).retry() {
        json["retry"] = Value::Null;
    }
    let custom = matches!(endpoint.retry, Retry::Custom(_)) && !json["retry"].is_null();
    [
        (custom, "retry", "custom"),
        (endpoint.oauth2.is_some(), "oauth2.client_secret", MASK),
        (endpoint.client_certificate.is_some(), "client_certificate.key", MASK),
    ]
    .into_iter()
    .filter(|(applies, ..)| *applies)
    .fold(values(&json), |values, (_, name, value)| values.with(name, value))
}

fn values(json: &Value) -> Params {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let texts =
        |field: &Field| match (field.name.split('.').fold(json, |it, key| &it[key]), field.kind) {
            (Value::Null | Value::Bool(false), _) => Vec::new(),
            (Value::Array(items), Kind::AnyOf(_)) => items.iter().map(text).collect(),
            (Value::Array(items), _) => vec![items.iter().map(text).collect::<Vec<_>>().join(", ")],
            (Value::Object(headers), _) => {
                vec![headers.keys().map(|name| format!("{name}: {MASK}\n")).collect()]
            }
            (value, _) => vec![text(value)],
        };
    fields::all().flat_map(|field| texts(field).into_iter().map(|it| (field.name, it))).collect()
}

/// A blank field is `null`, which sets it back to its default.
fn input(values: &Params) -> Result<EndpointInput, Error> {
    let mut json = Value::Object(Map::new());
    for field in fields::all() {
        let (given, value) = (values.has(field.name), value(field, values)?);
        match field.name.split_once('.') {
            Some(("retry", _)) if values.get("retry") != "custom" => {}
            Some((group, name)) => match given {
                true => json[group][name] = value,
                false => json[group] = json[group].take(),
            },
            None if field.name == "retry" && value == "custom" => json["retry"] = Map::new().into(),
            None if field.name == "partner" && !given => {}
            None if field.name == "url" && !given => Err(Invalid::field("url", "is required"))?,
            None => json[field.name] = value,
        }
    }
    Ok(json::object(&json.to_string())?)
}

fn value(field: &Field, values: &Params) -> Result<Value, Invalid> {
    let text = values.get(field.name);
    let words = text.split([',', ' ', '\n']).filter(|word| !word.is_empty());
    let number = |text: &str| {
        text.parse().map(Value::Number).map_err(|_| Invalid::field(field.name, "must be a number"))
    };
    Ok(match field.kind {
        Kind::Switch => values.has(field.name).into(),
        Kind::AnyOf(_) => values.all(field.name).collect(),
        _ if text.is_empty() => Value::Null,
        Kind::Number => number(text)?,
        Kind::List => words.collect(),
        Kind::Statuses => words.map(number).collect::<Result<_, _>>()?,
        Kind::Headers => headers(text)?.into(),
        Kind::Text | Kind::Password | Kind::Lines | Kind::OneOf(_) => text.into(),
    })
}

fn headers(text: &str) -> Result<Map<String, Value>, Invalid> {
    let mut headers = Map::new();
    for (at, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let bad = |cause| Invalid::field("headers", format_args!("line {} {cause}", at + 1));
        let (name, value) = line.split_once(':').ok_or_else(|| bad("is not Name: value"))?;
        if headers.insert(name.trim().into(), value.trim().into()).is_some() {
            return Err(bad("repeats a name"));
        }
    }
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_form_has_every_field_of_the_api() {
        let document = serde_json::to_value(crate::openapi()).unwrap();
        let known = &document["components"]["schemas"]["EndpointInput"]["properties"];
        for name in known.as_object().unwrap().keys() {
            assert!(fields::all().any(|it| it.name.split('.').next() == Some(name)), "{name}");
        }
    }
}
