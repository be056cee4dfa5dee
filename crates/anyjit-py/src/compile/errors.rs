//! The exceptions that users see for the compiler's errors.

use anyjit::{Error, Notice};
use anyjit_front::Request;
use pyo3::prelude::*;

use super::world::PyWorld;
use crate::package::{REPORTS, error};

pub fn exception(world: &PyWorld, request: &Request, stopped: Error) -> PyErr {
    describe(world, request, stopped)
        .map_or_else(|failure| failure, |(class, text)| error(world.py(), class, text))
}

/// The class in `anyjit.errors`, and the message.
fn describe(world: &PyWorld, request: &Request, stopped: Error) -> PyResult<(&'static str, String)> {
    let located = |cause: &str, notice: &Notice| {
        REPORTS.call(world.py(), "located", (cause, world.trace(&notice.trace)?))
    };
    Ok(match stopped {
        Error::Refused(refusal) => ("TypingError", refusal.to_string()),
        Error::Invalid(notice) => {
            let (cause, help) = notice.message.split_once('\n').unwrap_or((&notice.message, ""));
            ("TypingError", format!("{}\n{help}", located(cause, &notice)?))
        }
        Error::Stranded(notice) => {
            let why = "It reaches device-only code, so it cannot run on the host either.";
            ("OffloadError", format!("{}\n{why}", located(&notice.message, &notice)?))
        }
        Error::Toolchain(what) | Error::Bug(what) => ("InternalError", bug_report(request, &what)),
    })
}

fn bug_report(request: &Request, what: &str) -> String {
    let types: Vec<String> = request.arguments.iter().map(ToString::to_string).collect();
    let call = format!("{}({}), build {:.12}", request.function.name, types.join(", "), anyjit::BUILD_HASH);
    format!("This is a bug in anyjit. Please report it with the function's source.\n{call}: {what}")
}
