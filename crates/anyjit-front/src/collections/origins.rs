//! Where each plain list or dict was made. One that is used as only a container can be is made as a
//! container there, in the next attempt. Dataclasses have origins too, for `repeats.rs`.

use ruff_python_ast::Expr;
use ruff_text_size::{Ranged, TextRange};

use crate::evaluator::Evaluator;
use crate::outcome::Outcome;
use crate::refusal::causes::Cause;
use crate::state::inference::Origin;
use crate::value::Val;
use crate::{library, repeats};

/// Names a place in the current frame. All the depths of a recursion share one name.
pub(crate) fn origin_at(ev: &Evaluator, range: TextRange) -> Origin {
    let mut chain: Vec<(u32, Option<TextRange>, TextRange)> = Vec::new();
    for frame in ev.scopes.active() {
        let function = frame.function.object.id;
        let code = frame.code.syntax.map(|syntax| syntax.range());
        if code.is_some() && !frame.function.definition.library {
            chain.truncate(
                chain.iter().position(|link| (link.0, link.1) == (function, code)).unwrap_or(usize::MAX),
            );
        }
        chain.extend(code.map(|_| (function, code, frame.at)));
    }
    if let Some(link) = chain.last_mut() {
        link.2 = range;
    }
    Origin::of((chain, &ev.inference.field))
}

/// The value of an expression, as a container if it is a new list or dict that must be one.
pub(crate) fn note_origin<'a>(ev: &mut Evaluator<'a>, expr: &Expr, val: Val<'a>) -> Outcome<Val<'a>> {
    let makes = match expr {
        Expr::Subscript(item) => item.slice.is_slice_expr(),
        _ => {
            matches!(expr, Expr::List(_) | Expr::Dict(_) | Expr::Call(_) | Expr::BinOp(_) | Expr::Starred(_))
        }
    };
    let is_new = || {
        val.as_unboxed().is_some()
            && !ev.identities.is_shared(&val)
            && ev.identities.origins_of(&val).is_none()
    };
    if !makes || ev.is_in_library() || !is_new() {
        return Ok(val);
    }
    let origin = origin_at(ev, expr.range());
    if ev.inference.boxed.contains(&origin) {
        ev.at(expr);
        let boxed = ev.call_library(library::CONTAINERS, "box", [val.clone()])?;
        ev.iterators.inherit(&boxed, &[&val]);
        return Ok(boxed);
    }
    Ok(repeats::made_at(ev, val, origin))
}

/// Has the next attempt make this as a container, and says whether it can.
pub(crate) fn ask_for_box<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> bool {
    let origins = val.as_unboxed().and_then(|_| ev.identities.origins_of(val));
    for &origin in origins.iter().flatten() {
        ev.inference.is_stale |= ev.inference.boxed.insert(origin);
    }
    origins.is_some()
}

/// Ends an attempt in which a plain list or dict would have to be a container.
pub(crate) fn refuse_unboxed<'a, T>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<T> {
    ask_for_box(ev, val);
    ev.refuse_for(Cause::NeedsContainer { class: ev.describe(val) })
}

/// Notes that a plain list changes, which the iterators that took its items do not see.
pub(crate) fn note_change<'a>(ev: &mut Evaluator<'a>, list: &Val<'a>) {
    for origin in ev.identities.origins_of(list).into_iter().flatten() {
        ev.iterators.note_change(origin);
    }
}
