//! The text form of the IR, for people and for tests.

use std::fmt::{self, Display, Formatter};

use crate::{Block, Const, DType, Exit, Function, Heat, Math, Module, Op, Type, Value};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Type::Scalar(dtype) => write!(f, "{}", dtype.name()),
            Type::Array(array) => write!(f, "{}[{}d, {:?}]", array.dtype.name(), array.rank, array.layout),
            Type::Pointer(pointer) => write!(f, "*{}@{}", pointer.element.name(), pointer.class),
            Type::Buffer => write!(f, "buffer"),
            Type::Vector(dtype, lanes) => write!(f, "{}x{lanes}", dtype.name()),
        }
    }
}

impl Display for Const {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (self.dtype, self.as_int()) {
            (DType::Bool, _) => write!(f, "{}", self.is_true()),
            (_, Some(number)) => write!(f, "{number}"),
            (_, None) => write!(f, "{:?}", self.as_f64()),
        }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let flags = |flags: &[(bool, &str)]| -> String {
            flags.iter().filter(|(set, _)| *set).map(|(_, name)| format!(".{name}")).collect()
        };
        let text = match self {
            Op::Unary(op) => format!("{op:?}"),
            Op::Binary(op, Math::Strict) => format!("{op:?}"),
            Op::Binary(op, math) => format!("{op:?}.{math:?}"),
            Op::Compare(op) => format!("{op:?}"),
            Op::Index(site) => if site.is_some() { "index" } else { "wrap" }.into(),
            Op::Scope(label) => format!("scope ^{}", label.0),
            Op::For(info) => {
                let flags = flags(&[(info.independent, "independent"), (info.reorders, "reorders")]);
                format!("for.{:?}{flags}", info.place)
            }
            Op::Grid(info) => {
                format!("grid.{:?}{}", info.place, flags(&[(info.ordered, "ordered")]))
            }
            Op::Launch(kernel, _) => format!("launch @{}", kernel.0),
            Op::Spawn(task) => format!("spawn @{}", task.0),
            Op::Routine(name, _) => format!("routine {name}"),
            Op::Container(op) => format!("container.{op:?}"),
            Op::Call(callee) => format!("call @{}", callee.0),
            Op::Extern(symbol) => return write!(f, "extern {symbol:?}"),
            other => format!("{other:?}"),
        };
        let heat = flags(&[(self.heat() == Heat::Cool, "cool"), (self.heat() == Heat::Cold, "cold")]);
        write!(f, "{}{heat}", text.to_lowercase())
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.functions.iter().enumerate().try_for_each(|(id, function)| write!(f, "@{id} = {function}"))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", format!("{:?}", self.role).to_lowercase())?;
        f.write_str(if self.is_cold { " cold" } else { "" })?;
        self.write_block(f, &self.body, 1)?;
        writeln!(f)
    }
}

impl Function {
    fn uses(&self, values: &[Value]) -> String {
        let name =
            |value: &Value| self.constant(*value).map_or(format!(" v{}", value.0), |c| format!(" {c}"));
        values.iter().map(name).collect::<Vec<_>>().join(",")
    }

    fn definitions(&self, values: &[Value]) -> String {
        values.iter().map(|&value| format!("v{}: {}", value.0, self.ty(value))).collect::<Vec<_>>().join(", ")
    }

    fn write_block(&self, f: &mut Formatter, block: &Block, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        match &block.params[..] {
            [] => writeln!(f, " {{")?,
            params => writeln!(f, " {{ |{}|", self.definitions(params))?,
        }
        for stmt in &block.stmts {
            let equals = if stmt.results.is_empty() { "" } else { " = " };
            write!(
                f,
                "{indent}{}{equals}{}{}",
                self.definitions(&stmt.results),
                stmt.op,
                self.uses(&stmt.args)
            )?;
            stmt.blocks.iter().try_for_each(|inner| self.write_block(f, inner, depth + 1))?;
            writeln!(f)?;
        }
        match &block.exit {
            Exit::Yield(values) if values.is_empty() => {}
            Exit::Yield(values) => writeln!(f, "{indent}yield{}", self.uses(values))?,
            Exit::Break(label, values) => writeln!(f, "{indent}break ^{}{}", label.0, self.uses(values))?,
            Exit::Unreachable => writeln!(f, "{indent}unreachable")?,
            Exit::Pending(hole) => writeln!(f, "{indent}pending {hole}")?,
        }
        write!(f, "{}}}", &indent[2..])
    }
}
