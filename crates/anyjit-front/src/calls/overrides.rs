//! The user's overrides, where a function is reached by something other than a call in compiled code.
//!
//! Syntax has its meaning built in, so it asks here first: `a[i]` is `operator.getitem(a, i)` if an override
//! covers that. So does a call from Python, whose callee would otherwise be compiled as it is.

use crate::calls::binding::Arguments;
use crate::calls::tables::{Among, Overriding};
use crate::evaluator::{Evaluator, Function, Outcome};
use crate::value::Val;
use crate::{Object, ObjectKind, Override};

impl<'a> Evaluator<'a> {
    /// Whether the user's own code must look this function up, rather than use its built-in meaning.
    pub fn is_overridden(&mut self, name: &str) -> Outcome<bool> {
        if self.is_in_library() {
            return Ok(false);
        }
        let callee = self.import(name)?;
        let on_device = self.uses_device_tables();
        if !self.entries(&callee, on_device, Among::Users)?.is_empty() {
            return Ok(true);
        }
        // Serial code looks a call on arrays up in the device's tables too.
        let may_offload = !on_device && self.would_form_region();
        Ok(may_offload && !self.entries(&callee, true, Among::Users)?.is_empty())
    }

    /// Runs the user's override of the function that some syntax stands for, if one covers these operands.
    pub fn override_syntax<const N: usize>(
        &mut self,
        name: &str,
        operands: [&Val<'a>; N],
    ) -> Outcome<Option<Val<'a>>> {
        if !self.is_overridden(name)? {
            return Ok(None);
        }
        let callee = self.import(name)?;
        self.call_users_override(&callee, &Arguments::of(operands.map(Val::clone)))
    }

    pub fn call_users_override(
        &mut self,
        callee: &Object,
        arguments: &Arguments<'a>,
    ) -> Outcome<Option<Val<'a>>> {
        self.call_override(callee, arguments, Among::Users, &mut None)
    }

    /// Runs the override that takes the place of a function which Python calls, with a value for each parameter.
    pub fn override_entry(&mut self, function: &Function<'a>, vals: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        let arguments = Arguments::unbind(&function.code, vals);
        let mut mismatch = None;
        let result = self.call_override(&function.object, &arguments, Among::FromPython, &mut mismatch)?;
        // Defaults have been filled in, so the call as it was written might have fitted.
        if let (None, Some(why)) = (&result, mismatch)
            && !function.definition.defaults.is_empty()
        {
            let cause = format!("the override of {} {why}", function.object.display_name());
            return self.refuse(cause, "give it every parameter, since a call from Python passes them all");
        }
        Ok(result)
    }

    /// Whether this is the `+` in an override of `np.add`, or the like, which does not lead back to that override.
    pub fn is_own_syntax(&self, callee: &Object, entry: &Override) -> bool {
        let is_entry =
            |own: &Overriding| (own.callee, own.implementation) == (callee.id, entry.implementation.id);
        if entry.library || !self.overriding.iter().any(is_entry) {
            return false;
        }
        let is_ufunc = matches!(callee.kind, ObjectKind::Ufunc { .. }) || &*callee.name == "numpy.matmul";
        let mut frames = self.stack.iter().rev().map(|&index| &self.frames[index]);
        let users = frames.find(|frame| !frame.function.definition.library);
        (is_ufunc || callee.name.starts_with("operator.")) && users.is_some_and(|frame| !frame.is_calling)
    }
}
