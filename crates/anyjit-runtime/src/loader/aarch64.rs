//! The stubs and relocations of AArch64, in the small code model.
//!
//! Code reaches an address in two instructions: `adrp` finds its page of 4 KiB, whatever size the system's pages
//! have, and the next adds its offset in that page. Each has a relocation that fills in its immediate.

use object::{Architecture, elf};

use super::{Addresses, LoadError, malformed, patch};

pub const ARCHITECTURE: Architecture = Architecture::Aarch64;
/// `ldr x16, #8` and `br x16`, before the eight bytes of the address. A call may change x16 on its way.
pub const JUMP: [u8; 8] = (0xd61f_0200_5800_0050_u64).to_le_bytes();

pub fn relocate(
    image: &mut [u8],
    at: usize,
    kind: elf::RelocationType,
    to: &Addresses,
) -> Result<(), LoadError> {
    let immediate = match kind {
        elf::R_AARCH64_ABS64 => return patch(image, at, &to.symbol.to_le_bytes()),
        elf::R_AARCH64_PREL32 => signed_field(to.symbol.wrapping_sub(to.place), 32)?,
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => {
            signed_field(to.callee.wrapping_sub(to.place) >> 2, 26)?
        }
        elf::R_AARCH64_ADR_PREL_PG_HI21 => pages_between(to.place, to.symbol)?,
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => offset_in_page(to.symbol, 1)?,
        elf::R_AARCH64_LDST16_ABS_LO12_NC => offset_in_page(to.symbol, 2)?,
        elf::R_AARCH64_LDST32_ABS_LO12_NC => offset_in_page(to.symbol, 4)?,
        elf::R_AARCH64_LDST64_ABS_LO12_NC => offset_in_page(to.symbol, 8)?,
        elf::R_AARCH64_LDST128_ABS_LO12_NC => offset_in_page(to.symbol, 16)?,
        elf::R_AARCH64_ADR_GOT_PAGE => pages_between(to.place, to.slot)?,
        elf::R_AARCH64_LD64_GOT_LO12_NC => offset_in_page(to.slot, 8)?,
        _ => return Err(malformed("a relocation is of an unknown kind")),
    };
    // LLVM leaves the field zero. If the word is outside the image, `patch` says so.
    let word = image.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |&bytes| u32::from_le_bytes(bytes));
    patch(image, at, &(word | immediate).to_le_bytes())
}

/// The low bits of a number, which must fit in them.
fn signed_field(number: i64, bits: u32) -> Result<u32, LoadError> {
    match number >> (bits - 1) {
        0 | -1 => Ok(number as u32 & (u32::MAX >> (32 - bits))),
        _ => Err(malformed("a jump is too far")),
    }
}

/// The immediate of `adrp`, whose two lowest bits lie apart from the rest.
fn pages_between(from: i64, to: i64) -> Result<u32, LoadError> {
    let pages = signed_field((to >> 12) - (from >> 12), 21)?;
    Ok(((pages & 3) << 29) | ((pages >> 2) << 5))
}

/// The immediate of a load, a store or an `add`, which counts in units of the size that is accessed.
fn offset_in_page(address: i64, unit: u32) -> Result<u32, LoadError> {
    let offset = address as u32 & 0xfff;
    if !offset.is_multiple_of(unit) {
        return Err(malformed("a constant is not aligned"));
    }
    Ok((offset / unit) << 10)
}
