//! Reads a module with one kernel: its directives, variables and labels.

use super::decode::Names;
use super::{Instruction, Kernel, Operation, Type, order};

/// An error is what the driver would put in its log.
pub fn parse(text: &str) -> Result<Kernel, String> {
    let lines: Vec<&str> = text.lines().map(|line| line.split("//").next().unwrap_or(line)).collect();
    let text = lines.join("\n");
    let (header, name, parameters, body) = sections(&text).ok_or("there is no kernel")?;
    let mut kernel = Kernel { name: name.trim().into(), ..Kernel::default() };
    kernel.architecture = architecture(header).ok_or("there is no target")?;
    let mut names = Names::new();
    for parameter in parameters.split(',').filter(|parameter| !parameter.trim().is_empty()) {
        let variable = Variable::declared_by(parameter).ok_or_else(|| unreadable(parameter))?;
        names.variables.insert(variable.name, kernel.parameters.len() as u64);
        kernel.parameters.push(variable.bytes);
    }

    let mut statements = Vec::new();
    let mut external = None;
    let outer_variables = header.lines().filter(|line| line.contains(';'));
    for statement in outer_variables.chain([body]).flat_map(|part| part.split(';')) {
        // Braces here only limit the scope of a name.
        let is_filler = |letter: char| letter.is_whitespace() || "{}".contains(letter);
        let mut statement = statement.trim_start_matches(is_filler);
        while let Some((label, rest)) = statement.split_once(':') {
            names.labels.insert(label, statements.len());
            statement = rest.trim_start_matches(is_filler);
        }
        if statement.starts_with(".extern .shared") {
            external = Some(Variable::declared_by(statement).ok_or_else(|| unreadable(statement))?);
        } else if statement.starts_with('.') {
            declare(statement, &mut kernel, &mut names).ok_or_else(|| unreadable(statement))?;
        } else if !statement.is_empty() {
            statements.push(statement);
        }
    }
    if let Some(variable) = external {
        let start = kernel.shared.last().map_or(0, |last| last.end).next_multiple_of(variable.alignment);
        names.variables.insert(variable.name, start as u64);
        kernel.dynamic_shared = Some(start);
    }
    for statement in statements {
        kernel.instructions.push(names.decode(statement).ok_or_else(|| unreadable(statement))?);
    }
    kernel.instructions.push(Instruction { guard: None, operation: Operation::Exit, text: "}".into() });
    kernel.ranks = order::ranks(&kernel.instructions);
    (kernel.register_count, kernel.constants) = names.into_registers();
    Ok(kernel)
}

fn unreadable(statement: &str) -> String {
    format!("the interpreter does not know `{}`", statement.trim())
}

/// What comes before the kernel, and its name, parameters and body.
fn sections(text: &str) -> Option<(&str, &str, &str, &str)> {
    let (header, rest) = text.split_once(".entry")?;
    let (name, rest) = rest.split_once('(')?;
    let (parameters, rest) = rest.split_once(')')?;
    Some((header, name, parameters, rest.split_once('{')?.1))
}

fn architecture(header: &str) -> Option<u32> {
    let (_, rest) = header.split_once(".target sm_")?;
    rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

fn declare<'t>(statement: &'t str, kernel: &mut Kernel, names: &mut Names<'t>) -> Option<()> {
    match statement.split_whitespace().next()? {
        ".reg" | ".pragma" => {}
        ".shared" => {
            let variable = Variable::declared_by(statement)?;
            let start = kernel.shared.last().map_or(0, |last| last.end).next_multiple_of(variable.alignment);
            names.variables.insert(variable.name, start as u64);
            kernel.shared.push(start..start + variable.bytes);
        }
        ".local" => {
            let variable = Variable::declared_by(statement)?;
            let start = kernel.local_bytes.next_multiple_of(variable.alignment);
            names.variables.insert(variable.name, start as u64);
            kernel.local_bytes = start + variable.bytes;
        }
        _ => return None,
    }
    Some(())
}

struct Variable<'t> {
    name: &'t str,
    bytes: usize,
    alignment: usize,
}

impl<'t> Variable<'t> {
    /// Reads the like of `.shared .align 16 .b8 tile[4096]`.
    fn declared_by(statement: &'t str) -> Option<Self> {
        let words: Vec<&str> = statement.split_whitespace().collect();
        let ty = words.iter().find_map(|word| Type::named(word.strip_prefix('.')?))?;
        let alignment = match words.iter().position(|&word| word == ".align") {
            Some(at) => words.get(at + 1)?.parse().ok()?,
            None => ty.bytes(),
        };
        let last = words.last()?;
        let (name, count) = last.trim_end_matches(']').split_once('[').unwrap_or((last, "1"));
        let count: usize = if count.is_empty() { 0 } else { count.parse().ok()? };
        Some(Self { name, bytes: ty.bytes() * count, alignment })
    }
}
