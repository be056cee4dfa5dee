//! Entry points that C can call with any numbers and pointers, made at run time with no LLVM.
//!
//! A thunk loads a handler and its data, and jumps to `spill`. That stores the argument registers below the caller's
//! stack arguments, integers first, and gives the handler the whole *frame*.

#[cfg_attr(target_arch = "aarch64", path = "thunk/aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "thunk/x86_64.rs")]
mod processor;

use crate::{Code, LoadError};

const WORD: usize = 8;

/// It gives the bits of the result, which C gets both as an integer and as a float.
pub type Handler<T> = unsafe extern "C" fn(data: &T, frame: *const u8) -> u64;

#[derive(Clone, Copy)]
pub struct Parameter {
    pub is_float: bool,
    /// 1, 2, 4 or 8.
    pub bytes: usize,
}

/// Where a calling convention puts arguments.
struct Convention {
    integer_registers: usize,
    float_registers: usize,
    /// Whether an argument uses up a register of each kind.
    is_positional: bool,
    /// Whether a narrow argument takes only its own size on the stack.
    packs_stack: bool,
    /// How many words of the frame lie between the registers and the stack arguments.
    gap: usize,
}

impl Convention {
    fn offsets(&self, parameters: &[Parameter]) -> Vec<usize> {
        let registers = self.integer_registers + self.float_registers;
        let mut integers = 0..self.integer_registers;
        let mut floats = self.integer_registers..registers;
        let mut stack_end = WORD * (registers + self.gap);
        let mut offsets = Vec::new();
        for parameter in parameters {
            let (own, other) =
                if parameter.is_float { (&mut floats, &mut integers) } else { (&mut integers, &mut floats) };
            if self.is_positional {
                other.next();
            }
            if let Some(register) = own.next() {
                offsets.push(WORD * register);
                continue;
            }
            let size = if self.packs_stack { parameter.bytes.clamp(1, WORD) } else { WORD };
            let offset = stack_end.next_multiple_of(size);
            offsets.push(offset);
            stack_end = offset + size;
        }
        offsets
    }
}

pub struct Thunk(Code);

impl Thunk {
    /// C may call the thunk for as long as it and `data` both live.
    pub fn new<T>(handler: Handler<T>, data: &T) -> Result<Self, LoadError> {
        Code::of_text(&processor::text(handler as usize, std::ptr::from_ref(data) as usize)).map(Self)
    }

    pub fn address(&self) -> usize {
        self.0.start()
    }

    /// The byte of the frame at which each argument begins. A whole word can be read there, though it may not be
    /// aligned, and above a narrow argument's own bits there is garbage.
    pub fn offsets(parameters: &[Parameter]) -> Vec<usize> {
        processor::CONVENTION.offsets(parameters)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn integers(sizes: &[usize]) -> Vec<Parameter> {
        sizes.iter().map(|&bytes| Parameter { is_float: false, bytes }).collect()
    }

    #[test]
    fn a_packed_stack_aligns_each_argument_to_its_size() {
        let apple = Convention {
            integer_registers: 8,
            float_registers: 8,
            is_positional: false,
            packs_stack: true,
            gap: 0,
        };
        let offsets = apple.offsets(&integers(&[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 4, 2, 8]));
        assert_eq!(offsets[7..], [56, 128, 129, 132, 136, 144]);
    }
}
