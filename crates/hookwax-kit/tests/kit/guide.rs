//! The partner guide says what is true of its own endpoint, and users' text stays text.

use hookwax_core::{endpoint::Settings, event::EventType};
use hookwax_kit::guide::{Guide, Language};
use hookwax_signature::{Request, Verifier};
use serde_json::{Value, json};

fn render(mut endpoint: Value, catalogue: Value, language: Language) -> (String, String) {
    endpoint["url"] = "https://partner.example/api/hooks?token=hunter2".into();
    let endpoint: Settings = serde_json::from_value(endpoint).unwrap();
    let catalogue: Vec<EventType> = serde_json::from_str(&catalogue.to_string()).unwrap();
    let guide = Guide { endpoint: &endpoint, catalogue: &catalogue, language };
    (guide.markdown(), guide.html())
}

fn markdown(endpoint: Value) -> String {
    render(endpoint, json!([]), Language::Go).0
}

fn kind(name: &str, description: &str, example: Value) -> Value {
    let updated_at = "2026-01-01T00:00:00Z";
    json!({"name": name, "description": description, "example": example, "updated_at": updated_at})
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).expect(start).1.split_once(end).expect(end).0
}

#[test]
fn the_worked_requests_verify_as_printed() {
    let text = markdown(json!({"signed_path": "/hooks", "signing": ["hookwax", "standard"]}));
    let verifier = Verifier::new([between(&text, "dummy secret `", "`")]).unwrap();
    let (head, body) = between(&text, "```http\n", "\n```").split_once("\n\n").unwrap();
    assert!(head.starts_with("POST /api/hooks\n"));
    let standard = [
        ("webhook-id", between(&text, "the id `", "`")),
        ("webhook-timestamp", between(&text, "the timestamp `", "`")),
        ("webhook-signature", between(&text, "it is `", "`")),
    ];
    let own = head.lines().filter_map(|line| line.split_once(": "));
    for headers in [own.collect(), standard.into_iter().collect()] {
        let request = Request { method: "POST", path: "/hooks", headers, body: body.as_bytes() };
        verifier.verify(&request, 1_700_000_000).unwrap();
    }
    assert!(between(&text, "```text\n", "\n```").starts_with("POST\n/hooks\n1700000000\n"));
}

#[test]
fn it_states_the_endpoints_own_policy_and_leaves_out_the_query() {
    let plain = markdown(json!({}));
    assert!(plain.contains("up to 8, over about 1m 3s"), "{plain}");
    assert!(
        !plain.contains("hunter2") && !plain.contains("| 409") && !plain.contains("webhook-id")
    );
    let tuned = markdown(json!({"ordered": true, "timeout_ms": 4000, "retry_statuses": [404],
        "require_ack": true, "conflict_is_success": true}));
    for words in ["up to 26", "answer: 4s", "5xx, 404 |", "Any other 2xx", "| 409", "ordering key"]
    {
        assert!(tuned.contains(words), "{words} is not in {tuned}");
    }
}

#[test]
fn an_endpoint_without_the_hookwax_scheme_gets_no_verifier_for_it() {
    let text = markdown(json!({"signing": ["standard-ed25519"], "public_key": "whpk_abc"}));
    assert!(text.contains("`whpk_abc`") && !text.contains("X-Signature"), "{text}");
}

#[test]
fn only_the_types_that_the_endpoint_gets_are_described() {
    let catalogue =
        json!([kind("invoice.paid", "Paid", json!({"total": 5})), kind("hr.fired", "", json!(1))]);
    let (text, _) = render(json!({"event_types": ["invoice.*"]}), catalogue, Language::Go);
    assert!(text.contains("### `invoice.paid`") && text.contains(r#"{"total":5}"#));
    assert!(!text.contains("hr.fired"));
}

#[test]
fn each_language_has_its_verifier_whole() {
    for language in Language::ALL {
        let (text, page) = render(json!({}), json!([]), language);
        assert!(language.files().iter().all(|(_, source)| text.contains(source.trim_end())));
        assert!(page.contains("<table>") && page.contains("idempotency_key"));
        assert_eq!(language.title().to_uppercase().parse::<Language>().unwrap(), language);
    }
}

#[test]
fn users_text_stays_text() {
    let nasty = "<script>x</script> [a](javascript:x) ![i](//x) ``` *b*\n\n# heading";
    let endpoint = json!({"name": nasty, "signed_path": "/`<b>`"});
    let (_, page) = render(endpoint, json!([kind("a`<i>", nasty, nasty.into())]), Language::Go);
    for markup in ["<script", "<a ", "<img", "<b>", "<i>", "<em>", "<h1>heading"] {
        assert!(!page.contains(markup), "{markup} is in {page}");
    }
    assert_eq!(page.matches("&lt;script&gt;x&lt;/script&gt; [a](javascript:x)").count(), 3);
    assert!(page.contains("<code>/`&lt;b&gt;`</code>"));
}
