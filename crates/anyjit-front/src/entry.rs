//! The function that Python calls: its parameters, and a result that keeps the type of each `return`.

use anyjit_ir::{Block, Exit, Label, Op, Stmt, Type, Value};

use crate::calls::frames::Left;
use crate::evaluator::{Evaluator, Outcome};
use crate::flow::joins::{Path, fill_holes};
use crate::identity::{Root, map_parts};
use crate::value::Val;
use crate::{Definition, Form, Group, library};

pub(crate) struct Entry {
    pub body: Block,
    pub result: Form,
    /// Those of the values that the body yields.
    pub types: Vec<Type>,
    pub follows_numba: bool,
    pub holds_gil: bool,
}

/// One `return`: the hole that it left, and the values of its form with the code that makes them.
struct Return {
    hole: u32,
    /// The position of its form among those of all the returns.
    tag: usize,
    values: Vec<Value>,
    stmts: Vec<Stmt>,
}

/// A form that is returned, and the types of its holes.
type Returned = (Form, Vec<Type>);

impl<'a> Evaluator<'a> {
    pub fn entry(&mut self, arguments: &[Form]) -> Outcome<Entry> {
        let mut function = self.function(&self.request.function)?;
        let options = function.definition.options.clone().unwrap_or_default();
        let (mark, follows_numba) = (self.b.mark(), options.widens);
        let holds_gil = options.holds_gil;
        let (params, mut vals) = self.parameters(arguments);
        for (at, (val, form)) in vals.iter_mut().zip(arguments).enumerate() {
            *val = self.identify(val, form, &Root::Argument(at), &[]);
        }
        if self.request.is_kernel {
            let (sizes, own) = (vals.split_off(vals.len() - 2), Val::Object(self.request.function.clone()));
            vals = [vec![own], sizes, vec![Val::tuple(vals)]].concat();
            function =
                self.import(&library::KERNELS.name_of("launch")).and_then(|launch| self.function(&launch))?;
        }

        self.push_frame(&function, &function.code, None, options, vals)?;
        for (slot, val) in self.frame().vars.clone().iter().enumerate() {
            self.frame_mut().vars[slot] = self.with_shadowing(val)?;
        }
        let (exit, paths) = match self.run_overridden_frame()? {
            Some(left) => left,
            None if function.code.yields.is_empty() => self.run_frame()?,
            None => self.return_generator()?,
        };
        let mut inner = self.b.block(mark, Vec::new(), exit);

        let mut returned = Vec::new();
        let returns =
            paths.into_iter().map(|path| self.flatten_return(path, function.definition, &mut returned));
        let (returns, label) = (returns.collect::<Outcome<Vec<_>>>()?, self.b.label());
        let fillings = returns.into_iter().map(|each| self.fill_return(each, &returned, label)).collect();
        fill_holes(&mut inner, fillings);

        let (mut forms, types): (Vec<Form>, Vec<Vec<Type>>) = returned.into_iter().unzip();
        let is_choice = forms.len() > 1;
        let types: Vec<Type> = is_choice.then_some(Type::INDEX).into_iter().chain(types.concat()).collect();
        let results = self.b.compound(Op::Scope(label), &[], vec![inner], &types);
        let body = self.b.block(mark, params, Exit::Yield(results.to_vec()));
        let result = if is_choice { Form::Choice(forms) } else { forms.pop().unwrap_or(Form::None) };
        Ok(Entry { body, result, types, follows_numba, holds_gil })
    }

    /// Only the library may hand Python a dict's view, which it does for a generator that keeps one.
    fn flatten_return(
        &mut self,
        path: Path<'a>,
        definition: &Definition,
        returned: &mut Vec<Returned>,
    ) -> Outcome<Return> {
        let is_view = |form: &Form| matches!(form, Form::Group(Group::Instance(class), _) if &*class.name == library::DEFERRED);
        self.box_globals_in(&path.vals[0]);
        self.each_array(&path.vals[0], Self::show_order);
        self.find_repeats(&path.vals[0]);
        let val = self.mark_iterators(&path.vals[0])?;
        let val = self.mark_views(&self.attach_ids(&val));
        // A signature says what an empty list was meant to hold.
        let val = &if definition.signatures.is_empty() { mark_listed(&val) } else { val };
        let Some(mut form) = val.form(&self.b).filter(|form| definition.library || !form.any(&is_view))
        else {
            let cause = format!("a compiled function cannot return this {}", self.describe(val));
            return self.refuse(cause, "return numbers, arrays or tuples of them");
        };
        form.forget_layouts();
        let (mark, mut values) = (self.b.mark(), Vec::new());
        val.flatten(&mut self.b, &mut values);
        let tag = returned.iter().position(|(known, _)| *known == form).unwrap_or_else(|| {
            returned.push((form, self.b.types_of(&values).into_iter().map(Type::with_any_layout).collect()));
            returned.len() - 1
        });
        Ok(Return { hole: path.hole, tag, values, stmts: self.b.take(mark) })
    }

    /// Marks the tuples and lists in a result that stand for built-in iterators.
    fn mark_iterators(&mut self, val: &Val<'a>) -> Outcome<Val<'a>> {
        if self.iterators.has(val) && val.form(&self.b).is_some() {
            self.check_unobserved(val)?;
            return Ok(Val::group(Group::Iterator, [val.clone()]));
        }
        let Val::Group(group, parts) = val else { return Ok(val.clone()) };
        let parts = parts.iter().map(|part| self.mark_iterators(part)).collect::<Outcome<Vec<_>>>()?;
        let marked = Val::group(group.clone(), parts);
        Ok(if marked.same(val) { val.clone() } else { marked })
    }

    /// Leaves with a tag if there are several forms, and then the values of each, of which only its own are real.
    fn fill_return(
        &mut self,
        mut own: Return,
        returned: &[Returned],
        label: Label,
    ) -> (u32, Vec<Stmt>, Exit) {
        let mark = self.b.mark();
        let mut values = if returned.len() > 1 { vec![self.b.int(own.tag as i64)] } else { Vec::new() };
        for (tag, (_, types)) in returned.iter().enumerate() {
            match tag == own.tag {
                true => values.extend(&own.values),
                false => values.extend(types.iter().map(|&ty| self.placeholder(ty))),
            }
        }
        own.stmts.extend(self.b.take(mark));
        (own.hole, own.stmts, Exit::Break(label, values))
    }

    /// Like `run_frame`, if an override takes the place of the function.
    fn run_overridden_frame(&mut self) -> Outcome<Option<Left<'a>>> {
        let function = self.frame().function.clone();
        let Some(syntax) = function.code.syntax.filter(|_| !function.definition.library) else {
            return Ok(None);
        };
        let (loc, vals) = (self.b.loc, self.frame().vars.clone());
        self.at(&syntax.header());
        let outcome = self.override_entry(&function, &vals).transpose();
        let left = outcome.map(|outcome| self.leave_frame(outcome)).transpose();
        self.b.loc = loc;
        left
    }

    /// Like `run_frame`, for a generator function that Python calls.
    fn return_generator(&mut self) -> Outcome<(Exit, Vec<Path<'a>>)> {
        let (function, mut vals) = (self.frame().function.clone(), self.frame().vars.clone());
        vals.truncate(function.code.kept_at(0).len());
        let generator = self.start_generator(&function, vals)?;
        self.pop_frame();
        let path = self.path(vec![generator]);
        Ok((path.exit(), vec![path]))
    }

    /// New parameters, and the values of these forms that they make up.
    pub(crate) fn parameters(&mut self, forms: &[Form]) -> (Vec<Value>, Vec<Val<'a>>) {
        let mut params = Vec::new();
        let mut fresh = |b: &mut anyjit_ir::Builder, ty| {
            params.push(b.fresh(ty));
            params[params.len() - 1]
        };
        let vals = forms.iter().map(|form| Val::from_form(form, &mut self.b, &mut fresh)).collect();
        (params, vals)
    }
}

/// Marks the arrays in a result that were made from lists which may be empty.
fn mark_listed<'a>(val: &Val<'a>) -> Val<'a> {
    match val {
        Val::Array(array) if array.is_listed => Val::group(Group::Listed, [val.clone()]),
        _ => map_parts(val, &mut mark_listed),
    }
}
