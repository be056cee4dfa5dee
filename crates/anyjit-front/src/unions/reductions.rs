//! Sums and products in a parallel loop whose terms are Python's numbers at times and NumPy's at others.
//!
//! Splitting such a step would look at the accumulator's flags, and so would be no reduction. But a reduction may be
//! re-associated, so each view can take every term in its own dtype, and the flags say afterwards which one counts.

use std::rc::Rc;

use anyjit_ir::{Binary, Compare, DType, Interval, Op, Type, Unary};

use crate::evaluator::Evaluator;
use crate::numbers::promotion::promote;
use crate::numbers::{arithmetic, conversion, integers};
use crate::outcome::Outcome;
use crate::unions::{Carrier, Class, Depth, Member, MemberType, Union, splitting};
use crate::value::{Number, Val};

/// No loop is long enough for Python's integers this small to take an accumulator from 2 to the 62 round to its other side.
const SMALL_TERMS: Interval = Interval { low: -(1 << 20), high: 1 << 20 };

const SAFE_TOTAL: i64 = 1 << 62;

/// `a + b`, `a - b` or `a * b`, if it is a step of such a reduction.
pub(crate) fn reduce_views<'a>(
    ev: &mut Evaluator<'a>,
    op: Binary,
    a: &Val<'a>,
    b: &Val<'a>,
) -> Outcome<Option<Val<'a>>> {
    let is_accumulator =
        |val: &Val| matches!(val, Val::Union(union) if union.carrier >= Carrier::ParallelLoop);
    let (accumulator, term) = if op != Binary::Sub && is_accumulator(b) { (b, a) } else { (a, b) };
    if !matches!(op, Binary::Add | Binary::Sub | Binary::Mul)
        || !is_accumulator(accumulator)
        || is_accumulator(term)
    {
        return Ok(None);
    }
    let [Some(accumulator), Some(term)] = [accumulator, term].map(|val| Union::of(val, &mut ev.b)) else {
        return Ok(None);
    };
    let is_real = |member: &Member| member.ty.class == Class::Number && !member.ty.dtype.is_complex();
    let is_plain = |member: &Member| member.ty.enum_class.is_none() && member.ty.dtype != DType::Bool;
    if !accumulator.members.iter().chain(&term.members).all(is_real)
        || !accumulator.members.iter().all(is_plain)
    {
        return Ok(None);
    }
    if let ([start, last], [only]) = (&accumulator.members[..], &term.members[..])
        && let Some(start) = start.own_number().filter(|start| start.dtype.is_integer())
        && (last.ty == only.ty && last.ty.dtype.is_integer() && last.own.is_none() && !last.ty.python)
    {
        // Whichever term comes first finds that the start does not fit.
        conversion::adapt(ev, start, last.ty.dtype)?;
        return arithmetic::arithmetic(ev, op, accumulator.number_of(last), term.number_of(only)).map(Some);
    }
    let has_python_sum =
        accumulator.members[..accumulator.members.len() - 1].iter().any(|member| member.own.is_none());
    if !has_python_sum || !has_small_terms(ev, op, &accumulator, &term) {
        return Ok(None);
    }
    let Some(members) = members_of_sum(ev, &accumulator, &term) else { return Ok(None) };
    let mut views = Vec::new();
    for view in &accumulator.views {
        let operands = [view.real, term.view(view.dtype, &mut ev.b).real];
        let sum = ev.b.emit_one(Op::Binary(op, arithmetic::math(ev)), &operands, Type::Scalar(view.dtype));
        views.push(Number::real(view.dtype, false, sum));
    }
    // Even with one member it stays a union, which brings all the views to the next join.
    Ok(Some(Val::Union(Rc::new(Union { members, views, carrier: Carrier::Reduction }))))
}

/// Whether the integer views can take the term with no check.
fn has_small_terms<'a>(ev: &Evaluator<'a>, op: Binary, accumulator: &Union<'a>, term: &Union<'a>) -> bool {
    let pythons = term.members.iter().filter(|member| member.ty.python && !member.ty.dtype.is_float());
    let ranges: Vec<Interval> = pythons.map(|member| ev.b.range(term.number_of(member).real)).collect();
    accumulator.views.iter().filter(|view| view.dtype.is_integer()).all(|view| {
        op != Binary::Mul
            && ranges.iter().all(|range| range.within(SMALL_TERMS) && range.within(view.dtype.limits()))
    })
}

/// The members of the new accumulator, if the old one has views for them and each flag is an `or` of two.
fn members_of_sum<'a>(
    ev: &mut Evaluator<'a>,
    accumulator: &Union<'a>,
    term: &Union<'a>,
) -> Option<Vec<Member<'a>>> {
    let type_of = |i: usize, j: usize| {
        let a = accumulator.members[i].ty;
        let b = term.members[j].ty;
        let (dtype, python) = promote((a.dtype, a.python), (b.dtype, b.python && b.enum_class.is_none()));
        MemberType { dtype, python, ..a }
    };
    let rows = 0..accumulator.members.len();
    let columns = 0..term.members.len();
    let pairs: Vec<(usize, usize)> =
        rows.clone().flat_map(|i| columns.clone().map(move |j| (i, j))).collect();
    let mut types: Vec<MemberType> = pairs.iter().map(|&(i, j)| type_of(i, j)).collect();
    types.sort_by_key(|ty| ty.rank());
    types.dedup();
    let mut members = Vec::new();
    for ty in types {
        let reaches = |i, j| type_of(i, j).rank() >= ty.rank();
        let row = rows.clone().find(|&i| reaches(i, 0));
        let column = columns.clone().find(|&j| reaches(0, j));
        let is_past = |first: Option<usize>, at| first.is_some_and(|first| at >= first);
        let is_or = pairs.iter().all(|&(i, j)| reaches(i, j) == (is_past(row, i) || is_past(column, j)));
        if !is_or || accumulator.stored_view(ty.dtype).is_none() || !ty.python && ty != accumulator.last().ty
        {
            return None;
        }
        let flags = [row.map(|i| accumulator.members[i].flag), column.map(|j| term.members[j].flag)];
        let flag = flags.into_iter().flatten().reduce(|a, b| ev.b.or(a, b))?;
        members.push(Member { ty, flag, own: None });
    }
    Some(members)
}

/// A value after a parallel loop. The views of each accumulator have gone their own ways, so they are made again from
/// the one that counts. `last` is what an iteration yields for it.
pub(crate) fn after_parallel_loop<'a>(
    ev: &mut Evaluator<'a>,
    val: &Val<'a>,
    last: &Val<'a>,
) -> Outcome<Val<'a>> {
    let mut accumulators = Vec::new();
    let mut steps = Vec::new();
    val.list_unions(Depth::Deep, &mut accumulators);
    last.list_unions(Depth::Deep, &mut steps);
    let is_reduced = steps.iter().any(|step| step.carrier == Carrier::Reduction);
    for accumulator in accumulators.iter().filter(|accumulator| is_reduced && accumulator.holds_numbers()) {
        check_python_sum(ev, accumulator)?;
    }
    Ok(splitting::replace_unions(ev, val, Depth::Deep, &mut |ev, accumulator| {
        let mut union = Union { carrier: Carrier::Loop, ..Union::clone(accumulator) };
        if is_reduced && accumulator.views.len() > 1 {
            let own =
                |member: &Member<'a>| Member { own: Some(accumulator.value_of(member)), ..member.clone() };
            let apart =
                Union { members: accumulator.members.iter().map(own).collect(), views: Vec::new(), ..union };
            let remade = accumulator.views.iter().map(|view| apart.view(view.dtype, &mut ev.b));
            union.views = remade.collect();
        }
        Some(Val::Union(Rc::new(union)))
    }))
}

fn check_python_sum<'a>(ev: &mut Evaluator<'a>, accumulator: &Union<'a>) -> Outcome<()> {
    let is_sum = |member: &Member| member.ty.python && member.ty.dtype == DType::I64 && member.own.is_none();
    let Some(at) = accumulator.members.iter().position(is_sum) else { return Ok(()) };
    let size = ev.b.unary(Unary::Abs, accumulator.number_of(&accumulator.members[at]).real);
    let size = ev.b.cast(size, DType::U64);
    let is_safe = ev.b.compare_with(Compare::Le, size, SAFE_TOTAL);
    let is_python = accumulator.is_member(at, &mut ev.b);
    let is_other = ev.b.not(is_python);
    let fits = ev.b.or(is_other, is_safe);
    integers::require_to_fit(ev, fits)
}
