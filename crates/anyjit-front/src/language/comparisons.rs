//! `==`, `<`, `is`, `in` and their kin.

use std::rc::Rc;

use anyjit_ir::{Compare, DType, Value};
use ruff_python_ast::{CmpOp, Expr};

use crate::calls::{entries, overrides};
use crate::collections::{containers, iterators, origins};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{alternatives, branches};
use crate::form::Group;
use crate::language::attributes::fields_of;
use crate::language::operators::{self, is_numeric, is_text, must_split, real};
use crate::language::{objects, text};
use crate::language::{raising, special};
use crate::numbers::{arithmetic, conversion};
use crate::outcome::Outcome;
use crate::value::{Array, ArrayObject, Number, Val};
use crate::world::{Object, ObjectKind, Use};
use crate::{identity, library, unions};

const TWO_NANS: &str = "Python finds a NaN among items only if it is the same object, which compiled code cannot \
                        tell; use math.isnan";

pub(crate) fn compare_chain<'a>(
    ev: &mut Evaluator<'a>,
    whole: &Expr,
    left: Val<'a>,
    ops: &'a [CmpOp],
    rest: &'a [Expr],
) -> Outcome<Val<'a>> {
    let right = ev.eval_maybe(&rest[0])?;
    ev.at(whole);
    let result = compare_as_written(ev, ops[0], &left, &right)?;
    if ops.len() == 1 {
        return Ok(result);
    }
    let holds = branches::truth_of(ev, &result)?;
    branches::choose(ev, holds, |ev, truth| match truth {
        true => ev.nested(|ev| compare_chain(ev, whole, right.clone(), &ops[1..], &rest[1..])),
        false => Ok(result.clone()),
    })
}

fn compare_as_written<'a>(ev: &mut Evaluator<'a>, op: CmpOp, a: &Val<'a>, b: &Val<'a>) -> Outcome<Val<'a>> {
    if must_split(a, b) && is_numeric(a) && is_numeric(b) {
        return unions::comparisons::compare_members(ev, op, [a, b], compare_as_written);
    }
    override_comparison(ev, op, a, b)?.map_or_else(|| compare(ev, op, a, b), Ok)
}

fn override_comparison<'a>(
    ev: &mut Evaluator<'a>,
    op: CmpOp,
    a: &Val<'a>,
    b: &Val<'a>,
) -> Outcome<Option<Val<'a>>> {
    let name = match op {
        CmpOp::In => return overrides::override_syntax(ev, "operator.contains", [b, a]),
        CmpOp::NotIn => {
            let Some(found) = overrides::override_syntax(ev, "operator.contains", [b, a])? else {
                return Ok(None);
            };
            let found = branches::truth_of(ev, &found)?;
            return Ok(Some(Val::bool(ev.b.not(found))));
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
    overrides::override_syntax(ev, name, [a, b])
}

pub(crate) fn compare<'a>(ev: &mut Evaluator<'a>, op: CmpOp, a: &Val<'a>, b: &Val<'a>) -> Outcome<Val<'a>> {
    let (name, ufunc, native, swaps) = match op {
        CmpOp::Is => return identical(ev, a, b).map(Val::bool),
        CmpOp::In => return contains(ev, b, a).map(Val::bool),
        CmpOp::IsNot | CmpOp::NotIn => {
            let holds = compare(ev, op.negate(), a, b).and_then(|holds| branches::truth_of(ev, &holds))?;
            return Ok(Val::bool(ev.b.not(holds)));
        }
        CmpOp::Eq => ("operator.eq", "numpy.equal", Compare::Eq, false),
        CmpOp::NotEq => ("operator.ne", "numpy.not_equal", Compare::Ne, false),
        CmpOp::Lt => ("operator.lt", "numpy.less", Compare::Lt, false),
        CmpOp::LtE => ("operator.le", "numpy.less_equal", Compare::Le, false),
        CmpOp::Gt => ("operator.gt", "numpy.greater", Compare::Lt, true),
        CmpOp::GtE => ("operator.ge", "numpy.greater_equal", Compare::Le, true),
    };
    if must_split(a, b) {
        return unions::comparisons::compare_members(ev, op, [a, b], compare);
    }
    if a.is_variant() || b.is_variant() {
        let pair = [a.clone(), b.clone()];
        return alternatives::with_each_class(ev, &pair, &mut |ev, pair| compare(ev, op, &pair[0], &pair[1]));
    }
    if let Some(holds) = unions::comparisons::compare_optional(ev, op, a, b)? {
        return Ok(holds);
    }
    let (a, b) = (&a.beside(b), &b.beside(a));
    if let (Some(mut x), Some(mut y)) = (real(a), real(b))
        && (x.python && y.python || !entries::is_overridden(ev, ufunc)?)
    {
        if ev.follows_numba() && x.python != y.python {
            x.python = false;
            y.python = false;
        }
        let (x, y) = if swaps { (y, x) } else { (x, y) };
        let holds = match unions::comparisons::compare_with_float(ev, native, x, y)? {
            Some(holds) => holds,
            None => arithmetic::compare_numbers(ev, native, x, y)?,
        };
        return Ok(Val::Number(Number::real(DType::Bool, x.python && y.python, holds)));
    }
    if let Some(result) = compare_specially(ev, op, a, b)? {
        return Ok(result);
    }
    if let Some(holds) = text::compare(ev, op, a, b)? {
        return Ok(holds);
    }
    if a.is_array_stand_in() || b.is_array_stand_in() {
        return ev.call_named(name, [a.clone(), b.clone()]);
    }
    if a.is_library_record() || b.is_library_record() {
        return operators::refuse_operands(ev, op.as_str(), a, b);
    }
    let has_array = [a, b].iter().any(|val| matches!(val, Val::Array(_)) || val.is_record());
    match native {
        _ if has_array || is_numeric(a) && is_numeric(b) => ev.call_named(name, [a.clone(), b.clone()]),
        Compare::Eq => equal(ev, a, b).map(Val::bool),
        Compare::Ne => equal(ev, a, b).map(|equal| Val::bool(ev.b.not(equal))),
        _ => match (raising::unwrap(ev, a.clone())?, raising::unwrap(ev, b.clone())?) {
            (a, b) if is_numeric(&a) && is_numeric(&b) => compare(ev, op, &a, &b),
            (a, b) if is_sized_at_run_time(&a) || is_sized_at_run_time(&b) => {
                ev.call_library(library::CONTAINERS, "compare", [Val::str(op.as_str()), a, b])
            }
            (a, b) if are_ordered_by_items(&a, &b) => ev.call_named(name, [a, b]),
            (a, b) => operators::refuse_operands(ev, op.as_str(), &a, &b),
        },
    }
}

fn compare_specially<'a>(
    ev: &mut Evaluator<'a>,
    op: CmpOp,
    a: &Val<'a>,
    b: &Val<'a>,
) -> Outcome<Option<Val<'a>>> {
    let (name, reflected) = match op {
        CmpOp::Lt => ("__lt__", "__gt__"),
        CmpOp::LtE => ("__le__", "__ge__"),
        CmpOp::Gt => ("__gt__", "__lt__"),
        CmpOp::GtE => ("__ge__", "__le__"),
        CmpOp::NotEq => ("__ne__", "__ne__"),
        _ => ("__eq__", "__eq__"),
    };
    let (Val::Group(Group::Instance(class), _), Some(_), Some(_)) = (a, a.items(), b.items()) else {
        return special::operate_specially(ev, name, reflected, a, b);
    };
    if special::is_of_subclass(ev, b, a)?
        && let Some(result) = special::call_special(ev, reflected, [b, a])?
    {
        return Ok(Some(result));
    }
    // A named tuple inherits each comparison that it does not define, so no other is reflected or derived.
    let result = special::call_special(ev, name, [a, b])?;
    if result.is_none() && op == CmpOp::NotEq {
        special::check_plain(ev, class, &["__eq__"])?;
    }
    Ok(result)
}

fn equal<'a>(ev: &mut Evaluator<'a>, a: &Val<'a>, b: &Val<'a>) -> Outcome<Value> {
    if a.is_variant() || b.is_variant() {
        return for_each_pair(ev, a, b, equal);
    }
    if [a, b].iter().any(|val| matches!(val, Val::Group(Group::Closure(_), _))) {
        return identical(ev, a, b);
    }
    if let Some(equal) = compare_specially(ev, CmpOp::Eq, a, b)? {
        return branches::truth_of(ev, &equal);
    }
    if a.is_one_of() || b.is_one_of() {
        return for_each_pair(ev, a, b, equal);
    }
    for val in [a, b] {
        if let Val::Object(own @ Object { kind: ObjectKind::Instance, .. }) = val {
            special::check_plain(ev, own, &["__eq__", "__ne__"])?;
        }
    }
    let truth = match (a, b) {
        (Val::Maybe(maybe), other) | (other, Val::Maybe(maybe)) => {
            let arm = |ev: &mut Evaluator<'a>, present| {
                equal(ev, if present { &maybe.value } else { &Val::None }, other).map(Val::bool)
            };
            return branches::choose(ev, maybe.present, arm).and_then(|equal| branches::truth_of(ev, &equal));
        }
        _ if is_numeric_pair(a, b) => {
            return compare(ev, CmpOp::Eq, a, b).and_then(|equal| branches::truth_of(ev, &equal));
        }
        (Val::Group(Group::Instance(class), _), _) if class.kind == ObjectKind::ExceptionClass => {
            return identical(ev, a, b);
        }
        _ if a.is_object() || b.is_object() => return objects::are_equal(ev, a, b),
        _ if let Some(equal) = text::compare(ev, CmpOp::Eq, a, b)? => return branches::truth_of(ev, &equal),
        _ if is_sized_at_run_time(a) || is_sized_at_run_time(b) || differ_in_spelling(a, b) => {
            let equal =
                ev.call_library(library::CONTAINERS, "compare", [Val::str("=="), a.clone(), b.clone()])?;
            return branches::truth_of(ev, &equal);
        }
        (Val::DType(_), other) | (other, Val::DType(_)) if other.is_run_time_text() => {
            return operators::refuse_operands(ev, "==", a, b);
        }
        // NumPy makes a dtype of the other operand, and `None` stands for its default.
        (Val::DType(dtype), Val::None) | (Val::None, Val::DType(dtype)) => *dtype == DType::F64,
        (Val::DType(dtype), other) | (other, Val::DType(dtype)) => {
            conversion::as_dtype(other) == Some(*dtype)
        }
        (Val::Group(group, x), Val::Group(other, y)) if !is_text(a) && !is_text(b) => {
            let x = fields_of(group, x);
            let y = fields_of(other, y);
            let are_tuples = a.is_instance("builtins.tuple") && b.is_instance("builtins.tuple");
            let mut equal = ev.b.bool((group == other || are_tuples) && x.len() == y.len());
            for (x, y) in x.iter().zip(y.iter()) {
                equal = branches::short_circuit(ev, equal, true, |ev| equal_items(ev, x, y))?;
            }
            return Ok(equal);
        }
        _ => a.same(b),
    };
    Ok(ev.b.bool(truth))
}

/// Whether NumPy or Python's numbers decide what `==` means for two values.
fn is_numeric_pair(a: &Val, b: &Val) -> bool {
    matches!((a, b), (Val::Number(_), Val::Number(_)))
        || [a, b].iter().any(|val| matches!(val, Val::Array(_)) || val.is_array_stand_in())
}

/// `a is b or a == b`. The first matters for objects and for NaN. Floats have no identity here, so that case fails.
pub(crate) fn equal_items<'a>(ev: &mut Evaluator<'a>, a: &Val<'a>, b: &Val<'a>) -> Outcome<Value> {
    let (x, y) = match (a, b) {
        (Val::Number(x), Val::Number(y)) => (x, y),
        (Val::Maybe(maybe), other) | (other, Val::Maybe(maybe)) => {
            let arm = |ev: &mut Evaluator<'a>, present| {
                equal_items(ev, if present { &maybe.value } else { &Val::None }, other).map(Val::bool)
            };
            return branches::choose(ev, maybe.present, arm).and_then(|equal| branches::truth_of(ev, &equal));
        }
        (Val::Array(_), Val::Array(_)) if a.same(b) => return Ok(ev.b.bool(true)),
        _ if a.is_variant() || b.is_variant() => return for_each_pair(ev, a, b, equal_items),
        // `==` of its arrays would raise, so a dataclass needs the handle that tells which it is.
        (Val::Group(Group::Instance(class), _), _)
            if a.class() == b.class() && is_dataclass_of_arrays(ev, a) =>
        {
            ev.require_use(class, Use::Identify)?;
            return equal(ev, a, b);
        }
        _ if a.is_object() && b.is_object() && a.class() == b.class() => {
            let is_one = objects::are_identical(ev, a, b)?;
            let arm = |ev: &mut Evaluator<'a>, is_one| {
                if is_one { Ok(ev.bool(true)) } else { equal(ev, a, b).map(Val::bool) }
            };
            return branches::choose(ev, is_one, arm).and_then(|equal| branches::truth_of(ev, &equal));
        }
        _ => return equal(ev, a, b),
    };
    let is_new = |number: &Number| ev.identities.new_floats.contains(&number.real);
    let may_be_one = (x.dtype, x.python) == (y.dtype, y.python) && !is_new(x) && !is_new(y);
    if may_be_one && x.dtype.part().is_float() && !ev.follows_numba() {
        let is_x_a_number = equal(ev, a, a)?;
        let is_y_a_number = equal(ev, b, b)?;
        let is_decided = ev.b.or(is_x_a_number, is_y_a_number);
        raising::check(ev, is_decided, "ValueError", TWO_NANS, &[])?;
    }
    equal(ev, a, b)
}

fn is_dataclass_of_arrays(ev: &Evaluator, val: &Val) -> bool {
    let is_dataclass = |class: &Object| {
        matches!(class.kind, ObjectKind::RecordClass { is_tuple: false, .. })
            && !class.name.starts_with("anyjit.")
    };
    val.class().is_some_and(is_dataclass) && val.form(&ev.b).is_some_and(|form| form.has_array())
}

/// Notes a float that an expression makes as a new object, which is thus no item of anything.
pub(crate) fn note_new_float<'a>(ev: &mut Evaluator<'a>, expr: &Expr, val: &Val<'a>) {
    let Val::Number(Number { dtype: DType::F32 | DType::F64, real, .. }) = *val else { return };
    let is_new = match expr {
        Expr::Subscript(item) => item.value.as_name_expr().is_some_and(|name| {
            let slot = ev.frame().code.slots.get(name.id.as_str());
            slot.is_some_and(|&slot| matches!(ev.frame().vars[slot], Val::Array(_)))
        }),
        _ => expr.is_bin_op_expr(),
    };
    if is_new {
        ev.identities.new_floats.push(real);
    }
}

fn for_each_pair<'a>(
    ev: &mut Evaluator<'a>,
    a: &Val<'a>,
    b: &Val<'a>,
    test: fn(&mut Evaluator<'a>, &Val<'a>, &Val<'a>) -> Outcome<Value>,
) -> Outcome<Value> {
    let holds = alternatives::with_each(ev, a, &mut |ev, a| {
        alternatives::with_each(ev, b, &mut |ev, b| test(ev, &a, &b).map(Val::bool))
    })?;
    branches::truth_of(ev, &holds)
}

fn identical<'a>(ev: &mut Evaluator<'a>, a: &Val<'a>, b: &Val<'a>) -> Outcome<Value> {
    if a.is_one_of() || b.is_one_of() {
        return for_each_pair(ev, a, b, identical);
    }
    let truth = match (a, b) {
        (Val::Maybe(maybe), Val::None) | (Val::None, Val::Maybe(maybe)) => {
            return Ok(ev.b.not(maybe.present));
        }
        (Val::Number(x), Val::Number(y))
            if x.dtype == DType::Bool && (x.dtype, x.python) == (y.dtype, y.python) =>
        {
            return Ok(ev.b.compare(Compare::Eq, x.real, y.real));
        }
        (Val::Number(x), Val::Number(y))
            if x.enum_class == y.enum_class && conversion::is_enum_member(ev, x)? =>
        {
            return equal(ev, a, b);
        }
        // Under Numba's rules a member may have become a plain `int` where paths met.
        (Val::Number(x), Val::Number(y))
            if x.enum_class != y.enum_class
                && (x.enum_class.and(y.enum_class).is_some() || !ev.options().widens) =>
        {
            false
        }
        (Val::Maybe(maybe), other) | (other, Val::Maybe(maybe))
            if maybe.value.is_object() || maybe.value.is_variant() =>
        {
            let arm = |ev: &mut Evaluator<'a>, present| {
                identical(ev, if present { &maybe.value } else { &Val::None }, other).map(Val::bool)
            };
            return branches::choose(ev, maybe.present, arm).and_then(|same| branches::truth_of(ev, &same));
        }
        _ if a.is_object() || b.is_object() => return objects::are_identical(ev, a, b),
        (Val::Group(Group::Closure(_), _), other) | (other, Val::Group(Group::Closure(_), _)) => {
            if !matches!(other, Val::None | Val::Object(_)) {
                return ev
                    .refuse("an inner function that was stored cannot be compared", "compare a name for it");
            }
            false
        }
        // An element that is hidden raises when it is read, so the test could never hold.
        (Val::Number(_), other) | (other, Val::Number(_)) if other.class_name() == library::MASKED => {
            return ev.refuse("`is np.ma.masked` is not supported", "test the element of the array's mask");
        }
        _ if let (Some(x), Some(y)) = (a.as_handle(), b.as_handle()) => {
            let [x, y] = [x, y].map(|own| containers::identity_of(ev, own.handle));
            return Ok(ev.b.compare(Compare::Eq, x, y));
        }
        // Equal strings may or may not be one object, but equal members of an enum are.
        _ if a.is_string()
            && b.is_string()
            && (ev.identities.id_of(a).is_some() || ev.identities.id_of(b).is_some()) =>
        {
            let x = identity::id_or_zero(ev, Some(a));
            let y = identity::id_or_zero(ev, Some(b));
            let [x, y] = [x, y].map(|id| ev.b.cast(id, DType::Bool));
            let are_alike = ev.b.compare(Compare::Eq, x, y);
            let is_equal = equal(ev, a, b)?;
            return Ok(ev.b.and(are_alike, is_equal));
        }
        (Val::Str(_), Val::Group(Group::Symbol | Group::String, _)) => {
            return operators::refuse_operands(ev, "is", a, b);
        }
        (Val::Array(x), Val::Array(y)) if are_distinct_objects(x, y) => false,
        _ if a.as_unboxed().is_some() && a.class_name() == b.class_name() && origins::ask_for_box(ev, a) => {
            return origins::refuse_unboxed(ev, b);
        }
        (Val::Number(_) | Val::Array(_) | Val::Group(..), _)
            if a.class_name() == b.class_name() && !a.same(b) =>
        {
            return operators::refuse_operands(ev, "is", a, b);
        }
        // Two records with the same fields may still be two objects.
        (Val::Group(Group::Instance(_), x), Val::Group(_, y))
            if a.same(b) && !Rc::ptr_eq(x, y) && !ev.is_in_library() =>
        {
            return operators::refuse_operands(ev, "is", a, b);
        }
        (Val::Maybe(_), _) | (_, Val::Maybe(_)) => return operators::refuse_operands(ev, "is", a, b),
        _ => a.same(b),
    };
    Ok(ev.b.bool(truth))
}

fn contains<'a>(ev: &mut Evaluator<'a>, container: &Val<'a>, item: &Val<'a>) -> Outcome<Value> {
    iterators::check_unobserved(ev, container)?;
    match (container, item) {
        _ if let Some(found) = special::call_special(ev, "__contains__", [container, item])? => {
            return branches::truth_of(ev, &found);
        }
        (Val::Str(text), Val::Str(part)) => return Ok(ev.b.bool(text.contains(&**part))),
        (Val::Group(Group::Dict(names), _), Val::Str(name)) => {
            return Ok(ev.b.bool(names.contains(name)));
        }
        _ if container.is_run_time_text() || matches!(container, Val::Str(_)) => {
            let found = ev.call_library(library::TEXT, "contains", [container.clone(), item.clone()])?;
            return branches::truth_of(ev, &found);
        }
        _ => {}
    }
    if is_sized_at_run_time(container)
        || container.is_object()
        || container.is_variant()
        || matches!(container, Val::Group(Group::Container(..) | Group::Dict(_) | Group::Sequence, _))
    {
        let found = ev.call_library(library::CONTAINERS, "contains", [container.clone(), item.clone()])?;
        return branches::truth_of(ev, &found);
    }
    let Some(candidates) = container.items() else {
        let found = ev.call_named("operator.contains", [container.clone(), item.clone()])?;
        return branches::truth_of(ev, &found);
    };
    let none = ev.b.bool(false);
    candidates.iter().try_fold(none, |found, other| {
        branches::short_circuit(ev, found, false, |ev| equal_items(ev, other, item))
    })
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
    matches!(val, Val::Group(Group::FlatList, _)) || val.is_collection()
}

/// Whether two values may be equal though their parts are not.
fn differ_in_spelling(a: &Val, b: &Val) -> bool {
    match (a, b) {
        (Val::Group(Group::Dict(x), _), Val::Group(Group::Dict(y), _)) => x != y,
        (Val::Group(Group::Range { .. }, _), Val::Group(Group::Range { .. }, _)) => true,
        _ => false,
    }
}

/// Two lists, or two tuples of any classes.
fn are_ordered_by_items(a: &Val, b: &Val) -> bool {
    let [is_list, is_other_list] = [a, b].map(|val| matches!(val, Val::Group(Group::List, _)));
    a.items().is_some() && b.items().is_some() && is_list == is_other_list
}
