//! Takes allocation out of loops. An array that lives within one iteration and always has one shape is
//! made once, in front of the loop; in a region, that is once for each share of the iterations.

use anyjit_ir::{Binary, Compare, Function, Interval, LoopInfo, Op, Stmt, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::{Definitions, edges};
use crate::analysis::nest::Nest;
use crate::rewrite::{Flow, Pass, Rewriter, ranges_in, rewrite};

/// An array with a constant shape of at most this many bytes goes on the stack.
const MAX_SLOT_BYTES: i64 = 512;

pub fn reuse(function: &mut Function) {
    if !function.body.any(&|stmt| stmt.op == Op::Alloc) {
        return;
    }
    let definitions = Definitions::of(function);
    let aliases = Aliases::of(&definitions);
    let mut passed: Vec<Value> = edges(&function.body.stmts).iter().map(|edge| edge.input).collect();
    passed.extend(function.body.exit.values());
    function.body.walk(&mut |stmt| {
        passed.extend(stmt.args.iter().filter(|_| {
            matches!(stmt.op, Op::Call(_) | Op::Container(_) | Op::Bind(_) | Op::Fetch(_) | Op::Print(_))
        }))
    });
    let escaping = passed.into_iter().map(|value| aliases.class(value)).collect();
    *function = rewrite(
        function,
        Reuse {
            definitions: &definitions,
            aliases,
            escaping,
            made: FxHashMap::default(),
            roomy: FxHashSet::default(),
            ranges: ranges_in(function),
        },
    );
}

struct Reuse<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases,
    escaping: FxHashSet<u32>,
    made: FxHashMap<Value, Value>,
    /// The vectors that were made early at the greatest length that they can have.
    roomy: FxHashSet<Value>,
    ranges: Vec<Interval>,
}

impl<'f> Pass<'f> for Reuse<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Alloc => {
                let Some(array) = r.pass.made.get(&stmt.results[0]).copied().or_else(|| r.slot_for(stmt))
                else {
                    return r.copy(stmt);
                };
                let shape = r.get_all(&stmt.args);
                let array = if r.pass.roomy.contains(&stmt.results[0]) {
                    r.window(array, stmt, &shape)
                } else {
                    array
                };
                r.set(stmt.results[0], array);
                Ok(())
            }
            Op::For(info) if stmt.any(&|inner| inner.op == Op::Alloc) => {
                let (nest, range) = (Nest::of(r.pass.definitions, stmt), r.get_all(&stmt.args[..2]));
                let runs = r.b.compare(Compare::Lt, range[0], range[1]);
                r.make_early(&nest, stmt, runs);
                r.copy_as(stmt, Op::For(LoopInfo { independent: false, ..info }))
            }
            _ => r.copy(stmt),
        }
    }
}

impl<'f> Rewriter<'f, Reuse<'_, 'f>> {
    fn stays(&self, alloc: &Stmt) -> bool {
        !self.pass.escaping.contains(&self.pass.aliases.class(alloc.results[0]))
    }

    /// How many elements an allocation has, if it can go on the stack.
    fn slot_size(&self, alloc: &Stmt) -> Option<u32> {
        let extents = alloc
            .args
            .iter()
            .map(|&extent| self.old.int(extent).filter(|extent| (1..=MAX_SLOT_BYTES).contains(extent)));
        let size = extents.into_iter().try_fold(1i64, |size, extent| size.checked_mul(extent?))?;
        (self.stays(alloc)
            && size <= MAX_SLOT_BYTES / i64::from(self.old.ty(alloc.results[0]).dtype().bytes()))
        .then_some(size as u32)
    }

    fn slot_for(&mut self, alloc: &Stmt) -> Option<Value> {
        let (size, ty, shape) =
            (self.slot_size(alloc)?, self.old.ty(alloc.results[0]), self.get_all(&alloc.args));
        let flat = anyjit_ir::Type::Array(anyjit_ir::ArrayType::dense(ty.dtype(), 1));
        let slot = self.b.emit_one(Op::Slot(size), &[], flat);
        Some(self.window(slot, alloc, &shape))
    }

    /// The start of some memory, as the array that an allocation makes.
    fn window(&mut self, memory: Value, alloc: &Stmt, shape: &[Value]) -> Value {
        let ty = self.old.ty(alloc.results[0]);
        let args = [&[memory, self.b.int(0)], shape, &self.b.dense_strides(ty.array(), shape)].concat();
        self.b.emit_one(Op::Restride, &args, ty)
    }

    /// An extent from outside a loop that a length cannot exceed, as that of a slice cannot.
    fn ceiling(&self, nest: &Nest, length: Value, depth: u32) -> Option<Vec<Value>> {
        let (inner, function) = (|value| self.ceiling(nest, value, depth.checked_sub(1)?), self.old);
        if let Some(stop) = nest.stop_of(length) {
            return inner(stop);
        }
        match self.pass.definitions.operation(length)? {
            (Op::Dim(_), _) if !nest.varies(length) => Some(vec![length]),
            (Op::Binary(Binary::Min, _), &[a, b]) => inner(a).or_else(|| inner(b)),
            (Op::Binary(Binary::Max, _), &[a, zero]) if function.int(zero) == Some(0) => inner(a),
            (Op::Binary(Binary::Sub, _), &[a, b]) if self.pass.ranges[b.index()].low >= 0 => inner(a),
            (Op::Broadcast, &[a, b]) => Some([inner(a)?, inner(b)?].concat()),
            _ => None,
        }
    }

    /// Makes the arrays of a loop and of the loops directly in it.
    fn make_early(&mut self, nest: &Nest, each: &'f Stmt, runs: Value) {
        for stmt in &each.blocks[0].stmts {
            let is_fixed = |args: &[Value]| !args.iter().any(|&arg| nest.varies(arg));
            match stmt.op {
                Op::For(_) => self.make_early(nest, stmt, runs),
                Op::Alloc
                    if self.stays(stmt)
                        && is_fixed(&stmt.args)
                        && self.slot_size(stmt).is_none()
                        && !self.pass.made.contains_key(&stmt.results[0]) =>
                {
                    // The loop checks the extents itself, and only if it runs.
                    let zero = self.b.int(0);
                    let clamp = |&extent: &Value| {
                        let extent = self.get(extent);
                        let extent = self.b.binary(Binary::Max, extent, zero);
                        self.b.select(runs, extent, zero)
                    };
                    let shape: Vec<Value> = stmt.args.iter().map(clamp).collect();
                    let array = self.b.alloc(self.old.ty(stmt.results[0]).dtype(), &shape);
                    self.pass.made.insert(stmt.results[0], array);
                }
                Op::If => {
                    let arms = stmt.blocks.iter().flat_map(|arm| &arm.stmts);
                    arms.for_each(|inner| self.make_roomy(nest, inner));
                }
                _ => self.make_roomy(nest, stmt),
            }
        }
    }

    /// Memory that is never touched costs next to nothing, so this is done even for a branch's vector.
    fn make_roomy(&mut self, nest: &Nest, stmt: &Stmt) {
        if let (Op::Alloc, &[length]) = (&stmt.op, &stmt.args[..])
            && self.stays(stmt)
            && nest.varies(length)
            && !self.pass.made.contains_key(&stmt.results[0])
            && let Some(extents) = self.ceiling(nest, length, 12)
        {
            let longest = self.get_all(&extents).into_iter().reduce(|a, b| self.b.binary(Binary::Max, a, b));
            let array = self.b.alloc(self.old.ty(stmt.results[0]).dtype(), longest.as_slice());
            self.pass.made.insert(stmt.results[0], array);
            self.pass.roomy.insert(stmt.results[0]);
        }
    }
}
