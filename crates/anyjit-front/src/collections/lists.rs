//! Lists that change.
//!
//! A list is a value, and changing one through a variable assigns that variable a new value. That is the
//! same as Python only while nothing else holds the list, so one that may be *shared* must be a container.
//! Where paths bring lists of different lengths together, they become a *vector*: a length, arrays that
//! hold the numbers, and a sample item that gives their types. `anyjit/lib/python/lists.py` does the rest.

use std::rc::Rc;

use anyjit_ir::{ArrayType, Type, Value};
use ruff_python_ast::Expr;
use ruff_text_size::Ranged;

use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::syntax::liveness::Changed;
use crate::value::{Array, Val};
use crate::{Group, library};

/// The methods that change a list.
pub(crate) const CHANGES: [&str; 7] = ["append", "clear", "extend", "insert", "pop", "reverse", "sort"];

type Items<'a> = Rc<[Val<'a>]>;

impl<'a> Val<'a> {
    pub fn as_list(&self) -> Option<&Items<'a>> {
        if let Self::Group(Group::List | Group::Vector, items) = self { Some(items) } else { None }
    }

    /// Visits each list in it, itself included.
    fn each_list(&self, visit: &mut impl FnMut(&Items<'a>)) {
        self.as_list().inspect(|list| visit(list));
        match self {
            Self::Group(_, items) => items.iter().for_each(|item| item.each_list(visit)),
            Self::Maybe(maybe) => maybe.value.each_list(visit),
            _ => {}
        }
    }
}

impl<'a> Evaluator<'a> {
    pub fn is_shared(&self, val: &Val<'a>) -> bool {
        val.as_list().is_some_and(|list| self.identities.shared.contains_key(&list.as_ptr()))
    }

    pub fn share(&mut self, val: &Val<'a>) {
        val.each_list(&mut |list| _ = self.identities.shared.insert(list.as_ptr(), list.clone()));
    }

    /// A callee's view of an argument, whose lists it may not change.
    pub fn lend(&mut self, val: &Val<'a>) -> Val<'a> {
        let lent = match val {
            Val::Group(group, items) => Val::group(group.clone(), items.iter().map(|item| self.lend(item))),
            other => other.clone(),
        };
        let lent = self.with_id(lent, self.id_of(val));
        self.share(&lent);
        self.set_origins(&lent, self.origins_of(val));
        self.inherit_iterator(&lent, &[val]);
        lent
    }

    /// Notes that a value is about to be held somewhere other than in the variable at `slot`.
    pub fn note_holder(&mut self, val: &Val<'a>, slot: Option<usize>) {
        let mut own = Vec::new();
        val.each_list(&mut |list| own.push(list.as_ptr()));
        if own.is_empty() || self.is_in_library() {
            return;
        }
        // A list that is shared already may be any of those that were lent out.
        let may_be_any = own.iter().any(|list| self.identities.shared.contains_key(list));
        let frames = std::iter::successors(Some(self.frame()), |frame| Some(&self.frames[frame.parent?]));
        let others = frames.flat_map(|frame| &frame.vars).enumerate().filter(|(at, _)| Some(*at) != slot);
        let mut held = Vec::new();
        for (_, other) in others {
            other.each_list(&mut |list| {
                held.extend((may_be_any || own.contains(&list.as_ptr())).then(|| list.clone()))
            });
        }
        self.identities.shared.extend(held.into_iter().map(|list| (list.as_ptr(), list)));
    }

    /// A list that is about to change is shared if the statement holds it already, as in `a, a.pop()`.
    pub fn share_if_operand(&mut self, slot: usize) {
        let (list, mut is_held) = (self.frame().vars[slot].clone(), false);
        for operand in &self.frame().operands {
            operand.each_list(&mut |held| is_held |= list.as_list().is_some_and(|own| Rc::ptr_eq(own, held)));
        }
        if is_held {
            self.share(&list);
        }
    }

    /// The slot of the local variable that an expression names, if that holds a list.
    pub fn list_slot(&self, expr: &Expr) -> Option<usize> {
        let frame = self.frame();
        let slot = *frame.code.slots.get(expr.as_name_expr()?.id.as_str())?;
        frame.vars[slot].as_list().map(|_| slot)
    }

    /// Calls one of the library's functions that give a changed list and a result.
    pub fn change_list(&mut self, slot: usize, how: &str, arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        let list = self.frame().vars[slot].clone();
        arguments.all().filter(|_| how != "extend").for_each(|val| self.note_holder(val, None));
        if self.is_shared(&list) {
            return self.refuse_unboxed(&list);
        }

        self.note_change(&list);
        let pair = self.call_library(library::LISTS, how, arguments.with_first(list.clone()));
        // A container can do all that a vector cannot.
        let pair =
            pair.inspect_err(|stop| _ = matches!(stop, Stop::Refused(_)) && self.ask_for_box(&list))?;
        let pair = pair.items().expect("the library gives a list and a result");
        self.set_origins(&pair[0], self.origins_of(&list));
        self.frame_mut().vars[slot] = self.with_id(pair[0].clone(), self.id_of(&list));
        Ok(pair[1].clone())
    }

    /// The variables that a statement assigns and that are read later, the lists that it changes included.
    pub fn changed_by(&self, stmt: &impl Ranged) -> Changed {
        let frame = self.frame();
        let (assigned, touched) = frame.code.liveness.at(stmt);
        let with_lists = |own: &[usize], more: &[usize]| {
            let lists =
                more.iter().filter(|&slot| frame.vars[*slot].as_list().is_some() && !own.contains(slot));
            own.iter().chain(lists).copied().collect()
        };
        Changed {
            after: with_lists(&assigned.after, &touched.after),
            within: with_lists(&assigned.within, &touched.within),
        }
    }

    /// A vector of new values that can hold the items of any of these lists, if they are all numbers.
    pub fn unify_lists(&mut self, lists: &[&Val<'a>], fresh: &mut Vec<Value>) -> Option<Val<'a>> {
        // A vector has no object ids, for itself or for its items.
        if lists.iter().any(|list| self.id_of(list).is_some()) {
            return None;
        }
        let items = |list: &&Val<'a>| match list {
            Val::Group(Group::Vector, parts) => Some(parts[2..].to_vec()),
            _ => list.as_list().map(|items| items.to_vec()),
        };
        let items = lists.iter().map(items).collect::<Option<Vec<_>>>()?.concat();
        let sample = self.sample_for(&items)?;
        fresh.push(self.b.fresh(Type::INDEX));
        let length = Val::int(fresh[fresh.len() - 1]);
        let columns = self.encoded(&sample, &sample).ok()?;
        Some(Val::group(Group::Vector, [length, self.fresh_storage(&columns, fresh), sample]))
    }

    fn fresh_storage(&mut self, columns: &Val<'a>, fresh: &mut Vec<Value>) -> Val<'a> {
        let Val::Number(number) = columns else {
            let items = columns.items().into_iter().flat_map(|items| items.iter());
            return Val::tuple(items.map(|item| self.fresh_storage(item, fresh)));
        };
        let value = self.b.fresh(Type::Array(ArrayType::dense(number.dtype, 1)));
        fresh.push(value);
        Val::Array(Array::new(value, self.b.bool(true)))
    }
}
