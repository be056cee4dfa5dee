//! Loops. The types of the variables that a loop carries are found by running its body to a fixpoint.

use std::rc::Rc;

use anyjit_ir::{self as ir, Binary, Exit, LoopInfo, Op, Place, Value};
use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{Stmt, StmtFor, StmtWhile};
use ruff_text_size::TextRange;

use crate::collections::{generators, iterators, lists, origins};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::iterables::{self, step_of};
use crate::flow::paths::{self, Joined, Opening, exit_of};
use crate::flow::{branches, joins, unification};
use crate::language::{handlers, interrupts};
use crate::numbers::conversion;
use crate::outcome::{Outcome, Stop};
use crate::state::scopes::{Jumps, Path};
use crate::syntax::code::Names;
use crate::syntax::liveness::Changed;
use crate::unions::{self, Carrier, reductions};
use crate::value::Val;
use crate::{limits, memory_order};

/// Each attempt widens a type, and chains of variables that feed each other are short.
const MAX_ATTEMPTS: usize = 32;

pub(crate) enum Jump {
    Break,
    Continue,
}

pub(crate) fn for_statement<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtFor) -> Outcome<()> {
    let (iterable, sieve) = iterators::loop_source(ev, &stmt.iter)?;
    let lists = ev.iterators.lists_under(&iterable);
    let iterable = iterables::iterable(ev, iterable)?;
    let changed = &lists::changed_by(ev, stmt);
    if let Some(list) =
        list_changed_under(ev, stmt, &lists).filter(|_| !iterable.is_instance("builtins.range"))
    {
        return origins::refuse_unboxed(ev, &list);
    }
    let run_item = |ev: &mut Evaluator<'a>, item| {
        let item = iterators::sift(ev, &sieve, item)?;
        ev.assign(&stmt.target, item)?;
        ev.run(&stmt.body)
    };
    with_breaks(ev, changed, &stmt.orelse, |ev| {
        if let Some(items) = iterable.items() {
            limits::check_unrolled(ev, items.len())?;
            for item in items.iter() {
                iteration(ev, changed, |ev| run_item(ev, item.clone()))?;
            }
            return Ok(());
        }
        for_each(ev, &iterable, changed, &mut |ev, item| run_item(ev, item))
    })
}

/// A plain list that a loop both goes over and changes. Its iterator has taken the items of `taken`.
fn list_changed_under<'a>(ev: &Evaluator<'a>, stmt: &StmtFor, taken: &[Val<'a>]) -> Option<Val<'a>> {
    let mut header = Names::default();
    let mut body = Names::default();
    let frame = ev.frame();
    header.visit_expr(&stmt.iter);
    body.visit_body(&stmt.body);
    header.touched.iter().chain(&body.touched).chain(&body.updated).find_map(|name| {
        let val = &frame.vars[*frame.code.slots.get(name)?];
        let list = val.as_list()?;
        let is_taken = taken.iter().filter_map(Val::as_list).any(|own| Rc::ptr_eq(own, list));
        (is_taken || header.loaded.contains(name)).then(|| val.clone())
    })
}

pub(crate) fn jump(ev: &mut Evaluator, jump: Jump) -> Outcome<()> {
    handlers::run_finally_blocks(ev, ev.frame().loops.len())?;
    let path = ev.path_with_vars();
    let exit = path.exit();
    let jumps = ev.frame_mut().loops.last_mut().expect("Python allows a jump only in a loop");
    match jump {
        Jump::Break => jumps.breaks.push(path),
        Jump::Continue => jumps.continues.push(path),
    }
    Err(Stop::Left(exit))
}

/// Makes a loop over a range or a sequence.
pub(crate) fn for_each<'a>(
    ev: &mut Evaluator<'a>,
    iterable: &Val<'a>,
    changed: &Changed,
    run_item: &mut dyn FnMut(&mut Evaluator<'a>, Val<'a>) -> Outcome<()>,
) -> Outcome<()> {
    if let Some(step) = step_of(iterable) {
        return for_each_step(ev, step, changed, run_item);
    }
    let counted = iterables::counted(ev, iterable)?;
    let is_prange = counted.parallel && ev.parallel().loops;
    let info = LoopInfo {
        place: ev.place(is_prange),
        is_inner_prange: is_prange && ev.regions.on_device(),
        may_stay: ev.place(is_prange) == Place::Device && ev.is_in_library(),
        may_thread: !counted.parallel
            && !ev.is_in_library()
            && ev.place(ev.parallel().loops) == Place::Threads,
        ..LoopInfo::default()
    };
    repeat(ev, changed, Some((counted.start, counted.stop)), info, &mut |ev, counter| {
        let item = iterables::item_at(ev, &counted.item, counter.expect("a counted loop has a counter"))?;
        run_item(ev, item)
    })
}

/// Makes a loop over a sequence whose end is found only by going through it.
fn for_each_step<'a>(
    ev: &mut Evaluator<'a>,
    step: &Val<'a>,
    changed: &Changed,
    run_item: &mut dyn FnMut(&mut Evaluator<'a>, Val<'a>) -> Outcome<()>,
) -> Outcome<()> {
    // The count is carried in a variable of its own, beyond the others.
    let count = ev.frame().vars.len();
    let zero = ev.int(0);
    ev.frame_mut().vars.push(zero);
    let within = Changed { after: changed.after.clone(), within: [&changed.within[..], &[count]].concat() };
    let mut test = |ev: &mut Evaluator<'a>| ev.call(step, [ev.frame().vars[count].clone()]);
    let outcome = repeat_while(ev, &within, &mut test, &mut |ev, item| {
        let next = conversion::index_value(ev, &ev.frame().vars[count].clone())?;
        ev.frame_mut().vars[count] = Val::int(ev.b.binary_with(Binary::Add, next, 1));
        run_item(ev, item.items().expect("a step gives a tuple")[0].clone())
    });
    ev.frame_mut().vars.truncate(count);
    outcome
}

/// With `resumed`, a generator first finishes the iteration in which it stopped there.
pub(crate) fn while_statement<'a>(
    ev: &mut Evaluator<'a>,
    stmt: &'a StmtWhile,
    resumed: Option<TextRange>,
) -> Outcome<()> {
    let changed = &lists::changed_by(ev, stmt);
    with_breaks(ev, changed, &stmt.orelse, |ev| {
        if let Some(point) = resumed {
            iteration(ev, changed, |ev| generators::run_after(ev, &stmt.body, point))?;
        }
        let mut test = |ev: &mut Evaluator<'a>| branches::condition(ev, &stmt.test).map(Val::bool);
        repeat_while(ev, changed, &mut test, &mut |ev, _| ev.run(&stmt.body))
    })
}

/// Runs `body` on what `test` gives, for as long as that is true.
pub(crate) fn repeat_while<'a>(
    ev: &mut Evaluator<'a>,
    changed: &Changed,
    test: &mut dyn FnMut(&mut Evaluator<'a>) -> Outcome<Val<'a>>,
    body: &mut dyn FnMut(&mut Evaluator<'a>, Val<'a>) -> Outcome<()>,
) -> Outcome<()> {
    let opening = paths::open(ev);
    let mut finished = Vec::new();
    let outcome = repeat(ev, changed, None, LoopInfo::default(), &mut |ev, _| {
        finished.clear();
        let tested = test(ev)?;
        let condition = branches::truth_of(ev, &tested)?;
        let mut arm = |ev: &mut Evaluator<'a>, truth: bool| {
            if truth {
                return Ok(Vec::new());
            }
            finished.push(ev.path_with_vars());
            Err(Stop::Left(finished[0].exit()))
        };
        branches::fork(ev, condition, &mut arm)?;
        body(ev, if let Val::Maybe(maybe) = &tested { maybe.value.clone() } else { tested })
    });
    let exit = exit_of(outcome)?.unwrap_or(Exit::Unreachable);
    // The test may bind names, so all that is needed later passes through here.
    let mut slots = [&changed.within[..], &changed.after].concat();
    slots.sort_unstable();
    slots.dedup();
    joins::meet_vars(ev, opening, exit, &finished, &slots)
}

/// Runs a loop and its `else`, and joins their end with the loop's `break` statements.
pub(crate) fn with_breaks<'a>(
    ev: &mut Evaluator<'a>,
    changed: &Changed,
    orelse: &'a [Stmt],
    run: impl FnOnce(&mut Evaluator<'a>) -> Outcome<()>,
) -> Outcome<()> {
    let opening = paths::open(ev);
    ev.frame_mut().loops.push(Jumps::default());
    let outcome = run(ev);
    let mut paths = ev.frame_mut().loops.pop().expect("the loop pushed its jumps").breaks;
    let outcome = outcome.and_then(|()| ev.run(orelse));
    let exit = paths::exit_or_path(ev, outcome, &mut paths)?;
    joins::meet_vars(ev, opening, exit, &paths, &changed.after)
}

/// Runs a loop's body once, and joins its end with its `continue` statements.
pub(crate) fn iteration<'a>(
    ev: &mut Evaluator<'a>,
    changed: &Changed,
    run: impl FnOnce(&mut Evaluator<'a>) -> Outcome<()>,
) -> Outcome<()> {
    let opening = paths::open(ev);
    ev.iterators.loops += 1;
    let outcome = run(ev);
    ev.iterators.loops -= 1;
    let jumps = ev.frame_mut().loops.last_mut();
    let mut paths = jumps.map(|jumps| std::mem::take(&mut jumps.continues)).unwrap_or_default();
    let exit = paths::exit_or_path(ev, outcome, &mut paths)?;
    joins::meet_vars(ev, opening, exit, &paths, &changed.within)
}

/// Makes a `For` over `range`, or with none a `Loop`.
fn repeat<'a>(
    ev: &mut Evaluator<'a>,
    changed: &Changed,
    range: Option<(Value, Value)>,
    info: LoopInfo,
    body: &mut dyn FnMut(&mut Evaluator<'a>, Option<Value>) -> Outcome<()>,
) -> Outcome<()> {
    let place = info.place;
    let slots = &changed.within[..];
    let loc = ev.b.loc;
    let first_hole = ev.holes;
    let before = ev.frame().vars.clone();
    let mut seen = vec![ev.path_with_vars().keep(slots)];
    let carrier = if place == Place::Serial { Carrier::Loop } else { Carrier::ParallelLoop };
    let opening = Some(Opening { carrier, frames: usize::MAX, ..paths::open(ev) });
    let mut head = joins::join(ev, &seen, opening);
    for _ in 0..MAX_ATTEMPTS {
        ev.b.loc = loc;
        ev.frame_mut().vars = before.clone();
        paths::set_vars(ev, slots, head.vals.clone());
        note_narrowed(ev, &seen[0].vals, &head.vals, place);
        let was_shared: Vec<_> = head.vals.iter().map(|val| holders_of(ev, val)).collect();
        let mark = ev.b.mark_loop();
        let counter = range.map(|(start, stop)| ev.b.loop_index(start, stop));
        let outer_ranges = ev.ranges.len();
        ev.ranges.extend(range);
        let outcome = ev.within(place, |ev| {
            iteration(ev, changed, |ev| body(ev, counter))?;
            interrupts::allow_interruption(ev, mark, counter)
        });
        ev.ranges.truncate(outer_ranges);
        let exit = match exit_of(outcome)? {
            Some(exit) => exit,
            None => {
                seen.push(ev.path_with_vars().keep(slots));
                let next = joins::join(ev, &seen, opening);
                let is_same =
                    head.vals.iter().zip(&next.vals).all(|(old, new)| unification::same_type(ev, old, new));
                if !is_same || !next.vals.iter().map(|val| holders_of(ev, val)).eq(was_shared) {
                    ev.b.take(mark);
                    paths::forget_paths_since(ev, first_hole);
                    unions::loops::forget_guesses(ev, &mut seen[1..], &head.vals, &next.vals);
                    head = joins::join(ev, &seen, opening);
                    continue;
                }
                Exit::Yield(joins::pass_all(ev, &seen[seen.len() - 1].vals, &head)?)
            }
        };
        let goes_round = matches!(exit, Exit::Yield(_));
        let mut block =
            ev.b.block(mark, counter.into_iter().chain(head.fresh.iter().copied()).collect(), exit);
        ev.b.loc = loc;
        ev.frame_mut().vars = before;
        let initial = joins::pass_all(ev, &seen[0].vals, &head)?;
        let Some((start, stop)) = range else {
            ev.b.compound(Op::Loop, &initial, vec![block], &[]);
            return Err(Stop::Left(Exit::Unreachable));
        };
        let fixed = unions::loops::derive_flags(ev, &mut block, &head.vals, start, &initial);
        let mut after: Joined = joins::join(ev, &[Path { hole: 0, vals: head.vals }], opening);
        let args = [&[start, stop], &initial[..]].concat();
        let the_loop = ir::Stmt::new(Op::For(info), &args, &after.fresh, ev.b.loc);
        unions::loops::push_loop(ev, ir::Stmt { blocks: vec![block], ..the_loop }, &fixed);
        if place != Place::Serial {
            for (val, last) in after.vals.iter_mut().zip(&seen[seen.len() - 1].vals) {
                *val = reductions::after_parallel_loop(ev, val, last)?;
            }
        }
        let mut vals = after.vals;
        if goes_round && ev.b.range(start).high < ev.b.range(stop).low {
            let pairs = vals.into_iter().zip(&seen[seen.len() - 1].vals);
            vals = pairs.map(|(val, last)| memory_order::with_last_layout(ev, val, last)).collect();
        }
        paths::set_vars(ev, slots, vals);
        return Ok(());
    }
    ev.refuse("the types in this loop never settle", "give each variable one type before the loop")
}

/// What a loop's fixpoint covers of a list besides its type: whether it is shared, and how many places make it.
fn holders_of<'a>(ev: &Evaluator<'a>, val: &Val<'a>) -> (bool, Option<usize>) {
    (ev.identities.is_shared(val), ev.identities.origins_of(val).map(|origins| origins.len()))
}

fn note_narrowed<'a>(ev: &mut Evaluator<'a>, initial: &[Val<'a>], carried: &[Val<'a>], place: Place) {
    for (initial, carried) in initial.iter().zip(carried) {
        let (Some(initial), Some(carried)) = (initial.widest_member(), carried.widest_member()) else {
            continue;
        };
        let is_serial = place == Place::Serial && !ev.regions.is_inside();
        let is_narrow = carried.dtype.part().bytes() < 8 && (is_serial || carried.dtype.is_integer());
        if is_narrow && !carried.python && (initial.python || ev.narrowed.contains(&initial.real)) {
            ev.narrowed.insert(carried.real);
        }
    }
}
