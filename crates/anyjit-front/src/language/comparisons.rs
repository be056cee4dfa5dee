//! `==`, `<`, `is`, `in` and their kin.

use std::rc::Rc;

use anyjit_ir::{Compare, ContainerOp, DType, Method, Value};
use ruff_python_ast::{CmpOp, Expr};

use super::attributes::fields_of;
use super::operators::{is_numeric, is_text, must_split, real};
use crate::evaluator::{Evaluator, Outcome};
use crate::value::{Array, ArrayObject, Number, Val};
use crate::{Group, Object, ObjectKind, library};

const TWO_NANS: &str = "Python finds a NaN among items only if it is the same object, which compiled code cannot \
                        tell; use math.isnan";

impl<'a> Evaluator<'a> {
    pub fn compare_chain(
        &mut self,
        whole: &Expr,
        left: Val<'a>,
        ops: &'a [CmpOp],
        rest: &'a [Expr],
    ) -> Outcome<Val<'a>> {
        let right = self.eval_maybe(&rest[0])?;
        self.at(whole);
        let result = self.compare_as_written(ops[0], &left, &right)?;
        if ops.len() == 1 {
            return Ok(result);
        }
        let holds = self.truth(&result)?;
        self.choose(holds, |this, truth| match truth {
            true => this.nested(|this| this.compare_chain(whole, right.clone(), &ops[1..], &rest[1..])),
            false => Ok(result.clone()),
        })
    }

    fn compare_as_written(&mut self, op: CmpOp, a: &Val<'a>, b: &Val<'a>) -> Outcome<Val<'a>> {
        if must_split(a, b) && is_numeric(a) && is_numeric(b) {
            return self.compare_members(op, [a, b], Self::compare_as_written);
        }
        self.override_comparison(op, a, b)?.map_or_else(|| self.compare(op, a, b), Ok)
    }

    fn override_comparison(&mut self, op: CmpOp, a: &Val<'a>, b: &Val<'a>) -> Outcome<Option<Val<'a>>> {
        let name = match op {
            CmpOp::In => return self.override_syntax("operator.contains", [b, a]),
            CmpOp::NotIn => {
                let Some(found) = self.override_syntax("operator.contains", [b, a])? else { return Ok(None) };
                let found = self.truth(&found)?;
                return Ok(Some(Val::bool(self.b.not(found))));
            }
            CmpOp::Is => "operator.is_",
            CmpOp::IsNot => "operator.is_not",
            CmpOp::Eq => "operator.eq",
            CmpOp::NotEq => "operator.ne",
            CmpOp::Lt => "operator.lt",
            CmpOp::LtE => "operator.le",
            CmpOp::Gt => "operator.gt",
            CmpOp::GtE => "operator.ge",
        };
        self.override_syntax(name, [a, b])
    }

    pub fn compare(&mut self, op: CmpOp, a: &Val<'a>, b: &Val<'a>) -> Outcome<Val<'a>> {
        let (name, ufunc, native, swaps) = match op {
            CmpOp::Is => return self.identical(a, b).map(Val::bool),
            CmpOp::In => return self.contains(b, a).map(Val::bool),
            CmpOp::IsNot | CmpOp::NotIn => {
                let holds = self.compare(op.negate(), a, b).and_then(|holds| self.truth(&holds))?;
                return Ok(Val::bool(self.b.not(holds)));
            }
            CmpOp::Eq => ("operator.eq", "numpy.equal", Compare::Eq, false),
            CmpOp::NotEq => ("operator.ne", "numpy.not_equal", Compare::Ne, false),
            CmpOp::Lt => ("operator.lt", "numpy.less", Compare::Lt, false),
            CmpOp::LtE => ("operator.le", "numpy.less_equal", Compare::Le, false),
            CmpOp::Gt => ("operator.gt", "numpy.greater", Compare::Lt, true),
            CmpOp::GtE => ("operator.ge", "numpy.greater_equal", Compare::Le, true),
        };
        if must_split(a, b) {
            return self.compare_members(op, [a, b], Self::compare);
        }
        if let Some(holds) = self.compare_optional(op, a, b)? {
            return Ok(holds);
        }
        let (a, b) = (&a.beside(b), &b.beside(a));
        if let (Some(mut x), Some(mut y)) = (real(a), real(b))
            && (x.python && y.python || !self.is_overridden(ufunc)?)
        {
            if self.follows_numba() && x.python != y.python {
                (x.python, y.python) = (false, false);
            }
            let (x, y) = if swaps { (y, x) } else { (x, y) };
            let holds = match self.compare_with_float(native, x, y)? {
                Some(holds) => holds,
                None => self.compare_numbers(native, x, y)?,
            };
            return Ok(Val::Number(Number::real(DType::Bool, x.python && y.python, holds)));
        }
        if let Some(result) = self.compare_specially(op, a, b)? {
            return Ok(result);
        }
        if a.is_library_record() || b.is_library_record() {
            return self.refuse_operands(op.as_str(), a, b);
        }
        let has_array = [a, b].iter().any(|val| matches!(val, Val::Array(_)) || val.is_record());
        match native {
            _ if has_array || is_numeric(a) && is_numeric(b) => self.call_named(name, [a.clone(), b.clone()]),
            Compare::Eq => self.equal(a, b).map(Val::bool),
            Compare::Ne => self.equal(a, b).map(|equal| Val::bool(self.b.not(equal))),
            _ => match (self.unwrap(a.clone())?, self.unwrap(b.clone())?) {
                (a, b) if is_numeric(&a) && is_numeric(&b) => self.compare(op, &a, &b),
                (a, b) if is_sized_at_run_time(&a) || is_sized_at_run_time(&b) => {
                    self.call_library(library::CONTAINERS, "compare", [Val::str(op.as_str()), a, b])
                }
                (a, b) if a.items().is_some() && a.class_name() == b.class_name() => {
                    self.call_named(name, [a, b])
                }
                (a, b) => self.refuse_operands(op.as_str(), &a, &b),
            },
        }
    }

    fn compare_specially(&mut self, op: CmpOp, a: &Val<'a>, b: &Val<'a>) -> Outcome<Option<Val<'a>>> {
        let (name, reflected) = match op {
            CmpOp::Lt => ("__lt__", "__gt__"),
            CmpOp::LtE => ("__le__", "__ge__"),
            CmpOp::Gt => ("__gt__", "__lt__"),
            CmpOp::GtE => ("__ge__", "__le__"),
            CmpOp::NotEq => ("__ne__", "__ne__"),
            _ => ("__eq__", "__eq__"),
        };
        let (Val::Group(Group::Instance(class), _), Some(_), Some(_)) = (a, a.items(), b.items()) else {
            return self.operate_specially(name, reflected, a, b);
        };
        if self.is_of_subclass(b, a)?
            && let Some(result) = self.call_special(reflected, [b, a])?
        {
            return Ok(Some(result));
        }
        // A named tuple inherits each comparison that it does not define, so no other is reflected or derived.
        let result = self.call_special(name, [a, b])?;
        if result.is_none() && op == CmpOp::NotEq {
            self.check_plain(class, &["__eq__"])?;
        }
        Ok(result)
    }

    fn equal(&mut self, a: &Val<'a>, b: &Val<'a>) -> Outcome<Value> {
        if let Some(equal) = self.compare_specially(CmpOp::Eq, a, b)? {
            return self.truth(&equal);
        }
        if a.is_one_of() || b.is_one_of() {
            return self.for_each_pair(a, b, Self::equal);
        }
        for val in [a, b] {
            if let Val::Object(own @ Object { kind: ObjectKind::Instance, .. }) = val {
                self.check_plain(own, &["__eq__", "__ne__"])?;
            }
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

            (Val::Group(Group::Instance(class), _), _) if class.kind == ObjectKind::ExceptionClass => {
                return self.identical(a, b);
            }
            _ if is_sized_at_run_time(a) || is_sized_at_run_time(b) || differ_in_spelling(a, b) => {
                let equal = self.call_library(
                    library::CONTAINERS,
                    "compare",
                    [Val::str("=="), a.clone(), b.clone()],
                )?;
                return self.truth(&equal);
            }
            (Val::Group(Group::Symbol, _), Val::Str(text)) => {
                let symbol = self.symbol_of(text);
                return self.equal(a, &symbol);
            }
            (Val::Str(_), Val::Group(Group::Symbol, _)) => return self.equal(b, a),
            // NumPy makes a dtype of the other operand, and `None` stands for its default.
            (Val::DType(dtype), Val::None) | (Val::None, Val::DType(dtype)) => *dtype == DType::F64,
            (Val::DType(dtype), other) | (other, Val::DType(dtype)) => self.as_dtype(other) == Some(*dtype),
            (Val::Group(group, x), Val::Group(other, y)) if !is_text(a) && !is_text(b) => {
                let (x, y) = (fields_of(group, x), fields_of(other, y));
                let are_tuples = a.is_instance("builtins.tuple") && b.is_instance("builtins.tuple");
                let mut equal = self.b.bool((group == other || are_tuples) && x.len() == y.len());
                for (x, y) in x.iter().zip(y.iter()) {
                    equal = self.short_circuit(equal, true, |this| this.equal_items(x, y))?;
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

    /// `a is b or a == b`. The first matters only for NaN, and floats have no identity here, so that case fails.
    pub fn equal_items(&mut self, a: &Val<'a>, b: &Val<'a>) -> Outcome<Value> {
        let (x, y) = match (a, b) {
            (Val::Number(x), Val::Number(y)) => (x, y),
            (Val::Maybe(maybe), other) | (other, Val::Maybe(maybe)) => {
                let arm = |this: &mut Self, present| {
                    this.equal_items(if present { &maybe.value } else { &Val::None }, other).map(Val::bool)
                };
                return self.choose(maybe.present, arm).and_then(|equal| self.truth(&equal));
            }
            (Val::Array(_), Val::Array(_)) if a.same(b) => return Ok(self.b.bool(true)),
            _ => return self.equal(a, b),
        };
        let is_new = |number: &Number| self.identities.new_floats.contains(&number.real);
        let may_be_one = (x.dtype, x.python) == (y.dtype, y.python) && !is_new(x) && !is_new(y);
        if may_be_one && x.dtype.part().is_float() && !self.follows_numba() {
            let (is_x_a_number, is_y_a_number) = (self.equal(a, a)?, self.equal(b, b)?);
            let is_decided = self.b.or(is_x_a_number, is_y_a_number);
            self.check(is_decided, "ValueError", TWO_NANS, &[])?;
        }
        self.equal(a, b)
    }

    /// Notes a float that an expression makes as a new object, which is thus no item of anything.
    pub fn note_new_float(&mut self, expr: &Expr, val: &Val<'a>) {
        let Val::Number(Number { dtype: DType::F32 | DType::F64, real, .. }) = *val else { return };
        let is_new = match expr {
            Expr::Subscript(item) => item.value.as_name_expr().is_some_and(|name| {
                let slot = self.frame().code.slots.get(name.id.as_str());
                slot.is_some_and(|&slot| matches!(self.frame().vars[slot], Val::Array(_)))
            }),
            _ => expr.is_bin_op_expr(),
        };
        if is_new {
            self.identities.new_floats.push(real);
        }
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
            (Val::Number(x), Val::Number(y)) if x.enum_class == y.enum_class && self.is_enum_member(x)? => {
                return self.equal(a, b);
            }
            // Under Numba's rules a member may have become a plain `int` where paths met.
            (Val::Number(x), Val::Number(y))
                if x.enum_class != y.enum_class
                    && (x.enum_class.and(y.enum_class).is_some() || !self.options().widens) =>
            {
                false
            }
            _ if let (Some(x), Some(y)) = (a.as_container(), b.as_container()) => {
                let [x, y] =
                    [x, y].map(|own| self.method(own.handle, ContainerOp::Method(Method::Identity), &[]));
                return Ok(self.b.compare(Compare::Eq, x, y));
            }
            // Equal strings may or may not be one object, but equal members of an enum are.
            _ if a.is_string() && b.is_string() && (self.id_of(a).is_some() || self.id_of(b).is_some()) => {
                let (x, y) = (self.id_or_zero(Some(a)), self.id_or_zero(Some(b)));
                let [x, y] = [x, y].map(|id| self.b.cast(id, DType::Bool));
                let (are_alike, is_equal) = (self.b.compare(Compare::Eq, x, y), self.equal(a, b)?);
                return Ok(self.b.and(are_alike, is_equal));
            }
            (Val::Str(_), Val::Group(Group::Symbol, _)) => return self.refuse_operands("is", a, b),
            (Val::Array(x), Val::Array(y)) if are_distinct_objects(x, y) => false,
            _ if a.as_unboxed().is_some() && a.class_name() == b.class_name() && self.ask_for_box(a) => {
                return self.refuse_unboxed(b);
            }
            (Val::Number(_) | Val::Array(_) | Val::Group(..), _)
                if a.class_name() == b.class_name() && !a.same(b) =>
            {
                return self.refuse_operands("is", a, b);
            }
            // Two records with the same fields may still be two objects.
            (Val::Group(Group::Instance(_), x), Val::Group(_, y))
                if a.same(b) && !Rc::ptr_eq(x, y) && !self.is_in_library() =>
            {
                return self.refuse_operands("is", a, b);
            }
            (Val::Maybe(_), _) | (_, Val::Maybe(_)) => return self.refuse_operands("is", a, b),
            _ => a.same(b),
        };
        Ok(self.b.bool(truth))
    }

    fn contains(&mut self, container: &Val<'a>, item: &Val<'a>) -> Outcome<Value> {
        self.check_unobserved(container)?;
        match (container, item) {
            _ if let Some(found) = self.call_special("__contains__", [container, item])? => {
                return self.truth(&found);
            }
            (Val::Str(text), Val::Str(part)) => return Ok(self.b.bool(text.contains(&**part))),
            (Val::Group(Group::Dict(names), _), Val::Str(name)) => {
                return Ok(self.b.bool(names.contains(name)));
            }
            _ => {}
        }
        if is_sized_at_run_time(container)
            || matches!(container, Val::Group(Group::Container(..) | Group::Dict(_) | Group::Sequence, _))
        {
            let found =
                self.call_library(library::CONTAINERS, "contains", [container.clone(), item.clone()])?;
            return self.truth(&found);
        }
        let Some(candidates) = container.items() else {
            let found = self.call_named("operator.contains", [container.clone(), item.clone()])?;
            return self.truth(&found);
        };
        let none = self.b.bool(false);
        candidates.iter().try_fold(none, |found, other| {
            self.short_circuit(found, false, |this| this.equal_items(other, item))
        })
    }
}

fn are_distinct_objects(x: &Array, y: &Array) -> bool {
    match (x.object, y.object) {
        (ArrayObject::View(own), ArrayObject::View(other)) => own != other,
        // A view that has been through a container counts as an original, but has another value.
        (ArrayObject::View(_), ArrayObject::Original) | (ArrayObject::Original, ArrayObject::View(_)) => {
            x.value == y.value
        }
        _ => false,
    }
}

fn is_sized_at_run_time(val: &Val) -> bool {
    matches!(val, Val::Group(Group::Vector, _)) || val.is_collection()
}

/// Whether two values may be equal though their parts are not.
fn differ_in_spelling(a: &Val, b: &Val) -> bool {
    match (a, b) {
        (Val::Group(Group::Dict(x), _), Val::Group(Group::Dict(y), _)) => x != y,
        (Val::Group(Group::Range { .. }, _), Val::Group(Group::Range { .. }, _)) => true,
        _ => false,
    }
}
