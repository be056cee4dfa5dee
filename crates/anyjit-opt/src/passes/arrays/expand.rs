//! Turns `Generate` and `Assign` into grids that write.
//!
//! An assignment writes straight to its target when each element that it reads there is either the one
//! about to be written or none that is. Otherwise it goes through a temporary.

use anyjit_ir::{Compare, Exit, Function, GridInfo, Heat, Layout, Op, Stmt, Structured, Value, ViewParts};

use crate::Context;
use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn expand(function: &mut Function, context: &mut Context) {
    let definitions = Definitions::of(function);
    *function =
        rewrite(function, Expand { aliases: Aliases::of(&definitions), definitions: &definitions, context });
}

struct Expand<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases,
    context: &'d mut Context,
}

impl<'f> Pass<'f> for Expand<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let info = GridInfo { place: stmt.op.place(), ..GridInfo::default() };
        let element = |r: &mut Rewriter<'f, Self>, indices: &[Value]| r.apply(&stmt.blocks[0], indices);
        match stmt.op {
            Op::Generate(_) => {
                let shape = r.get_all(&stmt.args);
                let array = r.b.alloc(r.old.ty(stmt.results[0]).dtype(), &shape);
                r.fill(array, info, element);
                r.set(stmt.results[0], array);
            }
            Op::Assign(_) => {
                let (target, (is_direct, is_likely)) = (r.get(stmt.args[0]), r.can_write_directly(stmt));
                let is_rare = is_likely
                    && r.b.decide(is_direct).is_none()
                    && !stmt.blocks[0].any(&|inner| inner.op.repeats());
                match r.b.decide(is_direct) {
                    Some(true) => {}
                    Some(false) => r.pass.context.remark(
                        stmt.loc,
                        "goes through a temporary array, since it reads what it overwrites".into(),
                    ),
                    None => r
                        .pass
                        .context
                        .remark(stmt.loc, "goes through a temporary array if its two sides overlap".into()),
                }
                r.branch(is_direct, &[], |r, truth| {
                    if truth {
                        r.fill(target, info, element);
                    } else {
                        let (shape, info) = (
                            r.b.shape(target),
                            GridInfo { heat: if is_rare { Heat::Cold } else { Heat::Hot }, ..info },
                        );
                        let temporary = r.b.alloc(r.b.dtype(target), &shape);
                        r.fill(temporary, info, element);
                        r.fill(target, info, |r, indices| Exit::Yield(r.b.read(temporary, indices).to_vec()));
                    }
                    Exit::Yield(Vec::new())
                });
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}

impl<'f, P: Pass<'f>> Rewriter<'f, P> {
    /// A grid with no totals.
    pub fn plain_grid(&mut self, info: GridInfo, shape: &[Value], body: impl FnOnce(&mut Self, &[Value])) {
        let (loc, mark, indices) = (self.b.loc, self.b.mark_loop(), self.b.grid_indices(shape));
        body(self, &indices);
        let block = self.b.block(mark, indices, Exit::Yield(Vec::new()));
        self.b.loc = loc;
        self.b.compound(Op::Grid(GridInfo { rank: shape.len() as u8, ..info }), shape, vec![block], &[]);
    }

    /// Writes every element of an array, in the order of its memory.
    pub fn fill(&mut self, array: Value, info: GridInfo, element: impl FnOnce(&mut Self, &[Value]) -> Exit) {
        let (shape, view) = (self.b.shape(array), self.b.view_parts(array));
        let mut order: Vec<usize> = (0..shape.len()).collect();
        if let Some(view) = &view {
            order.sort_by_key(|&axis| view.axes.iter().position(|base| base.walker == Some(axis as u8)));
        }
        if self.b.ty(view.map_or(array, |view| view.base)).array().layout == Layout::F {
            order.reverse();
        }
        order.retain(|&axis| self.b.as_int(shape[axis]) != Some(1));
        let extents: Vec<Value> = order.iter().map(|&axis| shape[axis]).collect();
        let (mark, params) = (self.b.mark_loop(), self.b.grid_indices(&extents));
        let mut indices = vec![self.b.int(0); shape.len()];
        order.iter().zip(&params).for_each(|(&axis, &param)| indices[axis] = param);
        let mut exit = element(self, &indices);
        if let Exit::Yield(element) = &mut exit {
            self.b.write(array, &indices, &std::mem::take(element));
        }
        let block = self.b.block(mark, params, exit);
        self.b.compound(Op::Grid(GridInfo { rank: extents.len() as u8, ..info }), &extents, vec![block], &[]);
    }
}

impl<'f> Rewriter<'f, Expand<'_, 'f>> {
    /// The condition, and whether it is likely: it is if it asks only for other arrays or other rows.
    fn can_write_directly(&mut self, assign: &'f Stmt) -> (Value, bool) {
        let (definitions, params) = (self.pass.definitions, &assign.blocks[0].params);
        let nest = Nest::of(definitions, assign);
        let view = definitions.operation(assign.args[0]).and_then(|(op, args)| ViewParts::of(op, args));
        let base = view.as_ref().map_or(assign.args[0], |view| view.base);
        let written: Option<Vec<Polynomial>> = match &view {
            None => Some(params.iter().map(|&param| Polynomial::atom(param)).collect()),
            Some(view) => (view.axes.iter())
                .map(|axis| {
                    let walked = axis
                        .walker
                        .map_or_else(Polynomial::default, |at| Polynomial::atom(params[usize::from(at)]));
                    Some(nest.exact(axis.start) + nest.exact(axis.step).times(&walked)?)
                })
                .collect(),
        };
        let mut reads = Vec::new();
        assign.walk(&mut |stmt| reads.extend((stmt.op == Op::Read).then_some(stmt)));
        reads.retain(|read| self.pass.aliases.may_overlap(definitions, read.args[0], base));
        let (mut is_safe, mut is_likely) = (self.b.bool(true), true);
        for read in reads {
            let axes = || written.iter().flatten().zip(read.args[1..].iter().map(|&index| nest.ideal(index)));
            let is_other_row = axes().any(|(a, b)| *a != b && nest.is_invariant(a) && nest.is_invariant(&b));
            is_likely &= read.args[0] != base || is_other_row || axes().all(|(a, b)| *a == b);
            let is_harmless = match &written {
                Some(written) if read.args[0] == base => {
                    self.is_same_or_apart(&nest, assign, written, &read.args[1..])
                }
                _ if nest.varies(read.args[0]) => self.b.bool(false),
                _ => {
                    let arrays = self.get_all(&[read.args[0], assign.args[0]]);
                    let overlap = self.b.emit_one(Op::Overlap, &arrays, anyjit_ir::Type::BOOL);
                    self.b.not(overlap)
                }
            };
            is_safe = self.b.and(is_safe, is_harmless);
        }
        (is_safe, is_likely)
    }

    fn is_same_or_apart(
        &mut self,
        nest: &Nest<'_, 'f>,
        assign: &Stmt,
        written: &[Polynomial],
        read: &[Value],
    ) -> Value {
        let (mut is_same, mut is_apart) = (self.b.bool(true), self.b.bool(false));
        for (written, &index) in written.iter().zip(read) {
            let exact = nest.exact(index);
            if exact == *written {
                continue;
            }
            let distance = nest.ideal(index) - written.clone();
            let is_shifted = distance.as_constant().is_some() && !nest.is_invariant(written);
            if let (Some(a), Some(b), false) = (nest.span(written), nest.span(&exact), is_shifted)
                && !a.surely_meets(&b)
            {
                let are_apart = self.are_apart(&a, &b);
                is_apart = self.b.or(is_apart, are_apart);
            }
            let mut is_equal = self.b.bool(false);
            if nest.is_invariant(&distance) {
                let distance = self.evaluate(&distance);
                is_equal = self.b.compare_with(Compare::Eq, distance, 0);
            }
            for atom in exact.atoms().filter(|&atom| nest.varies(atom) && !nest.is_index(atom)) {
                let is_unstretched = self.is_unstretched(nest, assign, atom);
                is_equal = self.b.and(is_equal, is_unstretched);
            }
            is_same = self.b.and(is_same, is_equal);
        }
        self.b.or(is_same, is_apart)
    }

    /// Whether a value is a `Stretch` that leaves one of the assignment's indices as it is.
    fn is_unstretched(&mut self, nest: &Nest, assign: &Stmt, value: Value) -> Value {
        if let Some((Op::Stretch, &[index, extent])) = nest.definitions.operation(value)
            && let Some(axis) = assign.blocks[0].params.iter().position(|&param| param == index)
            && !nest.varies(extent)
        {
            let (extent, whole) = (self.get(extent), self.get(assign.args[1 + axis]));
            return self.b.compare(Compare::Eq, extent, whole);
        }
        self.b.bool(false)
    }
}
