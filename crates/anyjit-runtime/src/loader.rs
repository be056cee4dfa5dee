//! Maps a position-independent x86-64 ELF object into memory, so that running code needs no LLVM.
//!
//! The sections are laid end to end, followed by a *stub* for each symbol that is reached indirectly: a
//! jump through the address that comes after it. Nothing is writable once it is loaded.

use std::collections::HashMap;
use std::ffi::CString;

use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionKind, elf,
};

use crate::{Call, exports};

const ENTRY: &str = "anyjit_entry";
/// `jmp [rip + 2]` and padding, before the eight bytes of the address.
const JUMP: [u8; 8] = [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc];
const STUB_BYTES: usize = 16;
const MAX_ALIGNMENT: u64 = 4096;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("the object cannot be read: {0}")]
    Malformed(String),
    #[error("the symbol {0} is not defined on the host")]
    Undefined(String),
    #[error("code cannot be mapped: {0}")]
    Mapping(std::io::Error),
}

impl From<object::Error> for LoadError {
    fn from(error: object::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

fn malformed(what: &str) -> LoadError {
    LoadError::Malformed(what.into())
}

pub struct Code {
    base: usize,
    length: usize,
    entry: usize,
}

impl Code {
    pub fn load(bytes: &[u8]) -> Result<Self, LoadError> {
        let file = object::File::parse(bytes)?;
        if file.architecture() != Architecture::X86_64 || !cfg!(target_arch = "x86_64") {
            return Err(malformed("only x86-64 code can be loaded"));
        }
        let (mut image, mut starts) = (Vec::new(), HashMap::new());
        let is_loaded = |kind| {
            matches!(
                kind,
                SectionKind::Text
                    | SectionKind::Data
                    | SectionKind::ReadOnlyData
                    | SectionKind::ReadOnlyString
            )
        };
        for section in file.sections().filter(|section| is_loaded(section.kind())) {
            image.resize(image.len().next_multiple_of(section.align().clamp(1, MAX_ALIGNMENT) as usize), 0);
            starts.insert(section.index(), image.len());
            image.extend(section.data()?);
        }
        let first_stub = image.len().next_multiple_of(STUB_BYTES);
        image.resize(first_stub + STUB_BYTES * (file.symbols().count() + 1), 0);
        let mut code = Self::reserve(image.len())?;
        let locate =
            |symbol: &object::Symbol| match symbol.section_index().and_then(|section| starts.get(&section)) {
                Some(start) => Ok((code.base + start).wrapping_add(symbol.address() as usize)),
                None => resolve(symbol.name()?),
            };
        for section in file.sections().filter(|section| starts.contains_key(&section.index())) {
            for (offset, relocation) in section.relocations() {
                let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                else {
                    return Err(malformed("a relocation has no symbol"));
                };
                let symbol = file.symbol_by_index(index)?;
                let (target, stub) = (locate(&symbol)?, first_stub + STUB_BYTES * index.0);
                patch(&mut image, stub, &[JUMP, target.to_le_bytes()].concat())?;
                let at = starts[&section.index()].wrapping_add(offset as usize);
                let target = match r_type {
                    elf::R_X86_64_64 => {
                        patch(
                            &mut image,
                            at,
                            &target.wrapping_add_signed(relocation.addend() as isize).to_le_bytes(),
                        )?;
                        continue;
                    }
                    elf::R_X86_64_PLT32 if symbol.is_undefined() => code.base + stub,
                    elf::R_X86_64_PLT32 | elf::R_X86_64_PC32 => target,
                    elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                        code.base + stub + JUMP.len()
                    }
                    _ => return Err(malformed("a relocation is of an unknown kind")),
                };
                let distance = (target.wrapping_sub(code.base.wrapping_add(at)) as i64)
                    .wrapping_add(relocation.addend());
                patch(
                    &mut image,
                    at,
                    &i32::try_from(distance).map_err(|_| malformed("a jump is too far"))?.to_le_bytes(),
                )?;
            }
        }
        code.entry = locate(&file.symbol_by_name(ENTRY).ok_or_else(|| malformed("it has no entry"))?)?;
        code.fill(&image)?;
        Ok(code)
    }

    fn reserve(length: usize) -> Result<Self, LoadError> {
        let (protection, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: this asks for new pages, wherever the system likes.
        match unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) } {
            libc::MAP_FAILED => Err(LoadError::Mapping(std::io::Error::last_os_error())),
            base => Ok(Self { base: base as usize, length, entry: 0 }),
        }
    }

    fn fill(&mut self, image: &[u8]) -> Result<(), LoadError> {
        // SAFETY: the pages are this value's, as long as the image, and nothing runs in them yet.
        let status = unsafe {
            std::ptr::copy_nonoverlapping(image.as_ptr(), self.base as *mut u8, self.length);
            libc::mprotect(self.base as *mut libc::c_void, self.length, libc::PROT_READ | libc::PROT_EXEC)
        };
        if status == 0 { Ok(()) } else { Err(LoadError::Mapping(std::io::Error::last_os_error())) }
    }

    pub(crate) fn entry(&self) -> unsafe extern "C" fn(&Call, *const u64, *mut u64) -> i32 {
        // SAFETY: the emitter gives the entry this type.
        unsafe { std::mem::transmute(self.entry) }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the pages are this value's, and running code borrows it.
        unsafe { libc::munmap(self.base as *mut libc::c_void, self.length) };
    }
}

fn patch(image: &mut [u8], at: usize, bytes: &[u8]) -> Result<(), LoadError> {
    let place = image.get_mut(at..).and_then(|rest| rest.get_mut(..bytes.len()));
    place
        .map(|place| place.copy_from_slice(bytes))
        .ok_or_else(|| malformed("a relocation is outside the object"))
}

/// The runtime's own functions, and those of the C and maths libraries.
fn resolve(symbol: &str) -> Result<usize, LoadError> {
    let in_libm = || {
        let name = CString::new(symbol).ok()?;
        // SAFETY: both strings end in a zero, and the library is never closed.
        let address =
            unsafe { libc::dlsym(libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_NOW), name.as_ptr()) };
        (!address.is_null()).then_some(address as usize)
    };
    exports::address_of(symbol).or_else(in_libm).ok_or_else(|| LoadError::Undefined(symbol.into()))
}
