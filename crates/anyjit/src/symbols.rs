//! What an object needs from the process that loads it.

use object::{BinaryFormat, Object, ObjectSymbol};

/// The names that an ELF or Mach-O object uses and does not define, as C spells them.
pub fn undefined_symbols(bytes: &[u8]) -> object::Result<Vec<&str>> {
    let file = object::File::parse(bytes)?;
    let prefix = if file.format() == BinaryFormat::MachO { "_" } else { "" };
    let mut names = Vec::new();
    for symbol in file.symbols().filter(ObjectSymbol::is_undefined) {
        let name = symbol.name()?;
        // The linker itself supplies the table.
        if !matches!(name, "" | "_GLOBAL_OFFSET_TABLE_") {
            names.push(name.strip_prefix(prefix).unwrap_or(name));
        }
    }
    Ok(names)
}
