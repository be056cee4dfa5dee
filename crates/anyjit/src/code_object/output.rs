//! Writing an ELF shared object, a section at a time.
//!
//! Sections lie end to end in the file. In memory each segment is one page further on than the last, so no
//! two share a page.

use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::{LittleEndian as LE, U16, U32, U64, pod};

const PAGE: u64 = 4096;
/// Three that are loaded, the notes and the dynamic section.
const MAX_SEGMENTS: usize = 5;
const FILE_HEADER_BYTES: usize = size_of::<FileHeader64<LE>>();

#[derive(Default)]
pub struct Section<'n> {
    pub name: &'n str,
    pub kind: elf::SectionType,
    pub flags: elf::SectionFlags,
    pub alignment: u64,
    pub entry_bytes: usize,
    pub link: usize,
    pub info: u32,
}

impl<'n> Section<'n> {
    pub fn new(name: &'n str, kind: elf::SectionType, flags: elf::SectionFlags) -> Self {
        Self { name, kind, flags, alignment: 1, ..Self::default() }
    }

    /// With entries of this size, which refer to another section.
    pub fn table(self, entry_bytes: usize, link: usize) -> Self {
        Self { alignment: entry_bytes.min(8) as u64, entry_bytes, link, ..self }
    }

    /// Only the null symbol, which comes first, is local.
    pub fn symbols(name: &'n str, kind: elf::SectionType, flags: elf::SectionFlags, names: usize) -> Self {
        Self { info: 1, ..Self::new(name, kind, flags).table(size_of::<Sym64<LE>>(), names) }
    }
}

pub struct Output {
    bytes: Vec<u8>,
    sections: Vec<SectionHeader64<LE>>,
    section_names: Vec<u8>,
    segments: Vec<ProgramHeader64<LE>>,
    /// The first section of the segment that is being loaded, and how far its addresses are from its offsets.
    first_loaded: usize,
    shift: u64,
}

impl Output {
    pub fn new() -> Self {
        let mut output = Self {
            bytes: Vec::new(),
            sections: Vec::new(),
            section_names: Vec::new(),
            segments: Vec::new(),
            first_loaded: 0,
            shift: 0,
        };
        // The null section is at offset 0, so the first segment has the headers too.
        output.add(Section::default(), &[]);
        output.bytes.resize(FILE_HEADER_BYTES + MAX_SEGMENTS * size_of::<ProgramHeader64<LE>>(), 0);
        output
    }

    /// Gives the section's number.
    pub fn add(&mut self, section: Section, contents: &[u8]) -> usize {
        let offset = (self.bytes.len() as u64).next_multiple_of(section.alignment.clamp(1, PAGE));
        self.bytes.resize(offset as usize, 0);
        self.bytes.extend(contents);
        let is_loaded = section.flags & elf::SHF_ALLOC == elf::SHF_ALLOC;
        self.sections.push(SectionHeader64 {
            sh_name: U32::new(LE, self.section_names.len() as u32),
            sh_type: U32::new(LE, section.kind),
            sh_flags: U64::new(LE, section.flags),
            sh_addr: U64::new(LE, if is_loaded { offset + self.shift } else { 0 }),
            sh_offset: U64::new(LE, offset),
            sh_size: U64::new(LE, contents.len() as u64),
            sh_link: U32::new(LE, section.link as u32),
            sh_info: U32::new(LE, section.info),
            sh_addralign: U64::new(LE, section.alignment),
            sh_entsize: U64::new(LE, section.entry_bytes as u64),
        });
        self.section_names.extend(section.name.bytes().chain([0]));
        self.sections.len() - 1
    }

    pub fn address(&self, section: usize) -> u64 {
        self.sections[section].sh_addr.get(LE)
    }

    pub fn contents(&mut self, section: usize) -> &mut [u8] {
        let header = &self.sections[section];
        &mut self.bytes[header.sh_offset.get(LE) as usize..][..header.sh_size.get(LE) as usize]
    }

    /// Makes a segment of the sections from this one on, if there are any.
    pub fn mark_segment(&mut self, kind: elf::ProgramType, flags: elf::ProgramFlags, first: usize) {
        let Some(first) = self.sections.get(first) else { return };
        let size = U64::new(LE, self.bytes.len() as u64 - first.sh_offset.get(LE));
        self.segments.push(ProgramHeader64 {
            p_type: U32::new(LE, kind),
            p_flags: U32::new(LE, flags),
            p_offset: first.sh_offset,
            p_vaddr: first.sh_addr,
            p_paddr: first.sh_addr,
            p_filesz: size,
            p_memsz: size,
            p_align: if kind == elf::PT_LOAD { U64::new(LE, PAGE) } else { first.sh_addralign },
        });
    }

    /// Makes a loaded segment of the sections since the last.
    pub fn end_load_segment(&mut self, flags: elf::ProgramFlags) {
        self.mark_segment(elf::PT_LOAD, flags, self.first_loaded);
        self.first_loaded = self.sections.len();
        self.shift += PAGE;
    }

    /// The machine, its features and the version of the ABI are those in the object's own header.
    pub fn finish(mut self, object: FileHeader64<LE>) -> Vec<u8> {
        const NAME: &str = ".shstrtab";
        let names = [&self.section_names, NAME.as_bytes(), &[0]].concat();
        let names = self.add(Section::new(NAME, elf::SHT_STRTAB, elf::SectionFlags(0)), &names);
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        self.segments.sort_by_key(|segment| segment.p_type.get(LE));
        let header = FileHeader64 {
            e_type: U16::new(LE, elf::ET_DYN),
            e_phoff: U64::new(LE, FILE_HEADER_BYTES as u64),
            e_phentsize: U16::new(LE, size_of::<ProgramHeader64<LE>>() as u16),
            e_phnum: U16::new(LE, self.segments.len() as u16),
            e_shoff: U64::new(LE, self.bytes.len() as u64),
            e_shnum: U16::new(LE, self.sections.len() as u16),
            e_shstrndx: U16::new(LE, elf::SymbolSection(names as u16)),
            ..object
        };
        let headers = [pod::bytes_of(&header), pod::bytes_of_slice(&self.segments)].concat();
        self.bytes[..headers.len()].copy_from_slice(&headers);
        self.bytes.extend(pod::bytes_of_slice(&self.sections));
        self.bytes
    }
}
