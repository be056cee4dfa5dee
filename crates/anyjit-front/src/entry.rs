//! The function that Python calls: its parameters, and a result that keeps the type of each `return`.

use anyjit_ir::{Block, Exit, Op, Type, Value};

use crate::evaluator::{Evaluator, Outcome};
use crate::flow::joins::{Path, fill_holes};
use crate::value::Val;
use crate::{Form, Group, library};

impl<'a> Evaluator<'a> {
    pub fn entry(&mut self, arguments: &[Form]) -> Outcome<(Block, Form, Vec<Type>)> {
        let mut function = self.function(&self.request.function)?;
        let options = function.definition.options.clone().unwrap_or_default();
        let mark = self.b.mark();
        let (params, mut vals) = self.parameters(arguments);
        if self.request.is_kernel {
            let (sizes, own) = (vals.split_off(vals.len() - 2), Val::Object(self.request.function.clone()));
            vals = [vec![own], sizes, vec![Val::tuple(vals)]].concat();
            function =
                self.import(&library::KERNELS.name_of("launch")).and_then(|launch| self.function(&launch))?;
        }

        self.push_frame(&function, &function.code, None, options, vals)?;
        let (exit, mut returns) =
            if function.code.yields.is_empty() { self.run_frame()? } else { self.return_generator()? };
        let mut inner = self.b.block(mark, Vec::new(), exit);

        // Each `return` keeps its own type, which is what Python would give the caller.
        let mut forms: Vec<(Form, Vec<Type>)> = Vec::new();
        let mut flattened = Vec::new();
        let is_resumed = function.definition.library;
        for Path { hole, vals } in returns.drain(..) {
            let is_view = |form: &Form| matches!(form, Form::Group(Group::Instance(class), _) if &*class.name == library::DEFERRED);

            let Some(mut form) = vals[0].form(&self.b).filter(|form| is_resumed || !form.any(&is_view))
            else {
                let cause = format!("a compiled function cannot return this {}", self.describe(&vals[0]));
                return self.refuse(cause, "return numbers, arrays or tuples of them");
            };
            form.forget_layouts();
            let (mark, mut values) = (self.b.mark(), Vec::new());
            vals[0].flatten(&mut self.b, &mut values);
            let tag = forms.iter().position(|known| known.0 == form).unwrap_or_else(|| {
                forms.push((form, self.b.types_of(&values).into_iter().map(Type::with_any_layout).collect()));
                forms.len() - 1
            });
            flattened.push((hole, tag, values, self.b.take(mark)));
        }
        let is_choice = forms.len() > 1;
        let types: Vec<Type> = is_choice
            .then_some(Type::INDEX)
            .into_iter()
            .chain(forms.iter().flat_map(|form| form.1.clone()))
            .collect();
        let label = self.b.label();
        let mut fillings = Vec::new();
        for (hole, tag, own, mut stmts) in flattened {
            let mark = self.b.mark();
            let mut values = if is_choice { vec![self.b.int(tag as i64)] } else { Vec::new() };
            for (other, (_, types)) in forms.iter().enumerate() {
                match other == tag {
                    true => values.extend(&own),
                    false => values.extend(types.iter().map(|&ty| self.placeholder(ty))),
                }
            }
            stmts.extend(self.b.take(mark));
            fillings.push((hole, stmts, Exit::Break(label, values)));
        }
        fill_holes(&mut inner, fillings);
        let results = self.b.compound(Op::Scope(label), &[], vec![inner], &types);
        let body = self.b.block(mark, params, Exit::Yield(results.to_vec()));
        let mut forms: Vec<Form> = forms.into_iter().map(|form| form.0).collect();
        Ok((body, if is_choice { Form::Choice(forms) } else { forms.pop().unwrap_or(Form::None) }, types))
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
