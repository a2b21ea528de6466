//! The API reference, made from the OpenAPI document so that the two cannot differ.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::Value;

use super::prelude::*;

const METHODS: [&str; 5] = ["get", "post", "put", "patch", "delete"];

pub fn routes() -> Router<App> {
    Router::new().route("/reference", get(reference))
}

/// A parameter, or a field of an object.
struct Field {
    name: String,
    shape: Vec<Word>,
    required: bool,
    about: String,
}

/// A part of a type's description, such as `list of` or `Delivery`.
enum Word {
    Plain(String),
    Object(String),
}

struct Call {
    method: &'static str,
    path: String,
    summary: String,
    about: String,
    parameters: Vec<Field>,
    body: Vec<Field>,
    body_shape: Vec<Word>,
    /// Each with its status.
    answers: Vec<Field>,
}

struct Object {
    name: String,
    about: String,
    shape: Vec<Word>,
    fields: Vec<Field>,
}

struct Reference {
    calls: BTreeMap<String, Vec<Call>>,
    objects: Vec<Object>,
}

#[derive(Template)]
#[template(path = "reference.html")]
struct ReferencePage<'a> {
    visit: &'a Visit,
    reference: &'a Reference,
}

async fn reference(visit: Visit) -> Shown {
    static REFERENCE: LazyLock<Reference> =
        LazyLock::new(|| read(&serde_json::to_value(crate::openapi()).unwrap_or_default()));
    show(ReferencePage { visit: &visit, reference: &REFERENCE })
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn read(document: &Value) -> Reference {
    let schemas = &document["components"]["schemas"];
    let mut calls = BTreeMap::<_, Vec<_>>::new();
    for (path, item) in entries(&document["paths"]) {
        for method in METHODS.into_iter().filter(|&method| item[method].is_object()) {
            let tag = text(&item[method]["tags"][0]);
            calls.entry(tag).or_default().push(call(method, path, &item[method], schemas));
        }
    }
    let object = |(name, schema): (&String, &Value)| Object {
        name: name.clone(),
        about: text(&schema["description"]),
        shape: shape(schema),
        fields: fields(schema, schemas),
    };
    Reference { calls, objects: entries(schemas).map(object).collect() }
}

fn call(method: &'static str, path: &str, operation: &Value, schemas: &Value) -> Call {
    let parameter = |it: &Value| Field {
        name: text(&it["name"]),
        shape: shape(&it["schema"]),
        required: it["required"] == true,
        about: text(&it["description"]),
    };
    let answer = |(status, it): (&String, &Value)| Field {
        name: status.clone(),
        shape: entries(&it["content"]).flat_map(|(_, media)| shape(&media["schema"])).collect(),
        required: false,
        about: text(&it["description"]),
    };
    let body = &operation["requestBody"]["content"]["application/json"]["schema"];
    let successes = entries(&operation["responses"]).filter(|(status, _)| status.starts_with('2'));
    Call {
        method,
        path: path.to_owned(),
        summary: text(&operation["summary"]),
        about: text(&operation["description"]),
        parameters: items(&operation["parameters"]).map(parameter).collect(),
        body: fields(body, schemas),
        body_shape: shape(body),
        answers: successes.map(answer).collect(),
    }
}

fn referred(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

/// An object's own fields and those of what it is made of.
fn fields(schema: &Value, schemas: &Value) -> Vec<Field> {
    let schema = referred(schema).map_or(schema, |name| &schemas[name]);
    let parts = items(&schema["allOf"]).chain(items(&schema["oneOf"]));
    let own = entries(&schema["properties"]).map(|(name, it)| Field {
        name: name.clone(),
        shape: shape(it),
        required: items(&schema["required"]).any(|required| required == name),
        about: items(&it["oneOf"]).chain([it]).map(|part| text(&part["description"])).collect(),
    });
    parts.flat_map(|part| fields(part, schemas)).chain(own).collect()
}

fn shape(schema: &Value) -> Vec<Word> {
    let plain = |text: &str| Word::Plain(text.to_owned());
    let either = |options: Vec<Vec<Word>>| {
        options.into_iter().flat_map(|it| [plain("or")].into_iter().chain(it)).skip(1).collect()
    };
    let kinds = items(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str);
    let kind = |kind| match kind {
        "array" => [plain("list of")].into_iter().chain(shape(&schema["items"])).collect(),
        other => vec![plain(other)],
    };
    match referred(schema) {
        Some(name) => vec![Word::Object(name.to_owned())],
        None if schema["enum"].is_array() => {
            either(items(&schema["enum"]).map(|it| vec![plain(&it.to_string())]).collect())
        }
        None if schema["oneOf"].is_array() => either(items(&schema["oneOf"]).map(shape).collect()),
        None if schema["allOf"].is_array() => vec![plain("object")],
        None if schema.is_object() && schema["type"].is_null() => vec![plain("any JSON")],
        None => either(kinds.map(kind).collect()),
    }
}
