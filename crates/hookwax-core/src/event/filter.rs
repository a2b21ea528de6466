//! An endpoint's CEL filter over events.

use std::cell::OnceCell;
use std::sync::{Arc, LazyLock};

use cel::common::ast::{EntryExpr, Expr, MapExpr, StructExpr};
use cel::{Context, Env, ExecutionError, IdedExpr, Program, RuntimeOptions, Value};

use super::Envelope;
use crate::{Invalid, excerpt, require};

const MAX_LENGTH: usize = 1024;
/// Turns of `all`, `exists`, `map` and `filter` in one evaluation.
const MAX_ITERATIONS: u64 = 2000;
/// Each `map` in a chain can multiply the size of a value, which no count of turns would bound.
const MAX_LOOPS: usize = 4;
/// The parser and the interpreter recurse.
const MAX_NESTING: u16 = 16;

const VARIABLES: [&str; 6] =
    ["data", "event_id", "event_type", "occurred_at", "ordering_key", "partner"];
const TYPE_NAMES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    Arc::new(env)
});

#[derive(Debug)]
pub struct Filter(Program);

/// One event, read at most once however many filters look at it.
pub struct FilterInput<'a> {
    body: &'a [u8],
    partner: &'a str,
    ordering_key: Option<&'a str>,
    context: OnceCell<Result<Context<'static, 'static>, String>>,
}

impl Filter {
    pub fn compile(source: &str) -> Result<Filter, Invalid> {
        require(source.len() <= MAX_LENGTH, "filter", "must be at most 1,024 bytes")?;
        let bad = |errors: cel::ParseErrors| {
            let first = errors.errors.first();
            let cause = first.map(|e| format!("{} (line {}, column {})", e.msg, e.pos.0, e.pos.1));
            Invalid::field("filter", excerpt(&cause.unwrap_or_default(), 300))
        };
        ENV.parser().max_recursion_depth(MAX_NESTING).parse(source).map_err(bad)?;
        let program = ENV.compile(source).map_err(bad)?;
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
        let loops = count_loops(program.expression());
        require(
            loops <= MAX_LOOPS,
            "filter",
            "may use all, exists, map and filter 4 times at most",
        )?;
        Ok(Filter(program))
    }

    /// The error says what went wrong without quoting the event, since it reaches logs.
    pub fn wants(&self, event: &FilterInput) -> Result<bool, String> {
        let context = event.context.get_or_init(|| event.read()).as_ref()?;
        let cause = match self.0.execute(context) {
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

fn count_loops(node: &IdedExpr) -> usize {
    let sum = |nodes: &[IdedExpr]| nodes.iter().map(count_loops).sum::<usize>();
    match &node.expr {
        Expr::Comprehension(each) => {
            1 + count_loops(&each.iter_range) + count_loops(&each.loop_step)
        }
        Expr::Call(call) => sum(&call.args) + call.target.as_deref().map_or(0, count_loops),
        Expr::List(list) => sum(&list.elements),
        Expr::Select(select) => count_loops(&select.operand),
        Expr::Map(MapExpr { entries }) | Expr::Struct(StructExpr { entries, .. }) => (entries
            .iter())
        .map(|entry| match &entry.expr {
            EntryExpr::MapEntry(entry) => count_loops(&entry.key) + count_loops(&entry.value),
            EntryExpr::StructField(field) => count_loops(&field.value),
        })
        .sum(),
        _ => 0,
    }
}

impl<'a> FilterInput<'a> {
    pub fn new(body: &'a [u8], partner: &'a str, ordering_key: Option<&'a str>) -> Self {
        FilterInput { body, partner, ordering_key, context: OnceCell::new() }
    }

    fn read(&self) -> Result<Context<'static, 'static>, String> {
        let unreadable = |error| format!("the filter cannot read the event: {error}");
        let envelope = Envelope::read(self.body).map_err(unreadable)?;
        let data = serde_json::from_str(envelope.data.get()).map_err(unreadable)?;
        let mut context = Context::with_env(ENV.clone());
        context.add_variable_from_value("data", to_cel(data));
        context.add_variable_from_value("event_id", &*envelope.event_id);
        context.add_variable_from_value("event_type", &*envelope.event_type);
        context.add_variable_from_value("occurred_at", &*envelope.occurred_at);
        context.add_variable_from_value("ordering_key", self.ordering_key.unwrap_or_default());
        context.add_variable_from_value("partner", self.partner);
        Ok(context)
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
