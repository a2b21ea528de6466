//! An endpoint's CEL filter over events.

mod cost;
mod regex;

use std::cell::OnceCell;
use std::sync::{Arc, LazyLock};
use std::thread;

use cel::{Context, Env, ExecutionError, Program, RuntimeOptions, Value};

use super::Envelope;
use crate::{Invalid, excerpt, require};
use cost::{longest_collection, passes};

const MAX_LENGTH: usize = 1024;
/// Turns of `all`, `exists`, `map` and `filter` in one evaluation.
const MAX_ITERATIONS: u64 = 2000;
/// One turn can copy or scan the whole event many times, which no count of turns would bound.
const MAX_PASSES: u64 = 1024;
const MAX_BYTES_HANDLED: u64 = 128 << 20;
/// The parser and the interpreter recurse.
const MAX_NESTING: u16 = 16;
/// Unoptimised, the parser needs more for that nesting than an ordinary thread has.
const PARSER_STACK: usize = 16 << 20;

const VARIABLES: [&str; 6] =
    ["data", "event_id", "event_type", "occurred_at", "ordering_key", "partner"];
const TYPE_NAMES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    regex::declare(&mut env);
    Arc::new(env)
});

#[derive(Debug)]
pub struct Filter {
    program: Program,
    _regexes: Vec<regex::Compiled>,
}

/// One event, read at most once however many filters look at it.
pub struct FilterInput<'a> {
    body: &'a [u8],
    partner: &'a str,
    ordering_key: Option<&'a str>,
    /// With the length of its longest list or map.
    context: OnceCell<Result<(Context<'static, 'static>, u64), String>>,
}

impl Filter {
    pub fn compile(source: &str) -> Result<Filter, Invalid> {
        require(source.len() <= MAX_LENGTH, "filter", "must be at most 1,024 bytes")?;
        let bad = |errors: cel::ParseErrors| {
            let first = errors.errors.first();
            let cause = first.map(|e| format!("{} (line {}, column {})", e.msg, e.pos.0, e.pos.1));
            Invalid::field("filter", excerpt(&cause.unwrap_or_default(), 300))
        };
        let parse = || {
            ENV.parser().max_recursion_depth(MAX_NESTING).parse(source).map_err(bad)?;
            ENV.compile(source).map_err(bad)
        };
        let program = thread::scope(|scope| {
            let parser = thread::Builder::new().stack_size(PARSER_STACK).spawn_scoped(scope, parse);
            let parsed = parser.map_err(|error| Invalid::field("filter", error))?.join();
            parsed.map_err(|_| Invalid::field("filter", "cannot be read"))?
        })?;
        let references = program.references();
        for name in references.variables() {
            require(
                VARIABLES.contains(&name) || TYPE_NAMES.contains(&name),
                "filter",
                format_args!("{name} is unknown; a filter can use {}", VARIABLES.join(", ")),
            )?;
        }
        for name in references.functions() {
            let operator = !name.starts_with(char::is_alphabetic);
            let known = operator || ENV.function(name).is_some();
            require(known, "filter", format_args!("there is no function {name}"))?;
        }
        let modest = passes(program.expression(), &[], 1, 1) <= MAX_PASSES;
        require(modest, "filter", "its loops multiply the event's size too many times")?;
        Ok(Filter { _regexes: regex::compile_all(program.expression())?, program })
    }

    /// The error says what went wrong without quoting the event, since it reaches logs.
    pub fn wants(&self, event: &FilterInput) -> Result<bool, String> {
        let (context, longest) = event.context.get_or_init(|| event.read()).as_ref()?;
        let passes = passes(self.program.expression(), &[], 1, *longest);
        if passes.saturating_mul(event.body.len() as u64) > MAX_BYTES_HANDLED {
            return Err("the filter failed: it is too costly for an event of this size".into());
        }
        let cause = match self.program.execute(context) {
            Ok(Value::Bool(wanted)) => return Ok(wanted),
            Ok(other) => format!("it gave a {}, not true or false", other.type_of()),
            Err(ExecutionError::NoSuchKey(_)) => {
                "the event lacks a field that it reads; guard that with has()".into()
            }
            Err(ExecutionError::NoSuchOverload(error)) => error.to_string(),
            Err(ExecutionError::IterationBudgetExceeded { .. }) => {
                format!("it looped more than {MAX_ITERATIONS} times")
            }
            Err(_) => "a value has a type or size that it cannot work with".into(),
        };
        Err(format!("the filter failed: {cause}"))
    }
}

impl<'a> FilterInput<'a> {
    pub fn new(body: &'a [u8], partner: &'a str, ordering_key: Option<&'a str>) -> Self {
        FilterInput { body, partner, ordering_key, context: OnceCell::new() }
    }

    fn read(&self) -> Result<(Context<'static, 'static>, u64), String> {
        let unreadable = |error| format!("the filter cannot read the event: {error}");
        let envelope = Envelope::read(self.body).map_err(unreadable)?;
        let data = serde_json::from_str(envelope.data.get()).map_err(unreadable)?;
        let longest = longest_collection(&data) as u64;
        let mut context = Context::with_env(ENV.clone());
        context.add_variable_from_value("data", to_cel(data));
        context.add_variable_from_value("event_id", &*envelope.event_id);
        context.add_variable_from_value("event_type", &*envelope.event_type);
        context.add_variable_from_value("occurred_at", &*envelope.occurred_at);
        context.add_variable_from_value("ordering_key", self.ordering_key.unwrap_or_default());
        context.add_variable_from_value("partner", self.partner);
        Ok((context, longest))
    }
}

/// Whole numbers become `int`, as literals are; through serde they would be `uint`, and
/// `data.amount + 1` an error.
fn to_cel(json: serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => value.into(),
        Json::Number(number) => (number.as_i64().map(Value::Int))
            .or_else(|| number.as_u64().map(Value::UInt))
            .unwrap_or_else(|| Value::Float(number.as_f64().unwrap_or(f64::NAN))),
        Json::String(text) => text.into(),
        Json::Array(items) => items.into_iter().map(to_cel).collect::<Vec<_>>().into(),
        Json::Object(fields) => {
            let fields = fields.into_iter().map(|(key, value)| (key, to_cel(value)));
            fields.collect::<std::collections::HashMap<_, _>>().into()
        }
    }
}
