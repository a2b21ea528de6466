//! CEL's `matches`. The interpreter's own would compile a pattern of any size on every call.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use cel::common::ast::{Expr, LiteralValue};
use cel::common::types::{CelBool, CelString};
use cel::{Env, ExecutionError, IdedExpr};
use regex_lite::{Regex, RegexBuilder};

use super::cost::parts;
use crate::Invalid;

pub const MATCHES: &str = "matches";
/// Searching takes time in proportion to this, which is about a thousand states.
const MAX_COMPILED_BYTES: usize = 32 << 10;

/// The patterns of all filters, since the interpreter hands a function only its arguments.
static IN_USE: LazyLock<Mutex<HashMap<String, Arc<Regex>>>> = LazyLock::new(Mutex::default);

fn in_use() -> MutexGuard<'static, HashMap<String, Arc<Regex>>> {
    IN_USE.lock().expect("no holder of the patterns panics")
}

/// Keeps a pattern in use.
#[derive(Debug)]
pub struct Compiled(Option<Arc<Regex>>);

impl Drop for Compiled {
    fn drop(&mut self) {
        let mut in_use = in_use();
        if let Some(regex) = self.0.take().filter(|regex| Arc::strong_count(regex) == 2) {
            in_use.remove(regex.as_str());
        }
    }
}

pub fn declare(env: &mut Env) {
    cel::add_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>, id = "matches")
        .and_then(|()| {
            cel::add_member_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>)
        })
        .expect("the interpreter is built without its own");
}

fn matches(text: &CelString<'_>, pattern: &CelString<'_>) -> Result<CelBool, ExecutionError> {
    let regex = in_use().get(pattern.inner()).cloned();
    let regex = regex.ok_or_else(|| ExecutionError::function_error(MATCHES, "unknown pattern"))?;
    Ok(regex.is_match(text.inner()).into())
}

pub fn compile_all(node: &IdedExpr) -> Result<Vec<Compiled>, Invalid> {
    let mut compiled = Vec::new();
    if let Expr::Call(call) = &node.expr
        && call.func_name == MATCHES
    {
        let Some(Expr::Literal(LiteralValue::String(pattern))) =
            call.args.last().map(|it| &it.expr)
        else {
            return Err(Invalid::field("filter", "the pattern of matches must be a literal"));
        };
        let regex = RegexBuilder::new(pattern.inner()).size_limit(MAX_COMPILED_BYTES).build();
        let regex = regex.map_err(|error| Invalid::field("filter", format!("matches: {error}")))?;
        let shared = in_use().entry(pattern.inner().into()).or_insert(regex.into()).clone();
        compiled.push(Compiled(Some(shared)));
    }
    for part in parts(node) {
        compiled.extend(compile_all(part)?);
    }
    Ok(compiled)
}
