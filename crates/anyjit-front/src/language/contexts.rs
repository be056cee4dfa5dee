//! `with`, which is a `try` whose `finally` is the context manager's `__exit__`.

use ruff_python_ast::{StmtWith, WithItem};

use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::branches;
use crate::form::Group;
use crate::language::handlers::{self, Protected};
use crate::language::{attributes, float_errors, raising};
use crate::library;
use crate::outcome::Outcome;
use crate::state::handlers::Finally;
use crate::value::Val;

pub(crate) fn with_statement<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtWith) -> Outcome<()> {
    if stmt.is_async || ev.frame().code.yields.iter().any(|&point| stmt.range.contains_range(point)) {
        return ev.refuse("a generator cannot stop inside `with`", "put the `yield` after the block");
    }
    enter(ev, stmt, &stmt.items)
}

fn enter<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtWith, items: &'a [WithItem]) -> Outcome<()> {
    let Some((item, rest)) = items.split_first() else { return ev.run(&stmt.body) };
    let body = |ev: &mut Evaluator<'a>, entered| {
        if let Some(target) = &item.optional_vars {
            ev.assign(target, entered)?;
        }
        enter(ev, stmt, rest)
    };
    let manager = ev.eval(&item.context_expr)?;
    // Code in a `try` is harder to call and to fuse, so a block that needs none gets none.
    if let Val::Group(Group::Instance(class), parts) = &manager
        && &*class.name == library::NO_CONTEXT
    {
        return body(ev, parts[0].clone());
    }
    if let Val::Group(Group::Instance(class), parts) = &manager
        && &*class.name == library::ERROR_STATE
    {
        let bits = |at: usize| parts[at].as_const(&ev.b).and_then(|bits| u16::try_from(bits.as_int()?).ok());
        let (Some(raised), Some(ignored), Some(warned)) = (bits(0), bits(1), bits(2)) else {
            return ev.refuse("np.errstate needs its actions to be known at compile time", "write each out");
        };
        return float_errors::within(ev, [raised, ignored, warned], |ev| body(ev, Val::None));
    }

    ev.at(&item.context_expr);
    let methods = [
        attributes::class_attribute(ev, &manager, "__enter__")?,
        attributes::class_attribute(ev, &manager, "__exit__")?,
    ];
    let [Some(enter), Some(exit)] = methods else {
        let cause = format!("{} is no context manager that compiled code can use", ev.describe(&manager));
        return ev.refuse(cause, "put the `with` around the call");
    };
    let entered = ev.call(&enter, [])?;
    let handle = |ev: &mut Evaluator<'a>, _, exception: Val<'a>| {
        ev.at(&item.context_expr);
        let class = exception.class().cloned().map_or(Val::None, Val::Object);
        // There is no traceback yet. What stands for it has no attributes, but is not `None`.
        let verdict = ev.call(&exit, [class, exception.clone(), Val::Ellipsis])?;
        let is_suppressed = branches::truth_of(ev, &verdict)?;
        let mut arm = |ev: &mut Evaluator<'a>, is_suppressed| match is_suppressed {
            true => Ok(Vec::new()),
            false => raising::fail(ev, exception.clone()),
        };
        branches::fork(ev, is_suppressed, &mut arm).map(drop)
    };
    let protected =
        Protected { range: stmt.range, clauses: &[], orelse: &[], finally: Finally::Exit(exit.clone()) };
    handlers::protect(ev, protected, Vec::new(), |ev| body(ev, entered), handle)
}
