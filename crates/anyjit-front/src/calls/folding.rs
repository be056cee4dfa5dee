//! Folds the library's own calls of built-in functions on tuples and constants.
//!
//! It works on shapes with `len`, `zip` and `max` in nearly every function. Evaluating the general code of those each
//! time would be a third of all that the front end does.

use anyjit_ir::DType;

use crate::arguments::Arguments;
use crate::calls::entries;
use crate::evaluator::Evaluator;
use crate::form::Group;
use crate::outcome::Outcome;
use crate::state::known::Among;
use crate::value::{Number, Val};
use crate::world::Object;

/// What the call gives, if that can be told without evaluating its callee.
pub(crate) fn fold<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    arguments: &Arguments<'a>,
) -> Outcome<Option<Val<'a>>> {
    let Some(name) = callee.name.strip_prefix("builtins.") else { return Ok(None) };
    if !arguments.keywords.is_empty() || ev.scopes.depth() == 0 || !ev.is_in_library() {
        return Ok(None);
    }
    let Some(folded) = fold_built_in(ev, name, &arguments.positional) else { return Ok(None) };
    let on_device = ev.regions.uses_device_tables();
    let is_overridden = !entries::entries(ev, callee, on_device, Among::Users)?.is_empty();
    Ok((!is_overridden).then_some(folded))
}

fn fold_built_in<'a>(ev: &mut Evaluator<'a>, name: &str, args: &[Val<'a>]) -> Option<Val<'a>> {
    match (name, args) {
        ("len", [items]) => Some(ev.int(items_of(items)?.len() as i64)),
        ("tuple", [Val::Group(Group::List, items)]) => Some(Val::tuple(items.iter().cloned())),
        ("enumerate", [items]) => {
            let items = items_of(items)?.iter().zip(0..);
            Some(Val::tuple(items.map(|(item, at)| Val::tuple([ev.int(at), item.clone()]))))
        }
        ("zip", [_, ..]) => {
            let columns = args.iter().map(items_of).collect::<Option<Vec<_>>>()?;
            let count = columns.iter().map(|column| column.len()).min()?;
            Some(Val::tuple((0..count).map(|at| Val::tuple(columns.iter().map(|column| column[at].clone())))))
        }
        ("min" | "max", [items]) => extreme(ev, name, items_of(items)?),
        ("min" | "max", [_, _, ..]) => extreme(ev, name, args),
        _ => None,
    }
}

fn items_of<'v, 'a>(val: &'v Val<'a>) -> Option<&'v [Val<'a>]> {
    if let Val::Group(Group::Tuple | Group::List, items) = val { Some(items) } else { None }
}

fn extreme<'a>(ev: &mut Evaluator<'a>, name: &str, items: &[Val<'a>]) -> Option<Val<'a>> {
    let constant = |item: &Val| match *item {
        Val::Number(Number { dtype: DType::I64, python: true, enum_class: None, real, .. }) => {
            ev.b.as_int(real)
        }
        _ => None,
    };
    let numbers = items.iter().map(constant).collect::<Option<Vec<i64>>>()?.into_iter();
    let extreme = if name == "min" { numbers.min() } else { numbers.max() };
    Some(ev.int(extreme?))
}
