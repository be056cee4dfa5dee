//! Variants: values that are an instance of one of several classes, or one of several stored functions.
//!
//! A variant has a part for each class, which is `None` on the paths where it is of another. So joins, containers and
//! calls carry it as they do any tuple of optional values. `alternatives.rs` has the uses.

use crate::form::{Group, MemberKey};
use crate::value::Val;

/// What tells it from a variant's other members, if it can be one.
fn key_of(val: &Val) -> Option<MemberKey> {
    match val {
        Val::Object(_) => Some(MemberKey::Objects),
        Val::Group(group, parts) => MemberKey::of(group, parts.len()),
        Val::Maybe(maybe) => key_of(&maybe.value),
        _ => None,
    }
}

/// A variant's parts, or any other value as the only one.
fn members_of<'v, 'a>(val: &'v Val<'a>) -> &'v [Val<'a>] {
    if let Val::Group(Group::Variant, parts) = val { parts } else { std::slice::from_ref(val) }
}

/// The part of a value for the member with this key, which is `None` if it cannot be that member.
pub(crate) fn part_for<'a>(val: &Val<'a>, key: Option<&MemberKey>) -> Val<'a> {
    members_of(val).iter().find(|member| key_of(member).as_ref() == key).cloned().unwrap_or(Val::None)
}

/// A value's parts for each of a variant's members.
pub(crate) fn parts_like<'a>(val: &Val<'a>, members: &[Val<'a>]) -> Vec<Val<'a>> {
    members.iter().map(|member| part_for(val, key_of(member).as_ref())).collect()
}

/// Whether each class that a value may have is among these.
pub(crate) fn is_among(val: &Val, keys: &[Option<MemberKey>]) -> bool {
    members_of(val).iter().map(key_of).all(|key| key.is_some() && keys.contains(&key))
}

/// For values of several classes, the parts that each has for each class.
pub(crate) fn columns<'a>(vals: &[&Val<'a>]) -> Option<Vec<Vec<Val<'a>>>> {
    let members = vals.iter().flat_map(|val| members_of(val));
    let mut keys = members.map(key_of).collect::<Option<Vec<_>>>()?;
    keys.sort();
    keys.dedup();
    let column = |key| vals.iter().map(|val| part_for(val, Some(key))).collect();
    (keys.len() > 1).then(|| keys.iter().map(column).collect())
}
