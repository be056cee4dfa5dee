//! Thunks for x86-64, in System V's calling convention and in Microsoft's.

use super::Convention;

pub fn text(handler: usize, data: usize) -> Vec<u8> {
    let instructions = [
        // movabs r10, data
        &[0x49, 0xba][..],
        &data.to_le_bytes(),
        // movabs r11, handler
        &[0x49, 0xbb],
        &handler.to_le_bytes(),
        // jmp [rip], through the address that follows
        &[0xff, 0x25, 0, 0, 0, 0],
        &(spill as *const () as usize).to_le_bytes(),
    ];
    instructions.concat()
}

/// The gap is a word of padding and the return address.
#[cfg(unix)]
pub const CONVENTION: Convention =
    Convention { integer_registers: 6, float_registers: 8, is_positional: false, packs_stack: false, gap: 2 };

// SAFETY: only a thunk comes here, with a handler in r11 and its data in r10. The stack is aligned at the call
// and restored after it, and no register that the caller keeps is touched.
#[cfg(unix)]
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

/// The gap is a word of padding, the return address and the caller's shadow space.
#[cfg(windows)]
pub const CONVENTION: Convention =
    Convention { integer_registers: 4, float_registers: 4, is_positional: true, packs_stack: false, gap: 6 };

// SAFETY: as above. The frame begins after the four words of shadow space that the handler is owed.
#[cfg(windows)]
#[unsafe(naked)]
unsafe extern "C" fn spill() {
    std::arch::naked_asm!(
        "sub rsp, 104",
        "mov [rsp + 32], rcx",
        "mov [rsp + 40], rdx",
        "mov [rsp + 48], r8",
        "mov [rsp + 56], r9",
        "movq [rsp + 64], xmm0",
        "movq [rsp + 72], xmm1",
        "movq [rsp + 80], xmm2",
        "movq [rsp + 88], xmm3",
        "mov rcx, r10",
        "lea rdx, [rsp + 32]",
        "call r11",
        "movq xmm0, rax",
        "add rsp, 104",
        "ret",
    )
}
