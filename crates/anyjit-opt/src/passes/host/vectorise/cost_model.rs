//! What a loop costs one iteration at a time and across lanes, in units of one simple instruction.

use anyjit_ir::{Binary, Block, DType, Function, HostTraits, Op, Stmt, Unary};

use super::plan::{Plan, Step};
use super::shapes::{MAX_INTERLEAVED, Shape};

/// A plan is taken if it costs less than this share of the best that the loops inside it can do.
pub const WORTH_IT: f32 = 0.85;
/// What is taken for a loop's length when it is no constant.
const UNKNOWN_TRIPS: f32 = 32.0;
/// What an iteration takes at least, if it must wait for a float from the one before.
const FLOAT_LATENCY: f32 = 10.0;
/// What a branch costs that could go either way.
const MISPREDICTION: f32 = 8.0;
/// How much of a branch's two arms is taken to run.
const ARM_SHARE: f32 = 0.6;
/// The guard and the tail of a vector loop.
const LOOP_START: f32 = 16.0;
/// How many iterations of a loop with rare arms are taken to be done again one by one.
const REPLAYED_SHARE: f32 = 0.3;
/// Lanes that have left a `while` loop wait for the others, which makes it this much longer.
const STRAGGLING: f32 = 1.5;

fn trips(function: &Function, stmt: &Stmt) -> f32 {
    let known =
        || Some(function.int(stmt.stop())?.checked_sub(function.int(stmt.start())?)?.clamp(0, 1 << 10));
    if matches!(stmt.op, Op::For(_)) {
        known().map_or(UNKNOWN_TRIPS, |trips| trips as f32)
    } else {
        UNKNOWN_TRIPS
    }
}

fn of_operation(function: &Function, stmt: &Stmt) -> f32 {
    let is_float = stmt.results.first().is_some_and(|&result| function.ty(result).dtype().is_float());
    match stmt.op {
        Op::Binary(Binary::Rem, _) if is_float => 60.0,
        Op::Libm(_) if function.constant(stmt.condition()).is_some() => 60.0,
        Op::Binary(Binary::Div | Binary::Rem, _)
            if !is_float && function.constant(stmt.right()).is_some() =>
        {
            4.0
        }
        Op::Binary(Binary::Div | Binary::Rem, _) | Op::Unary(Unary::Sqrt) => 12.0,
        Op::Index(_) => 3.0,
        Op::Offset | Op::Bitcast | Op::LikelyOne | Op::Scope(_) => 0.0,
        _ => 1.0,
    }
}

/// `of_inner` gives the cost of each loop and region that is directly in the block.
pub fn of_block<'f>(
    function: &Function,
    block: &'f Block,
    of_inner: &mut impl FnMut(&'f Stmt) -> f32,
) -> f32 {
    let mut cost = |stmt: &'f Stmt| match stmt.op {
        Op::For(_) | Op::Loop | Op::Region(_) => of_inner(stmt),
        Op::If => {
            let arms: f32 = stmt.blocks.iter().map(|arm| of_block(function, arm, of_inner)).sum();
            ARM_SHARE * arms + if stmt.breaks_out() { 1.0 } else { MISPREDICTION }
        }
        Op::Scope(_) => of_block(function, stmt.body(), of_inner),
        _ => of_operation(function, stmt),
    };
    block.stmts.iter().map(&mut cost).sum()
}

/// The whole loop, one iteration at a time, given the cost of its body.
pub fn of_loop(function: &Function, stmt: &Stmt, body: f32) -> f32 {
    let waits = stmt.body().params.iter().any(|&param| function.ty(param).dtype().is_float());
    trips(function, stmt) * (body + 1.0).max(if waits { FLOAT_LATENCY } else { 0.0 })
}

pub fn of_scalar_body(function: &Function, body: &Block) -> f32 {
    of_block(function, body, &mut |inner| of_loop(function, inner, of_scalar_body(function, inner.body())))
}

/// The whole loop, across lanes.
pub fn of_plan(plan: &Plan, host: HostTraits) -> f32 {
    let function = plan.nest.definitions.function;
    let of_step = |step: &Step| {
        let repeats =
            |stmt: &Stmt| trips(function, stmt) * if stmt.op == Op::Loop { STRAGGLING } else { 1.0 };
        let count: f32 = plan.around(step).filter(|stmt| stmt.op.repeats()).map(repeats).product();
        count * of_vector_step(plan, step, host)
    };
    let vector: f32 = 2.0 + plan.steps.iter().map(of_step).sum::<f32>();
    let replays = if plan.rare.is_empty() {
        0.0
    } else {
        REPLAYED_SHARE * of_scalar_body(function, plan.the_loop.body())
    };
    let trips = trips(function, plan.the_loop);
    LOOP_START + trips * replays + (trips / f32::from(plan.lanes)).max(1.0) * vector
}

/// One statement, for one vector.
fn of_vector_step(plan: &Plan, step: &Step, host: HostTraits) -> f32 {
    let function = plan.nest.definitions.function;
    let stmt = step.stmt;
    let lanes = f32::from(plan.lanes);
    let plain = of_operation(function, stmt);
    let dtypes = || stmt.args.iter().chain(&stmt.results).map(|&value| function.ty(value).dtype());
    let registers = |bytes: u32| (lanes * bytes as f32 / host.vector_bytes as f32).max(1.0);
    let wide = registers(dtypes().map(DType::bytes).max().unwrap_or(1));
    let has_long = dtypes().any(|dtype| dtype.is_integer() && dtype.bytes() == 8);
    match stmt.op {
        Op::Load | Op::Store => {
            let bytes = function.ty(stmt.pointer()).dtype().bytes();
            let is_masked = plan.around(step).any(|outer| plan.diverges(outer));
            let shape = plan.address_shape(stmt);
            let is_packed = plan.packings.iter().any(|packing| packing.load.is(stmt));
            match (shape.step(), is_masked) {
                (Some(0), _) => 1.0,
                _ if is_packed => registers(bytes),
                (Some(1), true) if !host.can_mask(bytes) => 4.0 * lanes,
                (Some(1), true) if stmt.op == Op::Store => 6.0 * registers(bytes),
                (Some(1), _) => registers(bytes),
                (Some(-1 | 2), false) => 3.0 * registers(bytes),
                (Some(step @ 3..=MAX_INTERLEAVED), false) if is_interleaved(plan, stmt, step) => {
                    (2 * step - 1) as f32 * registers(bytes)
                }
                (_, false) if shape != Shape::Varying => {
                    lanes * if stmt.op == Op::Store { 5.0 } else { 1.75 }
                }
                (_, false) => 5.0 * lanes,
                (_, true) => 8.0 * lanes,
            }
        }
        Op::For(_) | Op::Loop => 2.0 * trips(function, stmt),
        Op::If if plan.diverges(stmt) => 3.0 + wide * stmt.results.len() as f32,
        _ if stmt.results.iter().any(|result| plan.shapes.speculated.contains(result)) => plain + 3.0,
        _ if !stmt.args.iter().chain(&stmt.results).any(|&value| plan.is_varying(value)) => plain,
        Op::Libm(_) => plain * if plain > 1.0 { lanes } else { 3.0 },
        _ if plan.divides_in_floats(stmt) => (plain + 8.0) * registers(8),
        Op::Binary(Binary::Rem, _) => lanes * (plain + 2.0),
        Op::Binary(Binary::Div, _) if !dtypes().all(DType::is_float) => lanes * (plain + 2.0),
        Op::Binary(Binary::Mul, _) if has_long && !host.multiplies_longs => 6.0 * wide,
        Op::Fits(Binary::Mul) => 3.0 * lanes,
        Op::Cast if has_long && !host.converts_longs && dtypes().any(DType::is_float) => 2.5 * lanes,
        Op::Unary(Unary::LeadingZeros | Unary::CountOnes) if host.counts_bits => 4.0 * wide,
        Op::Unary(Unary::LeadingZeros | Unary::CountOnes) => 8.0 * wide,
        _ => plain * wide,
    }
}

/// Whether an access with a short stride is done in whole vectors. A store needs others to fill its gaps.
fn is_interleaved(plan: &Plan, access: &Stmt, step: i64) -> bool {
    let is_beside = |other: &&Step| other.stmt.pointer() == access.pointer();
    access.op == Op::Load || plan.stores().filter(is_beside).count() as i64 >= step
}
