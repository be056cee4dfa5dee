//! Hoists allocations out of loops. An array that lives within one iteration and always has one shape is
//! made once, in front of the nest; in a region, that is once for each share of the iterations. So is a vector
//! whose length varies but cannot pass the extent of some other array, at that length. A small array with a
//! constant shape goes on the stack.
//!
//! The arrays of a nest that are never live together share one *arena*, as large as the largest of them. One
//! that is too large to make gets no space there, and fails only if its own statement is reached.

use anyjit_ir::{Binary, Block, Compare, DType, Function, Interval, LoopInfo, Op, Site, Stmt, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::{Definitions, edges};
use crate::analysis::nest::Nest;
use crate::rewrite::{Flow, Pass, Rewriter, ranges_in, rewrite};

/// An array with a constant shape of at most this many bytes goes on the stack.
const MAX_SLOT_BYTES: i64 = 512;
/// All those of a function take at most this, since a thread's stack may be small.
const MAX_STACK_BYTES: i64 = 16 << 10;
/// How many operations deep a length is searched for its ceiling.
const MAX_DEPTH: u32 = 12;

pub fn hoist_allocations(function: &mut Function) {
    if !function.body.any(&|stmt| stmt.op == Op::Alloc) {
        return;
    }
    let definitions = Definitions::of(function);
    let aliases = Aliases::of(&definitions);
    let mut pass = HoistAllocations {
        definitions: &definitions,
        escaping: handed_on(function).into_iter().map(|value| aliases.class(value)).collect(),
        aliases,
        hoisted: FxHashMap::default(),
        ranges: ranges_in(function),
        slots: FxHashMap::default(),
    };
    pass.choose_slots();
    *function = rewrite(function, pass);
}

/// The values that go to a phi, or to something that may keep them or needs their buffers.
fn handed_on(function: &Function) -> Vec<Value> {
    let mut values: Vec<Value> = edges(&function.body.stmts).iter().map(|edge| edge.input).collect();
    values.extend(function.body.exit.values());
    function.body.walk(&mut |stmt| {
        if let Op::Call(_) | Op::Container(_) | Op::Bind(_) | Op::Fetch(_) | Op::Print(_) = stmt.op {
            values.extend(&stmt.args);
        }
    });
    values
}

struct HoistAllocations<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    /// The classes of the arrays that may outlive the block that makes them.
    escaping: FxHashSet<u32>,
    /// By their old results.
    hoisted: FxHashMap<Value, Hoisted>,
    ranges: Vec<Interval>,
    /// The old allocations that go on the stack, and how many elements each has.
    slots: FxHashMap<Value, u32>,
}

impl HoistAllocations<'_, '_> {
    fn stays(&self, alloc: &Stmt) -> bool {
        !self.escaping.contains(&self.aliases.class(alloc.results[0]))
    }

    fn choose_slots(&mut self) {
        let function = self.definitions.function;
        let mut room = MAX_STACK_BYTES;
        function.body.walk(&mut |stmt| {
            if stmt.op != Op::Alloc || !self.stays(stmt) {
                return;
            }
            let grow =
                |size: i64, &extent: &Value| size.checked_mul(function.int(extent).filter(|&n| n > 0)?);
            let Some(size) = stmt.args.iter().try_fold(1, grow) else { return };
            let bytes = size.saturating_mul(function.ty(stmt.results[0]).dtype().bytes().into());
            if bytes <= MAX_SLOT_BYTES.min(room) {
                room -= bytes;
                self.slots.insert(stmt.results[0], size as u32);
            }
        });
    }
}

/// The new values that stand for an allocation.
#[derive(Clone, Copy)]
struct Hoisted {
    arena: Value,
    /// What `SizeIfFits` gave for it.
    size: Value,
}

/// An allocation that can be made in front of its nest.
struct Temporary {
    array: Value,
    size: Value,
    /// Its live range, in positions that count all the statements of the nest.
    from: usize,
    until: usize,
}

struct Arena {
    dtype: DType,
    temporaries: Vec<Temporary>,
}

impl Arena {
    fn is_free_at(&self, position: usize) -> bool {
        self.temporaries.last().is_none_or(|last| last.until < position)
    }
}

impl<'f> Pass<'f> for HoistAllocations<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Alloc => {
                let array = stmt.results[0];
                let ty = r.old.ty(array).array();
                let memory = if let Some(&Hoisted { arena, size }) = r.pass.hoisted.get(&array) {
                    let zero = r.b.int(0);
                    let fits = r.b.compare(Compare::Le, zero, size);
                    r.b.effect(Op::Check(Site::NO_MEMORY), &[fits, size]);
                    arena
                } else if let Some(&size) = r.pass.slots.get(&array) {
                    r.b.slot(ty.dtype, size)
                } else {
                    return r.copy(stmt);
                };
                let shape = r.get_all(&stmt.args);
                let window = r.b.window(memory, ty, &shape);
                r.set(array, window);
                Ok(())
            }
            Op::For(info) if stmt.any(&|inner| inner.op == Op::Alloc) => {
                r.hoist_from(stmt);
                // Its iterations may now share an array.
                r.copy_as(stmt, Op::For(LoopInfo { independent: false, ..info }))
            }
            _ => r.copy(stmt),
        }
    }
}

impl<'f> Rewriter<'f, HoistAllocations<'_, 'f>> {
    fn hoist_from(&mut self, the_loop: &'f Stmt) {
        let nest = Nest::of(self.pass.definitions, the_loop);
        let mut temporaries = Vec::new();
        self.find_temporaries(&nest, the_loop.body(), 0, false, &mut temporaries);
        let mut arenas: Vec<Arena> = Vec::new();
        for temporary in temporaries {
            let dtype = self.old.ty(temporary.array).dtype();
            let free =
                arenas.iter_mut().filter(|arena| arena.dtype == dtype && arena.is_free_at(temporary.from));
            // One that already has an array of this size need not grow.
            match free.max_by_key(|arena| arena.temporaries.iter().any(|other| other.size == temporary.size))
            {
                Some(arena) => arena.temporaries.push(temporary),
                None => arenas.push(Arena { dtype, temporaries: vec![temporary] }),
            }
        }
        for Arena { dtype, temporaries } in arenas {
            let mut largest = self.b.int(0);
            for temporary in &temporaries {
                largest = self.b.max(largest, temporary.size);
            }
            let arena = self.b.alloc(dtype, &[largest]);
            for Temporary { array, size, .. } in temporaries {
                self.pass.hoisted.insert(array, Hoisted { arena, size });
            }
        }
    }

    /// Lists, in order, the allocations of a block at this position and of the loops directly in it.
    fn find_temporaries(
        &mut self,
        nest: &Nest,
        block: &'f Block,
        mut position: usize,
        is_conditional: bool,
        found: &mut Vec<Temporary>,
    ) {
        let mut starts = Vec::new();
        let mut last_uses = FxHashMap::default();
        for stmt in &block.stmts {
            starts.push(position);
            position += 1 + stmt.blocks.iter().map(Block::size).sum::<usize>();
            stmt.each_use(&mut |value| _ = last_uses.insert(self.pass.aliases.class(value), position - 1));
        }
        for (stmt, from) in block.stmts.iter().zip(starts) {
            match stmt.op {
                Op::For(_) if !is_conditional => {
                    self.find_temporaries(nest, stmt.body(), from + 1, false, found)
                }
                Op::If if !is_conditional => {
                    let [if_true, if_false] = [true, false].map(|truth| stmt.arm(truth));
                    self.find_temporaries(nest, if_true, from + 1, true, found);
                    self.find_temporaries(nest, if_false, from + 1 + if_true.size(), true, found);
                }
                Op::Alloc => {
                    let array = stmt.results[0];
                    let Some(shape) = self.largest_shape(nest, stmt, is_conditional) else { continue };
                    let size =
                        self.b.emit_one(Op::SizeIfFits(self.old.ty(array).dtype()), &shape, Type::INDEX);
                    let until = last_uses.get(&self.pass.aliases.class(array)).copied().unwrap_or(from);
                    found.push(Temporary { array, size, from, until });
                }
                _ => {}
            }
        }
    }

    /// The shape to make an allocation at, if it is to be hoisted.
    fn largest_shape(&mut self, nest: &Nest, alloc: &Stmt, is_conditional: bool) -> Option<Vec<Value>> {
        let array = alloc.results[0];
        if !self.pass.stays(alloc)
            || self.pass.slots.contains_key(&array)
            || self.pass.hoisted.contains_key(&array)
        {
            return None;
        }
        if nest.are_fixed(&alloc.args) {
            // Under a branch it is most often the temporary of an assignment that hardly ever needs one.
            return (!is_conditional).then(|| self.get_all(&alloc.args));
        }
        let &[length] = &alloc.args[..] else { return None };
        let extents = self.ceiling(nest, length, MAX_DEPTH)?;
        let longest = self.get_all(&extents).into_iter().reduce(|a, b| self.b.max(a, b))?;
        Some(vec![longest])
    }

    /// Extents from outside a loop, whose largest a length cannot exceed, as that of a slice cannot.
    fn ceiling(&self, nest: &Nest, length: Value, depth: u32) -> Option<Vec<Value>> {
        let inner = |value| self.ceiling(nest, value, depth.checked_sub(1)?);
        if let Some(larger) =
            nest.range_of(length).map(|(_, stop)| stop).or(nest.definitions.unclamped(length))
        {
            return inner(larger);
        }
        match self.pass.definitions.operation(length)? {
            (Op::Dim(_), _) if !nest.varies(length) => Some(vec![length]),
            (Op::Binary(Binary::Min, _), &[a, b]) => inner(a).or_else(|| inner(b)),
            (Op::Binary(Binary::Sub, _), &[a, b]) if self.pass.ranges[b.index()].low >= 0 => inner(a),
            (Op::Broadcast, &[a, b]) => Some([inner(a)?, inner(b)?].concat()),
            _ => None,
        }
    }
}
