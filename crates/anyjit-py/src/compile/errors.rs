//! The exceptions that users see for the compiler's errors.

use anyjit::{Error, Notice};
use anyjit_front::{Cause, Refusal, Refusals, Request};
use pyo3::prelude::*;

use super::world::PyWorld;
use crate::package::{ADVICE, ERRORS, REPORTS, error};

/// The message for one refusal, the fields of Python's `Refusal`, and each file and line that leads to it.
pub type Shown = (String, (String, String, Option<String>, Option<u32>), Vec<(String, u32)>);

/// `job` has the arguments of the job that has stopped, with which Python can look for more refusals.
pub fn exception(world: &PyWorld, request: &Request, job: &Py<PyAny>, stopped: Error) -> PyResult<PyErr> {
    let py = world.py();
    Ok(match stopped {
        Error::Refused(refusal) => {
            let made = typing_error(py, shown(&refusal, refusal.cause().help()))?;
            made.setattr("_needs_container", matches!(refusal.cause(), Cause::NeedsContainer { .. }))?;
            // To find that again would take as long again.
            if !matches!(refusal.cause(), Cause::TooLarge) {
                made.setattr("_job", job)?;
            }
            PyErr::from_value(made)
        }
        Error::Invalid { notice, help } => {
            let message = format!("{}\nhelp: {help}", located(world, &notice)?);
            let (file, line) = REPORTS.call(py, "place_of", (world.trace(&notice.trace)?,))?.extract()?;
            PyErr::from_value(typing_error(
                py,
                (message, (notice.message, help.into(), file, line), Vec::new()),
            )?)
        }
        Error::Stranded(notice) => {
            let why = "It reaches device-only code, so it cannot run on the host either.";
            error(py, "OffloadError", format!("{}\n{why}", located(world, &notice)?))
        }
        Error::Toolchain(what) | Error::Bug(what) => error(py, "InternalError", bug_report(request, &what)),
    })
}

/// Each refusal, with the best advice that there is for it.
pub fn with_advice(world: &PyWorld, refusals: &Refusals) -> PyResult<Vec<Shown>> {
    let advised = |refusal: &Refusal| {
        let help = advice(world, refusal.cause())?.unwrap_or_else(|| refusal.cause().help());
        Ok(shown(refusal, help))
    };
    refusals.found.iter().map(advised).collect()
}

/// The advice that comes of looking at Python's objects.
fn advice(world: &PyWorld, cause: &Cause) -> PyResult<Option<String>> {
    let py = world.py();
    let found = match cause {
        Cause::UndefinedName { name, function, locals } => {
            let locals: Vec<&str> = locals.iter().map(|name| &**name).collect();
            ADVICE.call(py, "for_name", (&**name, world.object(function.id)?, locals))?
        }
        Cause::NoAttribute { owner, name, .. } => {
            ADVICE.call(py, "for_attribute", (&**name, world.object(owner.id)?))?
        }
        Cause::UnsupportedFunction(callee) => ADVICE.call(py, "for_function", (&*callee.name,))?,
        Cause::BadArguments { callee, .. } => {
            ADVICE.call(py, "for_arguments", (world.object(callee.id)?, callee.display_name()))?
        }
        _ => return Ok(None),
    };
    found.extract()
}

fn shown(refusal: &Refusal, help: String) -> Shown {
    let (file, line) = refusal.place().map(|(file, line)| (file.to_string(), line)).unzip();
    let mut message = refusal.render(&help);
    if let Some((file, line)) = refusal.place_in_library()
        && std::env::var_os("ANYJIT_SHOW_LIBRARY").is_some()
    {
        message += &format!("\nin the library at {file}:{line}");
    }
    let places = refusal.places().map(|(file, line)| (file.to_string(), line)).collect();
    (message, (refusal.cause().to_string(), help, file, line), places)
}

fn typing_error(py: Python, (message, fields, places): Shown) -> PyResult<Bound<PyAny>> {
    let made = ERRORS.call(py, "TypingError", (message,))?;
    made.setattr("_places", (places,))?;
    made.setattr("refusals", (ERRORS.call(py, "Refusal", fields)?,))?;
    Ok(made)
}

fn located(world: &PyWorld, notice: &Notice) -> PyResult<String> {
    REPORTS.call(world.py(), "located", (&notice.message, world.trace(&notice.trace)?))?.extract()
}

fn bug_report(request: &Request, what: &str) -> String {
    let types: Vec<String> = request.arguments.iter().map(ToString::to_string).collect();
    let call = format!("{}({}), build {:.12}", request.function.name, types.join(", "), anyjit::BUILD_HASH);
    format!("This is a bug in anyjit. Please report it with the function's source.\n{call}: {what}")
}
