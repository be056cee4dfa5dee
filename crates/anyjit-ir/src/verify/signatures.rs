//! The signature of every operation, as `ir/op.rs` gives it in words.
//!
//! The `match` has no default, so a new operation cannot be left out. An operation that exists at both levels
//! is told apart by whether it takes or gives an array.

use smallvec::smallvec;

use super::composites::check_composite;
use super::operands::{Operands, Part, Types, Wanted};
use super::{Checked, Problem};
use crate::{
    Access, ArrayType, Atomic, Binary, Collective, ContainerOp, DType, Exact, Function, FunctionId, HANDLE,
    MAX_PAYLOAD, Module, Op, Place, PointerType, Role, Space, Stmt, Type, Unary,
};

/// A device's region begins with three extents, three sizes of a group, and its work.
const LAUNCH_SIZES: usize = 7;
/// A region on threads begins with its iterations, its work, its grain and whether it is ordered.
const SPAWN_SIZES: usize = 4;
/// What follows a pointer that goes to a device: its buffer, its span, and whether all of that is stored.
const BINDING: [Type; 4] = [Type::Buffer, Type::INDEX, Type::INDEX, Type::BOOL];

/// What one of a statement's blocks must take and yield.
pub struct BlockSignature {
    pub params: Types,
    pub yields: Types,
}

/// Checks a statement's arguments and results, and gives the signatures of its blocks.
pub fn check_signature(module: &Module, function: &Function, stmt: &Stmt) -> Checked<Vec<BlockSignature>> {
    let mut checker = Checker {
        module,
        args: Operands::new(function, Part::Argument, &stmt.args),
        results: Operands::new(function, Part::Result, &stmt.results),
        blocks: Vec::new(),
    };
    checker.check(function, stmt)?;
    checker.args.finish()?;
    checker.results.finish()?;
    Ok(checker.blocks)
}

pub(super) fn in_range(holds: bool, what: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(Problem::OutOfRange(what)) }
}

fn indices(count: usize) -> Types {
    smallvec![Type::INDEX; count]
}

fn element_of(array: ArrayType) -> Types {
    smallvec![Type::Scalar(array.dtype.part()); array.dtype.parts()]
}

fn parameters_of(function: &Function) -> impl ExactSizeIterator<Item = Type> {
    function.body.params.iter().map(|&param| function.ty(param))
}

struct Checker<'a> {
    module: &'a Module,
    args: Operands<'a>,
    results: Operands<'a>,
    blocks: Vec<BlockSignature>,
}

impl<'a> Checker<'a> {
    fn check(&mut self, function: &Function, stmt: &Stmt) -> Checked {
        let Self { args, results, .. } = self;
        match &stmt.op {
            Op::Unary(op) => self.uniform(
                1,
                match op {
                    Unary::Neg | Unary::Abs => Wanted::Number,
                    Unary::Not | Unary::LeadingZeros | Unary::CountOnes => Wanted::Integer,
                    Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Rint => Wanted::Float,
                },
            ),
            &Op::Binary(op, _) => self.uniform(2, operand_of(op)),
            &Op::Fits(op) => {
                in_range(op.may_overflow(), "operator")?;
                let ty = results.take(Wanted::Integer)?;
                in_range(ty.dtype() == DType::Bool, "type")?;
                args.several(2, Wanted::Like(ty.with_dtype(DType::I64)))
            }
            &Op::Exact(op, _) => self.exact(op),
            Op::Fma => self.uniform(3, Wanted::Float),
            Op::Compare(_) => {
                let ty = args.take(Wanted::Number)?;
                args.like(ty)?;
                results.like(ty.with_dtype(DType::Bool))
            }
            Op::Select => {
                let ty = results.take(Wanted::Anything)?;
                args.each_like([ty.with_dtype(DType::Bool), ty, ty])
            }
            Op::Cast | Op::Bitcast => {
                let to = results.take(Wanted::Number)?;
                let from = args.peek().unwrap_or(to).dtype();
                args.like(to.with_dtype(from))?;
                in_range(stmt.op == Op::Cast || from.bits() == to.dtype().bits(), "width")
            }
            &Op::Elementary(_, id) => {
                let ty = results.take(Wanted::Float)?;
                args.like(ty)?;
                let lowering = self.target(id, |role| *role == Role::Lowering)?;
                in_range(parameters_of(lowering).eq([ty]) && lowering.results == [ty], "type")
            }
            Op::Libm(_) => {
                let ty = results.take(Wanted::Float)?;
                args.each_like([Type::BOOL, ty])?;
                args.rest(Wanted::Like(ty))
            }
            Op::Broadcast | Op::Stretch | Op::Index(_) => self.uniform(2, Wanted::Like(Type::INDEX)),
            Op::LikelyOne => self.uniform(1, Wanted::Like(Type::INDEX)),

            Op::Check(_) => {
                args.like(Type::BOOL)?;
                in_range(args.remaining() <= MAX_PAYLOAD, "payload")?;
                args.rest(Wanted::Scalar)
            }
            Op::Print(_) => args.rest(Wanted::Passable),
            Op::Extern(_) => {
                args.rest(Wanted::Scalar)?;
                self.optional_scalar_result()
            }
            Op::Call(call) => {
                let callee = self.target(call.callee, |role| role.is_callee() || *role == Role::Nest)?;
                self.args.each_like(parameters_of(callee))?;
                self.results.each_like(callee.results.iter().copied())
            }
            &Op::Routine(_, outputs) => {
                if args.peek().is_some_and(Type::is_array) {
                    args.several(outputs.into(), Wanted::Array)?;
                }
                args.rest(Wanted::Passable)
            }
            Op::Service(_) | Op::SizeIfFits(_) => {
                args.rest(Wanted::Like(Type::INDEX))?;
                results.indices(1)
            }
            &Op::Container(op) => self.container(op),
            Op::Foreign => {
                args.indices(1)?;
                args.rest(Wanted::Passable)?;
                self.optional_scalar_result()
            }
            Op::Borrow => match results.peek() {
                Some(Type::Array(_)) => args.indices(1 + results.array()?.rank()),
                _ => {
                    args.indices(1)?;
                    results.like(Type::Buffer)?;
                    results.pointer().map(drop)
                }
            },
            Op::Lanes => results.indices(1),
            Op::Butterfly | Op::Collective(Collective::Shuffle) => {
                let word = Type::Scalar(DType::U32);
                args.like(word)?;
                args.like(word)?;
                results.like(word)
            }
            Op::Collective(Collective::Ballot) => {
                args.like(Type::BOOL)?;
                results.like(Type::Scalar(DType::U32))
            }
            Op::Collective(Collective::Barrier) | Op::Fence => Ok(()),
            Op::Draw => results.indices(3),
            Op::Poll | Op::Barrier | Op::SyncArguments => Ok(()),

            Op::If => {
                args.like(Type::BOOL)?;
                let yields = results.rest_as_types();
                self.block(Types::new(), yields.clone());
                self.block(Types::new(), yields);
                Ok(())
            }
            Op::Scope(_) => {
                let yields = results.rest_as_types();
                self.block(Types::new(), yields);
                Ok(())
            }
            Op::Loop => {
                let carried = args.rest_as_types();
                self.block(carried.clone(), carried);
                Ok(())
            }
            Op::For(_) => self.counted_loop(2, 1).map(drop),
            Op::Grid(info) => {
                let accumulators = self.counted_loop(info.rank.into(), info.rank.into())?;
                // A reduction of something with no parts, such as an empty tuple, may keep its combiner.
                if !accumulators.is_empty() || stmt.blocks.len() == 2 {
                    self.block(accumulators.repeat(2).into(), accumulators);
                }
                Ok(())
            }
            Op::Region(Place::Serial) => Err(Problem::OutOfRange("place")),
            Op::Region(Place::Threads) => self.region(SPAWN_SIZES, 2),
            Op::Region(Place::Device) => self.region(LAUNCH_SIZES, 0),
            Op::Groups => self.region(6, 12),

            &Op::Dim(axis) | &Op::Stride(axis) => {
                in_range(axis < args.array()?.rank, "axis")?;
                results.indices(1)
            }
            Op::Overlap => {
                args.several(2, Wanted::Array)?;
                results.like(Type::BOOL)
            }
            Op::View(walkers) => {
                let base = args.array()?;
                let rank = results.peek().filter(|ty| ty.is_array()).map_or(0, |ty| ty.array().rank);
                results.like(Type::Array(ArrayType { rank, ..base }))?;
                let walks_own_axes = walkers.iter().flatten().all(|&walker| walker < rank);
                in_range(walkers.len() == base.rank() && walks_own_axes, "list of axes")?;
                args.indices(usize::from(rank) + 2 * base.rank())
            }
            Op::Restride => {
                args.array()?;
                args.indices(1 + 2 * results.array()?.rank())
            }
            Op::Alloc => args.indices(results.array()?.rank()),
            Op::Read => {
                let array = args.array()?;
                args.indices(array.rank())?;
                results.element(array.dtype)
            }
            Op::Write => {
                let array = args.array()?;
                args.indices(array.rank())?;
                args.element(array.dtype)
            }
            Op::Generate(_) | Op::Assign(_) => {
                let array = if let Op::Assign(_) = stmt.op { args.array()? } else { results.array()? };
                args.indices(array.rank())?;
                let mut yields = element_of(array);
                let yielded = stmt.blocks.first().map_or(0, |body| body.exit.values().len());
                if matches!(stmt.op, Op::Assign(_)) && yielded > yields.len() {
                    yields.push(Type::BOOL);
                }
                self.block(indices(array.rank()), yields);
                Ok(())
            }
            &Op::Composite(op) => {
                check_composite(op, args)?;
                self.block(Types::new(), Types::new());
                Ok(())
            }
            Op::Retain | Op::Release => match args.peek() {
                Some(Type::Array(_)) => args.array().map(drop),
                _ => args.like(Type::Buffer),
            },
            Op::Fetch(_) => match args.peek() {
                Some(Type::Array(_)) => args.array().map(drop),
                _ => args.each_like([Type::Buffer, Type::INDEX, Type::INDEX]),
            },
            Op::Bind(_) => {
                let is_array_level = args.peek().is_some_and(Type::is_array);
                results.like(args.take(if is_array_level { Wanted::Array } else { Wanted::Pointer })?)?;
                if is_array_level { args.like(Type::BOOL) } else { args.each_like(BINDING) }
            }
            Op::Slot(_) => self.own_memory(Space::Private),
            Op::Local(count) => {
                args.indices(if count.is_some() { 0 } else { 2 })?;
                self.own_memory(Space::Local)
            }
            &Op::Atomic(op) => self.atomic(op),

            &Op::Allocate(dtype) => {
                args.rest(Wanted::Like(Type::INDEX))?;
                results.each_like([Type::Buffer, Type::pointer(dtype.part(), Space::Global)])
            }
            Op::Address => {
                args.pointer()?;
                results.indices(1)
            }
            Op::Offset => {
                let from = args.pointer()?;
                args.indices(1)?;
                let element = results.peek().map_or(from.element, Type::dtype);
                results.like(Type::Pointer(PointerType { element, ..from }))
            }
            Op::Load => {
                let lanes = results.peek().and_then(Type::lanes);
                let element = self.place(lanes)?;
                self.results.like(element)?;
                self.optional_condition(element)
            }
            Op::Store => {
                let lanes = stmt.args.get(2).and_then(|&value| function.ty(value).lanes());
                let element = self.place(lanes)?;
                self.args.like(element)?;
                if lanes.is_some() { self.optional_condition(element) } else { Ok(()) }
            }
            &Op::Spawn(id) => {
                let task = self.target(id, |role| matches!(role, Role::Task))?;
                self.args.indices(SPAWN_SIZES)?;
                self.args.each_like(parameters_of(task).skip(2))
            }
            Op::Launch(id, accesses) => self.launch(*id, accesses),
            &Op::WorkItem(_, dimension) => {
                in_range(dimension < 3, "dimension")?;
                results.indices(1)
            }
            Op::Blank => results.take(Wanted::Anything).map(drop),

            Op::Pack => {
                let vector = results.take(Wanted::Vector)?;
                let count = if args.remaining() == 1 { 1 } else { vector.lanes().unwrap_or(1) };
                args.several(count.into(), Wanted::Like(Type::Scalar(vector.dtype())))
            }
            &Op::Lane(lane) => {
                let vector = args.take(Wanted::Vector)?;
                in_range(Some(lane) < vector.lanes(), "lane")?;
                results.like(Type::Scalar(vector.dtype()))
            }
            Op::Shuffle(lanes) => {
                let vector = args.take(Wanted::Vector)?;
                args.like(vector)?;
                in_range(lanes.iter().all(|&lane| Some(lane / 2) < vector.lanes()), "lane")?;
                results.like(Type::Vector(vector.dtype(), lanes.len() as u8))
            }
            Op::Any => {
                let lanes = args.peek().and_then(Type::lanes).unwrap_or(1);
                args.like(Type::Vector(DType::Bool, lanes))?;
                results.like(Type::BOOL)
            }
        }
    }

    fn block(&mut self, params: Types, yields: Types) {
        self.blocks.push(BlockSignature { params, yields });
    }

    /// Operands and a result that all have one type.
    fn uniform(&mut self, operands: usize, wanted: Wanted) -> Checked {
        let ty = self.results.take(wanted)?;
        self.args.several(operands, Wanted::Like(ty))
    }

    fn exact(&mut self, op: Exact) -> Checked {
        let word = Wanted::Like(Type::Scalar(DType::U64));
        match op {
            Exact::Binary(op) if op.may_overflow() => self.uniform(2, Wanted::Like(Type::INDEX)),
            Exact::Binary(op) => {
                in_range(matches!(op, Binary::And | Binary::Or | Binary::Xor | Binary::Shr), "operator")?;
                self.uniform(2, Wanted::Integer)
            }
            Exact::Cast if self.args.peek() == Some(Type::INDEX) => {
                self.args.indices(1)?;
                self.results.several(1, word)
            }
            Exact::Cast => {
                self.args.several(1, word)?;
                self.results.indices(1)
            }
            Exact::Large => {
                self.args.several(self.args.remaining().max(2), word)?;
                self.results.indices(1)
            }
            Exact::Use => self.args.several(1, Wanted::Integer),
        }
    }

    fn optional_scalar_result(&mut self) -> Checked {
        self.results.several(self.results.remaining().min(1), Wanted::Scalar)
    }

    fn target(&self, id: FunctionId, accepts: fn(&Role) -> bool) -> Checked<&'a Function> {
        let target = self.module.functions.get(id.index());
        target.filter(|target| accepts(&target.role)).ok_or(Problem::WrongTarget(id))
    }

    /// Gives the types of what the loop carries.
    fn counted_loop(&mut self, bounds: usize, rank: usize) -> Checked<Types> {
        let carried = self.results.rest_as_types();
        self.args.indices(bounds)?;
        self.args.each_like(carried.iter().copied())?;
        let mut params = indices(rank);
        params.extend_from_slice(&carried);
        self.block(params, carried.clone());
        Ok(carried)
    }

    fn region(&mut self, sizes: usize, params: usize) -> Checked {
        self.block(indices(params), Types::new());
        self.args.indices(sizes)
    }

    fn own_memory(&mut self, space: Space) -> Checked {
        match self.results.peek() {
            Some(Type::Array(_)) => self.results.array().map(drop),
            other => self.results.like(Type::pointer(other.map_or(DType::U8, Type::dtype), space)),
        }
    }

    fn launch(&mut self, id: FunctionId, accesses: &[Access]) -> Checked {
        let kernel = self.target(id, |role| matches!(role, Role::Kernel | Role::SignallingKernel))?;
        // The driver passes the flags and the words itself.
        let own = if kernel.role == Role::SignallingKernel { 2 } else { 0 };
        let passed = kernel.body.params.len().saturating_sub(own);
        in_range(accesses.len() <= passed, "list of accesses")?;
        self.args.indices(LAUNCH_SIZES)?;
        for (at, param) in parameters_of(kernel).take(passed).enumerate() {
            self.args.like(param)?;
            if at < accesses.len() {
                self.args.each_like(BINDING)?;
            }
        }
        Ok(())
    }

    /// The pointer and index of a load or a store, and so the type of what it moves.
    fn place(&mut self, lanes: Option<u8>) -> Checked<Type> {
        let element = self.args.pointer()?.element;
        let moved = lanes.map_or(Type::Scalar(element), |lanes| Type::Vector(element, lanes));
        let is_gather = self.args.peek().is_some_and(|index| index.lanes().is_some());
        self.args.like(if is_gather { moved.with_dtype(DType::I64) } else { Type::INDEX })?;
        Ok(moved)
    }

    fn optional_condition(&mut self, moved: Type) -> Checked {
        self.args.several(self.args.remaining().min(1), Wanted::Like(moved.with_dtype(DType::Bool)))
    }

    fn atomic(&mut self, op: Atomic) -> Checked {
        let element = match self.args.peek() {
            Some(Type::Array(array)) => {
                self.args.array()?;
                self.args.indices(array.rank())?;
                Type::Scalar(array.dtype)
            }
            _ => self.place(None)?,
        };
        in_range(element.dtype().bytes() >= 4 && !element.dtype().is_complex(), "width")?;
        match op {
            Atomic::Combine(_) | Atomic::Exchange => self.args.like(element)?,
            Atomic::CompareExchange => self.args.each_like([element, element])?,
        }
        self.results.like(element)
    }

    fn container(&mut self, op: ContainerOp) -> Checked {
        let Self { args, results, .. } = self;
        let op = match op {
            ContainerOp::Null => ContainerOp::New,
            ContainerOp::GetField | ContainerOp::Peek => ContainerOp::Get,
            ContainerOp::SetField => ContainerOp::Set,
            _ => op,
        };
        let first = if op == ContainerOp::New { results.peek() } else { args.peek() };
        let is_array_level = first.is_some_and(Type::is_array);
        let handle = if is_array_level { Type::Array(HANDLE) } else { Type::Buffer };
        if op != ContainerOp::New {
            args.like(handle)?;
        }
        match op {
            ContainerOp::New if is_array_level => results.like(handle),
            ContainerOp::New => results.each_like([handle, Type::pointer(HANDLE.dtype, Space::Global)]),
            ContainerOp::Length | ContainerOp::State => results.indices(1),
            ContainerOp::SetState => args.indices(1),
            ContainerOp::Get | ContainerOp::Set => {
                args.indices(1)?;
                let has_buffer_word = args.remaining() > usize::from(op == ContainerOp::Set);
                let item = if !is_array_level {
                    Wanted::Passable
                } else if has_buffer_word {
                    args.indices(1)?;
                    Wanted::Array
                } else {
                    Wanted::Like(Type::INDEX)
                };
                if op == ContainerOp::Get { results.take(item) } else { args.take(item) }.map(drop)
            }
            _ => {
                args.rest(Wanted::Passable)?;
                results.indices(1)
            }
        }
    }
}

fn operand_of(op: Binary) -> Wanted {
    use Binary::*;
    match op {
        Add | Sub | Mul | Div | Rem | Min | Max => Wanted::Number,
        And | Or | Xor | Shl | Shr => Wanted::Integer,
        CopySign => Wanted::Float,
    }
}
