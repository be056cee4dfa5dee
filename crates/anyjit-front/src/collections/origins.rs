//! Where each plain list or dict was made. One that is used as only a container can be is made as a
//! container there, in the next attempt. Dataclasses have origins too, for `repeats.rs`.

use std::rc::Rc;

use ruff_python_ast::Expr;
use ruff_text_size::{Ranged, TextRange};

use crate::collections::inference::Origin;
use crate::evaluator::{Evaluator, Outcome};
use crate::refusal::causes::Cause;
use crate::value::Val;
use crate::{Group, ObjectKind, library};

impl<'a> Val<'a> {
    /// The parts of a list or a dict that is a plain value.
    pub fn as_unboxed(&self) -> Option<&Rc<[Self]>> {
        if let Self::Group(Group::List | Group::Vector | Group::Dict(_), items) = self {
            Some(items)
        } else {
            None
        }
    }

    pub fn has_origins(&self) -> bool {
        self.parts_with_origins().is_some()
    }

    fn parts_with_origins(&self) -> Option<&Rc<[Self]>> {
        match self {
            Self::Group(Group::Instance(class), fields) => {
                matches!(class.kind, ObjectKind::RecordClass { is_tuple: false, .. }).then_some(fields)
            }
            _ => self.as_unboxed(),
        }
    }
}

impl<'a> Evaluator<'a> {
    /// Names a place in the current frame. All the depths of a recursion share one name.
    pub fn origin_at(&self, range: TextRange) -> Origin {
        let mut chain: Vec<(u32, Option<TextRange>, TextRange)> = Vec::new();
        for frame in self.stack.iter().map(|&frame| &self.frames[frame]) {
            let (function, code) = (frame.function.object.id, frame.code.syntax.map(|syntax| syntax.range()));
            if code.is_some() && !frame.function.definition.library {
                chain.truncate(
                    chain.iter().position(|link| (link.0, link.1) == (function, code)).unwrap_or(usize::MAX),
                );
            }
            chain.extend(code.map(|_| (function, code, frame.at)));
        }
        chain.last_mut().into_iter().for_each(|link| link.2 = range);
        Origin::of(chain)
    }

    pub fn origins_of(&self, val: &Val<'a>) -> Option<Vec<Origin>> {
        self.identities.origins.get(&val.parts_with_origins()?.as_ptr()).map(|known| known.1.clone())
    }

    pub fn set_origins(&mut self, val: &Val<'a>, origins: Option<Vec<Origin>>) {
        let Some(parts) = val.parts_with_origins() else { return };
        match origins {
            Some(origins) => drop(self.identities.origins.insert(parts.as_ptr(), (parts.clone(), origins))),
            None => drop(self.identities.origins.remove(&parts.as_ptr())),
        }
    }

    /// Notes that a value stands for any of these.
    pub fn merge_origins(&mut self, merged: &Val<'a>, vals: &[&Val<'a>]) {
        if merged.has_origins() {
            // A dataclass with no origin was passed in, which takes nothing from what is known of the others.
            let unknown = merged.as_unboxed().is_none().then(Vec::new);
            let all = vals.iter().map(|val| self.origins_of(val).or_else(|| unknown.clone()));
            let all = all.collect::<Option<Vec<_>>>();
            let mut origins = Vec::new();
            for origin in all.iter().flatten().flatten() {
                origins.extend((!origins.contains(origin)).then_some(*origin));
            }
            self.set_origins(merged, all.map(|_| origins));
        }
    }

    /// The value of an expression, as a container if it is a new list or dict that must be one.
    pub fn note_origin(&mut self, expr: &Expr, val: Val<'a>) -> Outcome<Val<'a>> {
        let makes = match expr {
            Expr::Subscript(item) => item.slice.is_slice_expr(),
            _ => matches!(
                expr,
                Expr::List(_) | Expr::Dict(_) | Expr::Call(_) | Expr::BinOp(_) | Expr::Starred(_)
            ),
        };
        let is_new =
            || val.as_unboxed().is_some() && !self.is_shared(&val) && self.origins_of(&val).is_none();
        if !makes || self.is_in_library() || !is_new() {
            return Ok(val);
        }
        let origin = self.origin_at(expr.range());
        if self.inference.boxed.contains(&origin) {
            self.at(expr);
            let boxed = self.call_library(library::CONTAINERS, "box", [val.clone()])?;
            self.inherit_iterator(&boxed, &[&val]);
            return Ok(boxed);
        }
        Ok(self.made_at(val, origin))
    }

    /// Has the next attempt make this as a container, and says whether it can.
    pub fn ask_for_box(&mut self, val: &Val<'a>) -> bool {
        let origins = val.as_unboxed().and_then(|_| self.origins_of(val));
        for &origin in origins.iter().flatten() {
            self.inference.is_stale |= self.inference.boxed.insert(origin);
        }
        origins.is_some()
    }

    /// Ends an attempt in which a plain list or dict would have to be a container.
    pub fn refuse_unboxed<T>(&mut self, val: &Val<'a>) -> Outcome<T> {
        self.ask_for_box(val);
        self.refuse_for(Cause::NeedsContainer { class: self.describe(val) })
    }
}
