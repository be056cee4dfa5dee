//! Maps position-independent x86-64 ELF objects into memory, so that running code needs no LLVM.
//!
//! The sections are laid end to end, followed by a *stub* for each symbol that is reached indirectly: a
//! jump through the address that comes after it. Nothing is writable once it is loaded.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::ops::Range;

use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionIndex,
    SectionKind, SymbolKind, elf,
};

use crate::{Call, exports};

const ENTRY: &str = "anyjit_entry";
/// `jmp [rip + 2]` and padding, before the eight bytes of the address.
const JUMP: [u8; 8] = [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc];
const STUB_BYTES: usize = 16;
const MAX_ALIGNMENT: u64 = 4096;
/// The maths library, which brings the C library, and the compiler's helpers, such as `__powidf2`.
const LIBRARIES: [&CStr; 2] = [c"libm.so.6", c"libgcc_s.so.1"];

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
    /// The addresses of each function that the objects define.
    pub functions: HashMap<String, Range<usize>>,
}

/// An object, and where its sections and its stubs lie in the image.
struct Placed<'b> {
    file: object::File<'b>,
    starts: HashMap<SectionIndex, usize>,
    first_stub: usize,
}

impl<'b> Placed<'b> {
    fn at_end_of(image: &mut Vec<u8>, bytes: &'b [u8]) -> Result<Self, LoadError> {
        use SectionKind::{Data, ReadOnlyData, ReadOnlyString, Text};
        let file = object::File::parse(bytes)?;
        let mut starts = HashMap::new();
        if file.architecture() != Architecture::X86_64 || !cfg!(target_arch = "x86_64") {
            return Err(malformed("only x86-64 code can be loaded"));
        }
        for section in file.sections() {
            if matches!(section.kind(), Text | Data | ReadOnlyData | ReadOnlyString) {
                image.resize(
                    image.len().next_multiple_of(section.align().clamp(1, MAX_ALIGNMENT) as usize),
                    0,
                );
                starts.insert(section.index(), image.len());
                image.extend(section.data()?);
            }
        }
        let first_stub = image.len().next_multiple_of(STUB_BYTES);
        image.resize(first_stub + STUB_BYTES * (file.symbols().count() + 1), 0);
        Ok(Self { file, starts, first_stub })
    }

    /// Where a symbol is, if this object defines it.
    fn address(&self, symbol: &object::Symbol, base: usize) -> Option<usize> {
        Some((base + self.starts.get(&symbol.section_index()?)?).wrapping_add(symbol.address() as usize))
    }

    fn relocate(&self, image: &mut [u8], code: &Code) -> Result<(), LoadError> {
        for section in self.file.sections().filter(|section| self.starts.contains_key(&section.index())) {
            for (offset, relocation) in section.relocations() {
                let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                else {
                    return Err(malformed("a relocation has no symbol"));
                };
                let symbol = self.file.symbol_by_index(index)?;
                let name = symbol.name()?;
                let own = self.address(&symbol, code.base).or_else(|| Some(code.functions.get(name)?.start));
                let target = own.map_or_else(|| resolve(name), Ok)?;
                let stub = self.first_stub + STUB_BYTES * index.0;
                patch(image, stub, &[JUMP, target.to_le_bytes()].concat())?;
                let at = self.starts[&section.index()].wrapping_add(offset as usize);
                let target = match r_type {
                    elf::R_X86_64_64 => {
                        patch(
                            image,
                            at,
                            &target.wrapping_add_signed(relocation.addend() as isize).to_le_bytes(),
                        )?;
                        continue;
                    }
                    elf::R_X86_64_PLT32 if own.is_none() => code.base + stub,
                    elf::R_X86_64_PLT32 | elf::R_X86_64_PC32 => target,
                    elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                        code.base + stub + JUMP.len()
                    }
                    _ => return Err(malformed("a relocation is of an unknown kind")),
                };
                let distance = (target.wrapping_sub(code.base.wrapping_add(at)) as i64)
                    .wrapping_add(relocation.addend());
                let distance = i32::try_from(distance).map_err(|_| malformed("a jump is too far"))?;
                patch(image, at, &distance.to_le_bytes())?;
            }
        }
        Ok(())
    }
}

impl Code {
    /// Loads objects that may call each other's functions.
    pub fn load(objects: &[Vec<u8>]) -> Result<Self, LoadError> {
        let mut image = Vec::new();
        let objects = objects.iter().map(|bytes| Placed::at_end_of(&mut image, bytes));
        let objects = objects.collect::<Result<Vec<_>, _>>()?;
        let mut code = Self::reserve(image.len())?;
        for object in &objects {
            for symbol in object.file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
                if let Some(start) = object.address(&symbol, code.base) {
                    let addresses = start..start.saturating_add(symbol.size() as usize);
                    if start < code.base || addresses.end > code.base + object.first_stub {
                        return Err(malformed("a function is outside the object"));
                    }
                    code.functions.insert(symbol.name()?.into(), addresses);
                }
            }
        }
        for object in objects.iter() {
            object.relocate(&mut image, &code)?;
        }
        code.entry = code.functions.get(ENTRY).ok_or_else(|| malformed("it has no entry"))?.start;
        code.fill(&image)?;
        Ok(code)
    }

    /// Maps machine code that needs no relocation.
    pub(crate) fn of_text(text: &[u8]) -> Result<Self, LoadError> {
        let mut code = Self::reserve(text.len())?;
        code.fill(text)?;
        Ok(code)
    }

    pub(crate) fn start(&self) -> usize {
        self.base
    }

    fn reserve(length: usize) -> Result<Self, LoadError> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: this asks for new pages, wherever the system likes.
        match unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) } {
            libc::MAP_FAILED => Err(LoadError::Mapping(std::io::Error::last_os_error())),
            base => Ok(Self { base: base as usize, length, entry: 0, functions: HashMap::new() }),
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

/// The runtime's own functions, and those of the libraries that LLVM lowers intrinsics to.
fn resolve(symbol: &str) -> Result<usize, LoadError> {
    let in_library = |library: &CStr| {
        let name = CString::new(symbol).ok()?;
        // SAFETY: both strings end in a zero, and the library is never closed.
        let address = unsafe { libc::dlsym(libc::dlopen(library.as_ptr(), libc::RTLD_NOW), name.as_ptr()) };
        (!address.is_null()).then_some(address as usize)
    };
    exports::address_of(symbol)
        .or_else(|| LIBRARIES.into_iter().find_map(in_library))
        .ok_or_else(|| LoadError::Undefined(symbol.into()))
}
