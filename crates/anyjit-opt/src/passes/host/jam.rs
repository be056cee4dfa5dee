//! Makes a reduction down columns sweep along rows.
//!
//! A *strip* of neighbouring columns takes each step of the reduction together, with their totals in slots.
//! Where there are too few columns to share among threads, the rows are first cut into *bands* by their count
//! alone, and each band leaves its own totals.

use anyjit_ir::{
    ArrayType, Binary, Compare, Exit, Function, GridInfo, Heat, Layout, LoopInfo, Op, Place, Service, Stmt,
    Structured, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Context;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const STRIP: i64 = 1024;
const MIN_STRIP: i64 = 64;
const MAX_SLOTS: usize = 8;
/// A step of up to this many statements is done for several rows at once, so that totals are moved less often.
const SMALL: usize = 12;
const ROWS_AT_ONCE: i64 = 4;
const MAX_BANDS: i64 = 64;
const MIN_BAND: i64 = 64;
const ELEMENTS_PER_BAND: i64 = 16384;

pub fn jam(function: &mut Function, context: &mut Context) {
    let (definitions, mut has_work) = (Definitions::of(function), false);
    function.body.walk(&mut |stmt| {
        if plan(&definitions, stmt).is_some() {
            has_work = true;
            context.remark(stmt.loc, "reduces down columns, a strip of them at a time".into());
        }
    });
    if has_work {
        *function = rewrite(function, Jam { definitions: &definitions });
    }
}

struct Jam<'d, 'f> {
    definitions: &'d Definitions<'f>,
}

struct Plan<'f> {
    outer: &'f Stmt,
    info: GridInfo,
    /// The positions of the reductions in the outer body.
    inner: Vec<usize>,
    /// What is computed from memory or in floats, and is needed after a later reduction has begun. The rest is
    /// computed again.
    kept: Vec<Value>,
    costly: FxHashSet<Value>,
}

fn plan<'f>(definitions: &Definitions<'f>, outer: &'f Stmt) -> Option<Plan<'f>> {
    let Op::Grid(info @ GridInfo { rank: 1.., promised: false, coarse: false, heat: Heat::Hot, .. }) =
        outer.op
    else {
        return None;
    };
    let (function, body, nest) = (definitions.function, &outer.blocks[0], Nest::of(definitions, outer));
    let inner: Vec<usize> = (0..body.stmts.len()).filter(|&at| body.stmts[at].op.repeats()).collect();
    let is_simple = |stmt: &Stmt| {
        !stmt.any(&|each| {
            !(matches!(each.op, Op::Read | Op::If)
                || each.op.is_pure() && !function.ty(each.results[0]).is_array())
        })
    };
    let is_reduction = |stmt: &Stmt| {
        let is_fixed = !stmt.args.iter().any(|&arg| nest.varies(arg));
        matches!(stmt.op, Op::Grid(GridInfo { rank: 1.., .. }))
            && stmt.blocks.len() == 2
            && is_fixed
            && stmt.blocks[0].stmts.iter().all(is_simple)
    };
    let last = *inner.last().filter(|_| outer.results.is_empty() && info.place != Place::Device)?;
    let is_allowed = |(at, stmt): (usize, &Stmt)| {
        is_simple(stmt) || is_reduction(stmt) || at > last && stmt.op == Op::Write
    };
    body.stmts.iter().enumerate().all(is_allowed).then_some(())?;

    let column = body.params[usize::from(info.rank) - 1];
    let (mut across, mut walks) = (FxHashSet::from_iter([column]), Vec::new());
    body.walk(&mut |stmt| {
        across.extend(
            stmt.results
                .iter()
                .filter(|_| stmt.args.iter().any(|arg| across.contains(arg)))
                .collect::<Vec<_>>(),
        )
    });
    for reduction in inner.iter().map(|&at| &body.stmts[at]) {
        let within = Nest::of(definitions, reduction);
        reduction.walk(&mut |read| {
            if read.op == Op::Read
                && across.contains(&read.results[0])
                && read.args.iter().any(|&arg| within.varies(arg))
            {
                let indices = &read.args[1..];
                let fastest =
                    if function.ty(read.args[0]).array().layout == Layout::F { 0 } else { indices.len() - 1 };
                let slope =
                    nest.ideal(indices[fastest]).split(column).and_then(|(slope, _)| slope.as_constant());
                let is_elsewhere =
                    indices.iter().enumerate().any(|(axis, index)| axis != fastest && across.contains(index));
                walks.push(slope == Some(1) && !is_elsewhere && !within.varies(indices[fastest]));
            }
        });
    }
    (!walks.is_empty() && !walks.contains(&false)).then_some(())?;

    let (mut costly, mut kept) = (FxHashSet::default(), Vec::new());
    for (at, stmt) in body.stmts[..=last].iter().enumerate() {
        let is_float = |&result: &Value| function.ty(result).dtype().is_float();
        if !stmt.op.is_pure()
            || stmt.results.iter().any(is_float)
            || stmt.args.iter().any(|arg| costly.contains(arg))
        {
            costly.extend(stmt.results.iter().copied());
            let next = *inner.iter().find(|&&next| next >= at)?;
            let mut later = FxHashSet::default();
            body.stmts[next..].iter().for_each(|user| user.each_use(&mut |value| _ = later.insert(value)));
            kept.extend(stmt.results.iter().filter(|result| next == at || later.contains(*result)));
        }
    }
    (kept.len() <= MAX_SLOTS).then_some(Plan { outer, info, inner, kept, costly })
}

impl<'f> Pass<'f> for Jam<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.op == Op::Region(Place::Device) {
            // A device has its own lanes, and no grid is left in its regions but serial ones.
            return r.copy_verbatim(stmt);
        }
        let Some(plan) = plan(r.pass.definitions, stmt) else { return r.copy(stmt) };
        let (shape, one) = (r.get_all(&stmt.args), r.b.int(1));
        let bands = if plan.info.place == Place::Threads && plan.inner.len() == 1 {
            r.count_bands(&plan, &shape)
        } else {
            one
        };
        let is_whole = r.b.compare(Compare::Le, bands, one);
        r.branch(is_whole, &[], |r, truth| {
            if truth {
                r.in_strips(&plan, &shape, None)
            } else {
                r.in_bands(&plan, &shape, bands)
            }
            Exit::Yield(Vec::new())
        });
        Ok(())
    }
}

/// The count and the length of the bands, and the arrays of their totals.
struct Bands {
    count: Value,
    length: Value,
    totals: Vec<Value>,
}

/// Some neighbouring columns, and the slot of each kept value.
struct Strip {
    first: Value,
    width: Value,
    slots: FxHashMap<Value, Value>,
}

impl<'f> Rewriter<'f, Jam<'_, 'f>> {
    fn count_bands(&mut self, plan: &Plan, shape: &[Value]) -> Value {
        let reduction = &plan.outer.blocks[0].stmts[plan.inner[0]];
        let (steps, b) = (self.get_all(&reduction.args[..reduction.index_ranges().len()]), &mut self.b);
        let (columns, depth) = (b.product(shape), b.product(&steps));
        let elements = b.mul(columns, depth);
        let (by_work, by_depth) = (
            b.binary_with(Binary::Div, elements, ELEMENTS_PER_BAND),
            b.binary_with(Binary::Div, depth, MIN_BAND),
        );
        let count = [by_depth, steps[0], b.int(MAX_BANDS)]
            .into_iter()
            .fold(by_work, |least, limit| b.binary(Binary::Min, least, limit));
        let (is_narrow, one) = (b.compare_with(Compare::Le, columns, STRIP), b.int(1));
        b.select(is_narrow, count, one)
    }

    fn in_bands(&mut self, plan: &Plan<'f>, shape: &[Value], count: Value) {
        let body = &plan.outer.blocks[0];
        let (before, [reduction, after @ ..]) = body.stmts.split_at(plan.inner[0]) else {
            unreachable!("it has a reduction")
        };
        let (rows, rank) = (self.get(reduction.args[0]), reduction.index_ranges().len());
        let alloc = |&total: &Value| self.b.alloc(self.old.ty(total).dtype(), &[&[count], shape].concat());
        let bands = Bands {
            count,
            totals: reduction.results.iter().map(alloc).collect(),
            length: self.b.div_ceil(rows, count),
        };
        self.in_strips(plan, shape, Some(&bands));
        self.plain_grid(
            GridInfo { place: Place::Serial, heat: Heat::Cool, ..plan.info },
            shape,
            |r, indices| {
                r.set_all(&body.params, indices);
                let _ = r.statements(before);
                let (zero, identities) = (r.b.int(0), r.get_all(&reduction.args[rank..]));
                let totals = r.for_loop(
                    LoopInfo { heat: Heat::Cool, ..LoopInfo::default() },
                    (zero, count),
                    &identities,
                    |r, band, totals| {
                        let own: Vec<Value> = bands
                            .totals
                            .iter()
                            .map(|&array| r.b.read(array, &[&[band], indices].concat())[0])
                            .collect();
                        r.apply(&reduction.blocks[1], &[totals, &own].concat())
                    },
                );
                r.set_all(&reduction.results, &totals);
                let _ = r.statements(after);
            },
        );
    }

    fn in_strips(&mut self, plan: &Plan<'f>, shape: &[Value], bands: Option<&Bands>) {
        let (&columns, leading) = shape.split_last().expect("the grid has an axis");
        let mut width = self.b.int(STRIP);
        if plan.info.place == Place::Threads && leading.is_empty() && bands.is_none() {
            // No result depends on the width, so the strips can be a multiple of the threads.
            let (threads, b) =
                (self.b.emit_one(Op::Service(Service::ThreadCount), &[], Type::INDEX), &mut self.b);
            let round = b.mul(threads, width);
            let rounds = b.div_ceil(columns, round);
            let strips = b.mul(rounds, threads);
            width = b.div_ceil(columns, strips);
            width = b.binary_with(Binary::Add, width, 15);
            width = b.binary_with(Binary::And, width, -16);
            width = b.binary_with(Binary::Max, width, MIN_STRIP);
        }
        let strips = self.b.div_ceil(columns, width);
        let extents = [bands.map(|bands| bands.count).as_slice(), leading, &[strips]].concat();
        self.plain_grid(GridInfo { coarse: true, ..plan.info }, &extents, |r, indices| {
            let (&strip, own) =
                indices[usize::from(bands.is_some())..].split_last().expect("there are strips");
            r.set_all(&plan.outer.blocks[0].params, own);
            let first = r.b.mul(strip, width);
            let left = r.b.sub(columns, first);
            let slot = |&value: &Value| {
                (
                    value,
                    r.b.emit_one(
                        Op::Slot(STRIP as u32),
                        &[],
                        Type::Array(ArrayType::dense(r.old.ty(value).dtype(), 1)),
                    ),
                )
            };
            let strip = Strip {
                first,
                slots: plan.kept.iter().map(slot).collect(),
                width: r.b.binary(Binary::Min, width, left),
            };
            r.sweep(plan, &strip, bands.map(|bands| (bands, indices[0])));
        });
    }

    fn sweep(&mut self, plan: &Plan<'f>, strip: &Strip, band: Option<(&Bands, Value)>) {
        let (body, mut done) = (&plan.outer.blocks[0], 0);
        for &at in &plan.inner {
            let (reduction, rank) = (&body.stmts[at], body.stmts[at].index_ranges().len());
            self.across(plan, strip, done, |r, lane| {
                let _ = r.statements(&body.stmts[done..at]);
                let identities = r.get_all(&reduction.args[rank..]);
                r.set_all(&reduction.results, &identities);
                body.stmts[done..=at].iter().for_each(|stmt| r.save(strip, &stmt.results, lane));
            });
            let mut ranges: Vec<(Value, Value)> = self
                .get_all(&reduction.args[..rank])
                .into_iter()
                .map(|extent| (self.b.int(0), extent))
                .collect();
            band.inspect(|(bands, band)| ranges[0] = self.run_bounds(*band, bands.length, ranges[0].1));
            done = at + 1;
            self.steps(plan, strip, done, &ranges, &[]);
        }
        self.across(plan, strip, done, |r, _| match band {
            None => drop(r.statements(&body.stmts[done..])),
            Some((bands, band)) => {
                let indices = [vec![band], r.get_all(&body.params)].concat();
                for (&array, total) in bands.totals.iter().zip(r.get_all(&body.stmts[done - 1].results)) {
                    r.b.write(array, &indices, &[total]);
                }
            }
        });
    }

    /// The loops of the reduction that ends the first `done` statements, after these indices of it.
    fn steps(
        &mut self,
        plan: &Plan<'f>,
        strip: &Strip,
        done: usize,
        ranges: &[(Value, Value)],
        indices: &[Value],
    ) {
        let (reduction, (mut start, stop)) = (&plan.outer.blocks[0].stmts[done - 1], ranges[indices.len()]);
        let take = |r: &mut Self, first: Value, count: i64| {
            r.across(plan, strip, done, |r, lane| {
                for ahead in 0..count {
                    let step = r.b.binary_with(Binary::Add, first, ahead);
                    let args = [indices, &[step], &r.get_all(&reduction.results)].concat();
                    let exit = r.apply(&reduction.blocks[0], &args);
                    r.set_all(&reduction.results, exit.values());
                }
                r.save(strip, &reduction.results, lane);
            });
        };
        let is_last = indices.len() + 1 == ranges.len();
        let mut heat = Heat::Hot;
        if is_last && reduction.blocks[0].size() <= SMALL {
            let (zero, count) = (self.b.int(0), self.b.sub(stop, start));
            let count = self.b.binary(Binary::Max, count, zero);
            let groups = self.b.binary_with(Binary::Div, count, ROWS_AT_ONCE);
            let first_of = |r: &mut Self, group: Value| {
                let skipped = r.b.binary_with(Binary::Mul, group, ROWS_AT_ONCE);
                r.b.add(start, skipped)
            };
            self.for_loop(LoopInfo::default(), (zero, groups), &[], |r, group, _| {
                let first = first_of(r, group);
                take(r, first, ROWS_AT_ONCE);
                Exit::Yield(Vec::new())
            });
            (start, heat) = (first_of(self, groups), Heat::Cool);
        }
        self.for_loop(LoopInfo { heat, ..LoopInfo::default() }, (start, stop), &[], |r, step, _| {
            if is_last {
                take(r, step, 1)
            } else {
                r.steps(plan, strip, done, ranges, &[indices, &[step]].concat())
            }
            Exit::Yield(Vec::new())
        });
    }

    /// A loop over a strip's columns, in which the results of the first `done` statements are at hand.
    fn across(&mut self, plan: &Plan<'f>, strip: &Strip, done: usize, body: impl FnOnce(&mut Self, Value)) {
        let (outer, zero) = (&plan.outer.blocks[0], self.b.int(0));
        self.for_loop(
            LoopInfo { independent: true, ..LoopInfo::default() },
            (zero, strip.width),
            &[],
            |r, lane, _| {
                let column = r.b.add(strip.first, lane);
                r.set(outer.params[outer.params.len() - 1], column);
                for stmt in &outer.stmts[..done] {
                    if !stmt.results.iter().any(|result| plan.costly.contains(result)) {
                        let _ = r.copy(stmt);
                    }
                    for (result, &slot) in
                        stmt.results.iter().filter_map(|&result| Some((result, strip.slots.get(&result)?)))
                    {
                        let held = r.b.read(slot, &[lane])[0];
                        r.set(result, held);
                    }
                }
                body(r, lane);
                Exit::Yield(Vec::new())
            },
        );
    }

    fn save(&mut self, strip: &Strip, values: &[Value], lane: Value) {
        for (value, &slot) in values.iter().filter_map(|&value| Some((value, strip.slots.get(&value)?))) {
            let value = self.get(value);
            self.b.write(slot, &[lane], &[value]);
        }
    }
}
