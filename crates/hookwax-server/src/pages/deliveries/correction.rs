//! Editing one delivery's data: the form, the difference that it makes, then the replay.

use std::time::Duration;

use askama::filters::HtmlSafe;
use hookwax_core::access::Permission;
use hookwax_core::event::Envelope;
use hookwax_engine::Error;
use similar::{ChangeTag, TextDiff};

use crate::pages::prelude::*;
use crate::pages::view::json::{self, Code};

/// After this, a coarser difference will do.
const DIFF_PATIENCE: Duration = Duration::from_millis(50);
const LINES_AROUND: usize = 5;

#[derive(Template)]
#[template(path = "deliveries/diff.html")]
pub struct Diff {
    /// Runs of lines around a change.
    hunks: Vec<Vec<(ChangeTag, String)>>,
}

impl HtmlSafe for Diff {}

impl Diff {
    pub fn new(old: &str, new: &str) -> Diff {
        let [old, new] = [old, new].map(|json| Code::new(json).plain() + "\n");
        let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&old, &new);
        let hunk = |operations: &Vec<_>| {
            let changes = operations.iter().flat_map(|operation| diff.iter_changes(operation));
            changes.map(|change| (change.tag(), change.value().to_owned())).collect()
        };
        Diff { hunks: diff.grouped_ops(LINES_AROUND).iter().map(hunk).collect() }
    }
}

#[derive(Template)]
#[template(path = "deliveries/edit.html")]
struct Edit<'a> {
    visit: &'a Visit,
    delivery: Delivery,
    /// The receiver's latest, which usually says what to correct.
    response: Option<Code>,
    text: String,
    /// Once there is one, the edit can be confirmed.
    diff: Option<Diff>,
    error: Option<String>,
}

/// The form with the data that is sent now.
async fn open<'a>(visit: &'a Visit, delivery: &str) -> Result<Edit<'a>, Error> {
    visit.caller.require(Permission::ManageServer)?;
    let detail = visit.engine.delivery(&visit.caller, id(delivery)?).await?;
    let envelope = detail.body.as_deref().and_then(|body| Envelope::read(body.as_bytes()).ok());
    let envelope = envelope.ok_or_else(|| Error::Conflict("its payload was erased".into()))?;
    let text = Code::new(envelope.data.get()).plain();
    let answered = detail.attempts.last().filter(|attempt| !attempt.response.is_empty());
    let response = answered.map(|attempt| Code::new(&attempt.response));
    Ok(Edit { visit, delivery: detail.summary, response, text, diff: None, error: None })
}

pub async fn form(visit: Visit, Path(delivery): Path<String>) -> Shown {
    show(open(&visit, &delivery).await?)
}

pub async fn submit(visit: Visit, Path(delivery): Path<String>, form: Params) -> Shown {
    let mut page = open(&visit, &delivery).await?;
    let current = std::mem::replace(&mut page.text, form.get("data").to_owned());
    let error = match (json::read("data", &page.text), form.get("step")) {
        (_, "edit") => return show(page),
        (Ok(data), "replay") => {
            let (id, input) = (page.delivery.id, ReplayInput { data: Some(data) });
            match visit.engine.replay(&visit.caller, id, input).await {
                Ok(_) => return visit.go(&format!("deliveries/{id}?done=replay")),
                Err(error) => error,
            }
        }
        (Ok(data), _) => return show(Edit { diff: Some(Diff::new(&current, data.get())), ..page }),
        (Err(error), _) => error,
    };
    refused(&error, Edit { error: Some(error.to_string()), ..page })
}
