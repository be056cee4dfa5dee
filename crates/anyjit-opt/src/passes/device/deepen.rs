//! Gives a device more work-items, with neighbours on neighbouring memory.
//!
//! A grid whose body is just a loop of independent iterations takes that loop as its last axes. In one whose body
//! reduces, each total is split into *parts* that a first kernel finds and a second joins. Along a row the parts
//! take the elements in turn, and otherwise each takes a band.

use anyjit_ir::{
    Binary, Compare, Exit, Function, GridInfo, Heat, Layout, LoopInfo, Op, Place, Service, Stmt, Structured,
    Type, Value,
};

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// The fewest steps that are worth a part of their own.
const MIN_STEPS: i64 = 8;
/// As many work-items as read memory together.
const NEIGHBOURS: i64 = 32;

pub fn deepen(function: &mut Function) {
    if function.body.any(&|stmt| stmt.op.place() == Place::Device && stmt.blocks[0].has_loop()) {
        let definitions = Definitions::of(function);
        *function =
            rewrite(function, Deepen { aliases: Aliases::of(&definitions), definitions: &definitions });
    }
}

struct Deepen<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases,
}

impl<'f> Pass<'f> for Deepen<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let Op::Grid(info @ GridInfo { place: Place::Device, heat: Heat::Hot, coarse: false, .. }) = stmt.op
        else {
            return r.copy(stmt);
        };
        let (nest, mut levels) = (Nest::of(r.pass.definitions, stmt), vec![stmt]);
        while let Some(inner) = r
            .pass
            .only_loop(&nest, levels[levels.len() - 1])
            .filter(|inner| is_independent(inner, levels[levels.len() - 1]))
        {
            levels.push(inner);
        }
        match r.pass.only_loop(&nest, stmt) {
            _ if levels.len() > 1 => r.as_one_grid(&levels, info),
            Some(inner)
                if inner.blocks.len() == 2
                    && !inner.blocks[0].has_loop()
                    && !inner.any(&|each| each.op.has_effect()) =>
            {
                return r.in_parts(stmt, inner, info);
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}

fn is_independent(inner: &Stmt, outer: &Stmt) -> bool {
    let is_last = outer.blocks[0].stmts.last().is_some_and(|last| std::ptr::eq(last, inner));
    is_last
        && inner.results.is_empty()
        && matches!(inner.op, Op::Grid(_) | Op::For(LoopInfo { independent: true, .. }))
}

impl<'f> Deepen<'_, 'f> {
    /// The one loop in a body, if its range is fixed and what comes before it can be done over and over.
    fn only_loop(&self, nest: &Nest, outer: &'f Stmt) -> Option<&'f Stmt> {
        let stmts = &outer.blocks[0].stmts;
        let at = stmts.iter().position(|stmt| stmt.op.repeats()).filter(|_| outer.results.is_empty())?;
        let is_written = |array| {
            outer.any(&|stmt| {
                stmt.op.writes()
                    && stmt
                        .written()
                        .first()
                        .is_none_or(|&target| self.aliases.may_overlap(self.definitions, target, array))
            })
        };
        let is_repeatable =
            |stmt: &Stmt| stmt.op.is_pure() || stmt.op == Op::Read && !is_written(stmt.args[0]);
        let is_alone = stmts[..at].iter().all(is_repeatable)
            && !stmts[at + 1..].iter().any(|stmt| stmt.any(&|each| each.op.repeats()));
        (is_alone
            && !stmts[at].index_ranges().is_empty()
            && !stmts[at].args.iter().any(|&arg| nest.varies(arg)))
        .then_some(&stmts[at])
    }

    fn goes_along_rows(&self, outer: &Stmt, inner: &Stmt) -> bool {
        let (nest, step) =
            (Nest::of(self.definitions, outer), inner.blocks[0].params[inner.index_ranges().len() - 1]);
        let own = &outer.blocks[0].params;
        inner.any(&|read| {
            if read.op != Op::Read || read.args.len() < 3 {
                return false;
            }
            let is_fortran = self.definitions.function.ty(read.args[0]).array().layout == Layout::F;
            let follows =
                |index: Value, wanted: &[Value]| nest.ideal(index).atoms().any(|atom| wanted.contains(&atom));
            follows(read.args[if is_fortran { 1 } else { read.args.len() - 1 }], &[step])
                && read.args[1..].iter().any(|&index| follows(index, &own[own.len().saturating_sub(1)..]))
        })
    }
}

impl<'f> Rewriter<'f, Deepen<'_, 'f>> {
    fn as_one_grid(&mut self, levels: &[&'f Stmt], info: GridInfo) {
        let (zero, mut starts, mut extents) = (self.b.int(0), Vec::new(), Vec::new());
        for (start, stop) in levels.iter().flat_map(|level| level.index_ranges()) {
            let (start, stop) = (start.map_or(zero, |start| self.get(start)), self.get(stop));
            let stop = self.b.binary(Binary::Max, stop, start);
            starts.push(start);
            extents.push(self.b.sub(stop, start));
        }
        self.plain_grid(info, &extents, |r, indices| {
            let mut indices = indices
                .iter()
                .zip(starts)
                .map(|(&index, start)| r.b.add(start, index))
                .collect::<Vec<_>>()
                .into_iter();
            for (at, level) in levels.iter().enumerate() {
                let body = &level.blocks[0];
                r.set_all(&body.params, &indices.by_ref().take(body.params.len()).collect::<Vec<_>>());
                let _ = r.statements(&body.stmts[..body.stmts.len() - usize::from(at + 1 < levels.len())]);
            }
        });
    }

    fn in_parts(&mut self, outer: &'f Stmt, inner: &'f Stmt, info: GridInfo) -> Flow {
        let is_ordered = matches!(inner.op, Op::Grid(GridInfo { ordered: true, .. }));
        let (in_turn, rank) =
            (!is_ordered && self.pass.goes_along_rows(outer, inner), inner.index_ranges().len());
        let (shape, depth) =
            (self.get_all(&outer.args), self.get(inner.args[if in_turn { rank - 1 } else { 0 }]));
        let (b, most) = (&mut self.b, i64::MAX);
        let (size, most, zero) = (b.product(&shape), b.int(most), b.int(0));
        let workers = b.emit_one(Op::Service(Service::DeviceWorkers), &[most, zero], Type::INDEX);
        let mut parts = b.binary(Binary::Div, workers, size);
        if in_turn {
            let lanes = b.emit_one(Op::Service(Service::DeviceLanes), &[], Type::INDEX);
            let lanes = b.binary_with(Binary::Min, lanes, NEIGHBOURS);
            parts = b.binary(Binary::Max, parts, lanes);
        }
        let by_depth = b.binary_with(Binary::Div, depth, MIN_STEPS);
        let parts = b.binary(Binary::Min, parts, by_depth);
        let parts = b.binary_with(Binary::Min, parts, 1024);
        let is_whole = b.compare_with(Compare::Lt, parts, 4);
        self.branch(is_whole, &[], |r, truth| {
            if truth {
                drop(r.copy_verbatim(outer))
            } else {
                r.two_kernels(outer, inner, info, (parts, in_turn))
            }
            Exit::Yield(Vec::new())
        });
        Ok(())
    }

    fn two_kernels(
        &mut self,
        outer: &'f Stmt,
        inner: &'f Stmt,
        info: GridInfo,
        (parts, in_turn): (Value, bool),
    ) {
        let (body, rank, shape) = (&outer.blocks[0], inner.index_ranges().len(), self.get_all(&outer.args));
        let (before, after) =
            body.stmts.split_at(body.stmts.iter().position(|stmt| std::ptr::eq(stmt, inner)).unwrap_or(0));
        let with_part = |own: &[Value], part: Value| {
            if in_turn { [own, &[part]].concat() } else { [&[part], own].concat() }
        };
        let (args, axis, wide) =
            (self.get_all(&inner.args), if in_turn { rank - 1 } else { 0 }, with_part(&shape, parts));
        let ((extents, identities), zero) = (args.split_at(rank), self.b.int(0));
        let arrays: Vec<Value> =
            identities.iter().map(|&identity| self.b.alloc(self.b.dtype(identity), &wide)).collect();
        let length = self.b.div_ceil(extents[axis], parts);
        self.plain_grid(info, &wide, |r, indices| {
            let (part, own) = if in_turn {
                (indices[shape.len()], &indices[..shape.len()])
            } else {
                (indices[0], &indices[1..])
            };
            r.set_all(&body.params, own);
            let _ = r.statements(before);
            let (first, step, count) = if in_turn {
                let left = r.b.sub(extents[axis], part);
                (part, parts, r.b.div_ceil(left, parts))
            } else {
                let (start, stop) = r.run_bounds(part, length, extents[axis]);
                (start, r.b.int(1), r.b.sub(stop, start))
            };
            let mut own_extents = extents.to_vec();
            own_extents[axis] = count;
            let (mark, mut params) =
                (r.b.mark_loop(), [r.b.grid_indices(&own_extents), r.b.fresh_like(identities)].concat());
            let (own_params, distance) = (params.clone(), r.b.mul(params[axis], step));
            params[axis] = r.b.add(first, distance);
            let exit = r.apply(&inner.blocks[0], &params);
            let blocks = vec![r.b.block(mark, own_params, exit), r.copy_block(&inner.blocks[1])];
            let totals = r.b.compound(
                inner.op.clone(),
                &[&own_extents[..], identities].concat(),
                blocks,
                &r.b.types_of(identities),
            );
            arrays.iter().zip(totals).for_each(|(&array, total)| r.b.write(array, indices, &[total]));
        });
        self.plain_grid(info, &shape, |r, indices| {
            r.set_all(&body.params, indices);
            let _ = r.statements(before);
            let totals = r.for_loop(LoopInfo::default(), (zero, parts), identities, |r, part, totals| {
                let own: Vec<Value> =
                    arrays.iter().map(|&array| r.b.read(array, &with_part(indices, part))[0]).collect();
                r.apply(&inner.blocks[1], &[totals, &own].concat())
            });
            r.set_all(&inner.results, &totals);
            let _ = r.statements(&after[1..]);
        });
    }
}
