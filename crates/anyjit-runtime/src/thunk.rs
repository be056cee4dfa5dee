//! Entry points that C can call with any numbers and pointers, made at run time with no LLVM.
//!
//! A thunk loads a handler and its data, and jumps to `spill`. That stores the argument registers of the
//! System V convention below the caller's stack arguments, and gives the handler the whole *frame*.

use crate::{Code, LoadError};

const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;
/// After the registers come a word of padding and the return address.
const FIRST_STACK_WORD: usize = INTEGER_REGISTERS + FLOAT_REGISTERS + 2;

/// It gives the bits of the result, which C gets both as an integer and as a float.
pub type Handler<T> = unsafe extern "C" fn(data: &T, frame: *const u64) -> u64;

pub struct Thunk(Code);

impl Thunk {
    /// C may call the thunk for as long as it and `data` both live.
    pub fn new<T>(handler: Handler<T>, data: &T) -> Result<Self, LoadError> {
        let text = [
            // movabs r10, data
            &[0x49, 0xba][..],
            &(std::ptr::from_ref(data) as usize).to_le_bytes(),
            // movabs r11, handler
            &[0x49, 0xbb],
            &(handler as usize).to_le_bytes(),
            // jmp [rip], through the address that follows
            &[0xff, 0x25, 0, 0, 0, 0],
            &(spill as *const () as usize).to_le_bytes(),
        ];
        Code::of_text(&text.concat()).map(Self)
    }

    pub fn address(&self) -> usize {
        self.0.start()
    }

    /// The word of the frame that holds each argument. Above a narrow argument's own bits there is garbage.
    pub fn places(are_floats: &[bool]) -> Vec<usize> {
        let mut integers = 0..INTEGER_REGISTERS;
        let mut floats = INTEGER_REGISTERS..INTEGER_REGISTERS + FLOAT_REGISTERS;
        let mut next_on_stack = FIRST_STACK_WORD;
        let mut places = Vec::new();
        for &is_float in are_floats {
            let register = if is_float { floats.next() } else { integers.next() };
            places.push(register.unwrap_or(next_on_stack));
            if register.is_none() {
                next_on_stack += 1;
            }
        }
        places
    }
}

// SAFETY: only a thunk comes here, with a handler in r11 and its data in r10. The stack is aligned at the call
// and restored after it, and no register that the caller keeps is touched.
#[unsafe(naked)]
unsafe extern "C" fn spill() {
    std::arch::naked_asm!(
        "sub rsp, 120",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        "movq [rsp + 48], xmm0",
        "movq [rsp + 56], xmm1",
        "movq [rsp + 64], xmm2",
        "movq [rsp + 72], xmm3",
        "movq [rsp + 80], xmm4",
        "movq [rsp + 88], xmm5",
        "movq [rsp + 96], xmm6",
        "movq [rsp + 104], xmm7",
        "mov rdi, r10",
        "mov rsi, rsp",
        "call r11",
        "movq xmm0, rax",
        "add rsp, 120",
        "ret",
    )
}
