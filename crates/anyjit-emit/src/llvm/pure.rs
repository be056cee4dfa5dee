//! The pure operations, as LLVM instructions.

use anyjit_ir::{Binary, Compare, DType, Kind, Math, Op, Stmt, Type, Unary, Value};

use super::{Target, Writer, compute, line, memory_type, scalar_type};

impl<T: Target> Writer<'_, T> {
    /// The last instruction of a pure statement. Any that it needs first are written.
    pub(super) fn pure(&mut self, stmt: &Stmt) -> Option<String> {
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
            (&Op::Fits(op), &[a, b]) if T::IS_HOST && op != Binary::Shl => self.fits(op, a, b),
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
            (Op::Index(None), &[index, extent]) => self.wrap(index, extent),
            (Op::Libm(name), &[rare, usual, ref operands @ ..]) => self.libm(name, rare, usual, operands),
            (Op::Blank, _) if matches!(self.function.ty(result), Type::Pointer(_)) => {
                format!("inttoptr i64 0 to {}", self.ty(result))
            }
            (Op::Blank, _) => {
                format!("select i1 true, {0} zeroinitializer, {0} zeroinitializer", self.ty(result))
            }
            (Op::Pack, args) => self.pack(args, result),
            (Op::Lane(lane), &[vector]) => format!("extractelement {}, i32 {lane}", self.typed(vector)),
            (Op::Shuffle(lanes), &[a, b]) => {
                let lanes: Vec<String> = lanes.iter().map(|lane| format!("i32 {lane}")).collect();
                format!(
                    "shufflevector {}, {}, {} <{}>",
                    self.typed(a),
                    self.typed(b),
                    self.shaped(result, "i32"),
                    lanes.join(", ")
                )
            }
            (Op::Any, &[mask]) => {
                let lanes = self.function.ty(mask).lanes()?;
                format!("icmp ne i{lanes} {}, 0", compute!(self, "bitcast {} to i{lanes}", self.typed(mask)))
            }
            _ => return None,
        })
    }

    fn libm(&mut self, name: &str, rare: Value, usual: Value, operands: &[Value]) -> String {
        let before = self.here.clone();
        let [slow, end] = ["rare", "usual"].map(|prefix| self.fresh(prefix));
        line!(self, "br {}, label %{slow}, label %{end}", self.typed(rare));
        self.begin(&slow);
        let operands: Vec<String> = operands.iter().map(|&operand| self.typed(operand)).collect();
        let call = T::libm(self, name, self.dtype(usual), &operands);
        let exact = self.temporary(&call);
        line!(self, "br label %{end}");
        self.begin(&end);
        format!("phi {} [{}, %{before}], [{exact}, %{slow}]", self.ty(usual), self.name(usual))
    }

    fn fits(&mut self, op: Binary, a: Value, b: Value) -> String {
        let truth = self.shaped(a, "i1");
        let pair = format!("{{ {}, {truth} }}", self.ty(a));
        let name = format!("llvm.s{op}.with.overflow.{}", mangled(self.function.ty(a)));
        let call = self.call(&pair, &name, &[self.typed(a), self.typed(b)]);
        let both = self.temporary(&call);
        let wraps = compute!(self, "extractvalue {pair} {both}, 1");
        format!("icmp eq {truth} {wraps}, zeroinitializer")
    }

    fn pack(&mut self, scalars: &[Value], vector: Value) -> String {
        let ty = self.ty(vector);
        let mut packed = "poison".to_string();
        if scalars.iter().all(|&scalar| self.function.constant(scalar).is_some()) {
            let lanes: Vec<String> = scalars.iter().map(|&scalar| self.typed(scalar)).collect();
            let lanes = if let [all] = &lanes[..] {
                format!("splat ({all})")
            } else {
                format!("<{}>", lanes.join(", "))
            };
            return format!("bitcast {ty} {lanes} to {ty}");
        }
        for (lane, &scalar) in scalars.iter().enumerate() {
            packed = compute!(self, "insertelement {ty} {packed}, {}, i32 {lane}", self.typed(scalar));
        }
        match scalars {
            [_] => format!(
                "shufflevector {ty} {packed}, {ty} poison, {} zeroinitializer",
                self.shaped(vector, "i32")
            ),
            _ => format!("bitcast {ty} {packed} to {ty}"),
        }
    }

    /// The instruction that counts a negative index from the end.
    pub fn wrap(&mut self, index: Value, extent: Value) -> String {
        let index = self.typed(index);
        let is_negative = compute!(self, "icmp slt {index}, 0");
        let from_end = compute!(self, "add {index}, {}", self.name(extent));
        format!("select i1 {is_negative}, i64 {from_end}, {index}")
    }

    fn intrinsic(&mut self, name: &str, args: &[Value], flag: Option<&str>) -> String {
        let ty = self.ty(args[0]);
        let name = format!("llvm.{name}.{}", mangled(self.function.ty(args[0])));
        let args: Vec<String> =
            args.iter().map(|&arg| self.typed(arg)).chain(flag.map(String::from)).collect();
        self.call(&ty, &name, &args)
    }

    fn unary(&mut self, op: Unary, a: Value) -> String {
        let dtype = self.dtype(a);
        // Without this flag, the least integer or 0 would give poison.
        let no_poison = Some("i1 false");
        let (name, flag) = match op {
            Unary::Neg if dtype.is_float() => return format!("fneg {}", self.typed(a)),
            Unary::Neg => return format!("sub {} {}, {}", self.ty(a), self.number(a, 0), self.name(a)),
            Unary::Not => {
                return format!(
                    "xor {}, {}",
                    self.typed(a),
                    self.number(a, if dtype == DType::Bool { "true" } else { "-1" })
                );
            }
            Unary::Abs if dtype.is_float() => ("fabs", None),
            Unary::Abs => ("abs", no_poison),
            Unary::Sqrt => ("sqrt", None),
            Unary::Floor => ("floor", None),
            Unary::Ceil => ("ceil", None),
            Unary::Trunc => ("trunc", None),
            Unary::Rint => ("rint", None),
            Unary::LeadingZeros => ("ctlz", no_poison),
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
            _ => {
                // In a vector of accumulators, the test for NaN is of the new elements, so that it waits for nothing.
                let is_step = math == Math::Reassociate && matches!(self.function.ty(a), Type::Vector(..));
                let (a, b) = if is_step { (b, a) } else { (a, b) };
                let wins = compute!(
                    self,
                    "fcmp {} {}, {}",
                    if op == Binary::Min { "olt" } else { "ogt" },
                    self.typed(a),
                    self.name(b)
                );
                let is_nan = compute!(self, "fcmp uno {}, {}", self.typed(a), self.name(a));
                let truth = self.shaped(a, "i1");
                let mut chosen =
                    compute!(self, "select {truth} {wins}, {}, {}", self.typed(a), self.typed(b));
                if T::IS_HOST {
                    // That select alone is x86's own instruction, and this keeps LLVM from merging the two.
                    chosen = compute!(self, "freeze {} {chosen}", self.ty(a));
                }
                return format!("select {truth} {is_nan}, {}, {} {chosen}", self.typed(a), self.ty(a));
            }
        };
        // `fastmath` never assumes that there is no NaN, so tests for one keep working.
        let flags = match math {
            Math::Fast => T::FAST_MATH,
            _ => "",
        };
        format!("{name}{flags} {}, {}", self.typed(a), self.name(b))
    }

    fn integer_binary(&mut self, op: Binary, a: Value, b: Value) -> String {
        let dtype = self.dtype(a);
        let ty = self.ty(a);
        let mut right = self.name(b);
        let sign = if dtype.is_signed() { 's' } else { 'u' };
        let name = match op {
            Binary::Add => "add",
            Binary::Sub => "sub",
            Binary::Mul => "mul",
            Binary::And => "and",
            Binary::Or => "or",
            Binary::Min if dtype == DType::Bool => "and",
            Binary::Max if dtype == DType::Bool => "or",
            // Intel's CPU runtime takes any call's result to differ between work-items, and then masks the loops it bounds.
            Binary::Min | Binary::Max if !T::IS_HOST => {
                let order = if op == Binary::Min { "lt" } else { "gt" };
                let wins = compute!(self, "icmp {sign}{order} {}, {right}", self.typed(a));
                return format!("select i1 {wins}, {}, {ty} {right}", self.typed(a));
            }
            Binary::Min => return self.intrinsic(&format!("{sign}min"), &[a, b], None),
            Binary::Max => return self.intrinsic(&format!("{sign}max"), &[a, b], None),
            Binary::Div | Binary::Rem => return self.divide(op, a, b),
            Binary::Shl | Binary::Shr => {
                right = compute!(self, "and {ty} {right}, {}", self.number(a, dtype.bits() - 1));
                match op {
                    Binary::Shl => "shl",
                    _ if dtype.is_signed() => "ashr",
                    _ => "lshr",
                }
            }
            Binary::Xor => "xor",
            Binary::CopySign => unreachable!("only floats have a sign to copy"),
        };
        format!("{name} {}, {right}", self.typed(a))
    }

    /// Processors trap on a divisor of 0, and on the least integer over -1.
    fn divide(&mut self, op: Binary, a: Value, b: Value) -> String {
        let is_signed = self.dtype(a).is_signed();
        let ty = self.ty(a);
        let divisor = self.name(b);
        let instruction = format!(
            "{}{} {}",
            if is_signed { 's' } else { 'u' },
            if op == Binary::Div { "div" } else { "rem" },
            self.typed(a)
        );
        if self.function.int(b).is_some_and(|divisor| !matches!(divisor, 0 | -1)) {
            return format!("{instruction}, {divisor}");
        }
        let truth = self.shaped(a, "i1");
        let [zero, one, minus_one] = [0, 1, -1].map(|n| self.number(a, n));
        let bias = if is_signed { &one } else { &zero };
        let shifted = compute!(self, "add {ty} {divisor}, {bias}");
        let traps = compute!(self, "icmp ule {ty} {shifted}, {bias}");
        let safe = compute!(self, "select {truth} {traps}, {ty} {one}, {ty} {divisor}");
        if op == Binary::Rem || !is_signed {
            return format!("{instruction}, {safe}");
        }
        let quotient = compute!(self, "{instruction}, {safe}");
        let negates = compute!(self, "icmp eq {ty} {divisor}, {minus_one}");
        format!(
            "select {truth} {negates}, {ty} {}, {ty} {quotient}",
            compute!(self, "sub {ty} {zero}, {quotient}")
        )
    }

    fn compare(&mut self, op: Compare, a: Value, b: Value) -> String {
        let dtype = self.dtype(a);
        if dtype == DType::Bool && matches!(op, Compare::Lt | Compare::Le) {
            let is_false = compute!(self, "xor {}, {}", self.typed(a), self.number(a, true));
            return format!(
                "{} {} {is_false}, {}",
                if op == Compare::Lt { "and" } else { "or" },
                self.ty(a),
                self.name(b)
            );
        }
        let [float, signed, unsigned] = match op {
            Compare::Eq => ["fcmp oeq", "icmp eq", "icmp eq"],
            Compare::Ne => ["fcmp une", "icmp ne", "icmp ne"],
            Compare::Lt => ["fcmp olt", "icmp slt", "icmp ult"],
            Compare::Le => ["fcmp ole", "icmp sle", "icmp ule"],
        };
        let predicate = match dtype.kind() {
            Kind::Float => float,
            Kind::Signed => signed,
            _ => unsigned,
        };
        format!("{predicate} {}, {}", self.typed(a), self.name(b))
    }

    fn cast(&mut self, a: Value, to: DType) -> String {
        let from = self.dtype(a);
        let value = self.typed(a);
        let name = match (from.is_float(), to.is_float()) {
            (true, false) => return self.float_to_integer(a, to),
            (true, true) if to == DType::F64 => "fpext",
            (true, true) => "fptrunc",
            (false, true) if from.is_signed() => "sitofp",
            (false, true) => "uitofp",
            _ if to.bits() < from.bits() => "trunc",
            _ if to.bits() == from.bits() => "bitcast",
            _ if from.is_signed() => "sext",
            _ => "zext",
        };
        format!("{name} {value} to {}", self.shaped(a, scalar_type(to)))
    }

    /// Goes through a wider signed type, so that small overflows wrap as they do in NumPy.
    fn float_to_integer(&mut self, a: Value, to: DType) -> String {
        let wide = self.shaped(a, if to.limits().within(DType::I32.limits()) { "i32" } else { "i64" });
        let value = self.typed(a);
        let narrow = self.shaped(a, scalar_type(to));
        let mut whole = compute!(self, "fptosi {value} to {wide}");
        if to == DType::U64 {
            let is_negative = compute!(self, "fcmp olt {value}, {}", self.number(a, "0.0"));
            let unsigned = compute!(self, "fptoui {value} to {wide}");
            let truth = self.shaped(a, "i1");
            whole = compute!(self, "select {truth} {is_negative}, {wide} {whole}, {wide} {unsigned}");
        }
        if T::HAS_FREEZE {
            whole = compute!(self, "freeze {wide} {whole}");
        }
        format!("{} {wide} {whole} to {narrow}", if narrow == wide { "bitcast" } else { "trunc" })
    }
}

/// A type as it appears in an intrinsic's name.
pub fn mangled(ty: Type) -> String {
    let lanes = ty.lanes().map_or(String::new(), |lanes| format!("v{lanes}"));
    format!("{lanes}{}{}", if ty.dtype().is_float() { 'f' } else { 'i' }, ty.dtype().bits())
}
