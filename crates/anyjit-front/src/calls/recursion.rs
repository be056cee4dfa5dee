//! Recursion. A call of a function that is already running on the same types
//! becomes a function of its own, whose result type grows from *never* until it settles.

use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::{self as ir, Exit, FunctionId, Place, Type};

use super::callees::Built;
use crate::evaluator::{Evaluator, Function, Outcome, Stop};
use crate::value::Val;
use crate::{Form, Options};

const MAX_ATTEMPTS: usize = 16;
const MAX_LIST_DEPTH: usize = 1;

#[derive(Clone, PartialEq)]
struct Key {
    function: u32,
    arguments: Vec<Form>,
    options: Arc<Options>,
    region: Option<Place>,
}

/// A function that calls itself.
struct Made {
    key: Key,
    id: FunctionId,
    /// With none it never returns.
    result: Option<Form>,
}

#[derive(Default)]
pub(super) struct Recursion {
    made: Vec<Made>,
    /// The Python functions that are being evaluated, by their ids, and the forms of their arguments.
    running: Vec<(u32, Vec<Form>)>,
}

impl Recursion {
    pub fn has(&self, id: FunctionId) -> bool {
        self.made.iter().any(|made| made.id == id)
    }

    pub fn forget_after(&mut self, id: FunctionId) {
        self.made.retain(|made| made.id <= id);
    }
}

impl<'a> Evaluator<'a> {
    pub fn call_maybe_recursive(
        &mut self,
        function: &Rc<Function<'a>>,
        options: Arc<Options>,
        vals: Vec<Val<'a>>,
    ) -> Outcome<Val<'a>> {
        let passed: Vec<Val> = vals.iter().map(|val| self.attach_ids(val)).collect();
        let Some(mut arguments) = passed.iter().map(|val| val.form(&self.b)).collect::<Option<Vec<Form>>>()
        else {
            return self.inline(function, &function.code, None, options, vals);
        };
        arguments.iter_mut().for_each(Form::forget_layouts);
        let call = (function.object.id, arguments);
        // Lists that grow or shrink with the depth would be inlined for ever.
        if self.callees.recursion.running.iter().filter(|outer| outer.0 == call.0).count() >= MAX_LIST_DEPTH {
            vals.iter().for_each(|val| _ = self.ask_for_box(val));
            if self.inference.is_stale && vals.iter().any(|val| self.origins_of(val).is_some()) {
                return self
                    .refuse("this recursion needs lists that are containers", "use anyjit.typed.List");
            }
        }
        if !self.callees.recursion.running.contains(&call) {
            self.callees.recursion.running.push(call);
            let result = self.expand_or_call(function, options, vals);
            self.callees.recursion.running.pop();
            return result;
        }
        if !self.tries.is_empty() {
            return self.refuse(
                "a recursive call is not supported inside `try`",
                "catch the error outside the function",
            );
        }
        let key =
            Key { function: call.0, arguments: call.1, options, region: self.region.map(|region| region.0) };
        let at = match self.callees.recursion.made.iter().position(|made| made.key == key) {
            Some(at) => at,
            None => self.make_callee(function, key)?,
        };
        vals.iter().for_each(|val| self.each_array(val, Self::forget_order));
        vals.iter().for_each(|val| self.lose_track_of(val));
        let mut values = Vec::new();
        passed.iter().for_each(|val| val.flatten(&mut self.b, &mut values));
        for hidden in self.inference.read_in_recursion.clone() {
            values.extend(self.hidden_values(&hidden)?);
        }
        let Made { id, result: form, .. } = &self.callees.recursion.made[at];
        let (id, form) = (*id, form.clone());
        let types: Vec<Type> = form.iter().flat_map(Form::holes).collect();
        let mut results = self.emit_call(id, &values, &types)?.into_iter();
        let form = form.ok_or(Stop::Left(Exit::Unreachable))?;
        let result = Val::from_form(&form, &mut self.b, &mut |_, _| {
            results.next().expect("the call has these results")
        });
        Ok(self.detach_ids(&result))
    }

    fn make_callee(&mut self, function: &Rc<Function<'a>>, key: Key) -> Outcome<usize> {
        let (at, id) = (self.callees.recursion.made.len(), self.callees.declare());
        self.callees.recursion.made.push(Made { key: key.clone(), id, result: None });
        for _ in 0..MAX_ATTEMPTS {
            let built = self.in_callee(true, |this| this.callee_body(function, &key))?;
            let Built { outcome: (body, result), builder, .. } = built;
            if result == self.callees.recursion.made[at].result {
                let types =
                    builder.types_of(body.exit.values()).into_iter().map(Type::with_any_layout).collect();
                self.callees.define(id, builder, body, types);
                return Ok(at);
            }
            self.callees.forget_after(id);
            self.callees.recursion.made[at].result = result;
        }
        self.refuse("the result type of this recursion never settles", "return one type on every path")
    }

    fn callee_body(&mut self, function: &Rc<Function<'a>>, key: &Key) -> Outcome<(ir::Block, Option<Form>)> {
        let mark = self.b.mark();
        let (mut params, vals) = self.parameters(&key.arguments);
        let vals = vals.iter().map(|val| self.detach_ids(val)).collect();
        for hidden in &self.inference.read_in_recursion {
            let values: Vec<_> = hidden.types().map(|ty| self.b.fresh(ty.with_any_layout())).collect();
            params.extend(&values);
            self.found.hidden.push((hidden.clone(), values));
        }
        let result = match self.inline(function, &function.code, None, key.options.clone(), vals) {
            Ok(result) => result,
            Err(Stop::Left(exit)) => return Ok((self.b.block(mark, params, exit), None)),
            Err(refused) => return Err(refused),
        };
        self.each_array(&result, Self::forget_order);
        self.lose_track_of(&result);
        let returned = self.attach_ids(&result);
        let Some(mut form) = returned.form(&self.b) else {
            return self.refuse("a recursive function cannot return a function", "return numbers or arrays");
        };
        form.forget_layouts();
        if result.as_unboxed().is_some() && self.ask_for_box(&result) {
            return self.refuse_unboxed(&result);
        }
        let mut values = Vec::new();
        returned.flatten(&mut self.b, &mut values);
        Ok((self.b.block(mark, params, Exit::Yield(values)), Some(form)))
    }
}
