//! The primitives that make and take apart Python's other values.

use anyjit_ir::Compare;

use crate::calls::binding::Arguments;
use crate::calls::tables::Among;
use crate::evaluator::{Evaluator, Outcome};
use crate::value::{Number, Val};
use crate::{Group, Question, library};

impl<'a> Evaluator<'a> {
    pub fn language_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        Ok(Some(match (name, args) {
            ("refuse", [cause, help]) => return self.refuse(self.text(cause), self.text(help)),
            ("make_range" | "make_prange", [_] | [_, _] | [_, _, _]) => {
                self.range(args, name == "make_prange")?
            }
            ("make_slice", [stop]) => Val::group(Group::Slice, [Val::None, stop.clone(), Val::None]),
            ("make_slice", [_, _] | [_, _, _]) => {
                Val::group(Group::Slice, args.iter().cloned().chain([Val::None]).take(3))
            }
            ("make_tuple", [items]) => Val::tuple(self.unroll(items.clone(), None)?),
            ("is_vector", [val]) => self.bool(matches!(val, Val::Group(Group::Vector, _))),
            ("vector_parts", [Val::Group(Group::Vector, parts)]) => Val::Group(Group::Tuple, parts.clone()),
            ("sample_for", items) => self.sample_for(items).unwrap_or(Val::None),
            ("encoded", [item, sample]) => self.encoded(item, sample)?,
            ("decoded", [columns, sample]) => self.decoded(columns, sample),
            ("make_vector", [length, storage, sample]) => match self.sample_for(std::slice::from_ref(sample))
            {
                Some(sample) => Val::group(Group::Vector, [length.clone(), storage.clone(), sample]),
                None => return Ok(None),
            },
            ("call_override", [Val::Object(callee), Val::Group(_, args), keywords]) => {
                let mut arguments = Arguments::of(args.iter().cloned());
                if let Val::Group(Group::Dict(names), vals) = keywords {
                    arguments.keywords.extend(names.iter().cloned().zip(vals.iter().cloned()));
                }
                let result = self.call_override(callee, &arguments, Among::FromPython, &mut None)?;
                result.map_or(Val::None, |result| Val::tuple([result]))
            }
            ("is_overridden", [Val::Object(callee), args @ ..]) => {
                let is_covered = self.is_covered(callee, &Arguments::of(args.iter().cloned()))?;
                self.bool(is_covered)
            }
            ("make_text", [val]) => Val::group(Group::Text, [val.clone()]),
            ("step_of", [val]) => crate::flow::iterables::step_of(val).cloned().unwrap_or(Val::None),
            ("sequence", [_, _] | [_, _, _]) => Val::group(Group::Sequence, args.iter().cloned()),
            ("iterable", [items]) => self.iterable(items.clone())?,
            ("truth", [val]) => Val::bool(self.truth(val)?),
            ("is_same_item", [a, b]) => Val::bool(self.equal_items(a, b)?),
            ("known", [val]) => self.known_int(val).map(|number| self.int(number))?,
            ("index", [val @ Val::Number(Number { python: true, .. })]) => Val::int(self.signed_value(val)?),
            ("index", [val]) => Val::int(self.index_value(val)?),
            ("length", [val]) if let Some(length) = self.call_special("__len__", [val])? => {
                Val::int(self.index_value(&length)?)
            }
            ("length", [val]) if val.is_record() => {
                self.call_library(library::RECORDS, "length_of", [val.clone()])?
            }
            ("length", [Val::Str(text)]) => self.int(text.chars().count() as i64),
            ("length", [Val::Group(Group::Sequence | Group::Vector, parts)]) => parts[0].clone(),

            ("length", [Val::Group(Group::Range { .. }, parts)]) => {
                let [start, stop, step] = self.range_parts(parts)?;
                Val::int(self.exact_range_length(start, stop, step)?)
            }
            ("length", [val @ Val::Group(group, items)])
                if val.items().is_some() || matches!(group, Group::Dict(_)) =>
            {
                self.int(items.len() as i64)
            }
            ("keys", [Val::Group(Group::Dict(names), _)]) => Val::tuple(names.iter().cloned().map(Val::Str)),
            ("attribute" | "has_attribute", [Val::Maybe(maybe), rest @ ..])
                if name == "has_attribute" || rest.len() > 1 =>
            {
                self.choose(maybe.present, |this, present| {
                    let base = if present { maybe.value.clone() } else { Val::None };
                    let found = this.language_primitive(name, &[&[base], rest].concat())?;
                    found.map_or_else(|| this.refuse("the name must be a constant", "write a literal"), Ok)
                })?
            }
            ("attribute", [base, Val::Str(name)]) => {
                self.unwrap(base.clone()).and_then(|base| self.attribute(&base, name))?
            }
            ("attribute" | "has_attribute", [base, Val::Str(wanted), default @ ..]) => {
                self.with_each(base, &mut |this, base| {
                    // The class is asked first, so that a property that is not supported is still seen.
                    let is_member = !matches!(base, Val::Object(_)) && {
                        let class = this.class_of(&base)?;
                        this.look_up(Question::Member(class, wanted.clone()))?.is_some()
                    };
                    let is_there = is_member
                        || (matches!(base, Val::Object(_) | Val::Group(..))
                            && this.find_attribute(&base, wanted)?.is_some());
                    if let (Val::Group(Group::Instance(class), _), false) = (&base, is_there) {
                        this.check_plain(class, &["__getattr__"])?;
                    }
                    match default {
                        [_] if is_there => this.attribute(&base, wanted),
                        [default] => Ok(default.clone()),
                        _ => Ok(this.bool(is_there)),
                    }
                })?
            }
            _ => return Ok(None),
        }))
    }

    fn range(&mut self, args: &[Val<'a>], parallel: bool) -> Outcome<Val<'a>> {
        let mut parts = args.iter().map(|val| self.signed_value(val)).collect::<Outcome<Vec<_>>>()?;
        if parts.len() == 1 {
            parts.insert(0, self.b.int(0));
        }
        parts.resize(3, self.b.int(1));
        let moves = self.b.compare_with(Compare::Ne, parts[2], 0);
        self.check(moves, "ValueError", "range() arg 3 must not be zero", &[])?;
        Ok(Val::group(Group::Range { parallel }, parts.into_iter().map(Val::int)))
    }
}
