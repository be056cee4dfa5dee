//! A linker for AMDGPU. LLVM gives a relocatable object, and AMD's runtimes load only a *code object*, which is a
//! shared object.
//!
//! A kernel calls nothing outside its object and has no writable global, so every relocation is relative and is
//! resolved here. The result has the three segments that `ld.lld -shared` gives it:
//!
//! | Segment | Sections |
//! | --- | --- |
//! | Read-only | The note with the metadata, the dynamic symbols, and the kernel descriptors in `.rodata` |
//! | Executable | `.text` |
//! | Writable | `.dynamic` |

mod output;

use object::elf::{self, Dyn64, Sym64};
use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64};
use object::{
    I64, LittleEndian as LE, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionIndex, U16, U32, U64, pod,
};
use rustc_hash::FxHashMap;

use self::output::{Output, Section};

const R_AMDGPU_REL32: u32 = 4;
const R_AMDGPU_REL64: u32 = 5;
const R_AMDGPU_REL32_LO: u32 = 10;
const R_AMDGPU_REL32_HI: u32 = 11;

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("the object cannot be read: {0}")]
    Malformed(#[from] object::Error),
    #[error("the symbol {0} is not defined on the device")]
    Undefined(String),
    #[error("a code object cannot have {0}")]
    Unsupported(String),
}

pub fn link_code_object(object: &[u8]) -> Result<Vec<u8>, LinkError> {
    let file = ElfFile64::<LE>::parse(object)?;
    let exported: Vec<_> =
        file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined()).collect();
    let mut names = vec![0];
    let mut name_offsets = Vec::new();
    for symbol in &exported {
        name_offsets.push(names.len() as u32);
        names.extend(symbol.name_bytes()?.iter().chain(&[0]));
    }

    let mut linker = Linker { file: &file, output: Output::new(), places: FxHashMap::default() };
    linker.copy_sections(elf::SHT_NOTE, elf::SHF_ALLOC)?;
    let output = &mut linker.output;
    output.mark_segment(elf::PT_NOTE, elf::PF_R, 1);
    let dynstr = output.add(Section::new(".dynstr", elf::SHT_STRTAB, elf::SHF_ALLOC), &names);
    let room = vec![0; (exported.len() + 1) * size_of::<Sym64<LE>>()];
    let dynsym = output.add(Section::symbols(".dynsym", elf::SHT_DYNSYM, elf::SHF_ALLOC, dynstr), &room);
    let hash = Section::new(".hash", elf::SHT_HASH, elf::SHF_ALLOC).table(4, dynsym);
    let hash = output.add(hash, &hash_table(exported.len() as u32));
    linker.copy_sections(elf::SHT_PROGBITS, elf::SHF_ALLOC)?;
    linker.output.end_load_segment(elf::PF_R);
    linker.copy_sections(elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR)?;
    linker.output.end_load_segment(elf::PF_R | elf::PF_X);
    linker.relocate()?;

    let mut symbols = vec![0; size_of::<Sym64<LE>>()];
    for (symbol, name) in exported.iter().zip(name_offsets) {
        let (section, address) = linker.place_of(symbol)?;
        let linked = Sym64 {
            st_name: U32::new(LE, name),
            st_shndx: U16::new(LE, elf::SymbolSection(section as u16)),
            st_value: U64::new(LE, address),
            ..*symbol.elf_symbol()
        };
        symbols.extend(pod::bytes_of(&linked));
    }
    let mut output = linker.output;
    output.contents(dynsym).copy_from_slice(&symbols);

    let tags = [
        (elf::DT_SYMTAB, output.address(dynsym)),
        (elf::DT_SYMENT, size_of::<Sym64<LE>>() as u64),
        (elf::DT_STRTAB, output.address(dynstr)),
        (elf::DT_STRSZ, names.len() as u64),
        (elf::DT_HASH, output.address(hash)),
        (elf::DT_NULL, 0),
    ];
    let tags = tags.map(|(tag, value)| Dyn64 { d_tag: I64::new(LE, tag), d_val: U64::new(LE, value) });
    let dynamic = Section::new(".dynamic", elf::SHT_DYNAMIC, elf::SHF_ALLOC | elf::SHF_WRITE);
    let dynamic = output.add(dynamic.table(size_of::<Dyn64<LE>>(), dynstr), pod::bytes_of_slice(&tags));
    output.end_load_segment(elf::PF_R | elf::PF_W);
    output.mark_segment(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, dynamic);

    // Some of AMD's loaders look for kernels in this table, and others in the dynamic one.
    let strtab = output.add(Section::new(".strtab", elf::SHT_STRTAB, elf::SectionFlags(0)), &names);
    output.add(Section::symbols(".symtab", elf::SHT_SYMTAB, elf::SectionFlags(0), strtab), &symbols);
    Ok(output.finish(*file.elf_header()))
}

/// A System V hash table with one bucket, whose chain has every symbol.
fn hash_table(symbols: u32) -> Vec<u8> {
    let header = [1, symbols + 1];
    let bucket = symbols;
    let chain = (0..=symbols).map(|symbol| symbol.saturating_sub(1));
    header.into_iter().chain([bucket]).chain(chain).flat_map(u32::to_le_bytes).collect()
}

struct Linker<'f, 'd> {
    file: &'f ElfFile64<'d, LE>,
    output: Output,
    /// The output's section for each of the object's that is loaded.
    places: FxHashMap<SectionIndex, usize>,
}

impl Linker<'_, '_> {
    fn copy_sections(&mut self, kind: elf::SectionType, flags: elf::SectionFlags) -> Result<(), LinkError> {
        for section in self.file.sections() {
            if section.elf_section_header().sh_type.get(LE) == kind && access_of(&section) == flags {
                let header =
                    Section { alignment: section.align(), ..Section::new(section.name()?, kind, flags) };
                self.places.insert(section.index(), self.output.add(header, section.data()?));
            }
        }
        Ok(())
    }

    /// A symbol's section and address in the output.
    fn place_of(&self, symbol: &ElfSymbol64<LE>) -> Result<(usize, u64), LinkError> {
        match symbol.section_index().and_then(|index| self.places.get(&index)) {
            Some(&section) => Ok((section, self.output.address(section).wrapping_add(symbol.address()))),
            None if symbol.is_undefined() => Err(LinkError::Undefined(symbol.name()?.into())),
            None => Err(LinkError::Unsupported(format!("the variable {}", symbol.name()?))),
        }
    }

    fn relocate(&mut self) -> Result<(), LinkError> {
        for section in self.file.sections() {
            let Some(&place) = self.places.get(&section.index()) else { continue };
            for (offset, relocation) in section.relocations() {
                let unsupported =
                    || LinkError::Unsupported(format!("the relocation {:?}", relocation.flags()));
                let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                else {
                    return Err(unsupported());
                };
                let (_, target) = self.place_of(&self.file.symbol_by_index(symbol)?)?;
                let here = self.output.address(place).wrapping_add(offset);
                let distance =
                    target.wrapping_add_signed(relocation.addend()).wrapping_sub(here).to_le_bytes();
                let value = match r_type.0 {
                    R_AMDGPU_REL64 => &distance[..],
                    R_AMDGPU_REL32 | R_AMDGPU_REL32_LO => &distance[..4],
                    R_AMDGPU_REL32_HI => &distance[4..],
                    _ => return Err(unsupported()),
                };
                let rest = self.output.contents(place).get_mut(offset as usize..);
                let field = rest.and_then(|rest| rest.get_mut(..value.len()));
                field.ok_or_else(unsupported)?.copy_from_slice(value);
            }
        }
        Ok(())
    }
}

/// The flags that decide a section's segment.
fn access_of(section: &ElfSection64<LE>) -> elf::SectionFlags {
    section.elf_section_header().sh_flags.get(LE) & (elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR)
}
