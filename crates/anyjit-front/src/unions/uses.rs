//! The uses of unions that are more than a plain split: calls and results.

use std::rc::Rc;

use anyjit_ir::DType;

use crate::arguments::Arguments;
use crate::calls::entries;
use crate::evaluator::{Evaluate, Evaluator};
use crate::form::{ContainerKind, Form, Group};
use crate::library;
use crate::numbers::{integers, large};
use crate::outcome::Outcome;
use crate::state::known::Among;
use crate::unions::{self, Carrier, Depth, Member, Union, sized_integers, splitting};
use crate::value::{Number, Val};
use crate::world::{Object, ObjectKind};

/// Each union in a sequence multiplies the work of a split. With more than this, the sequence is made an array.
const MAX_SPLIT_ITEMS: usize = 2;

/// The built-in functions and classes that compute with a number. The others only pass numbers on.
const NUMERIC: [&str; 7] = ["abs", "complex", "divmod", "float", "int", "pow", "round"];

/// Besides ufuncs, the functions of NumPy's in which it matters whether a number is weak.
const PROMOTING: [&str; 4] = ["numpy.clip", "numpy.ndarray.clip", "numpy.result_type", "numpy.where"];

/// The ufuncs of one operand whose result for an integer has its dtype.
const KEEP_DTYPES: [&str; 11] = [
    "absolute",
    "ceil",
    "conjugate",
    "floor",
    "invert",
    "negative",
    "positive",
    "reciprocal",
    "sign",
    "square",
    "trunc",
];

const CONSTRUCTORS: [&str; 5] = ["array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray"];

/// Whether this is one of Python's functions that hand on the very numbers that they are given.
fn passes_numbers_on(callee: &Object) -> bool {
    let mut names = callee.name.split('.');
    match (names.next(), names.next()) {
        (Some("builtins"), Some(name)) => !NUMERIC.contains(&name),
        (Some("heapq" | "_heapq" | "functools"), _) | (Some("math"), Some("prod")) => true,
        _ => false,
    }
}

/// Makes a call once for each member of the unions among its arguments, unless the callee takes them as they are.
pub(crate) fn call_on_members<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    arguments: &mut Arguments<'a>,
) -> Outcome<Option<Val<'a>>> {
    let is_plain = |val: &Val| match val {
        Val::Number(number) => number.enum_class.is_none() && number.dtype != DType::U64,
        _ => !matches!(val, Val::Union(_) | Val::Group(..)),
    };
    if arguments.all().all(is_plain) {
        return Ok(None);
    }
    take_enums_as_numbers(callee, arguments);
    let takes_arrays = callee.name.starts_with("numpy.") && &*callee.name != "numpy.random.shuffle"
        || callee.name.starts_with("operator.") && arguments.all().any(|val| matches!(val, Val::Array(_)));
    if takes_arrays {
        simplify_sequences(ev, callee, arguments)?;
    }
    let depth = if takes_arrays && !has_dtype(callee, arguments) { Depth::Deep } else { Depth::Shallow };
    if !arguments.all().any(|val| val.has_union(depth)) {
        if let (ObjectKind::Ufunc { inputs: 1 }, [operand]) = (&callee.kind, &arguments.positional[..])
            && KEEP_DTYPES.contains(&callee.name.trim_start_matches("numpy."))
            && !ev.is_in_library()
        {
            sized_integers::note_dtype_from(ev, operand);
        }
        let can_split = takes_arrays && !arguments.all().any(|val| val.has_union(Depth::Deep));
        return if can_split { sized_integers::call_for_each_size(ev, callee, arguments) } else { Ok(None) };
    }
    if takes_unions(ev, callee)? {
        return Ok(None);
    }
    let vals: Vec<Val> = arguments.all().cloned().collect();
    let result = splitting::split(ev, &vals, depth, &mut |ev, vals| {
        let mut arguments = arguments.clone();
        for (argument, val) in arguments.all_mut().zip(vals) {
            *argument = val.clone();
        }
        ev.call(&Val::Object(callee.clone()), arguments)
    });
    result.map(Some)
}

fn takes_unions(ev: &mut Evaluator, callee: &Object) -> Outcome<bool> {
    let among = if passes_numbers_on(callee) { Among::Users } else { Among::All };
    let on_device = ev.regions.uses_device_tables() || entries::would_form_region(ev);
    if !entries::entries(ev, callee, on_device, among)?.is_empty() {
        return Ok(false);
    }
    Ok(match callee.kind {
        _ if among == Among::Users => true,
        ObjectKind::Function => ev.function(callee)?.definition.signatures.len() < 2,
        ObjectKind::ExceptionClass | ObjectKind::RecordClass { .. } => true,
        _ => false,
    })
}

/// Leaves few unions in the sequences that NumPy is about to make arrays of.
fn simplify_sequences<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    arguments: &mut Arguments<'a>,
) -> Outcome<()> {
    if has_dtype(callee, arguments) {
        return Ok(());
    }
    let is_users = !ev.is_in_library();
    for val in arguments.all_mut() {
        if !val.is_union() {
            *val = splitting::replace_unions(ev, val, Depth::Deep, &mut as_element);
        }
        let mut unions = Vec::new();
        val.list_unions(Depth::Deep, &mut unions);
        let is_long_list = matches!(val, Val::Group(Group::List, items)
            if items.len() > MAX_SPLIT_ITEMS && items.iter().all(|item| item.widest_member().is_some()));
        let has_unsized_int = sized_integers::unsized_int_in(ev, val).is_some();
        let varies = unions.len() > MAX_SPLIT_ITEMS || has_unsized_int;
        if is_users && (varies && is_constructor(callee) || has_unsized_int && is_long_list) {
            *val = ev.call_library(library::MIXED, "as_array", [val.clone()])?;
        } else if is_users {
            *val = with_mixed_lists_as_arrays(ev, val)?;
        }
    }
    Ok(())
}

/// In an array, Python's `float` and NumPy's `float64` are alike, and so are the two kinds of `int64`.
fn as_element<'a>(ev: &mut Evaluator<'a>, union: &Rc<Union<'a>>) -> Option<Val<'a>> {
    let dtype = union.last().ty.dtype;
    let is_alike = |member: &Member| member.ty.dtype == dtype && !member.ty.is_python_int(DType::U64);
    let is_one_dtype = union.holds_numbers() && union.members.iter().all(is_alike);
    is_one_dtype.then(|| Val::Number(Number { python: false, ..union.view(dtype, &mut ev.b) }))
}

/// A value with an array in place of each list in it whose dtype is known only at run time.
fn with_mixed_lists_as_arrays<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Val<'a>> {
    if is_mixed_list(ev, val) {
        return ev.call_library(library::MIXED, "as_array", [val.clone()]);
    }
    let Val::Group(group @ (Group::Tuple | Group::List), items) = val else { return Ok(val.clone()) };
    let changed = items.iter().map(|item| with_mixed_lists_as_arrays(ev, item));
    let changed = Val::group(group.clone(), changed.collect::<Outcome<Vec<_>>>()?);
    Ok(if changed.same(val) { val.clone() } else { changed })
}

/// Whether it is a list of numbers, or of sequences of them, whose dtypes are known only at run time.
fn is_mixed_list<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> bool {
    let mut item = match (val, val.as_container()) {
        (Val::Group(Group::FlatList, parts), _) => parts[2].form(&ev.b).unwrap_or(Form::None),
        (_, Some(container)) if container.kind == ContainerKind::List => {
            ev.inference.rely_on(container.items)
        }
        _ => return false,
    };
    ev.inference.resolve(&mut item, &mut Vec::new());
    let unsigned = Form::Number { dtype: DType::U64, python: true };
    let varies = |part: &Form| match part {
        Form::Union(members) => Form::slots(members).len() > 1 || members.contains(&unsigned),
        _ => *part == unsigned,
    };
    let are_arrays = item.members().iter().all(|member| matches!(member, Form::Array { .. }));
    item.any(&varies) && (are_arrays || !item.any(&|part| matches!(part, Form::Array { .. })))
}

/// A result for Python. A union that a loop carries takes its widest type if that changes no value, which saves
/// the loop from keeping the flags.
pub(crate) fn as_result<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Val<'a>> {
    let mut is_large = ev.b.bool(false);
    let result = splitting::replace_unions(ev, val, Depth::Deep, &mut |ev, union| {
        let mut union = unions::loops::narrowed_here(ev, union);
        // A start of over 64 bits is an error only if nothing has replaced it.
        if let Some(at) = union.members.iter().position(|member| is_large_member(ev, member)) {
            let is_member = union.is_member(at, &mut ev.b);
            is_large = ev.b.or(is_large, is_member);
            union.members[at].own = Some(ev.int(0));
        }
        let (dtype, python) = union.promoted();
        let are_plain = union
            .members
            .iter()
            .all(|member| member.ty.enum_class.is_none() && member.ty.dtype != DType::Bool);
        let may_widen = union.carrier > Carrier::None && !ev.options().is_fragment;
        if may_widen && union.holds_numbers() && are_plain && union.fits(dtype, &ev.b) {
            return Some(Val::Number(Number { python, ..union.view(dtype, &mut ev.b) }));
        }
        Some(union.into_val())
    });
    if ev.b.as_int(is_large) != Some(0) {
        let fits = ev.b.not(is_large);
        integers::require_to_fit(ev, fits)?;
    }
    Ok(result)
}

fn is_large_member(ev: &Evaluator, member: &Member) -> bool {
    member.own_number().is_some_and(|number| large::is_large(ev, number.real))
}

/// Replaces the members of an `IntEnum` among the arguments of something that computes with them.
fn take_enums_as_numbers(callee: &Object, arguments: &mut Arguments) {
    let promotes = matches!(callee.kind, ObjectKind::Ufunc { .. }) || PROMOTING.contains(&&*callee.name);
    let is_builtin = callee.name.starts_with("builtins.") && !passes_numbers_on(callee);
    if promotes {
        for val in arguments.all_mut() {
            *val = val.clone().into_numpy_operand();
        }
    } else if is_builtin || callee.name.starts_with("operator.") {
        if let [a, b] = &mut arguments.positional[..] {
            (*a, *b) = (a.beside(b), b.beside(a));
        }
        for val in arguments.all_mut() {
            *val = val.clone().without_enum();
        }
    }
}

fn is_constructor(callee: &Object) -> bool {
    callee.name.strip_prefix("numpy.").is_some_and(|name| CONSTRUCTORS.contains(&name))
}

/// Whether a call makes an array of a given dtype, to which each item is converted on its own.
fn has_dtype(callee: &Object, arguments: &Arguments) -> bool {
    let named = arguments.keywords.iter().find(|(name, _)| &**name == "dtype").map(|(_, val)| val);
    let dtype = arguments.positional.get(1).or(named);
    dtype.is_some_and(|dtype| !dtype.same(&Val::None)) && is_constructor(callee)
}
