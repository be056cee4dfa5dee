//! Vectorises across an independent loop whose inner loop would not vectorise well itself.
//!
//! That is so when the inner loop walks down columns, or keeps float totals whose order is fixed. A *strip*
//! of outer iterations then takes each inner step together, with their totals in slots. Every total sees
//! the same operations in the same order as before.

use anyjit_ir::{
    ArrayType, Binary, Compare, Exit, Function, Layout, LoopInfo, Math, Op, Place, Stmt, Structured, Type,
    Value,
};
use rustc_hash::FxHashSet;

use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const STRIP: i64 = 256;
/// Threads share a jammed loop in units of this many iterations, so that strips stay long.
const UNIT: i64 = 64;
const MAX_SLOTS: usize = 16;
/// A shorter inner loop is better unrolled.
const MIN_TRIPS: i64 = 16;

pub fn jam(function: &mut Function) {
    let definitions = Definitions::of(function);
    if function.body.any(&|stmt| plan(&definitions, stmt).is_some()) {
        *function = rewrite(function, Jam { definitions: &definitions, is_on_device: false });
    }
}

struct Jam<'d, 'f> {
    definitions: &'d Definitions<'f>,
    is_on_device: bool,
}

struct Plan<'f> {
    before: &'f [Stmt],
    inner: &'f Stmt,
    after: &'f [Stmt],
    /// What is computed from memory or in floats before the inner loop. The rest is computed again.
    costly: FxHashSet<Value>,
    /// The costly values that the inner loop uses.
    kept: Vec<Value>,
    /// The inner loop's reads that do not change from step to step.
    early: Vec<&'f Stmt>,
}

fn plan<'f>(definitions: &Definitions<'f>, outer: &'f Stmt) -> Option<Plan<'f>> {
    let (function, body) = (definitions.function, outer.blocks.first()?);
    let is_free = matches!(outer.op, Op::For(LoopInfo { independent: true, cold: false, .. }))
        && outer.results.is_empty();
    let at =
        body.stmts.iter().position(|stmt| stmt.op.repeats()).filter(|_| is_free && !outer.breaks_out())?;
    let (before, inner, after) = (&body.stmts[..at], &body.stmts[at], &body.stmts[at + 1..]);
    let is_simple =
        |stmt: &Stmt| stmt.op.is_pure() && !function.ty(stmt.results[0]).is_array() || stmt.op == Op::Read;
    let steps = &inner.blocks[0].stmts;
    (matches!(inner.op, Op::For(_))
        && !inner.results.is_empty()
        && before.iter().chain(steps).all(is_simple))
    .then_some(())?;
    (!after
        .iter()
        .any(|stmt| stmt.any(&|each| each.op.has_effect() && each.op != Op::Write || each.op == Op::Alloc)))
    .then_some(())?;
    let (nest, within) = (Nest::of(definitions, outer), Nest::of(definitions, inner));
    let is_short = (nest.exact(inner.args[1]) - nest.exact(inner.args[0]))
        .as_constant()
        .is_some_and(|trips| trips < MIN_TRIPS.into());
    let is_scalar = inner.results.iter().all(|&result| !function.ty(result).is_array());
    (is_scalar && !is_short && !nest.varies(inner.args[0]) && !nest.varies(inner.args[1])).then_some(())?;

    let (mut costly, mut across) = (FxHashSet::default(), FxHashSet::from_iter([body.params[0]]));
    for stmt in before {
        let is_costly = stmt.op == Op::Read || function.ty(stmt.results[0]).dtype().is_float();
        costly.extend(
            stmt.results
                .iter()
                .filter(|_| is_costly || stmt.args.iter().any(|arg| costly.contains(arg)))
                .collect::<Vec<_>>(),
        );
    }
    for stmt in before.iter().chain(steps) {
        across.extend(
            stmt.results
                .iter()
                .filter(|_| stmt.args.iter().any(|arg| across.contains(arg)))
                .collect::<Vec<_>>(),
        );
    }
    let reads = steps.iter().filter(|stmt| stmt.op == Op::Read && across.contains(&stmt.results[0]));
    let (early, walks): (Vec<&Stmt>, Vec<&Stmt>) =
        reads.partition(|read| !read.args.iter().any(|&arg| within.varies(arg)));
    let is_along_memory = |read: &&Stmt| {
        let indices = &read.args[1..];
        let fastest =
            if function.ty(read.args[0]).array().layout == Layout::F { 0 } else { indices.len() - 1 };
        let slope =
            nest.ideal(indices[fastest]).split(body.params[0]).and_then(|(slope, _)| slope.as_constant());
        let is_elsewhere =
            indices.iter().enumerate().any(|(axis, index)| axis != fastest && across.contains(index));
        slope == Some(1) && !is_elsewhere && !within.varies(indices[fastest])
    };
    let is_ordered = |&total: &Value| {
        let is_reordered =
            matches!(definitions.operation(total), Some((Op::Binary(_, Math::Reassociate | Math::Fast), _)));
        function.ty(total).dtype().is_float() && !is_reordered
    };
    let is_better = !walks.is_empty() || inner.blocks[0].exit.values().iter().any(is_ordered);
    let mut kept = Vec::new();
    let uses = steps.iter().flat_map(|stmt| &stmt.args).chain(inner.blocks[0].exit.values());
    uses.filter(|value| costly.contains(*value))
        .for_each(|&value| kept.extend((!kept.contains(&value)).then_some(value)));
    let slots = kept.len() + 2 * early.len() + inner.results.len();
    (is_better && walks.iter().all(is_along_memory) && slots <= MAX_SLOTS).then_some(Plan {
        before,
        inner,
        after,
        costly,
        kept,
        early,
    })
}

impl<'f> Pass<'f> for Jam<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.op == Op::Region(Place::Device) {
            return r.copy_unjammed(stmt);
        }
        let is_jammed = |each: &'f Stmt| {
            each.args.starts_with(&stmt.blocks[0].params) && plan(r.pass.definitions, each).is_some()
        };
        if stmt.op == Op::Region(Place::Threads) && stmt.blocks[0].stmts.iter().any(is_jammed) {
            r.share_in_units(stmt);
            return Ok(());
        }
        let Some(plan) = plan(r.pass.definitions, stmt).filter(|_| !r.pass.is_on_device) else {
            return r.copy(stmt);
        };
        let (start, stop, zero, length) =
            (r.get(stmt.args[0]), r.get(stmt.args[1]), r.b.int(0), r.b.int(STRIP));
        let last = r.b.binary(Binary::Max, stop, start);
        let count = r.b.sub(last, start);
        let strips = r.b.div_ceil(count, length);
        r.for_loop(LoopInfo::default(), (zero, strips), &[], |r, strip, _| {
            let (first, end) = r.run_bounds(strip, length, count);
            let (width, first) = (r.b.sub(end, first), r.b.add(start, first));
            r.strip(&plan, stmt.blocks[0].params[0], first, width);
            Exit::Yield(Vec::new())
        });
        Ok(())
    }
}

impl<'f> Rewriter<'f, Jam<'_, 'f>> {
    /// A device has its own lanes.
    fn copy_unjammed(&mut self, region: &'f Stmt) -> Flow {
        self.pass.is_on_device = true;
        let flow = self.copy(region);
        self.pass.is_on_device = false;
        flow
    }

    fn share_in_units(&mut self, region: &'f Stmt) {
        let (count, work, unit) = (self.get(region.args[0]), self.get(region.args[1]), self.b.int(UNIT));
        let (units, mark) = (self.b.div_ceil(count, unit), self.b.mark_loop());
        let params = self.b.fresh_like(&[count, count]);
        let [start, stop] = [params[0], params[1]].map(|units| self.b.mul(units, unit));
        let stop = self.b.binary(Binary::Min, stop, count);
        let exit = self.apply(&region.blocks[0], &[start, stop]);
        let block = self.b.block(mark, params, exit);
        self.b.compound(region.op.clone(), &[units, work], vec![block], &[]);
    }

    fn strip(&mut self, plan: &Plan<'f>, index: Value, first: Value, width: Value) {
        let (inner, steps) = (plan.inner, &plan.inner.blocks[0]);
        let early: Vec<Value> = plan.early.iter().flat_map(|read| read.results.iter().copied()).collect();
        let [totals, kept, loaded] = [&inner.results[..], &plan.kept, &early].map(|values| {
            let slot = |&value: &Value| Type::Array(ArrayType::dense(self.old.ty(value).dtype(), 1));
            values
                .iter()
                .map(slot)
                .map(|ty| self.b.emit_one(Op::Slot(STRIP as u32), &[], ty))
                .collect::<Vec<_>>()
        });
        let (zero, range) = (self.b.int(0), (self.get(inner.args[0]), self.get(inner.args[1])));
        let across = |r: &mut Self, width: Value, lane: &dyn Fn(&mut Self, Value)| {
            r.for_loop(LoopInfo::default(), (zero, width), &[], |r, at, _| {
                let own = r.b.add(first, at);
                r.set(index, own);
                lane(r, at);
                Exit::Yield(Vec::new())
            });
        };
        across(self, width, &|r, at| {
            r.copy_where(plan.before, |_| true);
            r.save(&inner.args[2..], &totals, at);
            r.save(&plan.kept, &kept, at);
        });
        // What the inner loop reads is known to be in range only if it runs.
        let runs = self.b.compare(Compare::Lt, range.0, range.1);
        let early_width = self.b.select(runs, width, zero);
        across(self, early_width, &|r, at| {
            r.copy_where(plan.before, |_| true);
            r.copy_where(&steps.stmts, |stmt| plan.early.iter().any(|read| std::ptr::eq(*read, stmt)));
            r.save(&early, &loaded, at);
        });
        self.for_loop(LoopInfo::default(), range, &[], |r, step, _| {
            r.set(steps.params[0], step);
            across(r, width, &|r, at| {
                r.copy_where(plan.before, |stmt| !plan.costly.contains(&stmt.results[0]));
                for (values, slots) in
                    [(&steps.params[1..], &totals), (&plan.kept[..], &kept), (&early[..], &loaded)]
                {
                    r.restore(values, slots, at);
                }
                r.copy_where(&steps.stmts, |stmt| !early.contains(&stmt.results[0]));
                r.save(steps.exit.values(), &totals, at);
            });
            Exit::Yield(Vec::new())
        });
        across(self, width, &|r, at| {
            r.copy_where(plan.before, |_| true);
            r.restore(&inner.results, &totals, at);
            r.copy_where(plan.after, |_| true);
        });
    }

    /// None of the statements can fail or leave.
    fn copy_where(&mut self, stmts: &'f [Stmt], is_wanted: impl Fn(&Stmt) -> bool) {
        stmts.iter().filter(|stmt| is_wanted(stmt)).for_each(|stmt| _ = self.copy(stmt));
    }

    fn save(&mut self, values: &[Value], slots: &[Value], at: Value) {
        for (value, &slot) in self.get_all(values).into_iter().zip(slots) {
            self.b.write(slot, &[at], &[value]);
        }
    }

    fn restore(&mut self, values: &[Value], slots: &[Value], at: Value) {
        for (&value, &slot) in values.iter().zip(slots) {
            let held = self.b.read(slot, &[at])[0];
            self.set(value, held);
        }
    }
}
