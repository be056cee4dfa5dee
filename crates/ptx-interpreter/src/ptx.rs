//! A kernel, decoded once so that running it looks at no text.

mod conversions;
mod decode;
mod floats;
mod integers;
mod order;
mod parse;
mod types;

pub use self::parse::parse;
pub use self::types::{Kind, Type};

pub const WARP_SIZE: usize = 32;

/// One register of each thread in a warp. Bits above an operand's width mean nothing.
pub type Lanes = [u64; WARP_SIZE];
/// An index into a warp's registers. Constants and special registers have one too.
pub type Register = usize;
/// An operation on up to four operands, for all lanes at once.
pub type Function = Box<dyn Fn([&Lanes; 4], &mut Lanes) + Send + Sync>;

/// What an atomic stores, given the old value and its operands.
pub type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

/// These are the first registers, in this order.
pub const SPECIAL_REGISTERS: [&str; 13] = [
    "%tid.x",
    "%tid.y",
    "%tid.z",
    "%ntid.x",
    "%ntid.y",
    "%ntid.z",
    "%ctaid.x",
    "%ctaid.y",
    "%ctaid.z",
    "%nctaid.x",
    "%nctaid.y",
    "%nctaid.z",
    "%laneid",
];

/// Where shared and local memory appear among generic addresses.
pub const SHARED_WINDOW: u64 = 1 << 60;
pub const LOCAL_WINDOW: u64 = 2 << 60;

#[derive(Default)]
pub struct Kernel {
    pub name: String,
    /// The 90 of `.target sm_90`.
    pub architecture: u32,
    /// The size of each parameter.
    pub parameters: Vec<usize>,
    pub instructions: Vec<Instruction>,
    /// For each instruction. Where a warp has diverged, the lowest goes first.
    pub ranks: Vec<usize>,
    pub register_count: usize,
    pub constants: Vec<(Register, u64)>,
    /// The addresses of each shared variable.
    pub shared: Vec<std::ops::Range<usize>>,
    /// Where the shared memory that a launch sizes begins, if it has any.
    pub dynamic_shared: Option<usize>,
    pub local_bytes: usize,
}

pub struct Instruction {
    /// A predicate, and the value that it must have.
    pub guard: Option<(Register, bool)>,
    pub operation: Operation,
    /// For a fault's message.
    pub text: String,
}

pub enum Operation {
    Compute {
        function: Function,
        result: Register,
        operands: [Register; 4],
    },
    /// `mov.b64 {low, high}, whole`
    Unpack {
        parts: Vec<Register>,
        whole: Register,
        bits: u32,
    },
    /// A parameter's address is its number.
    Parameter {
        result: Register,
        address: Register,
        ty: Type,
    },
    Load(Access),
    Store(Access),
    /// The access's one register gets the old value.
    Atomic {
        access: Access,
        function: Update,
        operands: [Register; 2],
    },
    /// The operands are the value, the lane or distance, the bounds and the mask of members.
    Shuffle {
        mode: ShuffleMode,
        result: Register,
        operands: [Register; 4],
    },
    /// The operands are the predicate and the mask of members.
    Ballot {
        result: Register,
        operands: [Register; 2],
    },
    Branch(usize),
    Barrier,
    Fence,
    Exit,
    Trap,
}

pub struct Access {
    pub space: Space,
    pub ty: Type,
    pub base: Register,
    pub offset: u64,
    /// Several for a vector.
    pub registers: Vec<Register>,
}

impl Access {
    pub fn bytes(&self) -> usize {
        self.ty.bytes() * self.registers.len()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Generic,
    Global,
    Shared,
    Local,
}

#[derive(Clone, Copy)]
pub enum ShuffleMode {
    Up,
    Down,
    Butterfly,
    Index,
}

fn lanewise(function: impl Fn(u64, u64, u64, u64) -> u64 + Send + Sync + 'static) -> Function {
    Box::new(move |[a, b, c, d], result| {
        for lane in 0..WARP_SIZE {
            result[lane] = function(a[lane], b[lane], c[lane], d[lane]);
        }
    })
}

fn unary(function: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Function {
    lanewise(move |a, _, _, _| function(a))
}

fn binary(function: impl Fn(u64, u64) -> u64 + Send + Sync + 'static) -> Function {
    lanewise(move |a, b, _, _| function(a, b))
}
