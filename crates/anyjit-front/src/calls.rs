//! Calls: what each kind of callee does.
//!
//! Most calls get their meaning from the method [`tables`]. [`expansions`] then decides whether the callee is
//! evaluated in place, in one of the [`frames`], or once for many calls, as one of the [`instances`].

pub(crate) mod binding;
pub(crate) mod callees;
pub(crate) mod coverage;
mod expansions;
pub(crate) mod frames;
pub(crate) mod instances;
pub(crate) mod overrides;
pub(crate) mod recursion;
pub(crate) mod signatures;
pub(crate) mod tables;

use std::rc::Rc;

use anyjit_ir::{Op, Type};

use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Frame, Function, Outcome};
use crate::refusal::causes::Cause;
use crate::value::{Closure, Number, Val};
use crate::{Extern, Group, Leak, Object, ObjectKind, Question, Text};

impl<'a> Evaluator<'a> {
    pub fn call_named(&mut self, name: &str, arguments: impl Into<Arguments<'a>>) -> Outcome<Val<'a>> {
        let object = self.import(name)?;
        self.call_object(&object, arguments.into())
    }

    pub fn call(&mut self, callee: &Val<'a>, arguments: impl Into<Arguments<'a>>) -> Outcome<Val<'a>> {
        let arguments = arguments.into();
        match callee {
            Val::Object(object) if let Some(result) = self.call_as_operator(object, &arguments)? => {
                Ok(result)
            }
            Val::Object(object) if let Some(result) = self.call_on_integers(object, &arguments)? => {
                Ok(result)
            }
            Val::Object(object) => self.call_object(object, arguments),
            _ if callee.is_one_of() => {
                self.with_each(callee, &mut |this, callee| this.call(&callee, arguments.clone()))
            }
            Val::Closure(closure) => self.call_closure(closure, arguments),
            Val::Group(Group::Method, parts) => self.call(&parts[0], arguments.with_first(parts[1].clone())),
            Val::Group(Group::Instance(_), _)
                if let Some(method) = self.class_attribute(callee, "__call__")? =>
            {
                self.call(&method, arguments)
            }
            other => self.refuse(format!("{} cannot be called", self.describe(other)), "call a function"),
        }
    }

    pub fn call_object(&mut self, object: &Object, arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        match &object.kind {
            ObjectKind::Primitive => self.primitive(object, arguments),
            _ => self.call_through_tables(object, arguments),
        }
    }

    /// What a call means when no table has an entry for it, if it means anything.
    pub fn call_plainly(&mut self, object: &Object, arguments: Arguments<'a>) -> Outcome<Option<Val<'a>>> {
        let name = || object.display_name();
        Ok(Some(match &object.kind {
            ObjectKind::Function => {
                let function = self.function(object)?;
                let vals = self.bind(&function, arguments)?;
                let vals =
                    vals.or_else(|why| self.refuse_for(Cause::BadArguments { callee: object.clone(), why }))?;
                self.call_function(&function, vals)?
            }
            ObjectKind::Extern(symbol) => self.call_extern(symbol, arguments)?,
            ObjectKind::ExceptionClass if !arguments.keywords.is_empty() => {
                return self.refuse(
                    format!("{} takes no keywords in compiled code", name()),
                    "pass its arguments in order",
                );
            }
            ObjectKind::ExceptionClass => Val::group(Group::Instance(object.clone()), arguments.positional),
            ObjectKind::RecordClass { fields, .. } => self.make_record(object, fields, arguments)?,
            _ => return Ok(None),
        }))
    }

    fn make_record(
        &mut self,
        class: &Object,
        fields: &[Text],
        mut arguments: Arguments<'a>,
    ) -> Outcome<Val<'a>> {
        self.check_plain(class, &["__new__", "__init__", "__setattr__", "__getattribute__"])?;
        let mut vals = std::mem::take(&mut arguments.positional);
        for field in fields.iter().skip(vals.len()) {
            match arguments.take_keyword(field) {
                Some(val) => vals.push(val),
                None => vals.extend(self.look_up(Question::FieldDefault(class.clone(), field.clone()))?),
            }
        }
        if vals.len() != fields.len() || !arguments.keywords.is_empty() {
            let cause = format!("{} takes the fields {}", class.display_name(), fields.join(", "));
            return self.refuse(cause, "give each field once");
        }
        let mut record = Val::group(Group::Instance(class.clone()), vals);
        if !self.is_in_library() {
            record = self.made_at(record, self.origin_at(self.frame().at));
        }
        self.call_special("__post_init__", [&record])?;
        self.with_shadowing(&record)
    }

    fn call_extern(&mut self, callee: &Extern, arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        let Extern { symbol, params, result, device_only } = callee;
        if arguments.positional.len() != params.len() || !arguments.keywords.is_empty() {
            return self.refuse(format!("{symbol} takes {} arguments", params.len()), "match its signature");
        }
        let has_host_form = self.on_device() && self.overriding.iter().any(|own| own.has_host_form);
        if *device_only && self.request.traits.is_host {
            let cause = format!("this kernel reaches {symbol}, which exists only on a device");
            return self.refuse(cause, "launch it under device_context");
        }
        if *device_only && !has_host_form && !self.needs_device() {
            if !self.request.find_leaks {
                let cause = format!("host code reaches {symbol}, which exists only on a device");
                return self.refuse(cause, "mark the function that calls it with @device_function");
            }
            self.found.leaks.push(Leak { symbol: symbol.clone(), trace: self.locations.trace(self.b.loc) });
        }
        let mut values = Vec::new();
        for (val, &dtype) in arguments.positional.iter().zip(params) {
            let number = self.number(val)?;
            values.push(self.adapt(number, dtype)?.real);
        }
        let types: Vec<Type> = result.iter().map(|&dtype| Type::Scalar(dtype)).collect();
        let results = self.b.emit(Op::Extern(symbol.clone()), &values, &types);
        Ok(result.map_or(Val::None, |dtype| Val::Number(Number::real(dtype, false, results[0]))))
    }

    pub fn call_function(&mut self, function: &Rc<Function<'a>>, vals: Vec<Val<'a>>) -> Outcome<Val<'a>> {
        let options = function.definition.options.clone().unwrap_or_else(|| self.frame().options.clone());
        if !function.code.yields.is_empty() {
            return self.start_generator(function, vals);
        }
        if function.definition.library {
            return self.expand_or_call(function, options, vals);
        }
        self.call_maybe_recursive(function, options, vals)
    }

    fn call_closure(&mut self, closure: &Closure<'a>, arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        let default =
            |name: &str| Ok(closure.defaults.iter().find(|(key, _)| *key == name).map(|pair| pair.1.clone()));
        let vals = arguments.bind(&closure.code, default)?;
        let vals = vals.or_else(|why| {
            self.refuse(format!("this function {why}"), "give each of its parameters one value")
        })?;
        let Frame { function, options, .. } = &self.frames[closure.frame];
        self.inline(&function.clone(), &closure.code, Some(closure.frame), options.clone(), vals)
    }
}
