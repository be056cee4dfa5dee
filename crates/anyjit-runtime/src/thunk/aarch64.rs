//! Thunks for AArch64. Apple's calling convention differs from the standard one only on the stack.

use super::Convention;

pub const CONVENTION: Convention = Convention {
    integer_registers: 8,
    float_registers: 8,
    is_positional: false,
    packs_stack: cfg!(target_vendor = "apple"),
    gap: 0,
};

pub fn text(handler: usize, data: usize) -> Vec<u8> {
    // The loads are of the three addresses that follow.
    let instructions: [u32; 4] = [
        0x5800_0089, // ldr x9, #16
        0x5800_00aa, // ldr x10, #20
        0x5800_00d0, // ldr x16, #24
        0xd61f_0200, // br x16
    ];
    let addresses = [data, handler, spill as *const () as usize];
    [instructions.map(u32::to_le_bytes).as_flattened(), addresses.map(usize::to_le_bytes).as_flattened()]
        .concat()
}

// SAFETY: only a thunk comes here, with a handler in x10 and its data in x9. The stack stays aligned, and it, the
// frame pointer and the link register are restored. No other register that the caller keeps is touched.
#[unsafe(naked)]
unsafe extern "C" fn spill() {
    std::arch::naked_asm!(
        "stp x29, x30, [sp, #-144]!",
        "mov x29, sp",
        "stp x0, x1, [sp, #16]",
        "stp x2, x3, [sp, #32]",
        "stp x4, x5, [sp, #48]",
        "stp x6, x7, [sp, #64]",
        "stp d0, d1, [sp, #80]",
        "stp d2, d3, [sp, #96]",
        "stp d4, d5, [sp, #112]",
        "stp d6, d7, [sp, #128]",
        "mov x0, x9",
        "add x1, sp, #16",
        "blr x10",
        "fmov d0, x0",
        "ldp x29, x30, [sp], #144",
        "ret",
    )
}
