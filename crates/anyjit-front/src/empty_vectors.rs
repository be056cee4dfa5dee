//! The array that NumPy makes of an empty list is a vector, and by default one of `float64`.
//!
//! Where the length varies, compiled code has an empty array with the dtype and the columns that the items would have
//! had. A reserved object id marks it as standing for NumPy's vector, and follows it through joins, containers and calls.
//!
//! Each use of such a list or array is evaluated a second time, for the empty case. The two results are reconciled by
//! their types: they are alike, or meet in a union, or the result is marked in turn. Failing that, the empty case raises.

use anyjit_ir::{Compare, DType, Value};

use crate::arguments::Arguments;
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::paths::{self, Mixing};
use crate::form::{ContainerKind, Form, Group, id_of_empty_vector};
use crate::outcome::{Outcome, Stop};
use crate::state::inference::EmptyVector;
use crate::unions::splitting::{self, ActionOnAll, Arm};
use crate::value::{Array, ArrayObject, Val};
use crate::world::Object;
use crate::{library, repeats};

const DIFFERS: &str = "NumPy makes a float64 vector of an empty list, so this result would have another dtype or \
                       shape than compiled code can give it; test the length first, or write \
                       np.array(items, dtype), and reshape it if the items are rows";

/// Each case doubles the work of a use. Further ones raise.
const MAX_CASES: usize = 4;

/// One way in which an operand may be empty.
struct Case {
    /// The way to it, among the operands and then among the items of each tuple or list.
    path: Vec<usize>,
    holds: Value,
    /// The dtype of the vector that it then stands for. A list has none.
    dtype: Option<DType>,
}

/// Whether this is code that sees arrays as the user does. NumPy's own functions get theirs with no marks.
fn is_users_view(ev: &Evaluator) -> bool {
    paths::mixing(ev) == Mixing::Numbers
}

/// Makes a call, which may be of a function that turns lists into arrays.
pub(crate) fn call<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    arguments: Arguments<'a>,
    call: fn(&mut Evaluator<'a>, &Object, Arguments<'a>) -> Outcome<Val<'a>>,
) -> Outcome<Val<'a>> {
    let takes_arrays = callee.name.starts_with("numpy.") && &*callee.name != "numpy.random.shuffle"
        || callee.name.starts_with("operator.")
            && !callee.name.starts_with("operator.is_")
            && arguments.positional.iter().take(2).any(|val| matches!(val, Val::Array(_)));
    if !takes_arrays || !is_users_view(ev) {
        return call(ev, callee, arguments);
    }
    let vals: Vec<Val> = arguments.all().cloned().collect();
    with_operands(ev, &vals, &mut |ev, vals| {
        let mut arguments = arguments.clone();
        for (argument, val) in arguments.all_mut().zip(vals) {
            *argument = val.clone();
        }
        call(ev, callee, arguments)
    })
}

/// Does something that takes arrays, as it would be done to NumPy's vector where an operand stands for one.
pub(crate) fn with_operands<'a>(
    ev: &mut Evaluator<'a>,
    vals: &[Val<'a>],
    action: &mut ActionOnAll<'_, 'a>,
) -> Outcome<Val<'a>> {
    let mut cases = Vec::new();
    if is_users_view(ev) {
        for (at, val) in vals.iter().enumerate() {
            find_cases(ev, val, vec![at], &mut cases)?;
        }
    }
    if cases.is_empty() {
        return action(ev, vals);
    }
    for case in cases.split_off(cases.len().min(MAX_CASES)) {
        rule_out(ev, case.holds)?;
    }
    let mut unmarked = vals.to_vec();
    for case in cases.iter().filter(|case| case.dtype.is_some()) {
        replace_at(&mut unmarked, &case.path, &mut without_mark);
    }
    let result = in_cases(ev, &unmarked, &cases, action)?;
    // An operand that is handed back, as by `a += 1`, is still the same object.
    let is_result = |own: &Val<'a>| matches!(own, Val::Array(_)) && is_same_array(own, &result);
    Ok(vals.iter().find(|own| is_result(own)).cloned().unwrap_or(result))
}

/// Raises if this array, or one in this tuple, stands for an empty vector.
pub(crate) fn require_unmarked<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<()> {
    let mut cases = Vec::new();
    find_cases(ev, val, Vec::new(), &mut cases)?;
    cases.iter().filter(|case| case.dtype.is_some()).try_for_each(|case| rule_out(ev, case.holds))
}

fn is_same_array(a: &Val, b: &Val) -> bool {
    matches!((a, b), (Val::Array(a), Val::Array(b)) if (a.value, a.object) == (b.value, b.object))
}

fn without_mark<'a>(val: &Val<'a>) -> Val<'a> {
    match val {
        Val::Array(array) => Val::Array(Array { id: None, ..*array }),
        _ => val.clone(),
    }
}

fn find_cases<'a>(
    ev: &mut Evaluator<'a>,
    val: &Val<'a>,
    path: Vec<usize>,
    cases: &mut Vec<Case>,
) -> Outcome<()> {
    match val {
        &Val::Array(Array { value, id: Some(id), .. }) => {
            for dtype in ev.inference.empty_vectors_like(ev.b.ty(value).array()) {
                let holds = ev.b.compare_with(Compare::Eq, id, id_of_empty_vector(dtype));
                cases.push(Case { path: path.clone(), holds, dtype: Some(dtype) });
            }
        }
        Val::Group(Group::Tuple | Group::List, items) => {
            for (at, item) in items.iter().enumerate() {
                find_cases(ev, item, [&path[..], &[at]].concat(), cases)?;
            }
        }
        _ if !ev.is_in_library()
            && let Some(item) = item_of_list(ev, val) =>
        {
            if item.any(&|part| may_be_marked(ev, part)) {
                ev.call_library(library::LISTS, "require_unmarked_items", [val.clone()])?;
            }
            if item.number_type() != Some(DType::F64) {
                let length = ev.call_named("builtins.len", [val.clone()])?;
                let length = ev.number(&length)?.real;
                cases.push(Case { path, holds: ev.b.compare_with(Compare::Eq, length, 0), dtype: None });
            }
        }
        _ => {}
    }
    cases.retain(|case| ev.b.decide(case.holds) != Some(false));
    Ok(())
}

/// The form of a list's items, if its length varies.
fn item_of_list<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Option<Form> {
    if let Val::Group(Group::FlatList, parts) = val {
        return parts[2].form(&ev.b);
    }
    let list = val.as_container().filter(|container| container.kind == ContainerKind::List)?;
    Some(ev.inference.rely_on(list.items))
}

fn may_be_marked(ev: &Evaluator, form: &Form) -> bool {
    form.is_identified()
        && matches!(form.without_id(), &Form::Array { ty, .. } if !ev.inference.empty_vectors_like(ty).is_empty())
}

fn replace_at<'a>(vals: &mut [Val<'a>], path: &[usize], replace: &mut dyn FnMut(&Val<'a>) -> Val<'a>) {
    let val = &mut vals[path[0]];
    *val = match &*val {
        Val::Group(group, items) if path.len() > 1 => {
            let mut items = items.to_vec();
            replace_at(&mut items, &path[1..], replace);
            Val::group(group.clone(), items)
        }
        _ => replace(val),
    };
}

fn in_cases<'a>(
    ev: &mut Evaluator<'a>,
    vals: &[Val<'a>],
    cases: &[Case],
    action: &mut ActionOnAll<'_, 'a>,
) -> Outcome<Val<'a>> {
    let Some((case, rest)) = cases.split_first() else { return action(ev, vals) };
    let usual = splitting::arm(ev, |ev| in_cases(ev, vals, rest, action))?;

    // The empty case is not worth a region or an instance.
    let holes = ev.holes;
    let was_sealed = ev.regions.set_sealed(true);
    let mut keeps_rank = false;
    let empty = splitting::arm(ev, |ev| {
        let mut vals = vals.to_vec();
        replace_at(&mut vals, &case.path, &mut |val| {
            keeps_rank = is_vector_like(ev, val);
            stand_in(ev, case.dtype)
        });
        let others = rest.iter().position(|other| other.path != case.path).unwrap_or(rest.len());
        in_cases(ev, &vals, &rest[others..], action)
    });
    ev.regions.set_sealed(was_sealed);
    let empty = match empty {
        Err(refused) if ev.inference.is_stale => return Err(refused),
        Err(Stop::Refused(_)) => {
            rule_out(ev, case.holds)?;
            return splitting::run_arm(ev, usual);
        }
        empty => empty?,
    };

    match verdict(ev, &usual, &empty, keeps_rank) {
        Verdict::Branch => splitting::choose_arm(ev, case.holds, [empty, usual]),
        Verdict::Mark(dtype) => marked(ev, case.holds, dtype, usual, empty),
        verdict => {
            paths::forget_paths_since(ev, holes);
            if let Verdict::Raise = verdict {
                rule_out(ev, case.holds)?;
            }
            splitting::run_arm(ev, usual)
        }
    }
}

/// Whether it is a vector, or a list of numbers.
fn is_vector_like<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> bool {
    match val {
        Val::Array(array) => ev.b.ty(array.value).array().rank == 1,
        _ => item_of_list(ev, val)
            .is_some_and(|item| item.members().iter().all(|own| own.number_type().is_some())),
    }
}

fn stand_in<'a>(ev: &mut Evaluator<'a>, dtype: Option<DType>) -> Val<'a> {
    let Some(dtype) = dtype else { return Val::group(Group::List, []) };
    let zero = ev.b.int(0);
    Val::Array(Array::new(ev.b.alloc(dtype, &[zero]), ev.b.bool(true)))
}

/// What is done about the empty case of a use.
enum Verdict {
    /// The usual code gives its answer too.
    Ignore,
    Branch,
    /// The usual result stands for an empty vector of this dtype.
    Mark(DType),
    Raise,
}

fn verdict<'a>(ev: &mut Evaluator<'a>, usual: &Arm<'a>, empty: &Arm<'a>, keeps_rank: bool) -> Verdict {
    let (Ok(usual), Ok(empty)) = (&usual.result, &empty.result) else { return Verdict::Branch };
    let [own, other] = [usual, empty].map(|val| {
        let mut form = val.form(&ev.b)?;
        form.forget_layouts();
        Some(form)
    });
    let constants = usual.as_const(&ev.b).zip(empty.as_const(&ev.b));
    if own == other && constants.is_none_or(|(a, b)| a == b) {
        return if keeps_rank || own.is_none() { Verdict::Ignore } else { Verdict::Branch };
    }
    let rank_of = |form: &Form| if let Form::Array { ty, .. } = form { Some(ty.rank) } else { None };
    let (Some(own), Some(other)) = (own, other) else { return Verdict::Raise };
    let are_numbers = own.members().iter().chain(other.members()).all(|form| form.number_type().is_some());
    match (&own, &other) {
        (Form::Array { ty: own, .. }, Form::Array { ty, .. }) if own.rank > 0 && ty.rank == 1 => {
            Verdict::Mark(ty.dtype)
        }
        (Form::Union(members), Form::Array { ty, .. }) if rank_of(&members[0]) == Some(ty.rank) => {
            Verdict::Branch
        }
        _ if are_numbers && !ev.inference.refuses_empty_unions => {
            ev.inference.has_empty_unions = true;
            Verdict::Branch
        }
        _ => Verdict::Raise,
    }
}

/// The usual result, which is marked if the case holds. Both results must then be empty.
fn marked<'a>(
    ev: &mut Evaluator<'a>,
    holds: Value,
    dtype: DType,
    usual: Arm<'a>,
    empty: Arm<'a>,
) -> Outcome<Val<'a>> {
    let checked = splitting::arm(ev, |ev| {
        let vector = splitting::run_arm(ev, empty)?;
        let has_items = has_items(ev, &vector);
        rule_out(ev, has_items).map(|()| Val::None)
    })?;
    splitting::choose_arm(ev, holds, [checked, Arm { stmts: Vec::new(), result: Ok(Val::None) }])?;

    let result = splitting::run_arm(ev, usual)?;
    let has_items = has_items(ev, &result);
    let differs = ev.b.and(holds, has_items);
    rule_out(ev, differs)?;
    let Val::Array(array) = repeats::with_view_id(ev, result) else { unreachable!("only arrays are marked") };
    let ty = ev.b.ty(array.value).array();
    ev.inference.add_empty_vector(EmptyVector { dtype: ty.dtype, rank: ty.rank, stands_for: dtype });
    let number = if let ArrayObject::View(number) = array.object { -i64::from(number) } else { 0 };
    let mark = ev.b.int(id_of_empty_vector(dtype));
    let own = array.id.unwrap_or_else(|| ev.b.int(number));
    Ok(Val::Array(Array { id: Some(ev.b.select(holds, mark, own)), ..array }))
}

fn has_items(ev: &mut Evaluator, val: &Val) -> Value {
    let Val::Array(array) = val else { return ev.b.bool(true) };
    let length = ev.b.shape(array.value)[0];
    ev.b.compare_with(Compare::Ne, length, 0)
}

fn rule_out(ev: &mut Evaluator, condition: Value) -> Outcome<()> {
    let holds = ev.b.not(condition);
    splitting::check_limitation(ev, holds, "ValueError", DIFFERS)
}
