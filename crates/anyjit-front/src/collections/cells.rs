//! Variables that an inner function assigns to. Each lives in a *cell*: a list with one item while it is bound.

use crate::collections::inference::Origin;
use crate::evaluator::{Evaluator, Outcome};
use crate::value::Val;
use crate::{ContainerKind, library};

impl<'a> Evaluator<'a> {
    /// Puts the current frame's cells in the place of their variables.
    pub fn make_cells(&mut self) -> Outcome<()> {
        let (code, at) = (self.frame().code.clone(), self.frame().at);
        for &slot in &code.cells {
            let items = self.inference.variable_at(Origin::of((self.origin_at(at), slot)));
            let cell = self.new_container(ContainerKind::List, items);
            let first = std::mem::replace(&mut self.frame_mut().vars[slot], cell.clone());
            self.store_in_cell(cell, first)?;
        }
        Ok(())
    }

    /// The cell of the variable with this name, if it has one.
    pub fn cell_of(&self, name: &str) -> Option<Val<'a>> {
        let mut frames = std::iter::successors(Some(self.frame()), |frame| Some(&self.frames[frame.parent?]));
        let (frame, slot) = frames.find_map(|frame| Some((frame, frame.code.slots.get(name)?)))?;
        frame.code.cells.contains(slot).then(|| frame.vars[*slot].clone())
    }

    pub fn store_in_cell(&mut self, cell: Val<'a>, val: Val<'a>) -> Outcome<()> {
        let items = Val::tuple((!val.same(&Val::Unbound)).then_some(val));
        self.call_library(library::CONTAINERS, "fill_cell", [cell, items]).map(drop)
    }
}
