//! Operators. Those on real numbers, tuples and strings are built in; the rest are `operator`'s calls.

use anyjit_ir::{Binary, Compare, ContainerOp, DType, Unary, Value};
use ruff_python_ast::{CmpOp, Expr, Operator, UnaryOp};

use crate::Group;
use crate::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome};
use crate::expressions::concatenate;
use crate::promotion::promote;
use crate::value::{Number, Val};

fn describe(op: Operator) -> (&'static str, Option<Binary>) {
    match op {
        Operator::Add => ("add", Some(Binary::Add)),
        Operator::Sub => ("sub", Some(Binary::Sub)),
        Operator::Mult => ("mul", Some(Binary::Mul)),
        Operator::BitAnd => ("and_", Some(Binary::And)),
        Operator::BitOr => ("or_", Some(Binary::Or)),
        Operator::BitXor => ("xor", Some(Binary::Xor)),
        Operator::MatMult => ("matmul", None),
        Operator::Div => ("truediv", None),
        Operator::FloorDiv => ("floordiv", None),
        Operator::Mod => ("mod", None),
        Operator::Pow => ("pow", None),
        Operator::LShift => ("lshift", None),
        Operator::RShift => ("rshift", None),
    }
}

fn real(val: &Val) -> Option<Number> {
    if let Val::Number(number @ Number { imag: None, .. }) = val { Some(*number) } else { None }
}

fn is_text(val: &Val) -> bool {
    matches!(val, Val::Str(_) | Val::Group(Group::Text, _))
}

fn is_sized_at_run_time(val: &Val) -> bool {
    matches!(val, Val::Group(Group::Vector, _)) || val.is_collection()
}

fn is_union(val: &Val) -> bool {
    match val {
        Val::Object(class) => class.kind != crate::ObjectKind::Instance,
        Val::Group(Group::Tuple, parts) => parts.len() == 2 && parts.iter().all(is_union),
        _ => val.same(&Val::None),
    }
}

fn is_numeric(val: &Val) -> bool {
    matches!(val, Val::Number(_) | Val::Array(_))
}

impl<'a> Evaluator<'a> {
    pub fn operate(&mut self, op: Operator, a: Val<'a>, b: Val<'a>) -> Outcome<Val<'a>> {
        match self.operate_in_dialect(op, &a, &b)? {
            Some(result) => Ok(result),
            None => self.operate_plainly(op, a, b),
        }
    }

    pub fn operate_plainly(&mut self, op: Operator, a: Val<'a>, b: Val<'a>) -> Outcome<Val<'a>> {
        let (name, native) = describe(op);
        let name = format!("operator.{name}");
        if let (Some(native), Some(a), Some(b)) = (native, real(&a), real(&b))
            && !self.is_overridden(&name)?
        {
            return self.arithmetic(native, a, b);
        }
        match (op, &a, &b) {
            _ if [&a, &b].iter().any(|val| val.as_container().is_some())
                && ![&a, &b].iter().any(|val| matches!(val, Val::Array(_))) =>
            {
                self.in_library("operate", [Val::str(op.as_str()), a, b])
            }
            (Operator::Add, Val::Group(Group::Vector, _), other)
            | (Operator::Add, other, Val::Group(Group::Vector, _))
                if other.as_list().is_some() =>
            {
                self.call_named("anyjit.lib.python.lists.joined", Arguments::of([a, b]))
            }
            (Operator::Mult, list, count @ Val::Number(_))
            | (Operator::Mult, count @ Val::Number(_), list)
                if list.as_list().is_some()
                    && (list.items().is_none()
                        || count.as_const(&self.b).is_none_or(|count| count.as_f64() > 64.0)) =>
            {
                self.call_named(
                    "anyjit.lib.python.lists.repeated",
                    Arguments::of([list.clone(), count.clone()]),
                )
            }
            _ if a.is_record() || b.is_record() => self.call_named(&name, Arguments::of([a, b])),
            // A union of classes is used as a tuple of them is.
            (Operator::BitOr, _, _) if is_union(&a) && is_union(&b) => Ok(Val::tuple([a, b])),
            (Operator::Add, _, _) if is_text(&a) && is_text(&b) => Ok(concatenate(vec![a, b])),
            (Operator::Add, Val::Group(group @ (Group::Tuple | Group::List), x), Val::Group(other, y))
                if group == other =>
            {
                Ok(Val::group(group.clone(), x.iter().chain(y.iter()).cloned()))
            }
            (
                Operator::Mult,
                Val::Group(group @ (Group::Tuple | Group::List), items),
                count @ Val::Number(_),
            )
            | (
                Operator::Mult,
                count @ Val::Number(_),
                Val::Group(group @ (Group::Tuple | Group::List), items),
            ) => {
                let count = self.known_int(count)?.max(0) as usize;
                self.check_unrolled(count.saturating_mul(items.len()))?;
                Ok(Val::group(group.clone(), items.iter().cycle().take(count * items.len()).cloned()))
            }
            _ if is_numeric(&a) && is_numeric(&b)
                || [&a, &b].iter().any(|val| matches!(val, Val::Array(_))) =>
            {
                self.call_named(&name, Arguments::of([a, b]))
            }
            _ => self.refuse_operands(op.as_str(), &a, &b),
        }
    }

    fn refuse_operands<T>(&self, op: &str, a: &Val<'a>, b: &Val<'a>) -> Outcome<T> {
        let cause = format!("`{op}` is not supported between {} and {}", self.describe(a), self.describe(b));
        self.refuse(cause, if is_text(a) { "build text with an f-string" } else { "use numbers or arrays" })
    }

    pub fn operate_in_place(&mut self, op: Operator, a: Val<'a>, b: Val<'a>) -> Outcome<Val<'a>> {
        match a {
            Val::Array(_) if self.follows_numba() && op != Operator::MatMult => {
                let result = self.operate(op, a.clone(), b)?;
                self.call_named("anyjit.lib.python.operators.overwrite", Arguments::of([a, result]))
            }
            Val::Array(_) => self.call_named(
                &format!("operator.i{}", describe(op).0.trim_end_matches('_')),
                Arguments::of([a, b]),
            ),
            _ if a.as_unboxed().is_some() || a.as_container().is_some() => {
                self.in_library("update", [Val::str(op.as_str()), a.clone(), b]).map(|_| a)
            }
            _ => self.operate(op, a, b),
        }
    }

    pub fn operate_on_one(&mut self, op: UnaryOp, a: Val<'a>) -> Outcome<Val<'a>> {
        let a = self.widened_operand(a);
        let (name, native) = match op {
            UnaryOp::USub => ("operator.neg", Some(Unary::Neg)),
            UnaryOp::Invert => ("operator.invert", Some(Unary::Not)),
            _ => ("operator.pos", None),
        };
        match (native, real(&a)) {
            (Some(Unary::Not), Some(number)) if number.dtype.is_float() => {}
            (Some(Unary::Neg), Some(Number { dtype: DType::Bool, python: false, .. })) => {}
            (Some(native), Some(Number { dtype, python, real, .. })) if !self.is_overridden(name)? => {
                let dtype = if python { promote((dtype, true), (DType::I64, true)).0 } else { dtype };
                let operand = self.b.cast(real, dtype);
                return Ok(Val::Number(Number::real(dtype, python, self.b.unary(native, operand))));
            }
            _ => {}
        }
        self.call_named(name, Arguments::of([a]))
    }

    pub fn compare_chain(
        &mut self,
        whole: &Expr,
        left: Val<'a>,
        ops: &'a [CmpOp],
        rest: &'a [Expr],
    ) -> Outcome<Val<'a>> {
        let right = self.eval_maybe(&rest[0])?;
        self.at(whole);
        let result = self.compare(ops[0], &left, &right)?;
        if ops.len() == 1 {
            return Ok(result);
        }
        let holds = self.truth(&result)?;
        self.choose(holds, |this, truth| match truth {
            true => this.nested(|this| this.compare_chain(whole, right.clone(), &ops[1..], &rest[1..])),
            false => Ok(result.clone()),
        })
    }

    pub fn compare(&mut self, op: CmpOp, a: &Val<'a>, b: &Val<'a>) -> Outcome<Val<'a>> {
        let (name, native, swaps) = match op {
            CmpOp::Is => return self.identical(a, b).map(Val::bool),
            CmpOp::In => return self.contains(b, a).map(Val::bool),
            CmpOp::IsNot | CmpOp::NotIn => {
                let holds = self.compare(op.negate(), a, b).and_then(|holds| self.truth(&holds))?;
                return Ok(Val::bool(self.b.not(holds)));
            }
            CmpOp::Eq => ("operator.eq", Compare::Eq, false),
            CmpOp::NotEq => ("operator.ne", Compare::Ne, false),
            CmpOp::Lt => ("operator.lt", Compare::Lt, false),
            CmpOp::LtE => ("operator.le", Compare::Le, false),
            CmpOp::Gt => ("operator.gt", Compare::Lt, true),
            CmpOp::GtE => ("operator.ge", Compare::Le, true),
        };
        if let (Some(mut x), Some(mut y)) = (real(a), real(b))
            && !self.is_overridden(name)?
        {
            if self.follows_numba() && x.python != y.python {
                (x.python, y.python) = (false, false);
            }
            let holds =
                if swaps { self.compare_numbers(native, y, x)? } else { self.compare_numbers(native, x, y)? };
            return Ok(Val::Number(Number::real(DType::Bool, x.python && y.python, holds)));
        }
        if a.is_library_record() || b.is_library_record() {
            return self.refuse_operands(op.as_str(), a, b);
        }
        let has_array = [a, b].iter().any(|val| matches!(val, Val::Array(_)) || val.is_record());
        match native {
            _ if has_array || is_numeric(a) && is_numeric(b) => {
                self.call_named(name, Arguments::of([a.clone(), b.clone()]))
            }
            Compare::Eq => self.equal(a, b).map(Val::bool),
            Compare::Ne => self.equal(a, b).map(|equal| Val::bool(self.b.not(equal))),
            _ => match (self.unwrap(a.clone())?, self.unwrap(b.clone())?) {
                (a, b) if is_numeric(&a) && is_numeric(&b) => self.compare(op, &a, &b),
                (a, b) if is_sized_at_run_time(&a) || is_sized_at_run_time(&b) => {
                    self.in_library("compare", [Val::str(op.as_str()), a, b])
                }
                (a, b) if a.items().is_some() && a.class_name() == b.class_name() => {
                    self.call_named(name, Arguments::of([a, b]))
                }
                (a, b) => self.refuse_operands(op.as_str(), &a, &b),
            },
        }
    }

    fn equal(&mut self, a: &Val<'a>, b: &Val<'a>) -> Outcome<Value> {
        if a.is_one_of() || b.is_one_of() {
            return self.for_each_pair(a, b, Self::equal);
        }
        let truth = match (a, b) {
            (Val::Maybe(maybe), other) | (other, Val::Maybe(maybe)) => {
                let arm = |this: &mut Self, present| {
                    this.equal(if present { &maybe.value } else { &Val::None }, other).map(Val::bool)
                };
                return self.choose(maybe.present, arm).and_then(|equal| self.truth(&equal));
            }
            (Val::Number(_), Val::Number(_)) | (Val::Array(_), _) | (_, Val::Array(_)) => {
                return self.compare(CmpOp::Eq, a, b).and_then(|equal| self.truth(&equal));
            }
            _ if is_sized_at_run_time(a) || is_sized_at_run_time(b) => {
                let equal = self.in_library("compare", [Val::str("=="), a.clone(), b.clone()])?;
                return self.truth(&equal);
            }
            (Val::Group(Group::Symbol, _), Val::Str(text)) => {
                let symbol = self.symbol_of(text);
                return self.equal(a, &symbol);
            }
            (Val::Str(_), Val::Group(Group::Symbol, _)) => return self.equal(b, a),
            (Val::DType(dtype), other) | (other, Val::DType(dtype)) => self.as_dtype(other) == Some(*dtype),
            (Val::Group(group, x), Val::Group(other, y)) if !is_text(a) && !is_text(b) => {
                let are_tuples = a.is_instance("builtins.tuple") && b.is_instance("builtins.tuple");
                let mut equal = self.b.bool((group == other || are_tuples) && x.len() == y.len());
                for (x, y) in x.iter().zip(y.iter()) {
                    equal = self.short_circuit(equal, true, |this| this.equal(x, y))?;
                }
                return Ok(equal);
            }
            (Val::Group(Group::Text, _), _) | (_, Val::Group(Group::Text, _)) => {
                return self.refuse_operands("==", a, b);
            }
            _ => a.same(b),
        };
        Ok(self.b.bool(truth))
    }

    fn for_each_pair(
        &mut self,
        a: &Val<'a>,
        b: &Val<'a>,
        test: fn(&mut Self, &Val<'a>, &Val<'a>) -> Outcome<Value>,
    ) -> Outcome<Value> {
        let holds = self.with_each(a, &mut |this, a| {
            this.with_each(b, &mut |this, b| test(this, &a, &b).map(Val::bool))
        })?;
        self.truth(&holds)
    }

    fn identical(&mut self, a: &Val<'a>, b: &Val<'a>) -> Outcome<Value> {
        if a.is_one_of() || b.is_one_of() {
            return self.for_each_pair(a, b, Self::identical);
        }
        let truth = match (a, b) {
            (Val::Maybe(maybe), Val::None) | (Val::None, Val::Maybe(maybe)) => {
                return Ok(self.b.not(maybe.present));
            }
            (Val::Number(x), Val::Number(y))
                if x.dtype == DType::Bool && (x.dtype, x.python) == (y.dtype, y.python) =>
            {
                return Ok(self.b.compare(Compare::Eq, x.real, y.real));
            }
            _ if let (Some(x), Some(y)) = (a.as_container(), b.as_container()) => {
                let [x, y] = [x, y].map(|own| self.method(own.handle, ContainerOp::Ask("identity"), &[]));
                return Ok(self.b.compare(Compare::Eq, x, y));
            }
            _ if a.as_unboxed().is_some() && a.class_name() == b.class_name() && self.ask_for_box(a) => {
                return self.refuse_unboxed(b);
            }
            (Val::Number(_) | Val::Array(_) | Val::Group(..), _)
                if a.class_name() == b.class_name() && !a.same(b) =>
            {
                return self.refuse_operands("is", a, b);
            }
            (Val::Maybe(_), _) | (_, Val::Maybe(_)) => return self.refuse_operands("is", a, b),
            _ => a.same(b),
        };
        Ok(self.b.bool(truth))
    }

    fn contains(&mut self, container: &Val<'a>, item: &Val<'a>) -> Outcome<Value> {
        match (container, item) {
            (Val::Str(text), Val::Str(part)) => return Ok(self.b.bool(text.contains(&**part))),
            (Val::Group(Group::Dict(names), _), Val::Str(name)) => {
                return Ok(self.b.bool(names.contains(name)));
            }
            _ => {}
        }
        if is_sized_at_run_time(container)
            || matches!(container, Val::Group(Group::Container(..) | Group::Dict(_) | Group::Sequence, _))
        {
            let found = self.in_library("contains", [container.clone(), item.clone()])?;
            return self.truth(&found);
        }
        let Some(candidates) = container.items() else {
            let found =
                self.call_named("operator.contains", Arguments::of([container.clone(), item.clone()]))?;
            return self.truth(&found);
        };
        let none = self.b.bool(false);
        candidates
            .iter()
            .try_fold(none, |found, other| self.short_circuit(found, false, |this| this.equal(other, item)))
    }
}
