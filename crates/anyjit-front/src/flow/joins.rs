//! Where paths meet: passing the values along each path, in the types that they have in common.

use anyjit_ir::{Block, Exit, Op, Stmt, Value};

use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::paths::{self, Joined, Opening, fill_holes};
use crate::flow::unification::{self, as_maybe, present_part};
use crate::flow::variants;
use crate::form::Group;
use crate::language::symbols;
use crate::outcome::{Outcome, Stop};
use crate::state::scopes::Path;
use crate::value::Val;
use crate::{identity, library, unions};

/// Ends the code since `opening`, whose own exit is `exit`, and goes on from where `paths` meet.
pub(crate) fn meet<'a>(
    ev: &mut Evaluator<'a>,
    opening: Opening,
    exit: Exit,
    mut paths: Vec<Path<'a>>,
) -> Outcome<Vec<Val<'a>>> {
    match (&paths[..], &exit) {
        ([], _) => return Err(Stop::Left(exit)),
        ([only], Exit::Pending(hole)) if only.hole == *hole => return Ok(paths.remove(0).vals),
        _ => {}
    }
    let mut block = ev.b.block(opening.mark, Vec::new(), exit);
    let joined = join(ev, &paths, Some(opening));
    let label = ev.b.label();
    connect(ev, &mut block, &paths, &joined, |values| Exit::Break(label, values))?;
    finish_join(ev, Op::Scope(label), &[], vec![block], &joined);
    Ok(joined.vals)
}

pub(crate) fn finish_join<'a>(
    ev: &mut Evaluator<'a>,
    op: Op,
    args: &[Value],
    blocks: Vec<Block>,
    joined: &Joined<'a>,
) {
    ev.b.push(Stmt { blocks, ..Stmt::new(op, args, &joined.fresh, ev.b.loc) });
}

/// Fills the holes of those `paths` that end in `block`.
pub(crate) fn connect<'a>(
    ev: &mut Evaluator<'a>,
    block: &mut Block,
    paths: &[Path<'a>],
    joined: &Joined<'a>,
    exit: impl Fn(Vec<Value>) -> Exit,
) -> Outcome<()> {
    let mut fillings = Vec::new();
    for path in paths {
        let mark = ev.b.mark();
        let values = pass_all(ev, &path.vals, joined)?;
        fillings.push((path.hole, ev.b.take(mark), exit(values)));
    }
    fill_holes(block, fillings);
    Ok(())
}

/// Finds a type for each position in the paths. With no opening a number or array is never kept,
/// even when every path has the same one.
pub(crate) fn join<'a>(ev: &mut Evaluator<'a>, paths: &[Path<'a>], opening: Option<Opening>) -> Joined<'a> {
    let mut joined = Joined::default();
    for position in 0..paths[0].vals.len() {
        let vals: Vec<&Val> = paths.iter().map(|path| &path.vals[position]).collect();
        let count = joined.fresh.len();
        let val = unification::unify(ev, &vals, opening, &mut joined.fresh).unwrap_or_else(|conflict| {
            joined.fresh.truncate(count);
            Val::Conflict(conflict)
        });
        joined.vals.push(val);
    }
    joined
}

/// Converts one path's values to the joined types, and lists what it passes for `joined.fresh`.
pub(crate) fn pass_all<'a>(
    ev: &mut Evaluator<'a>,
    vals: &[Val<'a>],
    joined: &Joined<'a>,
) -> Outcome<Vec<Value>> {
    let mut passed = Vec::new();
    // A conversion that fails here has no block of its own to leave by.
    let tries = std::mem::take(&mut ev.tries);
    let outcome = vals
        .iter()
        .zip(&joined.vals)
        .try_for_each(|(val, target)| pass(ev, Some(val), target, &joined.fresh, &mut passed));
    ev.tries = tries;
    outcome.map(|()| passed)
}

fn pass<'a>(
    ev: &mut Evaluator<'a>,
    val: Option<&Val<'a>>,
    target: &Val<'a>,
    fresh: &[Value],
    passed: &mut Vec<Value>,
) -> Outcome<()> {
    if ev.identities.id_of(target).is_some_and(|id| fresh.get(passed.len()) == Some(&id)) {
        passed.push(identity::id_or_zero(ev, val));
    }
    let pairs: Vec<(Value, Option<Value>)> = match (target, val) {
        (Val::Maybe(maybe), _) => {
            let inner = val.and_then(|val| present_part(val, &maybe.otherwise));
            let flag = val.and_then(|val| as_maybe(val, &maybe.otherwise)).map(|own| own.present);
            passed.push(flag.unwrap_or_else(|| ev.b.bool(inner.is_some())));
            return pass(ev, inner, &maybe.value, fresh, passed);
        }
        (Val::Group(Group::FlatList, targets), Some(list)) => {
            let flat = ev.call_library(library::LISTS, "as_flat_list", [list.clone(), targets[2].clone()])?;
            let parts = flat.as_list().expect("the library gives a flat list");
            for (part, target) in parts.iter().zip(&targets[..2]) {
                pass(ev, Some(part), target, fresh, passed)?;
            }
            return Ok(());
        }
        (Val::Group(Group::OneOf(_), tag), Some(val))
            if let Some(object) = unification::as_object(ev, val) =>
        {
            let own = ev.inference.tag_of(&object);
            let own = ev.int(own.into());
            return pass(ev, Some(&own), &tag[0], fresh, passed);
        }
        (Val::Group(Group::Variant, members), Some(val)) => {
            let parts = variants::parts_like(val, members);
            return parts
                .iter()
                .zip(members.iter())
                .try_for_each(|(part, member)| pass(ev, Some(part), member, fresh, passed));
        }
        (Val::Group(Group::String, codes), Some(val)) => {
            let own = Val::Array(ev.codes_of(val)?);
            return pass(ev, Some(&own), &codes[0], fresh, passed);
        }
        (Val::Group(Group::Symbol, _), Some(Val::Str(constant))) => {
            let symbol = symbols::symbol_of(ev, constant);
            return pass(ev, Some(&symbol), target, fresh, passed);
        }
        (Val::Group(_, targets), _) => {
            let items = if let Some(Val::Group(_, items)) = val { &items[..] } else { &[] };
            for (at, target) in targets.iter().enumerate() {
                pass(ev, items.get(at), target, fresh, passed)?;
            }
            return Ok(());
        }
        (Val::Union(target), _) => unions::joins::inputs_of(ev, target, val),
        (Val::Number(target), Some(number @ (Val::Number(_) | Val::Union(_)))) => {
            let parts = ev.adapt_each(number, target.dtype)?.parts();
            target.parts().into_iter().zip(parts.into_iter().map(Some)).collect()
        }
        (Val::Number(target), _) => target.parts().into_iter().map(|part| (part, None)).collect(),
        (Val::Array(target), Some(Val::Array(array))) => {
            vec![(target.value, Some(array.value)), (target.writable, Some(array.writable))]
        }
        (Val::Array(target), _) => vec![(target.value, None), (target.writable, None)],
        _ => Vec::new(),
    };
    for (target, value) in pairs {
        if fresh.get(passed.len()) == Some(&target) {
            passed.push(value.unwrap_or_else(|| ev.placeholder(ev.b.ty(target))));
        }
    }
    Ok(())
}

pub(crate) fn meet_vars<'a>(
    ev: &mut Evaluator<'a>,
    opening: Opening,
    exit: Exit,
    paths: &[Path<'a>],
    slots: &[usize],
) -> Outcome<()> {
    let vals = meet(ev, opening, exit, paths.iter().map(|path| path.keep(slots)).collect())?;
    paths::set_vars(ev, slots, vals);
    Ok(())
}
