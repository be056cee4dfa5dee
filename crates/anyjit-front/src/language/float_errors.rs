//! `np.errstate` with `"raise"`. Under it, the library tests each of the user's operations on NumPy's values.
//!
//! A function that reaches `np.seterr` has all of them tested, against settings that the library keeps at run time.
//!
//! A frame's `float_errors` has three groups of four bits, from the lowest: the errors that are raised, those that an
//! `np.errstate` in compiled code has fixed, and those for which that says `"warn"`.

use std::sync::Arc;

use crate::arguments::Arguments;
use crate::evaluator::Evaluator;
use crate::library;
use crate::outcome::Outcome;
use crate::value::{Number, Val};
use crate::world::{Object, ObjectKind, Options};

/// A call of an operator or of one of NumPy's functions with its tests, if it needs any.
pub(crate) fn checked_call<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    arguments: &Arguments<'a>,
) -> Outcome<Option<Val<'a>>> {
    let is_numpys = |val: &Val| matches!(val, Val::Array(_) | Val::Number(Number { python: false, .. }));
    let computes = match callee.name.split_once('.') {
        Some(("operator", _)) => arguments.all().any(is_numpys),
        Some(("numpy", _)) => matches!(callee.kind, ObjectKind::Named | ObjectKind::Ufunc { .. }),
        _ => false,
    };
    if !are_checked(ev)
        || !computes
        || !arguments.all().any(|val| matches!(val, Val::Array(_) | Val::Number(_) | Val::Union(_)))
    {
        return Ok(None);
    }
    let errors = ev.int(ev.options().float_errors.into());
    let arguments = arguments.clone().with_first(Val::Object(callee.clone())).with_first(errors);
    ev.call_library(library::FLOAT_ERRORS, "checked", arguments).map(Some)
}

/// `checked_call`, for the operator with this dotted name.
pub(crate) fn checked_operator<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    operands: [&Val<'a>; 2],
) -> Outcome<Option<Val<'a>>> {
    if !are_checked(ev) || operands.iter().any(|val| val.is_user_record()) {
        return Ok(None);
    }
    let callee = ev.import(name)?;
    checked_call(ev, &callee, &Arguments::of(operands.map(Val::clone)))
}

fn are_checked(ev: &Evaluator) -> bool {
    let varies = ev.inference.sets_float_errors && !ev.options().widens;
    (ev.options().float_errors & 0xf != 0 || varies) && !ev.is_in_library()
}

/// The options of a decorated callee, which takes the state of errors from its caller.
pub(crate) fn options_for(ev: &Evaluator, own: Option<&Arc<Options>>) -> Arc<Options> {
    let callers = &ev.frame().options;
    match own {
        Some(own) if own.float_errors != callers.float_errors && !own.widens => {
            Arc::new(Options { float_errors: callers.float_errors, ..Options::clone(own) })
        }
        _ => own.unwrap_or(callers).clone(),
    }
}

/// Evaluates a block with some errors raised, some ignored and some warned of.
pub(crate) fn within<'a>(
    ev: &mut Evaluator<'a>,
    [raised, ignored, warned]: [u16; 3],
    block: impl FnOnce(&mut Evaluator<'a>) -> Outcome<()>,
) -> Outcome<()> {
    let (frame, outer) = (ev.scopes.current_index(), ev.frame().options.clone());
    let fixed = raised | ignored | warned;
    let float_errors = outer.float_errors & !(fixed | fixed << 8) | raised | fixed << 4 | warned << 8;
    ev.frame_mut().options = Arc::new(Options { float_errors, ..Options::clone(&outer) });
    let outcome = block(ev);
    ev.scopes[frame].options = outer;
    outcome
}
