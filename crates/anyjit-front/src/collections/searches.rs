//! Generator expressions that are the argument of a built-in function.
//!
//! `any`, `all` and `next` stop at the item that decides them. Elsewhere a generator expression is evaluated
//! whole, as a list is, which would take too much from a generator unless its consumer takes everything.

use ruff_python_ast::{Expr, ExprCall, ExprGenerator};

use crate::arguments::Arguments;
use crate::calls::{entries, frames};
use crate::collections::comprehensions;
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{branches, unification};
use crate::library;
use crate::outcome::Outcome;
use crate::value::Val;

const SEARCHES: [&str; 3] = ["any", "all", "next"];

const WHOLE: [&str; 8] = ["dict", "list", "max", "min", "set", "sorted", "sum", "tuple"];

/// The result of a call, if it searches a generator expression.
pub(crate) fn search<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Val<'a>,
    call: &'a ExprCall,
) -> Outcome<Option<Val<'a>>> {
    let (Val::Object(callee), [Expr::Generator(items), rest @ ..]) = (callee, &*call.arguments.args) else {
        return Ok(None);
    };
    let name = callee.name.strip_prefix("builtins.").unwrap_or_default();
    ev.is_consumed_whole = WHOLE.contains(&name);
    let fits = call.arguments.keywords.is_empty() && rest.len() <= usize::from(name == "next");
    if !SEARCHES.contains(&name) || !fits || ev.is_in_library() || entries::is_overridden(ev, &callee.name)? {
        return Ok(None);
    }
    let outermost = ev.eval(&items.generators[0].iter)?;
    let default = rest.iter().map(|default| ev.eval_maybe(default)).collect::<Outcome<Vec<_>>>()?;
    let comprehend =
        |ev: &mut Evaluator<'a>| comprehensions::comprehend(ev, &[&items.elt], &items.generators, outermost);
    let found = in_search(ev, name, items, comprehend)?;
    ev.at(call);
    let found = unification::require_one_type(ev, found, "the item")?;
    if name == "next" {
        let arguments = Arguments::of([found].into_iter().chain(default));
        return ev.call_library(library::GENERATORS, "item_or_default", arguments).map(Some);
    }
    let is_found = branches::truth_of(ev, &found)?;
    Ok(Some(Val::bool(if name == "any" { is_found } else { ev.b.not(is_found) })))
}

/// Runs part of a generator expression in its frame. Gives the item that decides the search, in a tuple, or `None`.
pub(crate) fn in_search<'a>(
    ev: &mut Evaluator<'a>,
    search: &str,
    items: &'a ExprGenerator,
    run: impl FnOnce(&mut Evaluator<'a>) -> Outcome<()>,
) -> Outcome<Val<'a>> {
    comprehensions::enter_comprehension(ev, items.range, &items.generators, Val::str(search))?;
    ev.frame_mut().is_generator_expression = true;
    frames::result_of(ev, |ev| {
        let outcome = run(ev);
        frames::leave_frame(ev, outcome.map(|()| Val::None))
    })
}

/// Ends the search that the current frame is for, if this item decides it.
pub(crate) fn consider<'a>(ev: &mut Evaluator<'a>, search: &str, item: Val<'a>) -> Outcome<()> {
    if search == "next" {
        return frames::leave_with(ev, Val::tuple([item]));
    }
    let is_true = branches::truth_of(ev, &item)?;
    let mut arm = |ev: &mut Evaluator<'a>, truth: bool| match truth == (search == "any") {
        true => frames::leave_with(ev, Val::tuple([Val::None])).map(|()| Vec::new()),
        false => Ok(Vec::new()),
    };
    branches::fork(ev, is_true, &mut arm).map(drop)
}
