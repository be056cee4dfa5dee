//! Functions and other objects that are chosen at run time. Each use gets a branch for each of them.

use anyjit_ir::Compare;

use crate::evaluator::{Evaluator, Outcome};
use crate::unions::splitting::Action;
use crate::value::Val;
use crate::{Group, Object};

impl Val<'_> {
    /// Whether a use of it must go through [`Evaluator::with_each`].
    pub fn is_one_of(&self) -> bool {
        matches!(self, Self::Group(Group::OneOf(_), _) | Self::Union(_))
    }
}

impl<'a> Evaluator<'a> {
    /// The number that stands for an object at run time.
    pub fn tag_of(&mut self, object: &Object) -> u32 {
        let objects = &mut self.inference.objects;
        objects.extend((!objects.contains(&object.id)).then_some(object.id));
        objects.iter().position(|&id| id == object.id).expect("it has just been added") as u32
    }

    /// Objects that differ, each as one of them all.
    pub fn as_alternatives(&mut self, vals: &[&Val<'a>]) -> Option<Vec<Val<'a>>> {
        let are_objects =
            vals.iter().all(|val| matches!(val, Val::Object(_) | Val::Group(Group::OneOf(_), _)));
        if !are_objects || vals.iter().all(|val| val.same(vals[0])) {
            return None;
        }
        let (mut all, mut tags) = (Vec::new(), Vec::new());
        for val in vals {
            match val {
                Val::Object(object) => {
                    let tag = self.tag_of(object);
                    all.push((tag, object.clone()));
                    tags.push(self.int(tag.into()));
                }
                Val::Group(Group::OneOf(own), tag) => {
                    all.extend(own.iter().cloned());
                    tags.push(tag[0].clone());
                }
                _ => {}
            }
        }
        all.sort_by_key(|(tag, _)| *tag);
        all.dedup();
        let group = Group::OneOf(all.into());
        Some(tags.into_iter().map(|tag| Val::group(group.clone(), [tag])).collect())
    }

    /// Does something with whichever object a value is, or whichever member of a union.
    pub fn with_each(&mut self, val: &Val<'a>, action: &mut Action<'_, 'a>) -> Outcome<Val<'a>> {
        match val {
            Val::Group(Group::OneOf(objects), tag) => self.with_one_of(objects, &tag[0], action),
            Val::Union(union) => self.with_members(union, action),
            _ => action(self, val.clone()),
        }
    }

    fn with_one_of(
        &mut self,
        objects: &[(u32, Object)],
        tag: &Val<'a>,
        action: &mut Action<'_, 'a>,
    ) -> Outcome<Val<'a>> {
        let ((own, first), rest) = objects.split_first().expect("there are alternatives");
        let number = self.index_value(tag)?;
        let is_first = if rest.is_empty() {
            self.b.bool(true)
        } else {
            self.b.compare_with(Compare::Eq, number, (*own).into())
        };
        self.choose(is_first, |this, truth| match truth {
            true => action(this, Val::Object(first.clone())),
            false => this.with_one_of(rest, tag, action),
        })
    }
}
