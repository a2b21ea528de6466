//! Every setting of an endpoint, once, for the form and for the page that shows them.

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Password,
    Number,
    /// Text of several lines.
    Lines,
    /// Words with commas or spaces between them.
    List,
    Statuses,
    /// `Name: value` lines.
    Headers,
    Switch,
    OneOf(&'static [(&'static str, &'static str)]),
    AnyOf(&'static [(&'static str, &'static str)]),
}

pub struct Field {
    /// Its path in the API's JSON.
    pub name: &'static str,
    pub kind: Kind,
    pub label: &'static str,
    pub help: &'static str,
}

pub struct Section {
    pub title: &'static str,
    pub about: &'static str,
    pub fields: &'static [Field],
}

const fn field(name: &'static str, kind: Kind, label: &'static str, help: &'static str) -> Field {
    Field { name, kind, label, help }
}

const SCHEMES: Kind = Kind::AnyOf(&[
    ("hookwax", "Hookwax (HMAC with timestamp and nonce)"),
    ("standard", "Standard Webhooks v1"),
    ("standard-ed25519", "Standard Webhooks v1a (Ed25519)"),
]);

const SCHEDULES: Kind = Kind::OneOf(&[
    ("", "Default: about a minute, or three days if ordered"),
    ("patient", "Patient: about three days"),
    ("custom", "Custom"),
]);

use Kind::{Headers, Lines, List, Number, Password, Statuses, Switch, Text};

#[rustfmt::skip]
pub const SECTIONS: &[Section] = &[
    Section { title: "Destination", about: "Where events go, and which.", fields: &[
        field("url", Text, "URL", "An https address. After a change of host, enter its credentials again."),
        field("name", Text, "Name", "Shown in place of the URL."),
        field("partner", Text, "Partner", "It gets only this partner's events. Cannot change later."),
        field("event_types", List, "Event types", "Names or patterns, such as invoice.*. Blank for all."),
        field("description", Text, "Description", ""),
        field("shared", Switch, "Shared", "With no partner, it may get the same events as another endpoint."),
    ]},
    Section { title: "Signing", about: "How the receiver knows that a request is genuine.", fields: &[
        field("signing", SCHEMES, "Schemes", "Several can be on while a receiver migrates."),
        field("secret", Password, "Secret", "Blank to have one made."),
        field("signed_path", Text, "Signed path", "For a receiver behind a proxy that rewrites paths."),
    ]},
    Section { title: "Retries", about: "What counts as delivered, and how long to keep trying.", fields: &[
        field("retry", SCHEDULES, "Retry schedule", ""),
        field("retry.max_attempts", Number, "Attempts", ""),
        field("retry.base_ms", Number, "First wait (ms)", "It doubles each time."),
        field("retry.cap_ms", Number, "Longest wait (ms)", ""),
        field("retry.jitter_ms", Number, "Jitter (ms)", ""),
        field("timeout_ms", Number, "Timeout (ms)", "For DNS, connection and response together."),
        field("retry_statuses", Statuses, "Also retry", "Statuses such as 404, besides 408, 429 and 5xx."),
        field("breaker", Switch, "Breaker", "Holds deliveries through an outage, so that they do not become dead letters."),
        field("require_ack", Switch, "Require an acknowledgement", "A 2xx counts only if its JSON body repeats the event_id."),
        field("conflict_is_success", Switch, "Count 409 as delivered", ""),
    ]},
    Section { title: "Flow", about: "Filter, pace and order.", fields: &[
        field("filter", Lines, "Filter", "A CEL expression, such as data.amount > 100."),
        field("max_in_flight", Number, "Requests at once", ""),
        field("rate_limit", Number, "Rate limit (a second)", "Blank for none."),
        field("ordered", Switch, "Ordered", "Events with the same ordering key arrive in order."),
        field("skip_dead", Switch, "Pass dead letters", "If ordered, a dead letter does not hold up later events."),
    ]},
    Section { title: "Credentials", about: "Headers and OAuth2. Stored encrypted; asterisks keep a stored value.", fields: &[
        field("headers", Headers, "Headers", "One a line, as Name: value."),
        field("oauth2.token_url", Text, "OAuth2 token URL", "For the client-credentials grant."),
        field("oauth2.client_id", Text, "Client id", ""),
        field("oauth2.client_secret", Password, "Client secret", ""),
        field("oauth2.scope", Text, "Scope", ""),
        field("oauth2.audience", Text, "Audience", ""),
        field("oauth2.credentials_in_body", Switch, "Client id and secret as form fields", "In place of Basic authentication."),
    ]},
    Section { title: "TLS", about: "A private authority, or mutual TLS. All as PEM.", fields: &[
        field("ca_certificate", Lines, "Trusted authority", ""),
        field("client_certificate.certificate", Lines, "Client certificate", ""),
        field("client_certificate.key", Lines, "Client key", ""),
    ]},
];

pub fn all() -> impl Iterator<Item = &'static Field> {
    SECTIONS.iter().flat_map(|section| section.fields)
}
