//! Whether a serial loop of sweeps can be tiled in time, and how fast its tiles must shrink.

use anyjit_ir::{Layout, Op, Stmt, Value};
use rustc_hash::FxHashSet;

use super::members::{Access, Member, row_of};
use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::require;

/// With tiles that lose more rows than this in a step, too few steps would fit.
const MAX_SLOPE: i128 = 16;
const MAX_SWEEPS: usize = 16;

pub struct Skew<'f> {
    pub member: Member<'f>,
    pub sweeps: Vec<Sweep<'f>>,
    /// How many rows a tile loses on each side in a step.
    pub slope: i64,
    /// The arrays whose leading axis the sweeps follow.
    pub swept: Vec<Value>,
    /// The extents that must not be 1.
    pub unstretched: Vec<Value>,
}

pub struct Sweep<'f> {
    pub grid: &'f Stmt,
    pub rows: Rows,
    /// How many rows a tile has lost on each side since the step began.
    pub inset: i64,
}

/// The rows that a sweep stores to.
pub enum Rows {
    /// Its leading index plus this.
    From(Polynomial),
    /// As a boundary condition has.
    Only(Polynomial),
}

/// An access of an array that the loop writes, this many rows from the one that its sweep stores to.
struct Reach {
    array: Value,
    writes: bool,
    rows: i128,
}

impl<'f> Skew<'f> {
    pub fn of(definitions: &Definitions<'f>, aliases: &Aliases, the_loop: &'f Stmt) -> Option<Self> {
        let member = Member::of(definitions, the_loop).filter(Member::is_loop)?;
        let nest = Nest::of(definitions, the_loop);
        require(has_plain_steps(&nest, &member))?;
        let written: FxHashSet<Value> =
            member.accesses.iter().filter(|access| access.writes).map(|access| access.array).collect();
        let self_overlapping = aliases.self_overlapping_classes();
        for &array in &written {
            let layout = definitions.function.ty(array).array().layout;
            require(
                layout == Layout::C
                    || layout == Layout::Strided && !self_overlapping.contains(&aliases.class(array)),
            )?;
            let mut others = member.accesses.iter().filter(|access| access.array != array);
            require(!others.any(|access| aliases.may_overlap(array, access.array)))?;
        }

        let (mut sweeps, mut reaches, mut unstretched) = (Vec::new(), Vec::new(), Vec::new());
        for &grid in &member.grids {
            let (rows, own) = reaches_of(&nest, grid, &written, &mut unstretched)?;
            sweeps.push(Sweep { grid, rows, inset: 0 });
            reaches.push(own);
        }
        // Any other access of those arrays is outside the sweeps, or through a view.
        let count = member.accesses.iter().filter(|access| written.contains(&access.array)).count();
        require(reaches.iter().map(Vec::len).sum::<usize>() == count)?;
        let mut slope = 0;
        for (sweep, loss) in sweeps.iter_mut().zip(losses(&reaches)) {
            slope += loss;
            sweep.inset = slope as i64;
        }
        require((1..=MAX_SLOPE).contains(&slope))?;

        let is_swept = |access: &&Access| access.row.as_ref().is_some_and(|row| row.axis == 0);
        let mut swept: Vec<Value> =
            member.accesses.iter().filter(is_swept).map(|access| access.array).collect();
        for values in [&mut swept, &mut unstretched] {
            values.sort_unstable();
            values.dedup();
        }
        Some(Self { member, sweeps, slope: slope as i64, swept, unstretched })
    }
}

/// Whether a step is only sweeps and checks that can be guarded, after at most one allocation.
fn has_plain_steps(nest: &Nest, member: &Member) -> bool {
    let stmts = &member.stmt.body().stmts;
    let is_plain =
        |stmt: &Stmt| stmt.blocks.is_empty() || matches!(stmt.op, Op::Grid(_)) && !stmt.body().has_loop();
    let can_make_once = |at: usize| {
        let is_harmless = |stmt: &Stmt| stmt.op.is_pure() || matches!(stmt.op, Op::Check(_));
        stmts[..at].iter().all(is_harmless) && nest.are_fixed(&stmts[at].args) && !stmts[at].args.is_empty()
    };
    member.products.is_empty()
        && member.grids.len() <= MAX_SWEEPS
        && stmts.iter().all(is_plain)
        && member.checks.iter().all(|check| nest.can_guard(check))
        && (0..stmts.len()).filter(|&at| stmts[at].op == Op::Alloc).all(can_make_once)
}

fn reaches_of(
    nest: &Nest,
    grid: &Stmt,
    written: &FxHashSet<Value>,
    unstretched: &mut Vec<Value>,
) -> Option<(Rows, Vec<Reach>)> {
    let function = nest.definitions.function;
    let accesses =
        grid.find_all(|stmt| matches!(stmt.op, Op::Read | Op::Write) && written.contains(&stmt.array()));
    let mut rows_of = |access: &Stmt| {
        let subscript = *access.subscripts(function).first()?;
        let Some(row) = row_of(nest, grid.indices()[0], 0, subscript) else {
            return fixed_row(nest, subscript).map(Rows::Only);
        };
        unstretched.extend(row.stretches);
        Some(Rows::From(row.offset))
    };
    let stored = rows_of(accesses.iter().find(|access| access.op == Op::Write)?)?;
    let mut reaches = Vec::new();
    for access in accesses {
        let rows = match (rows_of(access)?, &stored) {
            (Rows::From(own), Rows::From(stored)) | (Rows::Only(own), Rows::Only(stored)) => {
                own.excess_over(stored)?
            }
            _ => return None,
        };
        reaches.push(Reach { array: access.array(), writes: access.op == Op::Write, rows });
    }
    Some((stored, reaches))
}

/// A subscript that is the same in every step.
fn fixed_row(nest: &Nest, subscript: Value) -> Option<Polynomial> {
    if let Some((Op::Index(_), &[index, extent])) = nest.definitions.operation(subscript)
        && let Some(index) = nest.definitions.function.int(index)
        && !nest.varies(extent)
    {
        let origin = if index < 0 { nest.exact(extent) } else { Polynomial::default() };
        return Some(origin + Polynomial::constant(index.into()));
    }
    Some(nest.exact(subscript)).filter(|row| nest.is_invariant(row))
}

/// For each sweep, how many rows a tile loses in front of it. Between two sweeps that meet in an array, the losses
/// come to at least the distance at which they do, in this step or from the one before.
fn losses(reaches: &[Vec<Reach>]) -> Vec<i128> {
    let count = reaches.len();
    let mut losses = vec![0; count];
    for later in 0..count {
        for back in 1..=count {
            let earlier = (later + count - back) % count;
            let mut distance = 0;
            for a in &reaches[earlier] {
                for b in reaches[later].iter().filter(|b| a.array == b.array && (a.writes || b.writes)) {
                    distance = distance.max((a.rows - b.rows).abs());
                }
            }
            let between: i128 = (0..back).map(|skipped| losses[(later + count - skipped) % count]).sum();
            losses[later] += (distance - between).max(0);
        }
    }
    losses
}
