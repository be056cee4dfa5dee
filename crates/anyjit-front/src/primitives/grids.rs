//! The operations over an index space, which are what the passes fuse, thread and offload.

use anyjit_ir::{ArrayType, Block, Exit, GridInfo, Op, Place, Stmt, Type, Value};
use rustc_hash::FxHashSet;

use crate::arguments::Arguments;
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{branches, joins};
use crate::language::{interrupts, raising, reports};
use crate::numbers::conversion;
use crate::outcome::{Outcome, Stop};
use crate::primitives::arrays;
use crate::value::Val;

/// Where a product runs, which uses threads even when no region is wanted.
pub(crate) fn place_or_threads(ev: &Evaluator, wanted: bool) -> Place {
    if !wanted && ev.place(true) != Place::Serial { Place::Threads } else { ev.place(wanted) }
}

pub(crate) fn generate_array<'a>(
    ev: &mut Evaluator<'a>,
    shape: &Val<'a>,
    element: &Val<'a>,
    place: Place,
) -> Outcome<Val<'a>> {
    let shape = arrays::indices_of(ev, shape)?;
    let (indices, mut dtype) = (ev.b.grid_indices(&shape), None);
    let block = sealed_block(ev, place, indices.clone(), |ev| {
        let number = ev.call(element, [Val::ints(&indices)]).and_then(|val| ev.number(&val))?;
        dtype = Some(number.dtype);
        Ok(number.parts())
    })?;
    let ty = ArrayType::dense(dtype.expect("the block has yielded"), shape.len());
    // A device's temporary may be larger than the host's memory.
    if place != Place::Device {
        interrupts::check_room(ev, ty.dtype, &shape)?;
    }
    let value = ev.b.compound(Op::Generate(place), &shape, vec![block], &[Type::Array(ty)])[0];
    Ok(arrays::new_array(ev, value))
}

pub(crate) fn assign_array<'a>(
    ev: &mut Evaluator<'a>,
    target: Value,
    element: &Val<'a>,
    is_chosen: Option<&Val<'a>>,
) -> Outcome<Val<'a>> {
    let (shape, place) = (ev.b.shape(target), ev.place(ev.parallel().assignments));
    let indices = ev.b.grid_indices(&shape);
    let block = sealed_block(ev, place, indices.clone(), |ev| {
        let number = ev.call(element, [Val::ints(&indices)]).and_then(|val| ev.number(&val))?;
        let mut values = conversion::cast(ev, number, ev.b.dtype(target)).parts();
        if let Some(is_chosen) = is_chosen {
            let condition = ev.call(is_chosen, [Val::ints(&indices)])?;
            let condition = branches::truth_of(ev, &condition)?;
            if ev.b.decide(condition) != Some(true) {
                values.push(condition);
            }
        }
        Ok(values)
    })?;
    ev.b.compound(Op::Assign(place), &[&[target], &shape[..]].concat(), vec![block], &[]);
    Ok(Val::None)
}

pub(crate) fn grid<'a>(
    ev: &mut Evaluator<'a>,
    shape: &Val<'a>,
    identity: &Val<'a>,
    step: &Val<'a>,
    combine: Option<&Val<'a>>,
    info: GridInfo,
) -> Outcome<Val<'a>> {
    let parallel = ev.parallel();
    let wanted = if combine.is_some() { parallel.reductions } else { parallel.expressions };
    let place = if info.place == Place::Threads { place_or_threads(ev, wanted) } else { ev.place(wanted) };
    let (shape, start) = (arrays::indices_of(ev, shape)?, [ev.path(vec![identity.clone()])]);
    let [running, left, right, accumulator] = [(); 4].map(|()| joins::join(ev, &start, None));
    let indices = ev.b.grid_indices(&shape);
    let mut blocks = vec![sealed_block(ev, place, [&indices[..], &running.fresh].concat(), |ev| {
        let accumulators = combine.map(|_| running.vals[0].clone());
        let next = ev.call(step, Arguments::of(accumulators.into_iter().chain([Val::ints(&indices)])))?;
        joins::pass_all(ev, &[next], &running)
    })?];
    if let Some(combine) = combine {
        blocks.push(sealed_block(ev, place, [&left.fresh[..], &right.fresh].concat(), |ev| {
            let both = ev.call(combine, [left.vals[0].clone(), right.vals[0].clone()])?;
            joins::pass_all(ev, &[both], &left)
        })?);
    }
    let args = [&shape[..], &joins::pass_all(ev, &start[0].vals, &accumulator)?].concat();
    joins::finish_join(
        ev,
        Op::Grid(GridInfo { rank: shape.len() as u8, place, ..info }),
        &args,
        blocks,
        &accumulator,
    );
    Ok(accumulator.vals[0].clone())
}

/// The block of an array operation. What does not depend on its parameters goes before it, so a
/// scalar operand is converted and checked once, as NumPy does.
pub(crate) fn sealed_block<'a>(
    ev: &mut Evaluator<'a>,
    place: Place,
    params: Vec<Value>,
    body: impl FnOnce(&mut Evaluator<'a>) -> Outcome<Vec<Value>>,
) -> Outcome<Block> {
    let (mark, tries) = (ev.b.mark_loop(), std::mem::take(&mut ev.tries));
    let was_sealed = ev.regions.set_sealed(true);
    let outcome = ev.within(place, body);
    ev.tries = tries;
    ev.regions.set_sealed(was_sealed);
    let exit = match outcome {
        Ok(values) => Exit::Yield(values),
        Err(Stop::Left(exit)) => exit,
        Err(refused) => return Err(refused),
    };
    let mut block = ev.b.block(mark, params, exit);
    let mut varying: FxHashSet<Value> = block.params.iter().copied().collect();
    let is_invariant = |stmt: &mut Stmt| {
        let can_move = stmt.op.is_pure() || matches!(stmt.op, Op::Check(_));
        let moves = can_move && !stmt.args.iter().any(|arg| varying.contains(arg));
        varying.extend(stmt.results.iter().filter(|_| !moves));
        moves
    };
    for stmt in block.stmts.extract_if(.., is_invariant).collect::<Vec<_>>() {
        match stmt.op {
            Op::Check(site) => {
                let exception = reports::exception_at(ev, site, &stmt.args[1..]);
                ev.fail_unless(stmt.args[0], exception)?;
            }
            _ => ev.b.splice(vec![stmt]),
        }
    }
    refuse_caught_failures(ev, &block)?;
    match block.exit {
        Exit::Yield(_) => Ok(block),
        _ => ev.refuse("this fails for every element", "see whether an operand has the wrong rank or type"),
    }
}

fn refuse_caught_failures(ev: &mut Evaluator, block: &Block) -> Outcome<()> {
    let mut failures = Vec::new();
    block.walk(&mut |stmt| match stmt.op {
        Op::Check(site) => failures.push((site, &stmt.args[1..])),
        Op::Index(Some(site)) => failures.push((site, &stmt.args[..])),
        _ => {}
    });
    for (site, payload) in failures {
        let exception = reports::exception_at(ev, site, payload);
        if raising::catcher(ev, &exception)?.is_some() {
            let cause = format!(
                "`try` cannot catch the {} of one element of an array operation",
                ev.describe(&exception)
            );
            return ev.refuse(cause, "move the operation out of the `try`, or write it as a loop");
        }
    }
    Ok(())
}
