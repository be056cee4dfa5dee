//! Turns the text of one instruction into an [`Instruction`]. Any modifier that is not known here is refused.

use rustc_hash::FxHashMap;

use super::{
    Access, Function, Instruction, Kind, LOCAL_WINDOW, Operation, Register, SHARED_WINDOW, SPECIAL_REGISTERS,
    ShuffleMode, Space, Type, conversions, floats, integers, lanewise, unary,
};

/// These say how an access is cached or ordered. Threads take turns here, so they change nothing.
const HINTS: [&str; 10] =
    ["nc", "volatile", "relaxed", "acquire", "release", "acq_rel", "cta", "gpu", "sys", "weak"];

/// What each name in a kernel stands for.
#[derive(Default)]
pub struct Names<'t> {
    pub labels: FxHashMap<&'t str, usize>,
    /// The address of each, in its own space.
    pub variables: FxHashMap<&'t str, u64>,
    registers: FxHashMap<&'t str, Register>,
    constants: Vec<(Register, u64)>,
}

impl<'t> Names<'t> {
    pub fn new() -> Self {
        Self { registers: SPECIAL_REGISTERS.into_iter().zip(0..).collect(), ..Self::default() }
    }

    /// How many registers there are, and those that hold constants.
    pub fn into_registers(self) -> (usize, Vec<(Register, u64)>) {
        (self.registers.len(), self.constants)
    }

    pub fn decode(&mut self, text: &'t str) -> Option<Instruction> {
        let (mut name, mut rest) = first_word(text);
        let mut guard = None;
        if let Some(predicate) = name.strip_prefix('@') {
            guard = Some((self.register(predicate.trim_start_matches('!')), !predicate.starts_with('!')));
            (name, rest) = first_word(rest);
        }
        let words: Vec<&str> = name.split('.').collect();
        let operation = self.operation(&words, &split_operands(rest))?;
        Some(Instruction { guard, operation, text: text.split_whitespace().collect::<Vec<_>>().join(" ") })
    }

    fn operation(&mut self, words: &[&str], operands: &[&'t str]) -> Option<Operation> {
        Some(match (words, operands) {
            (["bra"] | ["bra", "uni"], [label]) => Operation::Branch(*self.labels.get(label)?),
            (["ret" | "exit"], []) => Operation::Exit,
            (["trap"], []) => Operation::Trap,
            (["bar" | "barrier", "sync"], ["0"]) => Operation::Barrier,
            (["fence" | "membar", ..], []) => Operation::Fence,
            (["ld", "param", ty], [result, address]) if !address.contains('+') => Operation::Parameter {
                result: self.register(result),
                address: self.register(address.trim_matches(['[', ']'])),
                ty: Type::named(ty)?,
            },
            (["ld", words @ ..], [result, address]) => Operation::Load(self.access(words, address, result)?),
            (["st", words @ ..], [address, value]) => Operation::Store(self.access(words, address, value)?),
            (["atom", words @ .., operator, ty], [result, address, rest @ ..]) => {
                let access = self.access(&[words, &[*ty]].concat(), address, result)?;
                Operation::Atomic {
                    function: update(operator, &access)?,
                    access,
                    operands: self.padded(rest),
                }
            }
            (["shfl", "sync", mode, "b32"], [result, rest @ ..]) if !result.contains('|') => {
                let mode = match *mode {
                    "up" => ShuffleMode::Up,
                    "down" => ShuffleMode::Down,
                    "bfly" => ShuffleMode::Butterfly,
                    "idx" => ShuffleMode::Index,
                    _ => return None,
                };
                Operation::Shuffle { mode, result: self.register(result), operands: self.padded(rest) }
            }
            (["vote", "sync", "ballot", "b32"], [result, rest @ ..]) if !rest.concat().contains('!') => {
                Operation::Ballot { result: self.register(result), operands: self.padded(rest) }
            }
            (["mov", ty], [parts, whole]) if parts.starts_with('{') => {
                let parts = self.vector(parts);
                let bits = Type::named(ty)?.bits / parts.len() as u32;
                Operation::Unpack { parts, whole: self.register(whole), bits }
            }
            (["mov", ty], [whole, parts]) if parts.starts_with('{') => {
                let parts = split_operands(parts.trim_matches(['{', '}']));
                let function = pack(Type::named(ty)?.bits / parts.len() as u32);
                Operation::Compute { function, result: self.register(whole), operands: self.padded(&parts) }
            }
            (_, [result, rest @ ..]) if !operands.iter().any(|text| text.contains(['|', '!', '+'])) => {
                let function = function(words)?;
                Operation::Compute { function, result: self.register(result), operands: self.padded(rest) }
            }
            _ => return None,
        })
    }

    fn access(&mut self, words: &[&str], address: &'t str, values: &'t str) -> Option<Access> {
        let (ty, modifiers) = words.split_last()?;
        let mut space = Space::Generic;
        for &modifier in modifiers {
            match modifier {
                "global" => space = Space::Global,
                "shared" => space = Space::Shared,
                "local" => space = Space::Local,
                "v2" | "v4" => {}
                hint if HINTS.contains(&hint) => {}
                _ => return None,
            }
        }
        let address = address.trim_matches(['[', ']']);
        let (base, offset) = address.split_once('+').unwrap_or((address, "0"));
        let (base, offset) = (self.register(base), literal(offset)?);
        Some(Access { space, ty: Type::named(ty)?, base, offset, registers: self.vector(values) })
    }

    fn register(&mut self, name: &'t str) -> Register {
        let next = self.registers.len();
        let register = *self.registers.entry(name).or_insert(next);
        if register == next
            && let Some(value) = literal(name).or_else(|| self.variables.get(name).copied())
        {
            self.constants.push((register, value));
        }
        register
    }

    fn vector(&mut self, text: &'t str) -> Vec<Register> {
        text.trim_matches(['{', '}']).split(',').map(|name| self.register(name.trim())).collect()
    }

    fn padded<const N: usize>(&mut self, operands: &[&'t str]) -> [Register; N] {
        std::array::from_fn(|at| self.register(operands.get(at).unwrap_or(&"0")))
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""))
}

/// A vector in braces is one operand.
fn split_operands(text: &str) -> Vec<&str> {
    let mut is_in_vector = false;
    let is_separator = |letter| {
        is_in_vector = letter == '{' || is_in_vector && letter != '}';
        letter == ',' && !is_in_vector
    };
    text.split(is_separator).map(str::trim).filter(|operand| !operand.is_empty()).collect()
}

/// Floats are written as their bits.
fn literal(text: &str) -> Option<u64> {
    let text = text.trim_end_matches('U');
    match text.split_at_checked(2) {
        Some(("0x" | "0f" | "0d" | "0F" | "0D", digits)) => u64::from_str_radix(digits, 16).ok(),
        _ => text.parse::<i128>().ok().map(|number| number as u64),
    }
}

fn function(words: &[&str]) -> Option<Function> {
    let (ty, words) = words.split_last()?;
    let ty = Type::named(ty)?;
    let shifted = |by: u64| Some(unary(move |address| address.wrapping_add(by)));
    match words {
        ["mov"] | ["cvta", "global"] | ["cvta", "to", "global"] => Some(unary(|a| a)),
        ["cvta", "shared"] => shifted(SHARED_WINDOW),
        ["cvta", "local"] => shifted(LOCAL_WINDOW),
        ["cvta", "to", "shared"] => shifted(SHARED_WINDOW.wrapping_neg()),
        ["cvta", "to", "local"] => shifted(LOCAL_WINDOW.wrapping_neg()),
        ["selp"] => Some(lanewise(|a, b, condition, _| if condition & 1 == 1 { a } else { b })),
        ["cvt", modifiers @ .., to] => conversions::function(modifiers, Type::named(to)?, ty),
        _ if ty.kind == Kind::Float => floats::function(words, ty),
        _ => integers::function(words, ty),
    }
}

/// Joins parts of this width, the lowest first.
fn pack(bits: u32) -> Function {
    let part = Type { kind: Kind::Unsigned, bits };
    lanewise(move |a, b, c, d| [d, c, b, a].into_iter().fold(0, |high, low| high << bits | part.extend(low)))
}

fn update(operator: &str, access: &Access) -> Option<super::Update> {
    let ty = access.ty;
    let flushes = access.space != Space::Shared;
    let flushed = move |bits| if flushes { floats::flushed(ty, bits) } else { bits };
    Some(match operator {
        "add" if ty.kind == Kind::Float => {
            Box::new(move |old, b, _| flushed(ty.rounded(ty.float(flushed(old)) + ty.float(flushed(b)))))
        }
        "add" => Box::new(|old, b, _| old.wrapping_add(b)),
        "and" => Box::new(|old, b, _| old & b),
        "or" => Box::new(|old, b, _| old | b),
        "xor" => Box::new(|old, b, _| old ^ b),
        "min" => Box::new(move |old, b, _| ty.number(old).min(ty.number(b)) as u64),
        "max" => Box::new(move |old, b, _| ty.number(old).max(ty.number(b)) as u64),
        "exch" => Box::new(|_, b, _| b),
        "cas" => Box::new(move |old, b, c| if ty.extend(old) == ty.extend(b) { c } else { old }),
        _ => return None,
    })
}
