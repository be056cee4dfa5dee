//! The pure operations, as LLVM instructions.

use anyjit_ir::{Binary, Compare, DType, Math, Op, Stmt, Unary, Value};

use crate::llvm::{Target, Writer, compute, line, memory_type, scalar_type};

impl<T: Target> Writer<'_, T> {
    /// The last instruction of a pure statement. Any that it needs first are written.
    pub fn scalar(&mut self, stmt: &Stmt) -> Option<String> {
        let result = *stmt.results.first()?;
        Some(match (&stmt.op, &stmt.args[..]) {
            (&Op::Unary(op), &[a]) => self.unary(op, a),
            (&Op::Binary(op, math), &[a, b]) if self.dtype(a).is_float() => self.float_binary(op, math, a, b),
            (&Op::Binary(op, _), &[a, b]) => self.integer_binary(op, a, b),
            (&Op::Compare(op), &[a, b]) => self.compare(op, a, b),
            (Op::Select, &[condition, a, b]) => {
                format!("select {}, {}, {}", self.typed(condition), self.typed(a), self.typed(b))
            }
            (Op::Cast, &[a]) => self.cast(a, self.dtype(result)),
            (Op::Bitcast, &[a]) => format!("bitcast {} to {}", self.typed(a), self.ty(result)),
            (Op::Fma, args) => self.intrinsic("fma", args, None),
            (Op::Address, &[pointer]) => format!("ptrtoint {} to i64", self.typed(pointer)),
            (Op::Offset, &[pointer, count]) => {
                format!(
                    "getelementptr {}, {}, {}",
                    memory_type(self.dtype(result)),
                    self.typed(pointer),
                    self.typed(count)
                )
            }
            (Op::Step, &[extent]) => {
                let step = format!("zext i1 {} to i64", compute!(self, "icmp ne {}, 1", self.typed(extent)));
                // LLVM makes a vector loop for a stride of 1 only when it knows nothing of the stride.
                if T::IS_HOST {
                    format!(
                        "call i64 asm \"\", \"=r,0\"(i64 {}) nounwind memory(none)",
                        self.temporary(&step)
                    )
                } else {
                    step
                }
            }
            (Op::Index(None), &[index, extent]) => self.wrap(index, extent),
            (Op::Libm(name), &[rare, usual, ref operands @ ..]) => {
                let (before, [slow, end]) =
                    (self.here.clone(), ["rare", "usual"].map(|prefix| self.fresh(prefix)));
                line!(self, "br {}, label %{slow}, label %{end}", self.typed(rare));
                self.begin(&slow);
                let operands: Vec<String> = operands.iter().map(|&operand| self.typed(operand)).collect();
                let call = T::libm(self, name, self.dtype(usual), &operands);
                let exact = self.temporary(&call);
                line!(self, "br label %{end}");
                self.begin(&end);
                format!("phi {} [{}, %{before}], [{exact}, %{slow}]", self.ty(usual), self.name(usual))
            }
            _ => return None,
        })
    }

    pub fn wrap(&mut self, index: Value, extent: Value) -> String {
        let index = self.typed(index);
        let (is_negative, from_end) =
            (compute!(self, "icmp slt {index}, 0"), compute!(self, "add {index}, {}", self.name(extent)));
        format!("select i1 {is_negative}, i64 {from_end}, {index}")
    }

    fn intrinsic(&mut self, name: &str, args: &[Value], flag: Option<&str>) -> String {
        let dtype = self.dtype(args[0]);
        let args: Vec<String> =
            args.iter().map(|&arg| self.typed(arg)).chain(flag.map(String::from)).collect();
        self.call(
            scalar_type(dtype),
            &format!("llvm.{name}.{}{}", if dtype.is_float() { 'f' } else { 'i' }, dtype.bits()),
            &args,
        )
    }

    fn unary(&mut self, op: Unary, a: Value) -> String {
        let (dtype, keeps) = (self.dtype(a), Some("i1 false"));
        let (name, flag) = match op {
            Unary::Neg if dtype.is_float() => return format!("fneg {}", self.typed(a)),
            Unary::Neg => return format!("sub {} 0, {}", self.ty(a), self.name(a)),
            Unary::Not => {
                return format!(
                    "xor {}, {}",
                    self.typed(a),
                    if dtype == DType::Bool { "true" } else { "-1" }
                );
            }
            Unary::Abs if dtype.is_float() => ("fabs", None),
            Unary::Abs => ("abs", keeps),
            Unary::Sqrt => ("sqrt", None),
            Unary::Floor => ("floor", None),
            Unary::Ceil => ("ceil", None),
            Unary::Trunc => ("trunc", None),
            Unary::Rint => ("rint", None),
            Unary::LeadingZeros => ("ctlz", keeps),
            Unary::CountOnes => ("ctpop", None),
        };
        self.intrinsic(name, &[a], flag)
    }

    fn float_binary(&mut self, op: Binary, math: Math, a: Value, b: Value) -> String {
        let name = match op {
            Binary::Add => "fadd",
            Binary::Sub => "fsub",
            Binary::Mul => "fmul",
            Binary::Div => "fdiv",
            Binary::Rem => return T::libm(self, "fmod", self.dtype(a), &[self.typed(a), self.typed(b)]),
            Binary::CopySign => return self.intrinsic("copysign", &[a, b], None),
            // LLVM vectorises only this form of a reduction. The other breaks ties as NumPy does.
            Binary::Min | Binary::Max if T::IS_HOST && math != Math::Strict => {
                let call =
                    self.intrinsic(if op == Binary::Min { "minimum" } else { "maximum" }, &[a, b], None);
                return call.replacen("call", "call nsz", 1);
            }
            _ => {
                let wins = compute!(
                    self,
                    "fcmp {} {}, {}",
                    if op == Binary::Min { "olt" } else { "ogt" },
                    self.typed(a),
                    self.name(b)
                );
                let is_nan = compute!(self, "fcmp uno {}, {}", self.typed(a), self.name(a));
                return format!(
                    "select i1 {}, {}, {}",
                    compute!(self, "or i1 {wins}, {is_nan}"),
                    self.typed(a),
                    self.typed(b)
                );
            }
        };
        // `fastmath` never assumes that there is no NaN, so tests for one keep working.
        let flags = match math {
            Math::Reassociate if T::IS_HOST => " reassoc",
            Math::Fast if T::IS_HOST => " reassoc contract arcp nsz afn",
            _ => "",
        };
        format!("{name}{flags} {}, {}", self.typed(a), self.name(b))
    }

    fn integer_binary(&mut self, op: Binary, a: Value, b: Value) -> String {
        let (dtype, ty, mut right) = (self.dtype(a), self.ty(a), self.name(b));
        let sign = if dtype.is_signed() { 's' } else { 'u' };
        let name = match op {
            Binary::Add => "add",
            Binary::Sub => "sub",
            Binary::Mul => "mul",
            Binary::And => "and",
            Binary::Or => "or",
            Binary::Min | Binary::Max if dtype == DType::Bool => {
                ["or", "and"][usize::from(op == Binary::Min)]
            }
            Binary::Min => return self.intrinsic(&format!("{sign}min"), &[a, b], None),
            Binary::Max => return self.intrinsic(&format!("{sign}max"), &[a, b], None),
            Binary::Div | Binary::Rem => return self.divide(op, a, b),
            Binary::Shl | Binary::Shr => {
                right = compute!(self, "and {ty} {right}, {}", dtype.bits() - 1);
                if op == Binary::Shl { "shl" } else { ["lshr", "ashr"][usize::from(dtype.is_signed())] }
            }
            Binary::Xor | Binary::CopySign => "xor",
        };
        format!("{name} {}, {right}", self.typed(a))
    }

    /// Processors trap on a divisor of 0, and on the least integer over -1.
    fn divide(&mut self, op: Binary, a: Value, b: Value) -> String {
        let (is_signed, ty, divisor) = (self.dtype(a).is_signed(), self.ty(a), self.name(b));
        let instruction = format!(
            "{}{} {}",
            if is_signed { 's' } else { 'u' },
            if op == Binary::Div { "div" } else { "rem" },
            self.typed(a)
        );
        if self.function.int(b).is_some_and(|divisor| !matches!(divisor, 0 | -1)) {
            return format!("{instruction}, {divisor}");
        }
        let shifted = compute!(self, "add {ty} {divisor}, {}", u8::from(is_signed));
        let traps = compute!(self, "icmp ule {ty} {shifted}, {}", u8::from(is_signed));
        let instruction =
            format!("{instruction}, {}", compute!(self, "select i1 {traps}, {ty} 1, {ty} {divisor}"));
        if op == Binary::Rem || !is_signed {
            return instruction;
        }
        let (quotient, negates) =
            (self.temporary(&instruction), compute!(self, "icmp eq {ty} {divisor}, -1"));
        format!("select i1 {negates}, {ty} {}, {ty} {quotient}", compute!(self, "sub {ty} 0, {quotient}"))
    }

    fn compare(&mut self, op: Compare, a: Value, b: Value) -> String {
        let (dtype, at) = (self.dtype(a), op as usize);
        if dtype == DType::Bool && matches!(op, Compare::Lt | Compare::Le) {
            let is_false = compute!(self, "xor {}, true", self.typed(a));
            return format!(
                "{} i1 {is_false}, {}",
                if op == Compare::Lt { "and" } else { "or" },
                self.name(b)
            );
        }
        let predicate = match () {
            _ if dtype.is_float() => ["fcmp oeq", "fcmp une", "fcmp olt", "fcmp ole"][at],
            _ if dtype.is_signed() => ["icmp eq", "icmp ne", "icmp slt", "icmp sle"][at],
            _ => ["icmp eq", "icmp ne", "icmp ult", "icmp ule"][at],
        };
        format!("{predicate} {}, {}", self.typed(a), self.name(b))
    }

    fn cast(&mut self, a: Value, to: DType) -> String {
        let (from, value) = (self.dtype(a), self.typed(a));
        let name = match (from.is_float(), to.is_float()) {
            (true, false) => return self.float_to_integer(a, to),
            (true, true) => ["fptrunc", "fpext"][usize::from(to == DType::F64)],
            (false, true) => ["uitofp", "sitofp"][usize::from(from.is_signed())],
            _ if to.bits() > from.bits() => ["zext", "sext"][usize::from(from.is_signed())],
            _ => ["bitcast", "trunc"][usize::from(to.bits() < from.bits())],
        };
        format!("{name} {value} to {}", scalar_type(to))
    }

    /// Goes through a wider signed type, so that small overflows wrap as they do in NumPy.
    fn float_to_integer(&mut self, a: Value, to: DType) -> String {
        let (value, wide) =
            (self.typed(a), if to.limits().within(DType::I32.limits()) { "i32" } else { "i64" });
        let mut whole = compute!(self, "fptosi {value} to {wide}");
        if to == DType::U64 {
            let (is_negative, unsigned) =
                (compute!(self, "fcmp olt {value}, 0.0"), compute!(self, "fptoui {value} to i64"));
            whole = compute!(self, "select i1 {is_negative}, i64 {whole}, i64 {unsigned}");
        }
        if T::IS_HOST {
            whole = compute!(self, "freeze {wide} {whole}");
        }
        format!(
            "{} {wide} {whole} to {}",
            if scalar_type(to) == wide { "bitcast" } else { "trunc" },
            scalar_type(to)
        )
    }
}
