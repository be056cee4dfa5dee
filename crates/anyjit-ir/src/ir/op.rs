//! Each operation, declared once. `effects.rs` says what may be assumed of it, and `operands.rs` names its arguments.
//!
//! A signature reads `(arguments) -> results { block parameters -> what the block yields }`.

use std::sync::Arc;

use strum::{Display, EnumDiscriminants, EnumIter, EnumString};

use crate::{CallInfo, Composite, ContainerOp, DType, Elementary, FunctionId, Label, Site};

/// An [`Opcode`] is one of these without its attributes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, EnumDiscriminants)]
#[strum_discriminants(
    name(Opcode),
    derive(Hash, Display, EnumIter, EnumString),
    strum(serialize_all = "snake_case")
)]
pub enum Op {
    // Scalars. All are pure.
    /// `(a)`
    Unary(Unary),
    /// `(a, b)`, of one type.
    Binary(Binary, Math),
    /// `(a, b) -> boolean`
    Compare(Compare),
    /// `(condition, if true, if false)`
    Select,
    /// Converts to the result's type as C does. A float that does not fit gives an unspecified integer.
    Cast,
    /// The same bits, as the result's type.
    Bitcast,
    /// `(a, b) -> boolean`, of `int64`s: whether this sum, difference, product or left shift does not wrap.
    Fits(Binary),
    /// `(a, b, c)`: `a * b + c` with one rounding.
    Fma,
    /// `(a)`: an elementary function, and its lowering.
    Elementary(Elementary, FunctionId),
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
    /// An operation on Python's integers, which may fail here if they overflow. The first pass lowers it.
    Exact(Exact, Site),
    /// `(payload..)`
    Print(Site),
    /// An LLVM intrinsic or a device's built-in.
    Extern(Arc<str>),
    /// `(arguments..) -> results`
    Call(CallInfo),
    /// `(arrays and scalars..)`: one of the runtime's routines, which writes this many leading arrays.
    Routine(Arc<str>, u8),
    /// A small request to the host's runtime.
    Service(Service),
    /// An operation on a list, dict, set or generator.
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
    /// `(extents.., identities..) -> results { indices.., accumulators.. -> results } { a.., b.. -> results }`
    ///
    /// Independent iterations over an index space, whose carried values are its *accumulators*.
    /// They may be split into *chunks* that each start from the identities, and the second block, the
    /// *combiner*, joins the accumulators of two chunks. With no accumulators there is no combiner.
    Grid(GridInfo),

    /// A scheduled grid, which becomes a function of its own.
    ///
    /// On threads: `(iterations, work, grain, is ordered) { start, stop -> }`, where ranges had best be multiples
    /// of the grain. The last is a constant, and if it is 1, the failure that is reported is the earliest. One such
    /// region inside another is serial, unless the outer one has just one iteration.
    ///
    /// On a device: `(three extents, three sizes of a group or else 0s, work) { -> }`.
    Region(Place),
    /// An explicit kernel, whose extents are multiples of its group's sizes. Each of these comes in threes:
    /// `(extents, sizes) { global ids, local ids, group ids, sizes -> }`.
    Groups,
    /// Waits for the whole work-group, and makes its stores visible.
    Barrier,
    /// `(value, distance) -> value`, of `uint32`s: that of the work-item whose local id is this one's xor a distance
    /// under [`Op::Lanes`]. Like a barrier, it must be reached by the whole work-group.
    Butterfly,
    /// `() -> int64`: a power of two, which is how many neighbouring work-items a `Butterfly` reaches.
    Lanes,
    /// What work-items do together. Until `linearise`, some of a group may miss it; after that, none may.
    Collective(Collective),
    /// No work-item on the device sees this one's later accesses to memory before its earlier ones.
    Fence,

    // Arrays.
    /// `(array)`: the extent of this axis.
    Dim(u8),
    /// `(array)`: the stride of this axis.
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
    /// `(shape..) -> int64`: how many elements an array of this type has, or a negative number if there is no memory
    /// for it. That number is the payload of a check at [`Site::NO_MEMORY`].
    SizeIfFits(DType),
    /// `(array, indices..) -> element`. The indices are in range, and the array is never a `View`.
    Read,
    /// `(array, indices.., element)`, on the terms of `Read`.
    Write,
    /// `(shape..) -> array { indices.. -> element }`
    Generate(Place),
    /// `(target, shape..) { indices.. -> element }`, as if every element were computed before any store.
    /// The block may yield a boolean after the element, which is then stored only if that is true.
    Assign(Place),
    /// `(target, operands..) { -> }`: a named operation on whole arrays. The block is its lowering.
    Composite(Composite),
    /// `(array or buffer)`: adds a reference.
    Retain,
    /// `(array or buffer)`: drops a reference, and frees the memory with the last.
    Release,
    /// `(array)`: brings the host's copy up to date. Loop level: `(buffer, low address, high address)`.
    Fetch(Access),
    /// `()`: brings the entry's arguments up to date where they live, for a C function to read and change.
    SyncArguments,
    /// `(array, stores all) -> array`: the same array, for a region on the device. The boolean says that the
    /// region is sure to store every byte of the array's span.
    /// Loop level: `(pointer, buffer, low address, high address, stores all) -> pointer`.
    Bind(Access),
    /// `() -> array or pointer`: this many elements of the running function's own memory.
    Slot(u32),
    /// `() -> array or pointer`: this many elements that a work-group shares. With no constant, they are a part of
    /// the memory that the launch sizes: `(count, offset in 8-byte words)`.
    Local(Option<u32>),
    /// `(place.., operands..) -> element`: an update that no other worker can interrupt.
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
    /// number. A vector is of neighbouring elements, unless the index is a vector too. On a device it must be aligned.
    Load,
    /// `(pointer, index, value)`, or for a vector `(pointer, index, value, condition)`, on the terms of
    /// `Load`.
    Store,
    /// `(a region's four sizes, arguments..)`: runs a task over ranges that cover the iterations.
    Spawn(FunctionId),
    /// `(a region's sizes and work, then five values for each pointer, as for Bind, then the scalars)`
    Launch(FunctionId, Arc<[Access]>),
    /// In a kernel: an id in this dimension.
    WorkItem(Id, u8),
    /// `() -> any value`, which nothing will use.
    Blank,

    // Vectors. On the host, the scalar operations from `Unary` to `Fma` apply to them lane by lane.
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
    /// Whether it is a check that the program asked for. Allocations and calls can fail too.
    pub fn is_check(&self) -> bool {
        matches!(self, Op::Check(_) | Op::Index(Some(_)))
    }

    /// The site that has its place in a traceback, if it has one.
    pub fn site_mut(&mut self) -> Option<&mut Site> {
        match self {
            Op::Check(Site::NO_MEMORY) => None,
            Op::Check(site) | Op::Exact(_, site) => Some(site),
            Op::Index(site) | Op::Call(CallInfo { site, .. }) => site.as_mut(),
            _ => None,
        }
    }

    /// The function that it calls, or that is its lowering.
    pub fn callee(&self) -> Option<FunctionId> {
        match *self {
            Op::Call(CallInfo { callee, .. }) | Op::Elementary(_, callee) => Some(callee),
            _ => None,
        }
    }

    /// How many statements it stands for, without its blocks.
    pub fn size(&self) -> u32 {
        if let Op::Elementary(..) = self { Elementary::SIZE } else { 1 }
    }

    /// Whether other work-items of the group wait for this one here.
    pub fn is_convergent(&self) -> bool {
        matches!(self, Op::Barrier | Op::Butterfly | Op::Collective(_))
    }

    /// Whether it is a `prange` loop that has not been analysed yet.
    pub fn is_prange(&self) -> bool {
        matches!(self, Op::For(info) if info.place != Place::Serial)
    }

    /// Whether its last arguments are the first values of what its body carries.
    pub fn carries(&self) -> bool {
        matches!(self, Op::Loop | Op::For(_) | Op::Grid(_))
    }

    /// Whether its first block may run more than once.
    pub fn repeats(&self) -> bool {
        matches!(self, Op::Loop | Op::For(_) | Op::Grid(_) | Op::Generate(_) | Op::Assign(_) | Op::Groups)
    }

    /// What is not a counted loop is hot.
    pub fn heat(&self) -> Heat {
        match self {
            Op::For(LoopInfo { heat, .. }) | Op::Grid(GridInfo { heat, .. }) => *heat,
            _ => Heat::Hot,
        }
    }

    /// Where its iterations run.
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

/// Where the iterations of a loop or an array operation run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Place {
    #[default]
    Serial,
    Threads,
    Device,
}

/// How far a float operation may stray from IEEE 754.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Math {
    #[default]
    Strict,
    /// It is a step of a reduction, whose terms may be taken in any order.
    Reassociate,
    /// The user asked for `fastmath`.
    Fast,
}

/// What is known of a `For`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LoopInfo {
    /// Other than `Serial`, this is a `prange` that has not been analysed yet.
    pub place: Place,
    /// No iteration touches memory that another writes.
    pub independent: bool,
    /// It is a `prange` in a region, and so serial, unless a device can use it after all.
    pub is_inner_prange: bool,
    /// It is a `prange` of the library's, which may stay on the host like any array operation.
    pub may_stay: bool,
    /// It is serial, in code that asks for threads, so it may have them if it is proven independent.
    pub may_thread: bool,
    /// Its carried values are accumulators whose terms may be taken in any order.
    pub reorders: bool,
    pub heat: Heat,
}

/// How much effort a loop's code deserves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Heat {
    #[default]
    Hot,
    /// A general version, which a correct program may need. It is compiled as it stands.
    Cool,
    /// It is brief or hardly ever runs, so it is compiled as quickly as can be.
    Cold,
}

/// What is known of a `Grid`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct GridInfo {
    /// How many axes its index space has.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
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
    /// For floats only.
    CopySign,
}

impl Binary {
    /// Whether its result on integers may need more bits than its operands have.
    pub fn may_overflow(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul | Self::Shl)
    }
}

/// An operation on integers of any size. An `int64` or a `uint64` holds the low 64 bits of each, and is *exact* if
/// that is the whole number. Any use needs an exact value, but for these operations, a select, a phi, and a
/// bitcast to the other type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exact {
    /// `(a, b)`, of one type: `Add`, `Sub`, `Mul`, `Shl`, `Shr`, `And`, `Or` or `Xor`. The first four take `int64`s.
    Binary(Binary),
    /// `(a)`: the same number, as the other type.
    Cast,
    /// `(words..)`: a constant that is never exact, in two's complement, from the lowest word.
    Large,
    /// `(a)`, with no result: stands for a use that was folded away.
    Use,
}

/// With a NaN operand only `Ne` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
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

/// A *subgroup* is this many neighbouring work-items, or *lanes*, on every device. A group's last may be shorter.
pub const SUBGROUP_SIZE: i64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Collective {
    /// `(value, lane) -> value`, of `uint32`s: that of a lane which this subgroup has.
    Shuffle,
    /// `(boolean) -> uint32`: a bit for each lane of this subgroup that is here and passes true.
    Ballot,
    /// A barrier for the work-items of the group that reach it.
    Barrier,
}

/// Which of a work-item's numbers is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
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

impl Access {
    pub const READS: Self = Self { reads: true, writes: false, replaces: false };
    pub const UPDATES: Self = Self { reads: true, writes: true, replaces: false };
    pub const REPLACES: Self = Self { reads: false, writes: true, replaces: true };
}

/// A service of the host's runtime. Arguments and results are `int64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Service {
    /// `(stream, is pair) -> bits`: 32 bits of a serial random stream, as the runtime's `random.rs` numbers them, or
    /// twice that.
    RandomBits,
    /// `(seed, stream)`
    RandomSeed,
    /// `(bits, stream) -> old bits`: swaps the normal variate kept between draws; NaN stands for none.
    RandomSpare,
    /// `() -> key`: that of the next region that draws.
    RandomRegion,
    /// `()`: brings the interpreter's generators up to date, for Python code that may be about to run.
    RandomReturn,
    /// `(new) -> count`: it first sets the count, unless the new one is 0.
    ThreadCount,
    /// `() -> number`: which of a region's threads this is.
    ThreadId,
    /// `(iterations, bytes of scratch for each, work) -> count`: the work-items that keep the device busy.
    DeviceWorkers,
    /// `() -> count`: how many neighbouring work-items should take neighbouring iterations.
    DeviceLanes,
    /// `() -> count`: the largest work-group that all of the program's kernels with groups can have.
    DeviceGroupLimit,
    /// `() -> work`: the least that is worth a launch, or 0 if no region may stay on the host for its cost.
    DeviceLeastWork,
    /// `(bytes)`: sizes the local memory of the next launch.
    DeviceLocalBytes,
    /// `(defers)`: whether an exception from a signal's handler is held back, where otherwise a poll fails.
    DeferSignals,
    /// `(holds)`: whether polls pass signals by, while arrays are in a state that no one should see.
    HoldSignals,
    /// `() -> 0 or 1`: takes the exception that has been held back, if there is one.
    TakeInterruption,
    /// `(site) -> 0 or 1`: whether the one that was last taken is of the classes that this site reports.
    InterruptionIs,
    /// `() -> id`: a number below -2³² that no other call has given.
    NewObjectId,
}
