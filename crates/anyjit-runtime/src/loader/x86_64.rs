//! The stubs and relocations of x86-64.

use object::{Architecture, elf};

use super::{Addresses, LoadError, malformed, patch};

pub const ARCHITECTURE: Architecture = Architecture::X86_64;
/// `jmp [rip + 2]` and padding, before the eight bytes of the address.
pub const JUMP: [u8; 8] = [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc];

pub fn relocate(
    image: &mut [u8],
    at: usize,
    kind: elf::RelocationType,
    to: &Addresses,
) -> Result<(), LoadError> {
    let target = match kind {
        elf::R_X86_64_64 => return patch(image, at, &to.symbol.to_le_bytes()),
        // Code for Windows expects every function to be near, so another library's has its stub for an address.
        elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => to.callee,
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => to.slot,
        _ => return Err(malformed("a relocation is of an unknown kind")),
    };
    let distance =
        i32::try_from(target.wrapping_sub(to.place)).map_err(|_| malformed("a jump is too far"))?;
    patch(image, at, &distance.to_le_bytes())
}
