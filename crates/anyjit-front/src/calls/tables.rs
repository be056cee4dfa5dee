//! Giving a call its meaning, from the stack of method tables.

use std::rc::Rc;

use anyjit_ir::{Exit, LoopInfo, Op, Place};

use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Function, Outcome};
use crate::refusal::causes::Cause;
use crate::value::Val;
use crate::{Answer, Form, Object, ObjectKind, Override, Question, library};

/// An override that covers a call, with the arguments as it takes them.
enum Resolved<'a> {
    Function(Rc<Function<'a>>, Vec<Val<'a>>),
    Other(Object, Arguments<'a>),
}

/// Which entries of the tables a look-up considers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Among {
    All,
    Users,
    /// Those of the user's that replace a function when Python calls it.
    FromPython,
}

/// An override that is running. The objects are given by their ids.
pub(crate) struct Overriding {
    pub callee: u32,
    pub implementation: u32,
    /// Whether the call is looked up again, in the host's tables, if its region cannot go to the device.
    pub has_host_form: bool,
}

/// Serial code inside a device's override of a call on arrays.
#[derive(Clone, Copy)]
pub(crate) struct DeviceCall {
    /// Its regions have no host form.
    pub pinned: bool,
    /// It reached device-only code outside any region, so all of it must be a kernel.
    needs_kernel: bool,
}

/// The built-in functions that take a value which is `None` on some paths as it is.
const TAKE_NONE: [&str; 13] = [
    "builtins.bool",
    "builtins.getattr",
    "builtins.hasattr",
    "builtins.isinstance",
    "builtins.next",
    "builtins.print",
    "builtins.str",
    "builtins.type",
    "numpy.iscomplexobj",
    "numpy.isrealobj",
    "numpy.isscalar",
    "operator.is_",
    "operator.is_not",
];

impl<'a> Evaluator<'a> {
    pub fn call_through_tables(&mut self, callee: &Object, mut arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        // A record has ways of its own to answer a call, and the user's override goes before them.
        if !matches!(callee.kind, ObjectKind::Function | ObjectKind::Ufunc { .. })
            && arguments.all().any(|val| val.is_user_record() || val.is_record())
            && let Some(result) = self.call_users_override(callee, &arguments)?
        {
            return Ok(result);
        }
        if let Some(result) = self.call_through_method(callee, &arguments)? {
            return Ok(result);
        }
        if !matches!(
            callee.kind,
            ObjectKind::Function | ObjectKind::ExceptionClass | ObjectKind::RecordClass { .. }
        ) && !TAKE_NONE.contains(&&*callee.name)
            && !["builtins.list.", "builtins.dict.", "builtins.set."]
                .iter()
                .any(|class| callee.name.starts_with(class))
        {
            for val in arguments.all_mut() {
                *val = self.unwrap(val.clone())?;
            }
        }
        if let Some(result) = self.call_on_members(callee, &mut arguments)? {
            return Ok(result);
        }
        if ["numpy.", "operator."].iter().any(|module| callee.name.starts_with(module))
            && arguments.all().any(Val::is_record)
        {
            return self.call_library(
                library::RECORDS,
                "apply",
                arguments.with_first(Val::Object(callee.clone())),
            );
        }
        if self.follows_numba() {
            self.type_arguments(&callee.name, &mut arguments.positional);
            if let ObjectKind::Ufunc { inputs: 2 } = callee.kind
                && callee.name.starts_with("numpy.")
                && &*callee.name != "numpy.ldexp"
                && let [_, _] = arguments.positional[..]
                && arguments.keywords.is_empty()
            {
                self.type_ufunc_operands(&mut arguments.positional, &*callee.name == "numpy.power")?;
            }
        }
        if let ObjectKind::Ufunc { inputs } = callee.kind {
            let Arguments { positional, keywords } = &arguments;
            let is_scalar = positional.iter().all(|val| matches!(val, Val::Number(_)));
            if !is_scalar || !keywords.is_empty() || positional.len() != usize::from(inputs) {
                let arguments = arguments.with_first(Val::Object(callee.clone()));
                return self.call_library(library::ELEMENTWISE, "apply_ufunc", arguments);
            }
        }
        let mut mismatch = None;
        if let Some(result) = self.call_override(callee, &arguments, Among::All, &mut mismatch)? {
            return Ok(result);
        }
        let entries = self.entries(callee, self.uses_device_tables(), Among::All)?;
        let types: Vec<String> = arguments.all().map(|val| self.describe(val)).collect();
        if let Some(result) = self.call_plainly(callee, arguments)? {
            return Ok(result);
        }
        let callee = callee.clone();
        self.refuse_for(match mismatch {
            Some(why) => Cause::BadArguments { callee, why },
            None if entries.is_empty() => Cause::UnsupportedFunction(callee),
            None => Cause::UnsupportedTypes { callee, types },
        })
    }

    /// Notes that the current code has no host form, and says whether it is on a device.
    pub fn needs_device(&mut self) -> bool {
        match (self.region, &mut self.device_call) {
            (Some((Place::Device, loc)), _) => drop(self.found.pinned.insert(loc)),
            (None, Some(call)) => call.needs_kernel = true,
            _ => return false,
        }
        true
    }

    /// Runs the first override that covers a call, if any does. `mismatch` says why one could not take it.
    pub fn call_override(
        &mut self,
        callee: &Object,
        arguments: &Arguments<'a>,
        among: Among,
        mismatch: &mut Option<String>,
    ) -> Outcome<Option<Val<'a>>> {
        let on_device = self.uses_device_tables();
        let may_offload = match among {
            Among::FromPython => self.request.device,
            _ => self.would_form_region() && arguments.all().any(|val| matches!(val, Val::Array(_))),
        };
        if !on_device && may_offload {
            let on_host = self.entries(callee, false, among)?;
            let mut entries = self.entries(callee, true, among)?.to_vec();
            entries
                .retain(|entry| on_host.iter().all(|shared| shared.implementation != entry.implementation));
            if let Some((entry, resolved)) = self.first_covering(callee, &entries, arguments, mismatch)? {
                let call = |this: &mut Self| this.call_on_device(entry.consistent, &resolved);
                return self.run_override(callee, entry, false, call).map(Some);
            }
        }
        let entries = self.entries(callee, on_device, among)?;
        let Some((entry, resolved)) = self.first_covering(callee, &entries, arguments, mismatch)? else {
            return Ok(None);
        };
        if !entry.consistent {
            self.needs_device();
        }
        self.run_override(callee, entry, true, |this| this.call_resolved(&resolved)).map(Some)
    }

    /// Whether an override of the user's would take this call, here or in a region that starts here.
    pub fn is_covered(&mut self, callee: &Object, arguments: &Arguments<'a>) -> Outcome<bool> {
        let device = self.uses_device_tables() || self.would_form_region();
        let entries = self.entries(callee, device, Among::Users)?;
        Ok(self.first_covering(callee, &entries, arguments, &mut None)?.is_some())
    }

    fn run_override(
        &mut self,
        callee: &Object,
        entry: &Override,
        has_host_form: bool,
        call: impl FnOnce(&mut Self) -> Outcome<Val<'a>>,
    ) -> Outcome<Val<'a>> {
        self.overriding.push(Overriding {
            callee: callee.id,
            implementation: entry.implementation.id,
            has_host_form,
        });
        let result = call(self);
        self.overriding.pop();
        result
    }

    pub fn uses_device_tables(&self) -> bool {
        self.on_device() || (self.region.is_none() && self.device_call.is_some())
    }

    /// Whether work on whole arrays would go to a device from here.
    pub fn would_form_region(&self) -> bool {
        let parallel = self.parallel();
        self.place(parallel.expressions || parallel.reductions) == Place::Device
    }

    fn ask_overrides(&mut self, callee: &Object, device: bool, library: bool) -> Outcome<Vec<Override>> {
        match self.ask(Question::Overrides { callee: callee.clone(), device, library })? {
            Answer::Overrides(entries) => Ok(entries.to_vec()),
            _ => Ok(Vec::new()),
        }
    }

    /// The callee's overrides from the top of the stack down. In one table, the user's come first.
    pub fn entries(&mut self, callee: &Object, device: bool, among: Among) -> Outcome<Rc<[Override]>> {
        let key = (callee.id, device, among);
        if let Some(entries) = self.known.overrides.get(&key) {
            return Ok(entries.clone());
        }
        let mut entries = self.ask_overrides(callee, device, false)?;
        match among {
            Among::All => entries.extend(self.ask_overrides(callee, device, true)?),
            Among::Users => {}
            Among::FromPython => entries.retain(|entry| entry.covers_python),
        }
        entries.sort_by_key(|entry| entry.depth);
        Ok(self.known.overrides.entry(key).or_insert(entries.into()).clone())
    }

    fn first_covering<'e>(
        &mut self,
        callee: &Object,
        entries: &'e [Override],
        arguments: &Arguments<'a>,
        mismatch: &mut Option<String>,
    ) -> Outcome<Option<(&'e Override, Resolved<'a>)>> {
        for entry in entries {
            if self.is_own_syntax(callee, entry) {
                continue;
            }
            let Some(arguments) = self.covered(entry, arguments) else { continue };
            let mut implementation = entry.implementation.clone();
            if entry.generated {
                let Some(generated) = self.generate(&implementation, &arguments)? else { continue };
                implementation = generated;
            }
            if implementation.kind != ObjectKind::Function {
                // A built-in function that is given as its own override keeps the meaning that it had.
                if implementation.id == callee.id {
                    continue;
                }
                return Ok(Some((entry, Resolved::Other(implementation, arguments))));
            }
            let function = self.function(&implementation)?;
            match self.bind(&function, arguments)? {
                Ok(vals) => return Ok(Some((entry, Resolved::Function(function, vals)))),
                Err(why) => *mismatch = Some(why),
            }
        }
        Ok(None)
    }

    fn generate(&mut self, generator: &Object, arguments: &Arguments<'a>) -> Outcome<Option<Object>> {
        // A closure has no form, so the generator sees a type that it knows nothing of.
        let mut forms: Vec<Form> =
            arguments.all().map(|val| val.form(&self.b).unwrap_or(Form::UNKNOWN)).collect();
        arguments.all().filter_map(Val::as_container).for_each(|own| _ = self.inference.rely_on(own.items));
        forms.iter_mut().for_each(|form| self.inference.resolve(form));
        let keywords = arguments.keywords.iter().map(|(name, _)| name.clone()).collect();
        match self.look_up(Question::Generate(generator.clone(), forms, keywords))? {
            Some(Val::Object(implementation)) => Ok(Some(implementation)),
            None | Some(Val::None) => Ok(None),
            Some(other) => {
                let cause =
                    format!("the generator {} returned {}", generator.display_name(), self.describe(&other));
                self.refuse(cause, "return a function, or None to pass")
            }
        }
    }

    fn call_resolved(&mut self, resolved: &Resolved<'a>) -> Outcome<Val<'a>> {
        match resolved {
            Resolved::Function(function, vals) => self.call_function(function, vals.clone()),
            // Such overrides may lead to each other in a ring, with no expression in between.
            Resolved::Other(object, arguments) => {
                self.nested(|this| this.call_object(object, arguments.clone()))
            }
        }
    }

    /// Calls a device's override from serial code. Its regions become kernels. If its serial part needs
    /// the device too, the whole of it becomes a kernel of one work-item.
    fn call_on_device(&mut self, consistent: bool, resolved: &Resolved<'a>) -> Outcome<Val<'a>> {
        let (opening, holes) = (self.open(), self.holes);
        self.device_call = Some(DeviceCall { pinned: !consistent, needs_kernel: false });
        let outcome = self.call_resolved(resolved);
        if !self.device_call.take().is_some_and(|call| call.needs_kernel) {
            return outcome;
        }
        let result = self.path(vec![outcome?]);
        let joined = self.join(&[result], None);
        self.b.take(opening.mark);
        self.forget_paths_since(holes);
        let (zero, one, mark) = (self.b.int(0), self.b.int(1), self.b.mark_loop());
        let params = [vec![self.b.loop_index(zero, one)], self.b.fresh_like(&joined.fresh)].concat();
        let result = self.within(Place::Device, |this| this.call_resolved(resolved))?;
        let exit = Exit::Yield(self.pass_all(&[result], &joined)?);
        let block = self.b.block(mark, params, exit);
        let mut args = vec![zero, one];
        args.extend(joined.fresh.iter().map(|&value| self.placeholder(self.b.ty(value))));
        self.finish_join(
            Op::For(LoopInfo { place: Place::Device, ..LoopInfo::default() }),
            &args,
            vec![block],
            &joined,
        );
        Ok(joined.vals[0].clone())
    }
}
