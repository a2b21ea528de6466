//! The guide to hand to one endpoint's owner. It is made from settings alone, which hold no secret.

mod language;
mod markdown;
mod worked;

use std::time::Duration;

use askama::Template;
use hookwax_core::endpoint::{Scheme, Settings};
use hookwax_core::event::EventType;
use jiff::SignedDuration;
use pulldown_cmark::{Event, Options, Parser, html::push_html};
use url::Url;

pub use language::{Language, UnknownLanguage};
use worked::Worked;

#[derive(Debug, Clone, Copy)]
pub struct Guide<'a> {
    pub endpoint: &'a Settings,
    /// The whole catalogue. Only the types that this endpoint gets are shown.
    pub catalogue: &'a [EventType],
    /// Whose verifier to include.
    pub language: Language,
}

#[derive(Template)]
#[template(path = "guide.md", escape = "none")]
struct Text<'a> {
    endpoint: &'a Settings,
    language: Language,
    /// Without the query, which may hold a token.
    url: String,
    path: &'a str,
    signed_path: &'a str,
    types: Vec<&'a EventType>,
    worked: Worked,
}

#[derive(Template)]
#[template(path = "guide.html")]
struct Page {
    content: String,
}

impl Guide<'_> {
    pub fn markdown(&self) -> String {
        let Self { endpoint, catalogue, language } = *self;
        let url = Url::parse(&endpoint.url).ok();
        let path = url.as_ref().map_or("/", Url::path);
        let signed_path = endpoint.signed_path.as_deref().unwrap_or(path);
        let wanted = |kind: &&EventType| endpoint.event_types.iter().any(|p| p.matches(&kind.name));
        let types: Vec<_> = catalogue.iter().filter(wanted).collect();
        let text = Text {
            endpoint,
            language,
            url: url
                .as_ref()
                .map(|url| url.origin().ascii_serialization() + path)
                .unwrap_or_default(),
            path,
            signed_path,
            types,
            worked: Worked::new(signed_path),
        };
        text.to_string() + "\n"
    }

    /// One page that loads nothing and runs no script.
    pub fn html(&self) -> String {
        let markdown = self.markdown();
        // Users' text is escaped already. Should any slip through, it is still not markup.
        let events = Parser::new_ext(&markdown, Options::ENABLE_TABLES).map(|event| match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            other => other,
        });
        let mut content = String::new();
        push_html(&mut content, events);
        Page { content }.to_string() + "\n"
    }
}

impl Text<'_> {
    fn signs_hookwax(&self) -> bool {
        self.endpoint.signing.contains(&Scheme::Hookwax)
    }

    fn signs_v1(&self) -> bool {
        self.endpoint.signing.contains(&Scheme::Standard)
    }

    fn signs_v1a(&self) -> bool {
        self.endpoint.signing.contains(&Scheme::StandardEd25519)
    }

    fn request(&self) -> String {
        use worked::{BODY, NONCE, TIMESTAMP};
        let (path, signature) = (self.path, &self.worked.signature);
        format!(
            "POST {path}\nContent-Type: application/json\nX-Timestamp: {TIMESTAMP}\n\
             X-Nonce: {NONCE}\nX-Signature: {signature}\nIdempotency-Key: e1\n\n{BODY}"
        )
    }

    fn timeout(&self) -> String {
        spoken(Duration::from_millis(self.endpoint.timeout_ms.into()))
    }

    fn retry_window(&self) -> String {
        spoken(self.endpoint.retry().policy().window())
    }
}

/// Such as `1m 3s 500ms`.
fn spoken(time: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(time).unwrap_or(SignedDuration::MAX))
}
