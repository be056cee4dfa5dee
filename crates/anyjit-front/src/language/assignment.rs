//! Assignment to each kind of target, in place or not, and `del`.

use ruff_python_ast::{Expr, Operator, StmtAugAssign};

use crate::evaluator::{Evaluator, Outcome};
use crate::value::Val;
use crate::{Group, library};

pub(super) const SETITEM: &str = "operator.setitem";

impl<'a> Evaluator<'a> {
    pub fn assign(&mut self, target: &'a Expr, val: Val<'a>) -> Outcome<()> {
        match target {
            Expr::Name(name) => self.store(&name.id, val),
            Expr::Tuple(tuple) => self.unpack(&tuple.elts, val),
            Expr::List(list) => self.unpack(&list.elts, val),
            Expr::Subscript(item) => {
                let (base, index) = (self.eval(&item.value)?, self.eval(&item.slice)?);
                self.at(target);
                let val = if base.as_container().is_some() || base.as_unboxed().is_some() {
                    val
                } else {
                    self.unwrap(val)?
                };
                self.store_item(target, &base, index, val)
            }
            Expr::Attribute(attribute)
                if attribute.attr.as_str() == "shape" && attribute.value.is_name_expr() =>
            {
                let array = self.eval(&attribute.value)?;
                self.at(target);
                self.reshape_variables(array, val)
            }
            Expr::Attribute(attribute)
                if let base = self.eval(&attribute.value)?
                    && base.is_record() =>
            {
                self.at(target);
                self.set_item(&base, &Val::str(&attribute.attr), val)
            }
            _ => {
                self.at(target);
                self.refuse(
                    "compiled code cannot assign to an attribute",
                    "return the new value, or keep it in an array",
                )
            }
        }
    }

    pub fn store(&mut self, name: &str, val: Val<'a>) -> Outcome<()> {
        if let Some(cell) = self.cell_of(name) {
            return self.store_in_cell(cell, val);
        }
        let Some(&slot) = self.frame().code.slots.get(name) else {
            let cause = format!("compiled code cannot assign to `{name}`, which belongs to an outer scope");
            return self.refuse(cause, "return the new value, or keep it in an array");
        };
        let val = match val {
            Val::Group(Group::Text, _) if !self.is_in_library() => self.lasting_text(val)?,
            _ => self.as_declared_local(name, val)?,
        };
        self.note_holder(&val, Some(slot));
        self.inherit_iterator(&val, &[&val]);
        self.frame_mut().vars[slot] = val;
        Ok(())
    }

    fn store_item(&mut self, target: &Expr, base: &Val<'a>, index: Val<'a>, val: Val<'a>) -> Outcome<()> {
        if val.is_union() && matches!(base, Val::Array(_)) && self.is_overridden(SETITEM)? {
            let mut store =
                |this: &mut Self, val| this.store_item(target, base, index.clone(), val).map(|()| Val::None);
            return self.with_each(&val, &mut store).map(drop);
        }
        if target.is_subscript_expr() && self.override_syntax(SETITEM, [base, &index, &val])?.is_some() {
            return Ok(());
        }
        match target.as_subscript_expr().and_then(|item| self.list_slot(&item.value)) {
            Some(slot) => self.change_list(slot, "store", [index, val].into()).map(drop),
            None => self.set_item(base, &index, val),
        }
    }

    fn unpack(&mut self, targets: &'a [Expr], val: Val<'a>) -> Outcome<()> {
        let star = targets.iter().position(Expr::is_starred_expr);
        let val = self.unwrap(val)?;
        if targets.iter().any(Expr::is_subscript_expr) && val.as_list().is_none() {
            // One target may change a list that a later one gets.
            self.note_holder(&val, None);
        }
        let mut items = self.unroll(val, star.is_none().then_some(targets.len()))?;
        if let Some(star) = star.filter(|_| items.len() + 1 >= targets.len()) {
            let rest: Vec<Val> = items.drain(star..star + items.len() + 1 - targets.len()).collect();
            items.insert(star, self.note_origin(&targets[star], Val::group(Group::List, rest))?);
        }
        let count = self.b.int(items.len() as i64);
        self.check_unpacked(count, targets.len())?;
        let inner = |target: &'a Expr| target.as_starred_expr().map_or(target, |starred| &starred.value);
        targets.iter().zip(items).try_for_each(|(target, item)| self.assign(inner(target), item))
    }

    pub fn update(&mut self, stmt: &'a StmtAugAssign) -> Outcome<()> {
        if stmt.op == Operator::Add && self.fill_lazily(&stmt.target, &stmt.value)? {
            return Ok(());
        }
        if let Some(slot) = self.list_slot(&stmt.target).filter(|_| stmt.op == Operator::Add)
            && !self.is_overridden("operator.iadd")?
        {
            let more = self.eval(&stmt.value)?;
            self.at(stmt);
            return self.change_list(slot, "extend", [more].into()).map(drop);
        }
        let place = match &*stmt.target {
            Expr::Attribute(field)
                if let base = self.eval(&field.value)?
                    && base.is_record() =>
            {
                Some((base, Val::str(&field.attr)))
            }
            Expr::Subscript(item) => Some((self.eval(&item.value)?, self.eval(&item.slice)?)),
            _ => None,
        };
        self.at(&*stmt.target);
        let old = match &place {
            Some((base, index)) if stmt.target.is_subscript_expr() => self.subscript(base, index)?,
            Some((base, index)) => self.get_item(base, index)?,
            None => self.eval(&stmt.target)?,
        };
        if old.is_record() && place.is_none() {
            let cause = "a field that is not aligned cannot be updated through a variable";
            return self.refuse(cause, "make the dtype with align=True");
        }
        let operand = self.eval(&stmt.value)?;
        self.at(stmt);
        let new = self.operate_in_place(stmt.op, old.clone(), operand)?;
        let was_in_place = (matches!(new, Val::Array(_)) || new.as_container().is_some()) && new.same(&old);
        // An override may give a copy where a view is usual, and is told of every store.
        let must_store = stmt.target.is_subscript_expr()
            && (self.is_overridden("operator.getitem")? || self.is_overridden(SETITEM)?);
        match place {
            Some((base, index)) if must_store => self.store_item(&stmt.target, &base, index, new),
            Some((base, index)) if was_in_place && self.selects_a_view(&base, &index) => Ok(()),
            Some((base, _))
                if was_in_place && (base.as_unboxed().is_some() || base.as_container().is_some()) =>
            {
                Ok(())
            }
            Some((base, index)) => self.store_item(&stmt.target, &base, index, new),
            None if was_in_place && stmt.target.is_attribute_expr() => Ok(()),
            None => self.assign(&stmt.target, new),
        }
    }

    /// `a.shape = shape`, which changes an object that other names may hold too.
    fn reshape_variables(&mut self, array: Val<'a>, shape: Val<'a>) -> Outcome<()> {
        let holders =
            self.stack.iter().flat_map(|&frame| &self.frames[frame].vars).filter(|val| val.same(&array));
        let is_own = matches!(array, Val::Array(array) if self.b.definition(array.value).is_some());
        if !is_own || holders.count() > 1 {
            let cause =
                "assigning to `.shape` is supported only for an array that was made here and has one name";
            return self.refuse(cause, "write `a = a.reshape(...)`");
        }
        let reshaped = self.call_library(library::SHAPING, "with_shape", [array.clone(), shape])?;
        self.frame_mut()
            .vars
            .iter_mut()
            .filter(|val| val.same(&array))
            .for_each(|val| *val = reshaped.clone());
        Ok(())
    }

    pub fn delete(&mut self, target: &'a Expr) -> Outcome<()> {
        match target {
            Expr::Name(name) => {
                let frame = self.frame();
                let old = frame.code.slots.get(name.id.as_str()).map(|&slot| &frame.vars[slot]);
                // Its type does not matter, but it must be bound.
                if !matches!(old, Some(Val::Conflict(_))) {
                    self.load(&name.id)?;
                }
                self.store(&name.id, Val::Unbound)
            }
            Expr::Subscript(item) => {
                let place = [self.eval(&item.value)?, self.eval(&item.slice)?];
                self.at(target);
                if self.override_syntax("operator.delitem", [&place[0], &place[1]])?.is_some() {
                    return Ok(());
                }
                self.call_library(library::CONTAINERS, "delete_item", place).map(drop)
            }
            _ => self.refuse("`del` takes a variable or an item", "delete each on its own"),
        }
    }
}
