//! Spans from a publish to each of its attempts, joined by W3C `traceparent`.

use hookwax_core::Time;

use crate::world::Random;

/// Takes finished spans. It must not block.
pub trait Tracer: Send + Sync + 'static {
    fn record(&self, span: Span);
}

#[derive(Clone, Debug)]
pub struct Span {
    pub kind: SpanKind,
    pub trace_id: [u8; 16],
    pub span_id: [u8; 8],
    pub parent_span_id: Option<[u8; 8]>,
    pub start: Time,
    pub end: Time,
    /// Never a payload, a secret or a URL.
    pub attributes: Vec<(&'static str, String)>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpanKind {
    Publish,
    Attempt,
}

/// The place in a trace of one piece of work.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Context {
    trace_id: [u8; 16],
    span_id: [u8; 8],
    parent_span_id: Option<[u8; 8]>,
    sampled: bool,
}

impl Context {
    /// With a tracer, a new span under `traceparent`. Without, that header is only carried on.
    pub fn under(traceparent: Option<&str>, tracing: bool, random: &dyn Random) -> Option<Context> {
        let parent = traceparent.and_then(Context::parse);
        if !tracing {
            return parent;
        }
        Some(Context {
            trace_id: parent.map_or_else(|| random.bytes(), |parent| parent.trace_id),
            span_id: random.bytes(),
            parent_span_id: parent.map(|parent| parent.span_id),
            sampled: parent.is_none_or(|parent| parent.sampled),
        })
    }

    fn parse(header: &str) -> Option<Context> {
        fn field<const N: usize>(text: Option<&str>) -> Option<[u8; N]> {
            hex::decode(text?).ok()?.try_into().ok()
        }
        let mut fields = header.strip_prefix("00-")?.splitn(3, '-');
        let (trace_id, span_id, [flags]) =
            (field(fields.next())?, field(fields.next())?, field(fields.next())?);
        let context = Context { trace_id, span_id, parent_span_id: None, sampled: flags & 1 == 1 };
        (trace_id != [0; 16] && span_id != [0; 8]).then_some(context)
    }

    pub fn traceparent(&self) -> String {
        let (trace, span) = (hex::encode(self.trace_id), hex::encode(self.span_id));
        format!("00-{trace}-{span}-0{}", u8::from(self.sampled))
    }

    /// `None` if the publisher chose not to record this trace.
    pub fn span(&self, kind: SpanKind, start: Time, end: Time) -> Option<Span> {
        let Context { trace_id, span_id, parent_span_id, sampled } = *self;
        let attributes = Vec::new();
        sampled.then_some(Span {
            kind,
            trace_id,
            span_id,
            parent_span_id,
            start,
            end,
            attributes,
            error: None,
        })
    }
}
