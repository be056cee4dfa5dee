//! Maps position-independent ELF objects into memory, so that running code needs no LLVM. They are ELF on every
//! system.
//!
//! The sections are laid end to end, followed by a *stub* for each symbol that is reached indirectly: a
//! jump through the address that comes after it. Nothing is writable once it is loaded.

#[cfg_attr(target_arch = "aarch64", path = "loader/aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "loader/x86_64.rs")]
mod processor;

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::ops::Range;

use object::{
    BinaryFormat, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionIndex,
    SectionKind, SymbolKind,
};

use self::processor::JUMP;
use crate::{Call, exports, system};

const ENTRY: &str = "anyjit_entry";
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
    /// The addresses of each function that the objects define.
    pub functions: HashMap<String, Range<usize>>,
}

/// The addresses that a relocation may need. All but `place` have its addend.
struct Addresses {
    /// Where the relocation applies.
    place: i64,
    symbol: i64,
    /// The symbol, or its stub if it may be too far to branch to.
    callee: i64,
    /// Where the symbol's address is stored, as in a global offset table.
    slot: i64,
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
        if file.format() != BinaryFormat::Elf || file.architecture() != processor::ARCHITECTURE {
            return Err(malformed("it is not an ELF object for this processor"));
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
                let stub = code.base + stub;
                let with_addend = |address: usize| (address as i64).wrapping_add(relocation.addend());
                let addresses = Addresses {
                    place: code.base.wrapping_add(at) as i64,
                    symbol: with_addend(target),
                    callee: with_addend(own.unwrap_or(stub)),
                    slot: with_addend(stub + JUMP.len()),
                };
                processor::relocate(image, at, r_type, &addresses)?;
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
        let base = system::map(length).map_err(LoadError::Mapping)? as usize;
        Ok(Self { base, length, entry: 0, functions: HashMap::new() })
    }

    fn fill(&mut self, image: &[u8]) -> Result<(), LoadError> {
        // SAFETY: the pages are this value's, as long as the image, and nothing runs in them yet.
        unsafe {
            std::ptr::copy_nonoverlapping(image.as_ptr(), self.base as *mut u8, self.length);
            system::make_executable(self.base as *mut c_void, self.length).map_err(LoadError::Mapping)
        }
    }

    pub(crate) fn entry(&self) -> unsafe extern "C" fn(&Call, *const u64, *mut u64) -> i32 {
        // SAFETY: the emitter gives the entry this type.
        unsafe { std::mem::transmute(self.entry) }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the pages are this value's, and running code borrows it.
        unsafe { system::unmap(self.base as *mut c_void, self.length) };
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
    exports::address_of(symbol)
        .or_else(|| system::c_function(&CString::new(symbol).ok()?))
        .ok_or_else(|| LoadError::Undefined(symbol.into()))
}
