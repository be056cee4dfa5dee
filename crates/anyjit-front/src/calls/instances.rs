//! Function instances: a function is specialised once for the forms of its arguments, and then called from many places.
//!
//! A call must mean what its expansion would. [`passing`] says which values keep their meaning across one, and
//! [`constants`] which constants can be parameters. If an instance is refused, or turns out to need more of its caller,
//! the next attempt keeps the function's constants, and after that expands it in place.

mod constants;
mod passing;

use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::{Block, Builder, Const, Exit, FunctionId, Value};
use rustc_hash::FxHashMap;

use self::passing::Direction;
use super::callees::Built;
use crate::evaluator::{Evaluator, Function, Outcome, Stop};
use crate::globals::Hidden;
use crate::value::Val;
use crate::{Form, Group, Options};

/// How much of a call a function's instances depend on, from the least to the most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    #[default]
    Forms,
    Constants,
    /// It has no instances.
    InPlace,
}

/// What earlier attempts have found out. Python functions are given by their ids.
#[derive(Default)]
pub(crate) struct InstanceLevels {
    levels: FxHashMap<u32, Level>,
    is_used: bool,
    is_off: bool,
}

impl InstanceLevels {
    fn of(&self, function: u32) -> Level {
        if self.is_off { Level::InPlace } else { self.levels.get(&function).copied().unwrap_or_default() }
    }

    fn raise(&mut self, function: u32, level: Level) {
        self.levels.insert(function, level.max(self.of(function)));
    }

    /// Has later attempts expand every call, and says whether that changes anything.
    pub fn turn_off(&mut self) -> bool {
        self.is_off = true;
        std::mem::take(&mut self.is_used)
    }
}

/// What a key says of one of the IR values that make up the arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operand {
    /// It is compiled in, and not passed.
    Constant(Const),
    /// An integer that is passed, though the caller has it as a constant.
    KnownInteger,
    /// A Python integer that `%` would take apart.
    Product,
    Unknown,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    function: u32,
    forms: Vec<Form>,
    operands: Vec<Operand>,
    options: Arc<Options>,
}

struct Instance<'a> {
    id: FunctionId,
    /// The globals that it takes after the arguments.
    hidden: Vec<Hidden>,
    /// In terms of its own values. With none it never returns.
    result: Option<Val<'a>>,
    /// Whether its result has an array or a record, which may be one that it was given.
    returns_objects: bool,
    /// The values that it yields and that are products.
    products: Vec<Value>,
}

#[derive(Default)]
pub(super) struct Instances<'a>(FxHashMap<Key, Rc<Instance<'a>>>);

impl Instances<'_> {
    pub fn forget_after(&mut self, id: FunctionId) {
        self.0.retain(|_, instance| instance.id <= id);
    }
}

/// An instance's code, before it has a place in the module.
struct Body<'a> {
    block: Block,
    result: Option<Val<'a>>,
    products: Vec<Value>,
    /// The level that it turned out to need.
    level: Level,
}

impl<'a> Evaluator<'a> {
    /// Gives nothing if the call must be expanded in place.
    pub(super) fn call_instance(
        &mut self,
        function: &Rc<Function<'a>>,
        options: &Arc<Options>,
        vals: &[Val<'a>],
    ) -> Outcome<Option<Val<'a>>> {
        let (id, is_library) = (function.object.id, function.definition.library);
        let direction = if is_library { Direction::ToLibrary } else { Direction::ToUser };
        if self.inference.instances.of(id) == Level::InPlace {
            return Ok(None);
        }
        let forms = vals.iter().map(|val| self.passed_form(val, direction));
        let Some(forms) = forms.collect::<Option<Vec<Form>>>() else { return Ok(None) };
        let mut values = Vec::new();
        for val in vals {
            self.attach_ids(val).flatten(&mut self.b, &mut values);
        }
        // The library chooses its code by integers, and a member of an enum has attributes.
        let keeps_integers =
            is_library || forms.iter().any(|form| form.any(&|part| matches!(part, Form::DerivedNumber(..))));
        // Each instance that cannot be used raises the level.
        loop {
            let level = self.inference.instances.of(id);
            if level == Level::InPlace {
                return Ok(None);
            }
            let operands = values.iter().map(|&value| self.operand(value, level, keeps_integers)).collect();
            let key = Key { function: id, forms: forms.clone(), operands, options: options.clone() };
            if let Some(instance) = self.instance_for(function, &key, level)? {
                if forms.iter().any(|form| form.any(&Form::is_container)) || instance.returns_objects {
                    vals.iter().for_each(|val| self.lose_track_of(val));
                }
                let passed = values.iter().zip(&key.operands);
                let args = passed.filter(|(_, operand)| !matches!(operand, Operand::Constant(_)));
                return self
                    .call_with(id, &instance, args.map(|(&value, _)| value).collect(), vals)
                    .map(Some);
            }
        }
    }

    fn operand(&self, value: Value, level: Level, keeps_integers: bool) -> Operand {
        let Some(constant) = self.b.as_const(value) else {
            return if self.is_product(value) { Operand::Product } else { Operand::Unknown };
        };
        if level == Level::Forms && constant.as_int().is_none() {
            Operand::Unknown
        } else if level == Level::Forms && !keeps_integers && constants::is_plain_count(constant) {
            Operand::KnownInteger
        } else {
            Operand::Constant(constant)
        }
    }

    fn instance_for(
        &mut self,
        function: &Rc<Function<'a>>,
        key: &Key,
        level: Level,
    ) -> Outcome<Option<Rc<Instance<'a>>>> {
        if let Some(instance) = self.callees.instances.0.get(key) {
            return Ok(Some(instance.clone()));
        }
        let built = self.in_callee(false, |this| this.instance_body(function, key));
        // A refusal may have left the evaluator in any state, so it ends the attempt.
        if built.is_err() && !self.inference.is_stale {
            let next = if level == Level::Forms { Level::Constants } else { Level::InPlace };
            self.inference.instances.raise(key.function, next);
            self.inference.is_stale = true;
        }
        let Built { outcome: mut body, builder, hidden } = built?;
        if body.level > level {
            self.inference.instances.raise(key.function, body.level);
            return Ok(None);
        }
        self.measure_instance(function, &body.block.stmts);
        body.block.params.extend(hidden.iter().flat_map(|(_, values)| values));
        let (id, results) = (self.callees.declare(), builder.types_of(body.block.exit.values()));
        let is_object = |form: &Form| matches!(form, Form::Array { .. } | Form::Group(Group::Instance(_), _));
        let form = body.result.as_ref().and_then(|result| result.form(&builder));
        let returns_objects = form.is_some_and(|form| form.any(&is_object));
        self.callees.define(id, builder, body.block, results);
        let hidden = hidden.into_iter().map(|(each, _)| each).collect();
        let instance =
            Rc::new(Instance { id, hidden, result: body.result, returns_objects, products: body.products });
        self.callees.instances.0.insert(key.clone(), instance.clone());
        Ok(Some(instance))
    }

    fn instance_body(&mut self, function: &Rc<Function<'a>>, key: &Key) -> Outcome<Body<'a>> {
        let mark = self.b.mark();
        let (mut operands, mut params) = (key.operands.iter(), Vec::new());
        let mut fill = |b: &mut Builder, ty| match *operands.next().expect("each hole has an operand") {
            Operand::Constant(constant) => b.constant(constant),
            operand => {
                let param = b.fresh(ty);
                params.push((param, operand));
                param
            }
        };
        let vals: Vec<Val> =
            key.forms.iter().map(|form| Val::from_form(form, &mut self.b, &mut fill)).collect();
        let vals = vals.iter().map(|val| self.detach_ids(val)).collect();
        let those =
            |kind| params.iter().filter(move |(_, operand)| *operand == kind).map(|&(param, _)| param);
        self.callees.current.products.extend(those(Operand::Product).map(|param| (param, key.function)));
        let known: Vec<Value> = those(Operand::KnownInteger).collect();
        let params: Vec<Value> = params.iter().map(|&(param, _)| param).collect();

        let (mut level, mut yields) = (Level::Forms, Vec::new());
        let (exit, result) = match self.inline(function, &function.code, None, key.options.clone(), vals) {
            Ok(result) => {
                if self.passed_form(&result, Direction::Back).is_none() {
                    level = Level::InPlace;
                }
                self.lose_track_of(&result);
                let result = self.attach_ids(&result);
                result.map_values(&mut |value| {
                    if self.b.as_const(value).is_none()
                        && !params.contains(&value)
                        && !yields.contains(&value)
                    {
                        yields.push(value);
                    }
                    value
                });
                (Exit::Yield(yields.clone()), Some(result))
            }
            Err(Stop::Left(exit)) => (exit, None),
            Err(refused) => return Err(refused),
        };
        let products = yields.into_iter().filter(|&value| self.is_product(value)).collect();
        let block = self.b.block(mark, params, exit);
        if constants::would_have_folded(&block, &known, &self.b) {
            level = level.max(Level::Constants);
        }
        Ok(Body { block, result, products, level })
    }

    /// Emits the call, and gives the instance's result in terms of the caller's values.
    fn call_with(
        &mut self,
        function: u32,
        instance: &Instance<'a>,
        mut args: Vec<Value>,
        vals: &[Val<'a>],
    ) -> Outcome<Val<'a>> {
        self.inference.instances.is_used = true;
        for hidden in &instance.hidden {
            args.extend(self.hidden_values(hidden)?);
        }
        let types = self.callees.function(instance.id).results.clone();
        let results = self.emit_call(instance.id, &args, &types)?;
        let Some(result) = &instance.result else { return Err(Stop::Left(Exit::Unreachable)) };

        let callee = self.callees.function(instance.id);
        let mut in_caller: FxHashMap<Value, Value> =
            callee.body.exit.values().iter().copied().zip(results).collect();
        in_caller.extend(callee.body.params.iter().copied().zip(args));
        let result = result.map_values(&mut |value| match callee.constant(value) {
            Some(constant) => self.b.constant(constant),
            None => in_caller[&value],
        });
        self.callees.current.products.extend(instance.products.iter().map(|own| (in_caller[own], function)));
        let result = self.as_callers_objects(&result, vals);
        Ok(self.detach_ids(&result))
    }

    fn is_product(&self, value: Value) -> bool {
        let (leaves, has_product) = self.leaves_of_dividend(value);
        has_product || leaves.iter().any(|leaf| self.callees.current.products.contains_key(leaf))
    }

    /// `a * b % m` is exact only if `%` sees the product, so any call that lies between them must be expanded.
    pub fn expose_products_in(&mut self, dividend: Value) {
        for leaf in self.leaves_of_dividend(dividend).0 {
            if let Some(&function) = self.callees.current.products.get(&leaf) {
                self.inference.instances.raise(function, Level::InPlace);
                self.inference.is_stale = true;
            }
        }
    }
}
