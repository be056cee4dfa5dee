//! What the IR is. Read this file as its specification.
//!
//! A [`Function`] is a tree of [`Block`]s. A value is visible from its definition to the end of its
//! block, nested blocks included; constants are visible everywhere. Signatures below read
//! `(arguments) -> results { block parameters -> what the block yields }`.
//!
//! Indices, extents and strides are `int64`. Strides count an element's parts, not bytes, so a dense
//! complex array has stride 2. A complex element is read, written and yielded as two values.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Const, ContainerOp, DType, Type};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    Value,
    /// Names a `Scope`, for the blocks that break out of it.
    Label,
    FunctionId,
    /// A place in the user's source. The front end keeps the table.
    Loc,
    /// Something to raise or print, with holes for values. The front end keeps the table.
    Site
}

pub type Values = SmallVec<[Value; 4]>;

/// The most values that one check or print may carry.
pub const MAX_PAYLOAD: usize = 62;

/// Function 0 is the entry.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: Vec<Function>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub role: Role,
    pub values: Vec<ValueData>,
    /// Its parameters are the function's, and it yields the function's results.
    pub body: Block,
    pub results: Vec<Type>,
    /// Its own code takes no time to speak of, so it is compiled as quickly as can be.
    pub is_cold: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Role {
    /// Called from outside. Parameters with different numbers here share no memory.
    Entry { sharing: Vec<u32> },
    /// The target of `Call`.
    #[default]
    Callee,
    /// The target of `Call` that is a loop nest from its caller, so that it can be optimised alone.
    Nest,
    /// The target of `Spawn`; its first two parameters are a range of iterations.
    Task,
    /// The target of `Launch`.
    Kernel,
    /// A kernel whose last two parameters are the flags and the words of `kernel_state`.
    SignallingKernel,
}

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    pub ty: Type,
    pub constant: Option<Const>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<Value>,
    pub stmts: Vec<Stmt>,
    pub exit: Exit,
}

#[derive(Clone, Debug, Default)]
pub enum Exit {
    /// Hands values to the statement that owns the block.
    Yield(Vec<Value>),
    /// Leaves an enclosing `Scope` with its results. Source `break`, `continue` and `return` are this.
    Break(Label, Vec<Value>),
    /// Control never gets here: a check before it always fails, or a loop never ends.
    #[default]
    Unreachable,
    /// A hole that the front end fills once it knows the types where paths meet.
    Pending(u32),
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub blocks: Vec<Block>,
    pub loc: Loc,
}

/// Where the iterations of a loop or an array operation run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Place {
    #[default]
    Serial,
    Threads,
    Device,
}

/// How far a float operation may stray from IEEE 754.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Math {
    #[default]
    Strict,
    Reassociate,
    Fast,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LoopInfo {
    /// Other than `Serial`, this is a `prange` that has not been analysed yet.
    pub place: Place,
    /// No iteration touches memory that another writes.
    pub independent: bool,
    /// It is a `prange` in a region, and so serial, unless a device can use it after all.
    pub is_inner_prange: bool,
    /// Its carried values are totals whose terms may be taken in any order.
    pub reorders: bool,
    pub heat: Heat,
}

/// How much effort a loop's code deserves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Heat {
    #[default]
    Hot,
    /// A general version, which a correct program may need. It is compiled as it stands.
    Cool,
    /// It is brief or hardly ever runs, so it is compiled as quickly as can be.
    Cold,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct GridInfo {
    pub rank: u8,
    pub place: Place,
    /// The combining block is not commutative: its first half must come from earlier iterations.
    pub ordered: bool,
    /// Each iteration is already a whole worker's share.
    pub coarse: bool,
    /// The body is the user's, who may have promised independence that does not hold.
    pub promised: bool,
    pub heat: Heat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    /// Bitwise, which for a boolean is logical.
    Not,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// To the nearest whole number, ties to even.
    Rint,
    LeadingZeros,
    CountOnes,
}

/// Integers wrap. Every operation is defined for all operands, so any may be moved or speculated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// For integers this truncates, and a divisor of 0 counts as 1.
    Div,
    /// The remainder of `Div`; for floats, C's `fmod`.
    Rem,
    And,
    Or,
    Xor,
    /// Shifts take their count modulo the width.
    Shl,
    Shr,
    /// NaN if either operand is.
    Min,
    Max,
    CopySign,
}

/// With a NaN operand only `Ne` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
}

/// Each gives the old element. After the place, which is as for `Read` or `Load`, come its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// `(operand)`
    Combine(Binary),
    /// `(new)`
    Exchange,
    /// `(expected, new)`, comparing bits.
    CompareExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Global,
    /// Within the work-group.
    Local,
    Group,
}

/// What a statement does to an array's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub reads: bool,
    pub writes: bool,
    /// It writes every element and reads none first, so the old contents are not needed.
    pub replaces: bool,
}

/// A service of the host's runtime. Arguments and results are `int64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    /// `(stream) -> bits`: 32 bits of a serial random stream, which is NumPy's for 0 and Python's for 1.
    RandomBits,
    /// `(seed, stream)`
    RandomSeed,
    /// `(bits, stream) -> old bits`: swaps the normal variate kept between draws; NaN stands for none.
    RandomSpare,
    /// `() -> key`: the seed in the low half, and a count of the regions that drew in the high half.
    RandomRegion,
    /// `(new) -> count`: it first sets the count, unless the new one is 0.
    ThreadCount,
    /// `() -> number`: which of a region's threads this is.
    ThreadId,
    /// `(iterations, bytes of scratch for each) -> count`: the work-items that keep the device busy.
    DeviceWorkers,
    /// `() -> count`: how many neighbouring work-items should take neighbouring iterations.
    DeviceLanes,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // Scalars. All are pure.
    Unary(Unary),
    Binary(Binary, Math),
    Compare(Compare),
    /// `(condition, if true, if false)`
    Select,
    /// Converts to the result's type as C does. A float that does not fit gives an unspecified integer.
    Cast,
    Bitcast,
    /// `(a, b, c)`: `a * b + c` with one rounding.
    Fma,
    /// `(rare, usual, operands..)`: if `rare`, the platform's maths function of this name, else `usual`.
    Libm(Arc<str>),
    /// `(n, m)`: the extent that two compatible extents broadcast to.
    Broadcast,
    /// `(i, n)`: the index of a broadcast axis, so 0 if `n` is 1, and otherwise `i`.
    Stretch,

    // Ordered effects.
    /// `(holds, payload..)`: fails unless `holds`.
    Check(Site),
    /// `(i, n) -> i`, wrapped if negative. With a site, it fails when that is outside `0..n`.
    Index(Option<Site>),
    /// `(payload..)`
    Print(Site),
    /// An LLVM intrinsic or a device's built-in.
    Extern(Arc<str>),
    Call(FunctionId),
    /// `(arrays and scalars..)`: one of the runtime's routines, which writes this many leading arrays.
    Routine(Arc<str>, u8),
    Service(Service),
    Container(ContainerOp),
    /// `(address, numbers and arrays..)`: calls a C function, which gets a pointer for each array.
    Foreign,
    /// `(address, shape..) -> array`: memory that something outside the program owns.
    Borrow,
    /// `() -> (key, iteration, draw)`: the counter of the next random draw in a region.
    Draw,
    /// Fails if the call has been interrupted.
    Poll,

    // Control.
    /// `(condition) -> results { -> results } { -> results }`
    If,
    /// `() -> results { -> results }`
    Scope(Label),
    /// `(carried..) { carried.. -> carried.. }`: repeats until the block breaks out.
    Loop,
    /// `(start, stop, carried..) -> carried { i, carried.. -> carried.. }`
    For(LoopInfo),
    /// `(extents.., identities..) -> totals { indices.., totals.. -> totals.. } { a.., b.. -> totals.. }`
    ///
    /// Independent iterations over an index space. They may be split into runs that each start from
    /// the identities, and the second block combines two runs. With no totals there is no second block.
    Grid(GridInfo),

    /// A scheduled grid, which becomes a function of its own.
    ///
    /// On threads: `(iterations, work, grain) { start, stop -> }`, where ranges had best be multiples of the
    /// grain. On a device: `(three extents, three sizes of a group or else 0s) { -> }`.
    Region(Place),
    /// An explicit kernel, whose extents are multiples of its group's sizes. Each of these comes in threes:
    /// `(extents, sizes) { global ids, local ids, group ids, sizes -> }`.
    Groups,
    /// Waits for the whole work-group, and makes its stores visible.
    Barrier,

    // Arrays.
    /// `(array)`
    Dim(u8),
    /// `(array)`
    Stride(u8),
    /// `(array, array)`: whether the spans of memory that they lie in meet.
    Overlap,
    /// `(base, shape.., (start, step) for each axis of the base)`. For each axis of the base this lists
    /// the axis of the view that walks along it. A base is never itself a `View`.
    View(Arc<[Option<u8>]>),
    /// `(base, offset, shape.., strides..)`: any other window on the base's memory.
    Restride,
    /// `(shape..) -> array`, uninitialised.
    Alloc,
    /// `(array, indices..) -> element`. The indices are in range, and the array is never a `View`.
    Read,
    /// `(array, indices.., element)`, on the terms of `Read`.
    Write,
    /// `(shape..) -> array { indices.. -> element }`
    Generate(Place),
    /// `(target, shape..) { indices.. -> element }`, as if every element were computed before any store.
    Assign(Place),
    /// `(array or buffer)`
    Retain,
    /// `(array or buffer)`
    Release,
    /// `(array)`: brings the host's copy up to date. Loop level: `(buffer, low address, high address)`.
    Fetch(Access),
    /// `(array) -> array`: the same array, for a region on the device.
    /// Loop level: `(pointer, buffer, low address, high address) -> pointer`.
    Bind(Access),
    /// `() -> array or pointer`: this many elements of the running function's own memory.
    Slot(u32),

    /// `() -> array or pointer`: this many elements that a work-group shares.
    Local(u32),
    Atomic(Atomic),

    // Loop level.
    /// `(shape..) -> (buffer, pointer)`, for elements of this type.
    Allocate(DType),
    /// `(pointer) -> int64`
    Address,
    /// `(n) -> n`, for a stride that is worth testing for 1 in front of a loop.
    LikelyOne,
    /// `(pointer, count) -> pointer`
    Offset,
    /// `(pointer, index)` or `(pointer, index, condition)`. Where the condition fails, the result is any
    /// number. A vector is of neighbouring elements, unless the index is a vector too.
    Load,
    /// `(pointer, index, value)`, or for a vector `(pointer, index, value, condition)`, on the terms of `Load`.
    Store,
    /// `(iterations, work, grain, arguments..)`: runs a task over ranges that cover the iterations.
    Spawn(FunctionId),
    /// `(a region's six sizes, then four values for each pointer, as for Bind, then the scalars)`
    Launch(FunctionId, Arc<[Access]>),
    /// In a kernel: an id in this dimension.
    WorkItem(Id, u8),
    /// `() -> any value`, which nothing will use.
    Blank,

    // Vectors, on the host. The scalar operations from `Unary` to `Fma` apply to them lane by lane.
    /// `(scalar)` for every lane, or `(a scalar for each lane)`
    Pack,
    /// `(vector) -> scalar`
    Lane(u8),
    /// `(a, b)`: these lanes of the two vectors laid end to end.
    Shuffle(Arc<[u8]>),
    /// `(vector of booleans) -> boolean`
    Any,
}

impl Op {
    /// Whether its results depend on its arguments alone, so that it may run anywhere they are visible.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        matches!(self, Unary(_) | Binary(..) | Compare(_) | Select | Cast | Bitcast | Fma | Libm(_))
            || matches!(self, Broadcast | Stretch | Index(None) | WorkItem(..) | Blank)
            || matches!(
                self,
                Dim(_) | Stride(_) | Address | Overlap | LikelyOne | View(_) | Restride | Offset
            )
            || matches!(self, Pack | Lane(_) | Shuffle(_) | Any)
    }

    /// Whether it may change memory that existed before it. Nested blocks are not counted.
    pub fn writes(&self) -> bool {
        use Op::*;
        matches!(self, Write | Assign(_) | Store | Atomic(_) | Call(_) | Routine(..))
            || matches!(self, Spawn(_) | Launch(..) | Fetch(_) | Foreign | Barrier)
    }

    /// Whether it must run even when its results are unused. Nested blocks are not counted.
    pub fn has_effect(&self) -> bool {
        use Op::*;
        self.writes()
            || matches!(self, Check(_) | Index(Some(_)) | Print(_) | Service(_) | Draw | Poll)
            || matches!(self, Extern(_) | Loop | Retain | Release | Container(_) | Borrow)
    }

    /// Whether its first block may run more than once.
    pub fn repeats(&self) -> bool {
        matches!(self, Op::Loop | Op::For(_) | Op::Grid(_) | Op::Generate(_) | Op::Assign(_) | Op::Groups)
    }

    pub fn heat(&self) -> Heat {
        match self {
            Op::For(LoopInfo { heat, .. }) | Op::Grid(GridInfo { heat, .. }) => *heat,
            _ => Heat::Hot,
        }
    }

    pub fn place(&self) -> Place {
        match self {
            Op::For(LoopInfo { place, .. })
            | Op::Grid(GridInfo { place, .. })
            | Op::Generate(place)
            | Op::Region(place)
            | Op::Assign(place) => *place,
            Op::Groups => Place::Device,
            _ => Place::Serial,
        }
    }
}

impl Exit {
    pub fn values(&self) -> &[Value] {
        match self {
            Exit::Yield(values) | Exit::Break(_, values) => values,
            Exit::Unreachable | Exit::Pending(_) => &[],
        }
    }

    pub fn values_mut(&mut self) -> Option<&mut Vec<Value>> {
        match self {
            Exit::Yield(values) | Exit::Break(_, values) => Some(values),
            Exit::Unreachable | Exit::Pending(_) => None,
        }
    }
}

impl Stmt {
    pub fn new(op: Op, args: &[Value], results: &[Value], loc: Loc) -> Self {
        Self { op, args: args.into(), results: results.into(), blocks: Vec::new(), loc }
    }

    /// The arguments whose memory it may change. Some may be scalars.
    pub fn written(&self) -> &[Value] {
        match self.op {
            Op::Routine(_, outputs) => &self.args[..outputs.into()],
            _ if self.op.writes() => &self.args,
            _ => &[],
        }
    }

    /// Visits this statement and all those inside it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        self.blocks.iter().for_each(|block| block.walk(visit));
    }

    pub fn any(&self, test: &impl Fn(&Stmt) -> bool) -> bool {
        test(self) || self.blocks.iter().any(|block| block.any(test))
    }

    /// Visits every use of a value here and inside.
    pub fn each_use(&self, visit: &mut impl FnMut(Value)) {
        self.walk(&mut |stmt| {
            let exits = stmt.blocks.iter().flat_map(|block| block.exit.values());
            stmt.args.iter().chain(exits).for_each(|&value| visit(value));
        });
    }

    /// Visits every value that is defined in its blocks.
    pub fn each_inner_value(&self, visit: &mut impl FnMut(Value)) {
        self.walk(&mut |stmt| {
            for block in &stmt.blocks {
                let results = block.stmts.iter().flat_map(|inner| &inner.results);
                block.params.iter().chain(results).for_each(|&value| visit(value));
            }
        });
    }

    /// The ranges of a loop's leading block parameters, as `(start, stop)`; no start means 0.
    pub fn index_ranges(&self) -> Vec<(Option<Value>, Value)> {
        let extents = match self.op {
            Op::For(_) => return vec![(Some(self.args[0]), self.args[1])],
            Op::Grid(grid) => &self.args[..grid.rank.into()],
            Op::Generate(_) => &self.args[..],
            Op::Assign(_) => &self.args[1..],
            _ => &[],
        };
        extents.iter().map(|&extent| (None, extent)).collect()
    }

    /// Whether it may end in a failure, or in a break to a scope outside.
    pub fn may_leave(&self) -> bool {
        self.any(&|stmt| matches!(stmt.op, Op::Check(_) | Op::Index(Some(_)))) || self.breaks_out()
    }

    /// Whether a block inside breaks to a scope outside.
    pub fn breaks_out(&self) -> bool {
        let mut labels = Vec::new();
        let mut found = false;
        self.walk(&mut |stmt| {
            if let Op::Scope(label) = stmt.op {
                labels.push(label);
            }
            let leaves = |block: &Block| matches!(&block.exit, Exit::Break(to, _) if !labels.contains(to));
            found |= stmt.blocks.iter().any(leaves);
        });
        found
    }
}

impl Block {
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        self.stmts.iter().for_each(|stmt| stmt.walk(visit));
    }

    pub fn any(&self, test: &impl Fn(&Stmt) -> bool) -> bool {
        self.stmts.iter().any(|stmt| stmt.any(test))
    }

    /// How many statements it has, at any depth.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |_| size += 1);
        size
    }

    pub fn has_loop(&self) -> bool {
        self.any(&|stmt| stmt.op.repeats())
    }

    /// Visits this block and all those inside it, outermost first.
    pub fn each_block_mut(&mut self, visit: &mut impl FnMut(&mut Block)) {
        visit(self);
        for block in self.stmts.iter_mut().flat_map(|stmt| &mut stmt.blocks) {
            block.each_block_mut(visit);
        }
    }
}

impl Function {
    pub fn new_value(&mut self, ty: Type) -> Value {
        self.values.push(ValueData { ty, constant: None });
        Value(self.values.len() as u32 - 1)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value.index()].ty
    }

    pub fn constant(&self, value: Value) -> Option<Const> {
        self.values[value.index()].constant
    }

    pub fn int(&self, value: Value) -> Option<i64> {
        self.constant(value)?.as_i64()
    }
}

impl Module {
    /// Counts the statements whose operation passes `test`.
    pub fn count(&self, test: impl Fn(&Op) -> bool) -> usize {
        let mut count = 0;
        for function in &self.functions {
            function.body.walk(&mut |stmt| count += usize::from(test(&stmt.op)));
        }
        count
    }
}
