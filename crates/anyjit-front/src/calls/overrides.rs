//! The user's overrides, where a function is reached by something other than a call in compiled code.
//!
//! Syntax has its meaning built in, so it asks here first: `a[i]` is `operator.getitem(a, i)` if an override
//! covers that. So does a call from Python, whose callee would otherwise be compiled as it is.

use crate::arguments::Arguments;
use crate::calls::entries;
use crate::evaluator::{Evaluate, Evaluator};
use crate::outcome::Outcome;
use crate::state::known::{Among, Overriding};
use crate::state::scopes::Function;
use crate::value::Val;
use crate::world::{Object, ObjectKind, Override};

/// Runs the user's override of the function that some syntax stands for, if one covers these operands.
pub(crate) fn override_syntax<'a, const N: usize>(
    ev: &mut Evaluator<'a>,
    name: &str,
    operands: [&Val<'a>; N],
) -> Outcome<Option<Val<'a>>> {
    if !entries::is_overridden(ev, name)? {
        return Ok(None);
    }
    let callee = ev.import(name)?;
    call_users_override(ev, &callee, &Arguments::of(operands.map(Val::clone)))
}

pub(crate) fn call_users_override<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    arguments: &Arguments<'a>,
) -> Outcome<Option<Val<'a>>> {
    ev.call_override(callee, arguments, Among::Users, &mut None)
}

/// Runs the override that takes the place of a function which Python calls, with a value for each parameter.
pub(crate) fn override_entry<'a>(
    ev: &mut Evaluator<'a>,
    function: &Function<'a>,
    vals: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    let arguments = Arguments::unbind(&function.code, vals);
    let mut mismatch = None;
    let result = ev.call_override(&function.object, &arguments, Among::FromPython, &mut mismatch)?;
    // Defaults have been filled in, so the call as it was written might have fitted.
    if let (None, Some(why)) = (&result, mismatch)
        && !function.definition.defaults.is_empty()
    {
        let cause = format!("the override of {} {why}", function.object.display_name());
        return ev.refuse(cause, "give it every parameter, since a call from Python passes them all");
    }
    Ok(result)
}

/// Whether this is the `+` in an override of `np.add`, or the like, which does not lead back to that override.
pub(crate) fn is_own_syntax(ev: &Evaluator, callee: &Object, entry: &Override) -> bool {
    let is_entry =
        |own: &Overriding| (own.callee, own.implementation) == (callee.id, entry.implementation.id);
    if entry.library || !ev.overriding.iter().any(is_entry) {
        return false;
    }
    let is_ufunc = matches!(callee.kind, ObjectKind::Ufunc { .. }) || &*callee.name == "numpy.matmul";
    let mut frames = ev.scopes.active().rev();
    let users = frames.find(|frame| !frame.function.definition.library);
    (is_ufunc || callee.name.starts_with("operator.")) && users.is_some_and(|frame| !frame.is_calling)
}
