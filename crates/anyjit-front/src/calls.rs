//! Calls. A callee's body is evaluated in place, in a frame of its own.

use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::{Exit, Op, Type};
use ruff_text_size::TextRange;

use crate::binding::Arguments;
use crate::code::Code;
use crate::evaluator::{Evaluator, Frame, Function, Outcome, Stop};
use crate::joins::Path;
use crate::loops::exit_of;
use crate::source::Syntax;
use crate::value::{Closure, Number, Val};
use crate::{Extern, Form, Group, Leak, Object, ObjectKind, Options, Question, Text};

/// With a field's name, this is the attribute that the world answers with the field's default.
const DEFAULT_OF: &str = "default of ";

impl<'a> Evaluator<'a> {
    pub fn call_named(&mut self, name: &str, arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        let object = self.import(name)?;
        self.call_object(&object, arguments)
    }

    pub fn call(&mut self, callee: &Val<'a>, arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        match callee {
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
                let vals = vals.or_else(|why| self.refuse(format!("{} {why}", name()), "mend the call"))?;
                self.call_function(&function, vals)?
            }
            ObjectKind::Extern(symbol) => self.call_extern(symbol, arguments)?,
            ObjectKind::ExceptionClass if arguments.keywords.is_empty() => {
                Val::group(Group::Instance(object.clone()), arguments.positional)
            }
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
        let mut vals = std::mem::take(&mut arguments.positional);
        for field in fields.iter().skip(vals.len()) {
            match arguments.take_keyword(field) {
                Some(val) => vals.push(val),
                None => vals.extend(
                    self.look_up(Question::Attribute(class.clone(), format!("{DEFAULT_OF}{field}").into()))?,
                ),
            }
        }
        if vals.len() != fields.len() || !arguments.keywords.is_empty() {
            let cause = format!("{} takes the fields {}", class.display_name(), fields.join(", "));
            return self.refuse(cause, "give each field once");
        }
        Ok(Val::group(Group::Instance(class.clone()), vals))
    }

    fn call_extern(&mut self, callee: &Extern, arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        let Extern { symbol, params, result, device_only } = callee;
        if arguments.positional.len() != params.len() || !arguments.keywords.is_empty() {
            return self.refuse(format!("{symbol} takes {} arguments", params.len()), "match its signature");
        }
        let has_host_form = self.on_device() && self.overriding > 0;
        if *device_only && self.request.traits.is_host {
            let cause = format!("this kernel reaches {symbol}, which exists only on a device");
            return self.refuse(cause, "launch it under device_context");
        }
        if *device_only && !has_host_form && !self.needs_device() {
            if !self.request.find_leaks {
                let cause = format!("host code reaches {symbol}, which exists only on a device");
                return self.refuse(cause, "mark the function that calls it with @device_function");
            }
            self.leaks.push(Leak { symbol: symbol.clone(), trace: self.locations.trace(self.b.loc) });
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
            return self.inline(function, &function.code, None, options, vals);
        }
        self.call_maybe_recursive(function, options, vals)
    }

    fn call_closure(&mut self, closure: &Closure<'a>, arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        let default =
            |name: &str| Ok(closure.defaults.iter().find(|(key, _)| *key == name).map(|pair| pair.1.clone()));
        let vals = arguments.bind(&closure.code, default)?;
        let vals = vals.or_else(|why| self.refuse(format!("this function {why}"), "mend the call"))?;
        let Frame { function, options, .. } = &self.frames[closure.frame];
        self.inline(&function.clone(), &closure.code, Some(closure.frame), options.clone(), vals)
    }

    pub fn inline(
        &mut self,
        function: &Rc<Function<'a>>,
        code: &Rc<Code<'a>>,
        parent: Option<usize>,
        options: Arc<Options>,
        vals: Vec<Val<'a>>,
    ) -> Outcome<Val<'a>> {
        self.push_frame(function, code, parent, options, vals)?;
        let opening = self.open();
        let opening = crate::joins::Opening { frames: opening.frames - 1, ..opening };
        let (exit, returns) = self.run_frame()?;
        let result = self.meet(opening, exit, returns)?.remove(0);
        self.settled(result, "the result")
    }

    pub fn push_frame(
        &mut self,
        function: &Rc<Function<'a>>,
        code: &Rc<Code<'a>>,
        parent: Option<usize>,
        options: Arc<Options>,
        mut vars: Vec<Val<'a>>,
    ) -> Outcome<()> {
        let declared = if parent.is_none() { self.apply_signatures(function, &mut vars)? } else { None };
        if code.syntax.is_some() && !function.definition.library {
            vars = vars.iter().map(|val| self.lend(val)).collect();
        }
        self.enter(function, code, parent, options, vars, declared);
        for (slot, parameter) in code.parameters().into_iter().flatten().enumerate() {
            self.frame_mut().vars[slot] =
                self.as_declared_local(parameter.name(), self.frame().vars[slot].clone())?;
        }
        Ok(())
    }

    pub fn enter(
        &mut self,
        function: &Rc<Function<'a>>,
        code: &Rc<Code<'a>>,
        parent: Option<usize>,
        options: Arc<Options>,
        mut vars: Vec<Val<'a>>,
        declared: Option<&'a Form>,
    ) {
        vars.resize(code.variables(), Val::Unbound);
        let caller = match code.syntax {
            Some(_) => (!self.stack.is_empty()).then_some(self.b.loc),
            None => self.frame().caller,
        };
        self.stack.push(self.frames.len());
        self.frames.push(Frame {
            function: function.clone(),
            code: code.clone(),
            parent,
            options,
            vars,
            at: code.syntax.map_or(TextRange::default(), Syntax::header),
            caller,
            declared,
            returns: Vec::new(),
            loops: Vec::new(),
            generator: None,
        });
    }

    /// Leaves the current frame, and drops it unless a closure may still read it.
    pub fn pop_frame(&mut self) {
        let index = self.stack.pop().expect("a frame was pushed");
        self.frames.truncate(index.max(self.captured_frames));
    }

    /// Runs the current frame's function and leaves the frame. Gives its exit and its `return` paths.
    pub fn run_frame(&mut self) -> Outcome<(Exit, Vec<Path<'a>>)> {
        let (loc, syntax) = (self.b.loc, self.frame().code.syntax.expect("a function has syntax"));
        self.at(&syntax.header());
        let outcome = match syntax {
            _ if let Some(running) = &self.frame().generator => {
                let resumed = running.point.checked_sub(1).map(|at| self.frame().code.yields[at]);
                self.run_generator(resumed).map(|()| Val::None)
            }
            Syntax::Def(def) => self.make_cells().and_then(|()| self.run(&def.body)).map(|()| Val::None),
            Syntax::Lambda(lambda) => self.eval_maybe(&lambda.body),
        };
        let exit = exit_of(outcome.and_then(|result| self.leave_with(result)));
        let returns = std::mem::take(&mut self.frame_mut().returns);
        self.pop_frame();
        self.b.loc = loc;
        Ok((exit?.expect("a return leaves"), returns))
    }

    /// Returns from the current frame.
    pub fn leave_with(&mut self, mut result: Val<'a>) -> Outcome<()> {
        if let Some(declared) = self.frame().declared {
            result = self.unwrap(result).and_then(|result| self.coerce(result, declared))?;
        }
        self.run_finally_blocks(0)?;
        let path = self.path(vec![result]);
        let exit = path.exit();
        self.frame_mut().returns.push(path);
        Err(Stop::Left(exit))
    }

    pub fn make_closure(&mut self, syntax: Syntax<'a>) -> Outcome<Val<'a>> {
        let key = (self.frame().function.object.id, syntax.range());
        let code = self.inner_code.entry(key).or_insert_with(|| Rc::new(Code::of_function(syntax))).clone();
        let mut defaults = Vec::new();
        for parameter in code.parameters().into_iter().flatten() {
            if let Some(default) = parameter.default() {
                defaults.push((parameter.name().as_str(), self.eval_maybe(default)?));
            }
        }
        let frame = self.frame_index();
        self.captured_frames = self.captured_frames.max(frame + 1);
        Ok(Val::Closure(Rc::new(Closure { code, frame, defaults })))
    }
}
