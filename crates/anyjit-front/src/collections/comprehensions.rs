//! Comprehensions. Each is evaluated in a frame of its own, whose first slot has what is being filled.

use std::rc::Rc;

use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{Comprehension, Expr};
use ruff_text_size::{Ranged, TextRange};

use crate::arguments::Arguments;
use crate::calls::frames;
use crate::collections::records;
use crate::collections::{containers, iterators, lists, origins, searches};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{branches, iterables, loops, paths, unification};
use crate::form::{ContainerKind, Group};
use crate::outcome::Outcome;
use crate::syntax::code::{Code, Names};
use crate::syntax::liveness::Changed;
use crate::value::Val;
use crate::{library, limits, repeats};

pub(crate) fn comprehension<'a>(
    ev: &mut Evaluator<'a>,
    expr: &'a Expr,
    item: &[&'a Expr],
    generators: &'a [Comprehension],
) -> Outcome<Val<'a>> {
    let is_lazy = !std::mem::take(&mut ev.is_consumed_whole) && expr.is_generator_expr();
    let outermost = ev.eval(&generators[0].iter)?;
    let opening = paths::open(ev);
    let is_endless = match &outermost {
        Val::Group(Group::Sequence, parts) => parts[0].same(&Val::None),
        other => other.as_container().is_some_and(|own| own.kind == ContainerKind::Generator),
    };
    if is_lazy && is_endless {
        let cause = "this generator expression would use up a generator before its items are asked for";
        return ev.refuse(cause, "write a list comprehension, or a generator function");
    }
    let origin = origins::origin_at(ev, expr.range());
    let start = match expr {
        Expr::SetComp(_) => containers::empty_container(ev, ContainerKind::Set, expr.range()),
        Expr::DictComp(_) if ev.inference.records.contains(&origin) => Val::group(Group::List, []),
        Expr::DictComp(_) => containers::empty_container(ev, ContainerKind::Dict, expr.range()),
        _ if ev.inference.boxed.contains(&origin) => {
            containers::empty_container(ev, ContainerKind::List, expr.range())
        }
        _ => Val::group(Group::List, []),
    };
    ev.identities.set_origins(&start, Some(vec![origin]));
    enter_comprehension(ev, expr.range(), generators, start)?;
    ev.frame_mut().is_generator_expression = expr.is_generator_expr();
    let outcome = comprehend(ev, item, generators, outermost).map(|()| ev.frame().vars[0].clone());
    frames::pop_frame(ev);
    let mut list = unification::require_one_type(ev, outcome?, "this list")?;
    if expr.is_dict_comp_expr() && list.as_list().is_some() {
        return records::dict_of_pairs(ev, origin, &list);
    }
    if expr.is_list_comp_expr() && !ev.is_in_library() {
        list = repeats::made_at(ev, list, origin);
    }
    if is_lazy {
        iterators::note_iterator(ev, &list, true, Vec::new());
        iterators::note_effects(ev, &list, opening);
    }
    Ok(list)
}

/// Adds the items of a generator expression that reads its own target, one at a time. Says whether this is one.
pub(crate) fn fill_lazily<'a>(ev: &mut Evaluator<'a>, target: &'a Expr, items: &'a Expr) -> Outcome<bool> {
    let (Expr::Name(name), Expr::Generator(expr)) = (target, items) else { return Ok(false) };
    let mut names = Names::default();
    names.visit_expr(items);
    if ev.is_in_library() || !names.loaded.iter().chain(&names.captured).any(|own| name.id == *own) {
        return Ok(false);
    }
    let filled = ev.eval(target)?;
    if filled.as_unboxed().is_some() {
        return origins::refuse_unboxed(ev, &filled);
    }
    if !filled.is_collection() {
        return Ok(false);
    }
    let outermost = ev.eval(&expr.generators[0].iter)?;
    enter_comprehension(ev, expr.range, &expr.generators, filled)?;
    ev.frame_mut().is_generator_expression = true;
    let outcome = comprehend(ev, &[&expr.elt], &expr.generators, outermost);
    frames::pop_frame(ev);
    outcome.map(|()| true)
}

/// Pushes a frame whose first slot has what is being filled, or the name of a search.
pub(crate) fn enter_comprehension<'a>(
    ev: &mut Evaluator<'a>,
    range: TextRange,
    generators: &'a [Comprehension],
    start: Val<'a>,
) -> Outcome<()> {
    let function = ev.frame().function.clone();
    let options = ev.frame().options.clone();
    let code = ev.known.inner_code.entry((function.object.id, range));
    let code = code.or_insert_with(|| Rc::new(Code::of_comprehension(generators))).clone();
    frames::push_frame(ev, &function, &code, Some(ev.scopes.current_index()), options, vec![start])
}

/// Adds to the list in the frame's first slot.
pub(crate) fn comprehend<'a>(
    ev: &mut Evaluator<'a>,
    item: &[&'a Expr],
    generators: &'a [Comprehension],
    iterable: Val<'a>,
) -> Outcome<()> {
    ev.at(&generators[0].iter);
    iterators::check_unobserved(ev, &iterable)?;
    let mut step = |ev: &mut Evaluator<'a>, val| {
        ev.assign(&generators[0].target, val)?;
        filtered(ev, item, &generators[0].ifs, &generators[1..])
    };
    let iterable = iterables::iterable(ev, iterable)?;
    let is_boxed = ev.frame().vars[0].as_container().is_some() && iterable.items().is_none();
    match !is_boxed && iterables::is_unrolled(ev, &iterable)? {
        true => iterables::unroll(ev, iterable, None)?.into_iter().try_for_each(|val| step(ev, val)),
        false => loops::for_each(ev, &iterable, &Changed { after: vec![0], within: vec![0] }, &mut step),
    }
}

/// Adds the item if the tests hold, once for each turn of the inner loops.
pub(crate) fn filtered<'a>(
    ev: &mut Evaluator<'a>,
    item: &[&'a Expr],
    tests: &'a [Expr],
    inner: &'a [Comprehension],
) -> Outcome<()> {
    if let Some((test, rest)) = tests.split_first() {
        let condition = branches::condition(ev, test)?;
        let mut arm = |ev: &mut Evaluator<'a>, truth: bool| {
            if truth { filtered(ev, item, rest, inner) } else { Ok(()) }
                .map(|()| vec![ev.frame().vars[0].clone()])
        };
        return branches::fork(ev, condition, &mut arm).map(|vals| paths::set_vars(ev, &[0], vals));
    }
    if let Some(next) = inner.first() {
        return ev.eval(&next.iter).and_then(|iterable| comprehend(ev, item, inner, iterable));
    }
    let mut vals = item.iter().map(|part| ev.eval_maybe(part)).collect::<Outcome<Vec<_>>>()?;
    let list = unification::require_one_type(ev, ev.frame().vars[0].clone(), "this list")?;
    if list.as_container().is_some() {
        return ev
            .call_library(library::CONTAINERS, "collect", Arguments::of([list].into_iter().chain(vals)))
            .map(drop);
    }
    let val = if vals.len() == 1 { vals.remove(0) } else { Val::tuple(vals) };
    if let Val::Str(search) = &list {
        return searches::consider(ev, search, val);
    }
    let Val::Group(Group::List, items) = &list else {
        return lists::change_list(ev, 0, "append", [val].into()).map(drop);
    };
    limits::check_unrolled(ev, items.len() + 1)?;
    let longer = Val::group(Group::List, items.iter().cloned().chain([val]));
    ev.identities.set_origins(&longer, ev.identities.origins_of(&list));
    ev.frame_mut().vars[0] = longer;
    Ok(())
}
