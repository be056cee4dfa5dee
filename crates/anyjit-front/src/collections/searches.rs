//! Generator expressions that are the argument of a built-in function.
//!
//! `any`, `all` and `next` stop at the item that decides them. Elsewhere a generator expression is evaluated
//! whole, as a list is, which would take too much from a generator unless its consumer takes everything.

use ruff_python_ast::{Expr, ExprCall, ExprGenerator};

use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome};
use crate::library;
use crate::value::Val;

const SEARCHES: [&str; 3] = ["any", "all", "next"];
const WHOLE: [&str; 8] = ["dict", "list", "max", "min", "set", "sorted", "sum", "tuple"];

impl<'a> Evaluator<'a> {
    /// The result of a call, if it searches a generator expression.
    pub fn search(&mut self, callee: &Val<'a>, call: &'a ExprCall) -> Outcome<Option<Val<'a>>> {
        let (Val::Object(callee), [Expr::Generator(items), rest @ ..]) = (callee, &*call.arguments.args)
        else {
            return Ok(None);
        };
        let name = callee.name.strip_prefix("builtins.").unwrap_or_default();
        self.is_consumed_whole = WHOLE.contains(&name);
        let fits = call.arguments.keywords.is_empty() && rest.len() <= usize::from(name == "next");
        if !SEARCHES.contains(&name) || !fits || self.is_in_library() || self.is_overridden(&callee.name)? {
            return Ok(None);
        }
        let outermost = self.eval(&items.generators[0].iter)?;
        let default = rest.iter().map(|default| self.eval_maybe(default)).collect::<Outcome<Vec<_>>>()?;
        let comprehend = |this: &mut Self| this.comprehend(&[&items.elt], &items.generators, outermost);
        let found = self.in_search(name, items, comprehend)?;
        self.at(call);
        let found = self.settled(found, "the item")?;
        if name == "next" {
            let arguments = Arguments::of([found].into_iter().chain(default));
            return self.call_library(library::GENERATORS, "item_or_default", arguments).map(Some);
        }
        let is_found = self.truth(&found)?;
        Ok(Some(Val::bool(if name == "any" { is_found } else { self.b.not(is_found) })))
    }

    /// Runs part of a generator expression in its frame. Gives the item that decides the search, in a tuple, or `None`.
    pub fn in_search(
        &mut self,
        search: &str,
        items: &'a ExprGenerator,
        run: impl FnOnce(&mut Self) -> Outcome<()>,
    ) -> Outcome<Val<'a>> {
        self.enter_comprehension(items.range, &items.generators, Val::str(search))?;
        self.frame_mut().is_generator_expression = true;
        self.result_of(|this| {
            let outcome = run(this);
            this.leave_frame(outcome.map(|()| Val::None))
        })
    }

    /// Ends the search that the current frame is for, if this item decides it.
    pub fn consider(&mut self, search: &str, item: Val<'a>) -> Outcome<()> {
        if search == "next" {
            return self.leave_with(Val::tuple([item]));
        }
        let is_true = self.truth(&item)?;
        let mut arm = |this: &mut Self, truth: bool| match truth == (search == "any") {
            true => this.leave_with(Val::tuple([Val::None])).map(|()| Vec::new()),
            false => Ok(Vec::new()),
        };
        self.fork(is_true, &mut arm).map(drop)
    }
}
