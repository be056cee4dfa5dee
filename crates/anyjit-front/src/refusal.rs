//! Refusals: why a function cannot be compiled, shown on the user's own source.

use std::fmt::{self, Display, Formatter};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use ruff_text_size::TextRange;

use crate::evaluator::{Evaluator, Outcome, Stop};

/// The most callers that a message lists.
const MAX_CHAIN: usize = 6;

pub(crate) const SEE_THE_LIST: &str =
    "docs/supported.md lists what is; compute this outside the function and pass the result in";

#[derive(Debug)]
pub struct Refusal(String);

impl Display for Refusal {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

impl Refusal {
    pub(crate) fn cause(&self) -> &str {
        self.0.lines().next().unwrap_or_default()
    }

    /// One with no place in the source.
    pub(crate) fn plain(cause: &str, help: &str) -> Self {
        Self(format!("{cause}\nhelp: {help}"))
    }
}

impl Evaluator<'_> {
    /// Refuses the innermost piece of the user's code that is being evaluated.
    pub(crate) fn refuse<T>(&self, cause: impl AsRef<str>, help: impl AsRef<str>) -> Outcome<T> {
        Err(Stop::Refused(self.refusal(cause.as_ref(), help.as_ref())))
    }

    pub(crate) fn refusal(&self, cause: &str, help: &str) -> Refusal {
        let frames = self.stack.iter().rev().map(|&frame| &self.frames[frame]);
        let mut frames =
            frames.filter(|frame| !frame.function.definition.library && frame.code.syntax.is_some());
        let Some(innermost) = frames.next() else { return Refusal::plain(cause, help) };
        let file = &innermost.function.definition.source.file;
        let span = first_line(&file.text, innermost.at);
        let snippet =
            Snippet::source(&file.text).path(&file.path).annotation(AnnotationKind::Primary.span(span));
        let mut report = Level::ERROR.no_name().primary_title(cause).element(snippet);
        report = report.element(Level::HELP.message(help));
        for frame in frames.take(MAX_CHAIN) {
            let source = &frame.function.definition.source;
            let (path, line) = (&source.file.path, source.file.line_of(frame.at.start()));
            report =
                report.element(Level::NOTE.message(format!("called from {} at {path}:{line}", source.name)));
        }
        Refusal(Renderer::plain().render(&[report]))
    }
}

fn first_line(text: &str, range: TextRange) -> std::ops::Range<usize> {
    let start = range.start().to_usize();
    start..start + text[range].lines().next().map_or(0, str::len)
}
