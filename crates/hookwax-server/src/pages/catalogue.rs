//! The catalogue of event types.

use hookwax_core::event::EventType;
use serde_json::value::RawValue;

use super::prelude::*;
use super::view::json::{self, Code};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/event-types", get(list))
        .route("/event-types/edit", get(edit).post(save))
        .route("/event-types/delete", post(delete))
}

#[derive(Template)]
#[template(path = "catalogue/list.html")]
struct List<'a> {
    visit: &'a Visit,
    page: Page<EventType>,
}

async fn list(visit: Visit) -> Shown {
    let page = visit.engine.event_types(&visit.caller, &visit.paging()).await?;
    show(List { visit: &visit, page })
}

#[derive(Template)]
#[template(path = "catalogue/form.html")]
struct Form<'a> {
    visit: &'a Visit,
    values: Params,
    error: Option<String>,
}

async fn edit(visit: Visit) -> Shown {
    let mut values = Params::default();
    if visit.query.has("name") {
        let saved = visit.engine.event_type(&visit.caller, visit.query.get("name")).await?;
        let text = |json: Option<Box<RawValue>>| json.map(|it| Code::new(it.get()).plain());
        let fields = [
            ("name", Some(saved.name)),
            ("description", saved.description),
            ("example", text(saved.example)),
            ("schema", text(saved.schema)),
        ];
        values = fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    }
    show(Form { visit: &visit, values, error: None })
}

async fn save(visit: Visit, values: Params) -> Shown {
    let saving = async {
        let json = |name| values.optional(name).map(|text| json::read(name, &text)).transpose();
        let description = values.optional("description");
        let input =
            EventTypeInput { description, example: json("example")?, schema: json("schema")? };
        visit.engine.put_event_type(&visit.caller, values.get("name"), input).await
    };
    match saving.await {
        Ok(_) => visit.go("event-types?done=save"),
        Err(error) => {
            refused(&error, Form { visit: &visit, values, error: Some(error.to_string()) })
        }
    }
}

async fn delete(visit: Visit, form: Params) -> Shown {
    visit.engine.delete_event_type(&visit.caller, form.get("name")).await?;
    visit.go("event-types?done=delete")
}
