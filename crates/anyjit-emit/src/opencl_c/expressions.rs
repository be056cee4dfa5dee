//! The operations that give a value, as C expressions.

use anyjit_ir::{Binary, Compare, DType, Op, Stmt, Unary, Value};

use super::{Writer, atomic_name, id_name, type_name};

impl Writer<'_> {
    /// `args` are the names of its arguments.
    pub(super) fn expression(&self, stmt: &Stmt, args: &[String]) -> String {
        let dtype = |value: Option<&Value>| value.map_or(DType::I64, |&value| self.kernel.ty(value).dtype());
        let from = dtype(stmt.args.first());
        let to = dtype(stmt.results.first());
        let all = args.join(", ");
        let as_truth = if to == DType::Bool { " != 0" } else { "" };
        match (&stmt.op, args) {
            (&Op::Unary(op), [a]) => unary(op, from, a),
            (&Op::Binary(op, _), [a, b]) => binary(op, from, a, b),
            (&Op::Compare(op), [a, b]) => format!("{a} {} {b}", comparison(op)),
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
            // A vector of booleans keeps its bytes, since a comparison of vectors would give -1.
            (Op::Load, _) if self.kernel.ty(stmt.results[0]).lanes().is_some() => {
                self.accessed(stmt, stmt.results[0])
            }
            (Op::Load, _) => format!("{}{as_truth}", self.accessed(stmt, stmt.results[0])),
            (Op::Lane(lane), [vector]) => format!("{vector}.s{lane:x}{as_truth}"),
            // The cast in front of it makes a vector of the list.
            (Op::Pack, _) => all,
            (&Op::WorkItem(id, dimension), _) => format!("{}({dimension})", id_name(id)),
            (Op::Local(None), [_, words]) => format!("dynamic_local + {words}"),
            (Op::Blank, _) => "0".into(),
            (Op::Atomic(op), [pointer, index, operands @ ..]) => {
                format!("{}({pointer} + {index}, {})", atomic_name(*op, to), operands.join(", "))
            }
            (Op::Extern(symbol), _) => format!("{}({all})", built_in(symbol)),
            (other, _) => unreachable!("{other} is not an operation of a kernel"),
        }
    }
}

fn comparison(op: Compare) -> &'static str {
    match op {
        Compare::Eq => "==",
        Compare::Ne => "!=",
        Compare::Lt => "<",
        Compare::Le => "<=",
    }
}

fn unary(op: Unary, dtype: DType, a: &str) -> String {
    let function = match op {
        Unary::Neg if dtype.is_float() => "-",
        Unary::Neg => return format!("-{}{a}", wrapping(dtype)),
        Unary::Not if dtype == DType::Bool => "!",
        Unary::Not => "~",
        Unary::Abs if dtype.is_float() => "fabs",
        Unary::Abs => "abs",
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
    let is_float = dtype.is_float();
    let cast = if dtype.is_float() { "" } else { wrapping(dtype) };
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

/// The type in which an integer's arithmetic wraps, where C would leave overflow undefined.
fn wrapping(dtype: DType) -> &'static str {
    if dtype.bits() == 64 { "(ulong)" } else { "(uint)" }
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
