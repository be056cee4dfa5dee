//! The OpenCL C target, for drivers that take no SPIR-V. Every value is a variable of the kernel.

use std::fmt::Write;

use anyjit_ir::{
    Atomic, Binary, Block, Const, DType, Exit, Function, Id, Label, Op, Space, Stmt, Type, Unary, Value,
};
use rustc_hash::FxHashMap;

use crate::KERNEL_NAME;

const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

pub fn source(kernel: &Function) -> String {
    let mut w =
        Writer { kernel, variables: String::new(), text: String::new(), scopes: FxHashMap::default() };
    let mut params = Vec::new();
    for &param in &kernel.body.params {
        let (name, ty) = (w.name(param), w.ty(param));
        match kernel.ty(param) {
            Type::Pointer(_) => {
                params.push(format!("{ty} {name}, long {name}_offset"));
                w.line(format!("{name} += {name}_offset;"));
            }
            _ => params.push(format!("{ty} {name}")),
        }
    }
    w.block(&kernel.body, &[]);
    let Writer { variables, text, .. } = w;
    let is_used = |word: &str| [&params.concat(), &variables, &text].iter().any(|part| part.contains(word));
    let needed =
        [("double", "fp64"), ("atom_", "int64_base_atomics")].into_iter().filter(|(word, _)| is_used(word));
    let extension: String =
        needed.map(|(_, name)| format!("#pragma OPENCL EXTENSION cl_khr_{name} : enable\n")).collect();
    format!(
        "{extension}#pragma OPENCL FP_CONTRACT OFF\n\n__kernel void {KERNEL_NAME}({}) {{\n{variables}{text}}}\n",
        params.join(", ")
    )
}

struct Writer<'f> {
    kernel: &'f Function,
    variables: String,
    text: String,
    scopes: FxHashMap<Label, &'f [Value]>,
}

fn type_name(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool | DType::U8 => "uchar",
        DType::I8 => "char",
        DType::I16 => "short",
        DType::I32 => "int",
        DType::I64 => "long",
        DType::U16 => "ushort",
        DType::U32 => "uint",
        DType::U64 => "ulong",
        DType::F32 | DType::C64 => "float",
        DType::F64 | DType::C128 => "double",
    }
}

pub fn id_name(id: Id) -> &'static str {
    match id {
        Id::Global => "get_global_id",
        Id::Local => "get_local_id",
        Id::Group => "get_group_id",
    }
}

pub fn atomic_name(op: Atomic, dtype: DType) -> String {
    format!(
        "{}_{}",
        if dtype.bits() == 64 { "atom" } else { "atomic" },
        if op == Atomic::CompareExchange { "cmpxchg" } else { "add" }
    )
}

fn literal(constant: Const) -> String {
    match constant.dtype {
        DType::F32 => format!("as_float({:#x}u)", constant.raw()),
        DType::F64 => format!("as_double({:#x}ul)", constant.raw()),
        dtype => format!("(({}){:#x}ul)", type_name(dtype), constant.raw()),
    }
}

/// The built-in behind a mangled name or an LLVM intrinsic's. Only a name can come out.
fn built_in(symbol: &str) -> String {
    let demangled = symbol.strip_prefix("_Z").and_then(|rest| {
        let name = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
        name.get(..rest[..rest.len() - name.len()].parse().ok()?)
    });
    let name = match demangled.or_else(|| symbol.strip_prefix("llvm.")?.split('.').next()).unwrap_or(symbol) {
        "ctpop" => "popcount",
        "minnum" => "fmin",
        "maxnum" => "fmax",
        "smin" | "umin" => "min",
        "smax" | "umax" => "max",
        "fmuladd" => "fma",
        name => name,
    };
    name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect()
}

impl<'f> Writer<'f> {
    fn line(&mut self, line: String) {
        self.text.extend(["  ", &line, "\n"]);
    }

    fn name(&self, value: Value) -> String {
        self.kernel.constant(value).map_or_else(|| format!("v{}", value.0), literal)
    }

    fn ty(&self, value: Value) -> String {
        match self.kernel.ty(value) {
            Type::Pointer(pointer) => format!(
                "{} {}*",
                match pointer.space {
                    Space::Global => "__global",
                    Space::Local => "__local",
                    Space::Private => "__private",
                },
                type_name(pointer.element)
            ),
            ty => type_name(ty.dtype()).into(),
        }
    }

    fn declare(&mut self, values: &[Value]) {
        for &value in values {
            let _ = writeln!(self.variables, "  {} v{};", self.ty(value), value.0);
        }
    }

    /// Assigns all at once, since one phi may feed another.
    fn pass(&mut self, values: &[Value], phis: &[Value]) {
        let pairs = || values.iter().zip(phis).enumerate();
        let reads: String = pairs()
            .map(|(at, (&value, &phi))| format!("{} t{at} = {}; ", self.ty(phi), self.name(value)))
            .collect();
        let writes: String = pairs().map(|(at, (_, phi))| format!("v{} = t{at}; ", phi.0)).collect();
        if !reads.is_empty() {
            self.line(format!("{{ {reads}{writes}}}"));
        }
    }

    /// PoCL miscompiles branches that lie between a barrier and a place where paths meet, so one that has a
    /// barrier ends with another.
    fn joining_block(&mut self, block: &'f Block, phis: &[Value]) {
        self.block(block, phis);
        if matches!(block.exit, Exit::Yield(_)) && block.any(&|stmt| stmt.op == Op::Barrier) {
            self.line(BARRIER.into());
        }
    }

    fn block(&mut self, block: &'f Block, phis: &[Value]) {
        block.stmts.iter().for_each(|stmt| self.stmt(stmt));
        match &block.exit {
            Exit::Yield(values) => self.pass(values, phis),
            Exit::Break(label, values) => {
                self.pass(values, self.scopes[label]);
                self.line(format!("goto leave{};", label.0));
            }
            _ => self.line("return;".into()),
        }
    }

    fn stmt(&mut self, stmt: &'f Stmt) {
        self.declare(&stmt.results);
        let args: Vec<String> = stmt.args.iter().map(|&arg| self.name(arg)).collect();
        match &stmt.op {
            Op::If => {
                for (opening, arm) in
                    [format!("if ({}) {{", args[0]), "} else {".into()].into_iter().zip(&stmt.blocks)
                {
                    self.line(opening);
                    self.joining_block(arm, &stmt.results);
                }
                self.line("}".into());
            }
            Op::Scope(label) => {
                self.scopes.insert(*label, &stmt.results);
                self.joining_block(&stmt.blocks[0], &stmt.results);
                self.line(format!("leave{}:;", label.0));
            }
            Op::Loop | Op::For(_) => {
                let (body, counts) = (&stmt.blocks[0], stmt.op != Op::Loop);
                let carried = &body.params[usize::from(counts)..];
                self.declare(&body.params);
                self.pass(&stmt.args[2 * usize::from(counts)..], carried);
                self.line(match counts {
                    true => {
                        format!("for (v{0} = {1}; v{0} < {2}; v{0}++) {{", body.params[0].0, args[0], args[1])
                    }
                    false => "for (;;) {".into(),
                });
                self.block(body, carried);
                self.line("}".into());
                self.pass(carried, &stmt.results);
            }
            Op::Barrier => self.line(BARRIER.into()),
            Op::Slot(count) | Op::Local(count) => {
                let space = if matches!(stmt.op, Op::Local(_)) { "__local " } else { "" };
                let (slot, element) = (stmt.results[0].0, type_name(self.kernel.ty(stmt.results[0]).dtype()));
                let _ = writeln!(self.variables, "  {space}{element} slot{slot}[{count}];");
                self.line(format!("v{slot} = slot{slot};"));
            }
            Op::Store => self.line(format!("{}[{}] = {};", args[0], args[1], args[2])),
            _ => {
                let expression = self.expression(stmt, &args);
                let target = stmt
                    .results
                    .first()
                    .map_or(String::new(), |&result| format!("v{} = ({})", result.0, self.ty(result)));
                self.line(format!("{target}({expression});"));
            }
        }
    }

    fn expression(&self, stmt: &Stmt, args: &[String]) -> String {
        let dtype = |value: Option<&Value>| value.map_or(DType::I64, |&value| self.kernel.ty(value).dtype());
        let (from, to, all) = (dtype(stmt.args.first()), dtype(stmt.results.first()), args.join(", "));
        match (&stmt.op, args) {
            (&Op::Unary(op), [a]) => unary(op, from, a),
            (&Op::Binary(op, _), [a, b]) => binary(op, from, a, b),
            (&Op::Compare(op), [a, b]) => format!("{a} {} {b}", ["==", "!=", "<", "<="][op as usize]),
            (Op::Select, [condition, a, b]) => format!("{condition} ? {a} : {b}"),
            (Op::Cast, [a]) if from.is_float() && to == DType::U64 => {
                format!("{a} < 0 ? (ulong)(long){a} : (ulong){a}")
            }
            (Op::Cast, [a]) if from.is_float() && !to.is_float() => format!("(long){a}"),
            (Op::Cast | Op::Address, [a]) => a.clone(),
            (Op::Bitcast, [a]) => format!("as_{}({a})", type_name(to)),
            (Op::Fma, _) => format!("fma({all})"),
            (Op::Libm(name), [rare, usual, operands @ ..]) => {
                format!("{rare} ? {name}({}) : {usual}", operands.join(", "))
            }

            (Op::Index(None), [index, extent]) => format!("{index} < 0 ? {index} + {extent} : {index}"),
            (Op::Offset, [pointer, count]) => format!("({}){pointer} + {count}", self.ty(stmt.results[0])),
            (Op::Load, [pointer, index]) => {
                format!("{pointer}[{index}]{}", if to == DType::Bool { " != 0" } else { "" })
            }
            (&Op::WorkItem(id, dimension), _) => format!("{}({dimension})", id_name(id)),
            (Op::Blank, _) => "0".into(),
            (Op::Atomic(op), [pointer, index, operands @ ..]) => {
                format!("{}({pointer} + {index}, {})", atomic_name(*op, to), operands.join(", "))
            }
            (Op::Extern(symbol), _) => format!("{}({all})", built_in(symbol)),
            (other, _) => unreachable!("{other} is not an operation of a kernel"),
        }
    }
}

/// The type in which an integer's arithmetic wraps, where C would leave overflow undefined.
fn wrapping(dtype: DType) -> &'static str {
    if dtype.bits() == 64 { "(ulong)" } else { "(uint)" }
}

fn unary(op: Unary, dtype: DType, a: &str) -> String {
    let function = match op {
        Unary::Neg if dtype.is_float() => "-",
        Unary::Neg => return format!("-{}{a}", wrapping(dtype)),
        Unary::Not => ["~", "!"][usize::from(dtype == DType::Bool)],
        Unary::Abs => ["abs", "fabs"][usize::from(dtype.is_float())],
        Unary::Sqrt => "sqrt",
        Unary::Floor => "floor",
        Unary::Ceil => "ceil",
        Unary::Trunc => "trunc",
        Unary::Rint => "rint",
        Unary::LeadingZeros => "clz",
        Unary::CountOnes => "popcount",
    };
    format!("{function}({a})")
}

fn binary(op: Binary, dtype: DType, a: &str, b: &str) -> String {
    let (is_float, cast) = (dtype.is_float(), if dtype.is_float() { "" } else { wrapping(dtype) });
    let traps = if dtype.is_signed() { format!("{b} == 0 || {b} == -1") } else { format!("{b} == 0") };
    let symbol = match op {
        Binary::Add => "+",
        Binary::Sub => "-",
        Binary::Mul => "*",
        Binary::And => "&",
        Binary::Or => "|",
        Binary::Xor => "^",
        Binary::Div if is_float => "/",
        Binary::Rem if is_float => return format!("fmod({a}, {b})"),
        Binary::Div if dtype.is_signed() => {
            return format!("{b} == -1 ? ({})-{cast}{a} : {a} / ({traps} ? 1 : {b})", type_name(dtype));
        }
        Binary::Div => return format!("{a} / ({traps} ? 1 : {b})"),
        Binary::Rem => return format!("{a} % ({traps} ? 1 : {b})"),
        Binary::Shl => return format!("{cast}{a} << ({b} & {})", dtype.bits() - 1),
        Binary::Shr => return format!("{a} >> ({b} & {})", dtype.bits() - 1),
        Binary::Min => return format!("{a} < {b} || {a} != {a} ? {a} : {b}"),
        Binary::Max => return format!("{a} > {b} || {a} != {a} ? {a} : {b}"),
        Binary::CopySign => return format!("copysign({a}, {b})"),
    };
    format!("{cast}{a} {symbol} {cast}{b}")
}
