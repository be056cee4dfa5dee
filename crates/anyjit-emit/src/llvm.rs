//! What all LLVM targets share: values, control flow and memory. A [`Target`] adds the rest.

use std::collections::BTreeSet;

use anyjit_ir::{Block, Const, DType, Exit, Function, Label, Op, PointerType, Space, Stmt, Type, Value};
use rustc_hash::FxHashMap;

/// Adds a line to the function being written.
macro_rules! line {
    ($writer:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $writer.push(&text)
    }};
}

/// Adds an instruction, and gives the name of its result.
macro_rules! compute {
    ($writer:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $writer.temporary(&text)
    }};
}

pub(crate) use {compute, line};

pub trait Target: Sized {
    const GLOBAL_POINTER: &str;
    const PRIVATE_POINTER: &str = "ptr";
    /// For functions that are not intrinsics.
    const CALL_CONVENTION: &str = "";
    /// Whether all of LLVM's instructions and flags are there to be used.
    const IS_HOST: bool;

    /// Writes a statement that means something different on each target.
    fn stmt(w: &mut Writer<Self>, stmt: &Stmt);

    fn slot(w: &mut Writer<Self>, slot: Value, count: u32) {
        w.alloca(slot, count);
    }

    /// Calls a function of the platform's maths library.
    fn libm(w: &mut Writer<Self>, name: &str, dtype: DType, operands: &[String]) -> String;
}

/// What the functions of one module share.
#[derive(Default)]
pub struct Shared {
    declarations: BTreeSet<String>,
}

impl Shared {
    pub fn finish(self, mut text: String) -> String {
        text.extend(self.declarations.iter().map(|declaration| format!("{declaration}\n")));
        text
    }
}

/// The block that a path comes from, and the values that it brings.
type Arrival = (String, Vec<String>);

pub struct Writer<'a, T> {
    pub function: &'a Function,
    pub shared: &'a mut Shared,
    pub target: T,
    /// Stack slots, which belong in the first block.
    pub slots: String,
    pub text: String,
    /// The label of the block being written.
    pub here: String,
    names: u32,
    scopes: FxHashMap<Label, (String, Vec<Arrival>)>,
}

pub fn scalar_type(dtype: DType) -> &'static str {
    match (dtype, dtype.bits()) {
        (DType::F32, _) => "float",
        (DType::F64, _) => "double",
        (_, 1) => "i1",
        (_, 8) => "i8",
        (_, 16) => "i16",
        (_, 32) => "i32",
        _ => "i64",
    }
}

pub fn memory_type(dtype: DType) -> &'static str {
    if dtype == DType::Bool { "i8" } else { scalar_type(dtype) }
}

pub fn literal(constant: Const) -> String {
    match constant.as_int() {
        _ if constant.dtype == DType::Bool => constant.is_true().to_string(),
        Some(number) => {
            ((number as i64) << (64 - constant.dtype.bits()) >> (64 - constant.dtype.bits())).to_string()
        }
        None => format!("0x{:016X}", constant.as_f64().to_bits()),
    }
}

/// A symbol's name, quoted so that it can only ever be a name.
pub fn symbol(name: &str) -> String {
    let escape = |byte: u8| match byte {
        b'.' | b'_' | b'$' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("@\"{}\"", name.bytes().map(escape).collect::<String>())
}

impl<'a, T: Target> Writer<'a, T> {
    pub fn new(function: &'a Function, shared: &'a mut Shared, target: T) -> Self {
        let (slots, text, scopes) = Default::default();
        Self { function, shared, target, slots, text, here: "start".into(), names: 0, scopes }
    }

    pub fn finish(self, header: &str) -> String {
        format!("define {header} {{\nstart:\n{}{}}}\n\n", self.slots, self.text)
    }

    pub fn push(&mut self, line: &str) {
        self.text.extend(["  ", line, "\n"]);
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn temporary(&mut self, instruction: &str) -> String {
        let name = self.fresh("%t");
        line!(self, "{name} = {instruction}");
        name
    }

    pub fn begin(&mut self, label: &str) {
        self.text.extend([label, ":\n"]);
        self.here = label.into();
    }

    pub fn name(&self, value: Value) -> String {
        self.function.constant(value).map_or_else(|| format!("%v{}", value.0), literal)
    }

    pub fn names(&self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.name(value)).collect()
    }

    pub fn dtype(&self, value: Value) -> DType {
        self.function.ty(value).dtype()
    }

    pub fn ty(&self, value: Value) -> String {
        match self.function.ty(value) {
            Type::Scalar(dtype) | Type::Vector(dtype, _) => self.shaped(value, scalar_type(dtype)),
            Type::Pointer(PointerType { space, .. }) => match space {
                Space::Global => T::GLOBAL_POINTER,
                Space::Local => "ptr addrspace(3)",
                Space::Private => T::PRIVATE_POINTER,
            }
            .into(),
            _ => "ptr".into(),
        }
    }

    /// This scalar type, or a vector of it if `like` is one.
    pub fn shaped(&self, like: Value, scalar: &str) -> String {
        self.function.ty(like).lanes().map_or(scalar.into(), |lanes| format!("<{lanes} x {scalar}>"))
    }

    /// A literal in the type of `like`.
    pub fn number(&self, like: Value, literal: impl std::fmt::Display) -> String {
        match self.function.ty(like) {
            Type::Vector(dtype, _) => format!("splat ({} {literal})", scalar_type(dtype)),
            _ => literal.to_string(),
        }
    }

    pub fn typed(&self, value: Value) -> String {
        format!("{} {}", self.ty(value), self.name(value))
    }

    pub fn declare(&mut self, declaration: String) {
        self.shared.declarations.insert(declaration);
    }

    /// Declares a function, and gives the instruction that calls it with these typed arguments.
    pub fn call(&mut self, result: &str, name: &str, args: &[String]) -> String {
        let types: Vec<&str> = args.iter().map(|arg| arg.rsplit_once(' ').map_or("", |(ty, _)| ty)).collect();
        let convention = if name.starts_with("llvm.") { "" } else { T::CALL_CONVENTION };
        let callee = format!("{convention}{result} {}", symbol(name));
        self.declare(format!("declare {callee}({})", types.join(", ")));
        format!("call {callee}({})", args.join(", "))
    }

    /// Writes a block, and gives its arrival if it yields.
    pub fn block(&mut self, block: &Block) -> Option<Arrival> {
        block.stmts.iter().for_each(|stmt| self.stmt(stmt));
        let arrival = (self.here.clone(), self.names(block.exit.values()));
        match &block.exit {
            Exit::Yield(_) => return Some(arrival),
            Exit::Break(label, _) => {
                let (end, arrivals) = self.scopes.get_mut(label).expect("the verifier has seen the scope");
                arrivals.push(arrival);
                let end = end.clone();
                line!(self, "br label %{end}");
            }
            _ => self.push("unreachable"),
        }
        None
    }

    fn block_then(&mut self, block: &Block, next: &str) -> Option<Arrival> {
        self.block(block).inspect(|_| line!(self, "br label %{next}"))
    }

    fn join(&mut self, label: &str, phis: &[Value], arrivals: &[Arrival]) {
        self.begin(label);
        for (at, &phi) in phis.iter().enumerate() {
            let inputs: Vec<String> =
                arrivals.iter().map(|(from, values)| format!("[{}, %{from}]", values[at])).collect();
            match inputs.is_empty() {
                true => line!(self, "{} = freeze {} undef", self.name(phi), self.ty(phi)),
                false => line!(self, "{} = phi {} {}", self.name(phi), self.ty(phi), inputs.join(", ")),
            }
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let args = &stmt.args[..];
        match &stmt.op {
            Op::If => {
                let labels = ["then", "else", "join"].map(|prefix| self.fresh(prefix));
                line!(self, "br {}, label %{}, label %{}", self.typed(args[0]), labels[0], labels[1]);
                let mut arrivals = Vec::new();
                for (label, arm) in labels.iter().zip(&stmt.blocks) {
                    self.begin(label);
                    arrivals.extend(self.block_then(arm, &labels[2]));
                }
                self.join(&labels[2], &stmt.results, &arrivals);
            }
            Op::Scope(label) => {
                let end = self.fresh("leave");
                self.scopes.insert(*label, (end.clone(), Vec::new()));
                let last = self.block_then(&stmt.blocks[0], &end);
                let (_, mut arrivals) = self.scopes.remove(label).expect("it was just added");
                arrivals.extend(last);
                self.join(&end, &stmt.results, &arrivals);
            }
            Op::Loop | Op::For(_) => self.repeat(stmt),
            Op::Load => self.load(stmt),
            Op::Store => self.store(stmt),
            &Op::Slot(count) => T::slot(self, stmt.results[0], count),
            Op::Extern(name) => {
                let operands: Vec<String> = args.iter().map(|&arg| self.typed(arg)).collect();
                let result = stmt.results.first().map_or("void".into(), |&result| self.ty(result));
                let call = self.call(&result, name, &operands);
                self.define(stmt, &call);
            }
            _ => match self.scalar(stmt) {
                Some(instruction) => self.define(stmt, &instruction),
                None => T::stmt(self, stmt),
            },
        }
    }

    pub fn alloca(&mut self, slot: Value, count: u32) {
        let element = memory_type(self.dtype(slot));
        let ty = if count == 1 { element.into() } else { format!("[{count} x {element}]") };
        let space =
            T::PRIVATE_POINTER.strip_prefix("ptr ").map_or(String::new(), |space| format!(", {space}"));
        self.slots += &format!("  {} = alloca {ty}, align 16{space}\n", self.name(slot));
    }

    pub fn define(&mut self, stmt: &Stmt, instruction: &str) {
        match stmt.results.first() {
            Some(&result) => line!(self, "{} = {instruction}", self.name(result)),
            None => self.push(instruction),
        }
    }

    /// Writes a `Loop`, or a `For` with its test at the bottom.
    fn repeat(&mut self, stmt: &Stmt) {
        let (body, before) = (&stmt.blocks[0], self.here.clone());
        let [head, latch, end, next] = ["loop", "again", "done", "%next"].map(|prefix| self.fresh(prefix));
        let (mut initial, mut again) = (self.names(&stmt.args), self.names(body.exit.values()));
        let stop = (stmt.op != Op::Loop).then(|| initial.remove(1));
        if let Some(stop) = &stop {
            let runs = compute!(self, "icmp slt i64 {}, {stop}", initial[0]);
            line!(self, "br i1 {runs}, label %{head}, label %{end}");
            again.insert(0, next.clone());
        } else {
            line!(self, "br label %{head}");
        }
        let mut arrivals = vec![(before, initial)];
        arrivals.extend(matches!(body.exit, Exit::Yield(_)).then(|| (latch.clone(), again)));
        self.join(&head, &body.params, &arrivals);
        if self.block_then(body, &latch).is_some() {
            self.begin(&latch);

            if let Some(stop) = &stop {
                line!(self, "{next} = add nsw i64 {}, 1", self.name(body.params[0]));
                let goes_on = compute!(self, "icmp slt i64 {next}, {stop}");
                line!(self, "br i1 {goes_on}, label %{head}, label %{end}");
            } else {
                line!(self, "br label %{head}");
            }
        }

        arrivals.iter_mut().for_each(|(_, values)| drop(values.drain(..usize::from(stop.is_some()))));
        self.join(&end, &stmt.results, &arrivals);
    }
}
