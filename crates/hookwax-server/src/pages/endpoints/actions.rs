//! The buttons on an endpoint's page.

use std::cmp::Reverse;

use axum::response::IntoResponse;
use hookwax_core::Invalid;
use hookwax_kit::check::{self, Outcome, Report, Target};
use hookwax_kit::guide::{Guide, Language};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};

use crate::pages::prelude::*;

pub async fn pause(visit: Visit, Path(endpoint): Path<String>) -> Shown {
    let endpoint = visit.engine.pause_endpoint(&visit.caller, id(&endpoint)?).await?;
    visit.go(&format!("endpoints/{}?done=pause", endpoint.id))
}

pub async fn resume(visit: Visit, Path(endpoint): Path<String>) -> Shown {
    let endpoint = visit.engine.resume_endpoint(&visit.caller, id(&endpoint)?).await?;
    visit.go(&format!("endpoints/{}?done=resume", endpoint.id))
}

pub async fn delete(visit: Visit, Path(endpoint): Path<String>) -> Shown {
    visit.engine.delete_endpoint(&visit.caller, id(&endpoint)?).await?;
    visit.go("endpoints?done=delete")
}

pub async fn test(visit: Visit, Path(endpoint): Path<String>, form: Params) -> Shown {
    let input = form.read(&["example_of"])?;
    let sent = visit.engine.send_test(&visit.caller, id(&endpoint)?, input).await?;
    visit.go(&format!("deliveries/{}?done=test", sent.delivery_id))
}

pub async fn rotate(visit: Visit, Path(endpoint): Path<String>, form: Params) -> Shown {
    let input = form.read(&["secret", "overlap_seconds"])?;
    super::show_secret(
        &visit,
        visit.engine.rotate_secret(&visit.caller, id(&endpoint)?, input).await?,
    )
}

pub async fn backfill(visit: Visit, Path(endpoint): Path<String>, form: Params) -> Shown {
    let id = id(&endpoint)?;
    let result = visit.engine.backfill(&visit.caller, id, form.read(&["since", "until"])?).await?;
    visit.go(&format!("endpoints/{id}?done=backfill&count={}", result.added))
}

#[derive(Template)]
#[template(path = "endpoints/check.html")]
struct Checked<'a> {
    visit: &'a Visit,
    endpoint: EndpointView,
    report: Report,
}

pub async fn check(visit: Visit, Path(endpoint): Path<String>) -> Shown {
    let endpoint = visit.engine.endpoint(&visit.caller, id(&endpoint)?).await?;
    let probe = visit.engine.endpoint_probe(&visit.caller, endpoint.id).await?;
    let target = Target {
        signed_path: Some(&probe.signed_path),
        timeout: std::time::Duration::from_millis(endpoint.timeout_ms.into()),
        ..Target::new(&probe.url, &probe.secret.0)
    };
    let report = check::run(&target, |request| probe.send(request)).await;
    let mut report = report.map_err(|error| Invalid(error.to_string()))?;
    report.findings.sort_by_key(|finding| Reverse(finding.outcome as u8));
    show(Checked { visit: &visit, endpoint, report })
}

/// Always a download: the guide styles itself, which these pages' policy forbids.
pub async fn guide(visit: Visit, Path(endpoint): Path<String>) -> Shown {
    #[derive(serde::Deserialize)]
    struct Wanted {
        #[serde(default)]
        language: Language,
    }
    let Wanted { language } = visit.query.read(&["language"])?;
    let (settings, catalogue) = visit.engine.guide_facts(&visit.caller, id(&endpoint)?).await?;
    let guide = Guide { endpoint: &settings, catalogue: &catalogue, language };
    let (kind, extension, text) = match visit.query.get("format") {
        "markdown" => ("text/markdown; charset=utf-8", "md", guide.markdown()),
        _ => ("text/html; charset=utf-8", "html", guide.html()),
    };
    let name = format!(r#"attachment; filename="webhooks-{}.{extension}""#, language.id());
    Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, &name)], text).into_response())
}
