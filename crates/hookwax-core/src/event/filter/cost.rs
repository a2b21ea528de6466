//! How much work a filter can be, in passes over the event.

use cel::IdedExpr;
use cel::common::ast::{EntryExpr, Expr, LiteralValue, MapExpr, StructExpr};

use super::MAX_ITERATIONS;
use super::regex::MATCHES;

/// No event is shorter, so this much of a literal counts as one pass.
const SHORTEST_EVENT: u64 = 64;
/// Searching text is that much slower than copying it.
const PASSES_OF_A_SEARCH: u64 = 16;

/// At most how many times over the event `node` reads or copies, in all of its `runs`. `bound` has
/// that figure for each loop's variable, and `longest` is the event's longest list or map.
pub fn passes(node: &IdedExpr, bound: &[(&str, u64)], runs: u64, longest: u64) -> u64 {
    let of = |node: &IdedExpr| passes(node, bound, runs, longest);
    match &node.expr {
        Expr::Ident(name) => {
            let variable = bound.iter().rfind(|(variable, _)| variable == name);
            variable.map_or(runs, |&(_, passes)| passes)
        }
        Expr::Literal(LiteralValue::String(text)) => {
            runs.saturating_mul(text.inner().len() as u64 / SHORTEST_EVENT)
        }
        Expr::Comprehension(each) => {
            let range = of(&each.iter_range).max(1);
            let turns = match &each.iter_range.expr {
                Expr::List(list) => list.elements.len() as u64,
                _ => MAX_ITERATIONS.min(range.saturating_mul(longest)),
            };
            // The turns together read the range once, and all else once each.
            let outer = bound.iter().map(|&(name, passes)| (name, passes.saturating_mul(turns)));
            let inner: Vec<_> =
                outer.chain([(&*each.accu_var, 0), (&each.iter_var, range)]).collect();
            range.saturating_add(passes(
                &each.loop_step,
                &inner,
                runs.saturating_mul(turns),
                longest,
            ))
        }
        Expr::Call(call) if call.func_name == MATCHES => {
            let text = parts(node).first().map_or(0, |text| of(text));
            text.saturating_mul(PASSES_OF_A_SEARCH)
        }
        _ => parts(node).into_iter().map(of).fold(0, u64::saturating_add),
    }
}

/// The expressions directly inside this one.
pub fn parts(node: &IdedExpr) -> Vec<&IdedExpr> {
    match &node.expr {
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Comprehension(each) => vec![&each.iter_range, &each.loop_step],
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Select(select) => vec![&select.operand],
        Expr::Map(MapExpr { entries }) | Expr::Struct(StructExpr { entries, .. }) => {
            let parts = entries.iter().flat_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                EntryExpr::StructField(field) => vec![&field.value],
            });
            parts.collect()
        }
        _ => Vec::new(),
    }
}

pub fn longest_collection(json: &serde_json::Value) -> usize {
    let (items, fields) = (json.as_array(), json.as_object());
    let inside = items.into_iter().flatten().chain(fields.into_iter().flat_map(|it| it.values()));
    inside.zip(1..).map(|(value, count)| longest_collection(value).max(count)).max().unwrap_or(1)
}
