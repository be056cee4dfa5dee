//! Takes allocation out of loops. An array that lives within one iteration and always has one shape is
//! made once, in front of the loop; in a region, that is once for each share of the iterations.
//!
//! Those of one loop that are never in use together take turns in one *room*, as large as the largest of them.
//! A small one with a constant shape goes on the stack. A vector whose length varies, but cannot pass the
//! extent of some other array, is made once at that length, and is called *roomy*.

use anyjit_ir::{Binary, Compare, Const, DType, Exit, Function, Interval, LoopInfo, Op, Stmt, Value};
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

pub fn reuse(function: &mut Function) {
    if !function.body.any(&|stmt| stmt.op == Op::Alloc) {
        return;
    }
    let definitions = Definitions::of(function);
    let aliases = Aliases::of(&definitions);
    let mut pass = Reuse {
        definitions: &definitions,
        escaping: handed_on(function).into_iter().map(|value| aliases.class(value)).collect(),
        aliases,
        made: FxHashMap::default(),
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

struct Reuse<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    /// The classes of the arrays that may outlive the block that makes them.
    escaping: FxHashSet<u32>,
    /// For each old allocation, the memory that was made early for it.
    made: FxHashMap<Value, Value>,
    ranges: Vec<Interval>,
    /// The old allocations that go on the stack, and how many elements each has.
    slots: FxHashMap<Value, u32>,
}

impl Reuse<'_, '_> {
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

/// Memory for some of a loop's arrays.
struct Room {
    dtype: DType,
    shape: Vec<Value>,
    /// The old allocations, and the position in the loop's body of the last statement that uses one.
    tenants: Vec<Value>,
    until: usize,
}

impl<'f> Pass<'f> for Reuse<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Alloc => {
                let ty = r.old.ty(stmt.results[0]).array();
                let memory = match (r.pass.made.get(&stmt.results[0]), r.slot_size(stmt)) {
                    (Some(&early), _) => early,
                    (_, Some(size)) => r.b.slot(ty.dtype, size),
                    _ => return r.copy(stmt),
                };
                let shape = r.get_all(&stmt.args);
                let array = r.b.window(memory, ty, &shape);
                r.set(stmt.results[0], array);
                Ok(())
            }
            Op::For(info) if stmt.any(&|inner| inner.op == Op::Alloc) => {
                let nest = Nest::of(r.pass.definitions, stmt);
                let always = r.b.bool(true);
                r.make_early(&nest, stmt, always);
                // Its iterations may now share an array.
                r.copy_as(stmt, Op::For(LoopInfo { independent: false, ..info }))
            }
            _ => r.copy(stmt),
        }
    }
}

impl<'f> Rewriter<'f, Reuse<'_, 'f>> {
    /// How many elements an allocation has, if it goes on the stack.
    fn slot_size(&self, alloc: &Stmt) -> Option<u32> {
        self.pass.slots.get(&alloc.results[0]).copied()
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

    /// Makes the arrays of a loop and of the loops directly in it.
    ///
    /// An allocation that is never reached may be too large to make, so it gets no elements unless `reached`
    /// holds. That is all that can be told of the way to it in front of the nest.
    fn make_early(&mut self, nest: &Nest, the_loop: &'f Stmt, mut reached: Value) {
        if nest.are_fixed(the_loop.controls()) {
            let (start, stop) = (self.get(the_loop.args[0]), self.get(the_loop.args[1]));
            let runs = self.b.compare(Compare::Lt, start, stop);
            reached = self.b.and(reached, runs);
        }
        let (stmts, mut rooms) = (&the_loop.body().stmts, Vec::new());
        for (at, stmt) in stmts.iter().enumerate() {
            match stmt.op {
                Op::For(_) => self.make_early(nest, stmt, reached),
                Op::Alloc if nest.are_fixed(&stmt.args) => self.find_room(stmts, at, reached, &mut rooms),
                Op::If => {
                    let arms = stmt.blocks.iter().flat_map(|arm| &arm.stmts);
                    arms.for_each(|inner| self.make_roomy(nest, inner));
                }
                _ => self.make_roomy(nest, stmt),
            }
            let goes_on = self.may_get_past(nest, stmt);
            reached = self.b.and(reached, goes_on);
        }
        for Room { dtype, shape, tenants, .. } in rooms {
            let memory = self.b.alloc(dtype, &shape);
            self.pass.made.extend(tenants.into_iter().map(|tenant| (tenant, memory)));
        }
    }

    /// A condition from outside the nest, without which control never gets past this statement.
    fn may_get_past(&mut self, nest: &Nest, stmt: &Stmt) -> Value {
        match stmt.op {
            Op::Check(_) if !nest.varies(stmt.args[0]) => self.get(stmt.args[0]),
            Op::If => {
                let [if_true, if_false] = [true, false].map(|truth| {
                    let arm = stmt.arm(truth);
                    let mut conditions = vec![self.b.bool(matches!(arm.exit, Exit::Yield(_)))];
                    conditions.extend(arm.stmts.iter().map(|inner| self.may_get_past(nest, inner)));
                    self.b.all_of(conditions)
                });
                if nest.varies(stmt.args[0]) {
                    return self.b.or(if_true, if_false);
                }
                let condition = self.get(stmt.args[0]);
                self.b.select(condition, if_true, if_false)
            }
            _ => self.b.bool(true),
        }
    }

    /// Gives the allocation at this position of a loop's body a room that is free by then, or a new one.
    fn find_room(&mut self, body: &[Stmt], at: usize, reached: Value, rooms: &mut Vec<Room>) {
        let alloc = &body[at];
        if !self.pass.stays(alloc)
            || self.slot_size(alloc).is_some()
            || self.pass.made.contains_key(&alloc.results[0])
        {
            return;
        }
        // The loop checks the extents itself.
        let zero = self.b.int(0);
        let clamp = |&extent: &Value| {
            let extent = self.get(extent);
            let extent = self.b.max(extent, zero);
            self.b.select(reached, extent, zero)
        };
        let shape: Vec<Value> = alloc.args.iter().map(clamp).collect();
        let (array, dtype) = (alloc.results[0], self.old.ty(alloc.results[0]).dtype());
        let until = body.iter().rposition(|stmt| self.uses(stmt, array)).unwrap_or(at);
        let free = rooms
            .iter_mut()
            .filter(|room| room.until < at && (room.dtype, room.shape.len()) == (dtype, shape.len()));
        let Some(room) = free.max_by_key(|room| room.shape == shape) else {
            return rooms.push(Room { dtype, shape, tenants: vec![array], until });
        };
        (room.shape, room.until) = (self.larger(&room.shape, &shape), until);
        room.tenants.push(array);
    }

    fn uses(&self, stmt: &Stmt, array: Value) -> bool {
        let (aliases, mut is_used) = (&self.pass.aliases, false);
        stmt.each_use(&mut |value| is_used |= aliases.class(value) == aliases.class(array));
        is_used
    }

    /// The shape with more elements. They are counted in floats, which cannot wrap round to a small number.
    fn larger(&mut self, first: &[Value], second: &[Value]) -> Vec<Value> {
        let b = &mut self.b;
        let [own, other] = [first, second].map(|shape| {
            let one = b.constant(Const::float(DType::F64, 1.0));
            shape.iter().fold(one, |size, &extent| {
                let extent = b.cast(extent, DType::F64);
                b.mul(size, extent)
            })
        });
        let is_smaller = b.compare(Compare::Lt, own, other);
        first.iter().zip(second).map(|(&own, &other)| b.select(is_smaller, other, own)).collect()
    }

    /// Memory that is never touched costs next to nothing, so this is done even for a branch's vector.
    fn make_roomy(&mut self, nest: &Nest, stmt: &Stmt) {
        if let (Op::Alloc, &[length]) = (&stmt.op, &stmt.args[..])
            && self.pass.stays(stmt)
            && nest.varies(length)
            && !self.pass.made.contains_key(&stmt.results[0])
            && let Some(extents) = self.ceiling(nest, length, MAX_DEPTH)
        {
            let longest = self.get_all(&extents).into_iter().reduce(|a, b| self.b.max(a, b));
            let array = self.b.alloc(self.old.ty(stmt.results[0]).dtype(), longest.as_slice());
            self.pass.made.insert(stmt.results[0], array);
        }
    }
}
