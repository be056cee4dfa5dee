//! Variables that an inner function assigns to. Each lives in a *cell*: a list with one item while it is bound.

use crate::collections::{containers, origins};
use crate::evaluator::Evaluator;
use crate::form::ContainerKind;
use crate::library;
use crate::outcome::Outcome;
use crate::state::inference::Origin;
use crate::value::Val;

/// Puts the current frame's cells in the place of their variables.
pub(crate) fn make_cells(ev: &mut Evaluator) -> Outcome<()> {
    let code = ev.frame().code.clone();
    let at = ev.frame().at;
    for &slot in &code.cells {
        let items = ev.inference.variable_at(Origin::of((origins::origin_at(ev, at), slot)));
        let cell = containers::new_container(ev, ContainerKind::List, items);
        let first = std::mem::replace(&mut ev.frame_mut().vars[slot], cell.clone());
        store_in_cell(ev, cell, first)?;
    }
    Ok(())
}

/// The cell of the variable with this name, if it has one.
pub(crate) fn cell_of<'a>(ev: &Evaluator<'a>, name: &str) -> Option<Val<'a>> {
    let mut frames = ev.scopes.enclosing();
    let (frame, slot) = frames.find_map(|frame| Some((frame, frame.code.slots.get(name)?)))?;
    frame.code.cells.contains(slot).then(|| frame.vars[*slot].clone())
}

pub(crate) fn store_in_cell<'a>(ev: &mut Evaluator<'a>, cell: Val<'a>, val: Val<'a>) -> Outcome<()> {
    let items = Val::tuple((!val.same(&Val::Unbound)).then_some(val));
    ev.call_library(library::CONTAINERS, "fill_cell", [cell, items]).map(drop)
}
