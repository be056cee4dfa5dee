//! Making a union where paths meet with different number types, and passing each path's value to it.

use std::rc::Rc;

use anyjit_ir::{DType, Op, Stmt, Type, Value};

use crate::evaluator::Evaluator;
use crate::flow::paths::{self, Mixing, Opening};
use crate::flow::{branches, joins, unification};
use crate::outcome::Outcome;
use crate::unions::{Carrier, Class, Member, MemberType, Union};
use crate::value::{Array, Number, Val};

/// A union for these values, if they need one.
pub(crate) fn unify_mixed<'a>(
    ev: &mut Evaluator<'a>,
    vals: &[&Val<'a>],
    opening: Option<Opening>,
    fresh: &mut Vec<Value>,
) -> Option<Val<'a>> {
    let type_of = |val: &Val| val.as_number().map(MemberType::of_number);
    if type_of(vals[0]).is_some() && vals.iter().all(|val| type_of(val) == type_of(vals[0])) {
        return None;
    }
    let sources = vals.iter().map(|val| Union::of(val, &mut ev.b)).collect::<Option<Vec<_>>>()?;
    let mut types: Vec<MemberType> =
        sources.iter().flat_map(|source| &source.members).map(|member| member.ty).collect();
    types.sort_by_key(|ty| ty.rank());
    types.dedup();
    let class = types[types.len() - 1].class;
    let mixing = opening.map_or_else(|| paths::mixing(ev), |opening| opening.mixing);
    let mixes_ranks = ev.inference.mixes_ranks && mixing != Mixing::Promote && class != Class::DType;
    let is_allowed = match mixing {
        Mixing::Promote => false,
        Mixing::Numbers => class == Class::Number || mixes_ranks,
        Mixing::All => true,
    };
    let is_mixed = vals.iter().any(|val| val.is_union()) || is_allowed && types.len() > 1;
    if !is_mixed || types[0].class != class && !mixes_ranks {
        return None;
    }
    if let Some(dtype) = common_python_int(ev, &types, &sources) {
        return Some(Val::Number(Number {
            python: true,
            ..merge_views(ev, &sources, dtype, opening, fresh)
        }));
    }

    let mut members = Vec::new();
    for (at, &ty) in types.iter().enumerate() {
        let flag = if at == 0 { ev.b.bool(true) } else { merge_flags(ev, &sources, ty, opening, fresh) };
        let owns: Vec<Option<&Val>> =
            sources.iter().filter_map(|source| source.member(ty)).map(|member| member.own.as_ref()).collect();
        let own = match ty.class {
            Class::Number if class != Class::Number => {
                let part = |_| unification::merge_values(ev, &[], Type::Scalar(ty.dtype.part()), None, fresh);
                let parts: Vec<Value> = (0..ty.dtype.parts()).map(part).collect();
                Some(Val::Number(ty.with_parts_of(Number::from_parts(ty.dtype, false, &parts))))
            }
            Class::Number => invariant_number(ev, &owns, at + 1 < types.len(), opening),
            Class::Array { .. } => {
                Some(Val::Array(unification::unify_arrays(ev, &arrays_among(&owns), opening, fresh)))
            }
            Class::DType => Some(Val::DType(ty.dtype)),
        };
        members.push(Member { ty, flag, own });
    }
    let carriers = sources.iter().map(|source| source.carrier);
    let carrier = carriers.fold(opening.map_or(Carrier::None, |opening| opening.carrier), Carrier::max);
    let mut union = Union { members, views: Vec::new(), carrier };
    for at in 0..union.members.len() {
        let dtype = union.members[at].ty.dtype;
        if union.members[at].own.is_none() && union.stored_view(dtype).is_none() {
            union.views.push(merge_views(ev, &sources, dtype, opening, fresh));
        }
    }
    Some(union.into_val())
}

/// Python's signed and unsigned integers are one class, and need no union if one dtype holds them all.
fn common_python_int<'a>(
    ev: &Evaluator<'a>,
    types: &[MemberType],
    sources: &[Rc<Union<'a>>],
) -> Option<DType> {
    if !types.iter().all(|ty| ty.python && ty.dtype.is_integer() && ty.enum_class.is_none()) {
        return None;
    }
    let holds_all = |dtype: &DType| sources.iter().all(|source| source.fits(*dtype, &ev.b));
    [DType::I64, DType::U64].into_iter().find(holds_all)
}

fn merge_flags<'a>(
    ev: &mut Evaluator<'a>,
    sources: &[Rc<Union<'a>>],
    ty: MemberType,
    opening: Option<Opening>,
    fresh: &mut Vec<Value>,
) -> Value {
    let flags: Vec<Value> = sources.iter().map(|source| source.flag_from(ty, &mut ev.b)).collect();
    // As a select, which the builder simplifies, the flag is often one that is already known.
    if let (Some(opening), &[if_true, if_false]) = (opening, &flags[..])
        && let Some(condition) = opening.condition
        && flags.iter().all(|&flag| opening.sees(flag, &ev.b))
    {
        return match (ev.b.as_int(if_true), ev.b.as_int(if_false)) {
            (Some(0), Some(1)) => ev.b.not(condition),
            _ => ev.b.select(condition, if_true, if_false),
        };
    }
    unification::merge_values(ev, &flags, Type::BOOL, opening, fresh)
}

/// The one value that a member has on every path. NumPy's numbers and the last member, which are likely to
/// be used most, get a view all the same.
fn invariant_number<'a>(
    ev: &Evaluator<'a>,
    owns: &[Option<&Val<'a>>],
    has_later: bool,
    opening: Option<Opening>,
) -> Option<Val<'a>> {
    let number = owns[0]?.as_number()?;
    let is_visible =
        opening.is_some_and(|opening| number.parts().into_iter().all(|part| opening.sees(part, &ev.b)));
    let is_split = opening.is_some_and(|opening| opening.is_split);
    let can_stay = number.is_constant(&ev.b) || is_visible && (is_split || number.python && has_later);
    let is_invariant = owns.iter().all(|own| own.and_then(Val::as_number) == Some(number));
    (can_stay && is_invariant).then_some(Val::Number(number))
}

fn merge_views<'a>(
    ev: &mut Evaluator<'a>,
    sources: &[Rc<Union<'a>>],
    dtype: DType,
    opening: Option<Opening>,
    fresh: &mut Vec<Value>,
) -> Number {
    let ready: Option<Vec<Number>> = sources.iter().map(|source| source.ready_view(dtype, &ev.b)).collect();
    let mut parts = Vec::new();
    for at in 0..dtype.parts() {
        let values: Vec<Value> = ready.iter().flatten().map(|view| view.parts()[at]).collect();
        parts.push(unification::merge_values(ev, &values, Type::Scalar(dtype.part()), opening, fresh));
    }
    Number::from_parts(dtype, false, &parts)
}

/// Each of a union's values, in the order in which they were made, and what a path has for it.
pub(crate) fn inputs_of<'a>(
    ev: &mut Evaluator<'a>,
    target: &Union<'a>,
    val: Option<&Val<'a>>,
) -> Vec<(Value, Option<Value>)> {
    let b = &mut ev.b;
    let source = val.and_then(|val| Union::of(val, b));
    let mut pairs = Vec::new();
    for member in &target.members {
        pairs.push((member.flag, source.as_ref().map(|source| source.flag_from(member.ty, b))));
        if let Some(Val::Array(array)) = member.own {
            let own = source.as_ref().and_then(|source| source.member(member.ty)?.own.as_ref());
            let own = arrays_among(&[own]).pop();
            pairs.push((array.value, own.map(|own| own.value)));
            pairs.push((array.writable, own.map(|own| own.writable)));
        } else if let Some(number) = member.own_number().filter(|_| !target.holds_numbers()) {
            let own =
                source.as_ref().and_then(|source| source.value_of(source.member(member.ty)?).as_number());
            let input = |at: usize| own.map(|own| own.parts()[at]);
            pairs.extend(number.parts().into_iter().enumerate().map(|(at, part)| (part, input(at))));
        }
    }
    let is_known = |ty| target.member(ty).is_some_and(|member| member.own.is_some());
    let is_separate = target.has_separate_views(b);
    for view in &target.views {
        let own = match &source {
            Some(source) if is_separate => Some(source.separate_view(view.dtype, b).parts()),
            Some(source) => Some(source.view_for(view.dtype, is_known, b).parts()),
            None => None,
        };
        let input = |at: usize| own.as_ref().map(|parts| parts[at]);
        pairs.extend(view.parts().into_iter().enumerate().map(|(at, part)| (part, input(at))));
    }
    pairs
}

/// Whether two joins of the same position came to the same union.
pub(crate) fn same_members<'a>(ev: &Evaluator<'a>, a: &Union<'a>, b: &Union<'a>) -> bool {
    let holds_numbers = a.holds_numbers();
    let is_same = |(a, b): (&Member<'a>, &Member<'a>)| match (&a.own, &b.own) {
        (Some(Val::Number(_)), Some(_)) if !holds_numbers => a.ty == b.ty,
        (Some(x @ Val::Array(_)), Some(y)) => unification::same_type(ev, x, y),
        (Some(x), Some(y)) => x.same(y),
        (None, None) => a.ty == b.ty,
        _ => false,
    };
    a.members.len() == b.members.len() && a.members.iter().zip(&b.members).all(is_same)
}

/// One of two values that have both been computed. Numbers take no branch.
pub(crate) fn either<'a>(
    ev: &mut Evaluator<'a>,
    condition: Value,
    vals: [Val<'a>; 2],
    mixing: Mixing,
) -> Outcome<Val<'a>> {
    let opening = Opening { condition: Some(condition), mixing, ..paths::open(ev) };
    let is_number = |val: &Val| match val {
        Val::Union(union) => union.holds_numbers(),
        _ => val.as_number().is_some(),
    };
    if ev.b.decide(condition).is_some() || mixing == Mixing::Promote || !vals.iter().all(is_number) {
        let mut arm = |_: &mut Evaluator<'a>, truth: bool| Ok(vec![vals[usize::from(!truth)].clone()]);
        let val = branches::fork_from(ev, opening, condition, &mut arm)?.remove(0);
        return unification::require_one_type(ev, val, "this");
    }
    let paths = vals.map(|val| ev.path(vec![val]));
    let mut joined = joins::join(ev, &paths, Some(opening));
    let if_true = joins::pass_all(ev, &paths[0].vals, &joined)?;
    let if_false = joins::pass_all(ev, &paths[1].vals, &joined)?;
    for (at, &result) in joined.fresh.iter().enumerate() {
        ev.b.push(Stmt::new(Op::Select, &[condition, if_true[at], if_false[at]], &[result], ev.b.loc));
    }
    Ok(joined.vals.remove(0))
}

fn arrays_among(vals: &[Option<&Val>]) -> Vec<Array> {
    vals.iter()
        .filter_map(|val| if let Some(Val::Array(array)) = val { Some(*array) } else { None })
        .collect()
}
