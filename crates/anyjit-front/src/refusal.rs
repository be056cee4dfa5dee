//! Refusals: why a function cannot be compiled, and where in the user's source.
//!
//! Some refusals only make the compiler try another way, so one is data until it is shown. `causes.rs` has the
//! kinds and their wording, and `recovery.rs` finds the refusals that follow the first.

pub(crate) mod causes;
pub(crate) mod recovery;

use std::fmt::{self, Display, Formatter};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use ruff_text_size::TextRange;

use crate::refusal::causes::Cause;
use crate::syntax::source::SourcePosition;

/// The most callers that a message lists.
const MAX_CALLERS: usize = 6;

/// Boxed, since nearly every function of the evaluator may return one.
#[derive(Debug)]
pub struct Refusal(Box<Details>);

#[derive(Debug)]
struct Details {
    cause: Cause,
    /// The user's code that is refused, and then the calls that led to it. It is empty if no code is to blame.
    trace: Vec<Span>,
    /// The code of the library's that was being evaluated, which users are not shown.
    in_library: Option<Span>,
    /// What to skip, to go on past it.
    skipped: Option<Skipped>,
}

/// A part of a function's source.
#[derive(Debug)]
struct Span {
    function: SourcePosition,
    range: TextRange,
}

impl Refusal {
    /// One with no place in the source.
    pub(crate) fn of(cause: Cause) -> Self {
        Self(Box::new(Details { cause, trace: Vec::new(), in_library: None, skipped: None }))
    }

    /// One with a place in each function of a chain of calls, innermost first.
    pub(crate) fn at<'s>(cause: Cause, trace: impl Iterator<Item = (&'s SourcePosition, TextRange)>) -> Self {
        let spans = trace.map(|(function, range)| Span { function: function.clone(), range });
        Self(Box::new(Details { cause, trace: spans.collect(), in_library: None, skipped: None }))
    }

    /// What to skip, to go on past it.
    pub(crate) fn skipped(&self) -> Option<Skipped> {
        self.0.skipped
    }

    pub(crate) fn plain(cause: &str, help: &str) -> Self {
        Self::of(Cause::Stated { cause: cause.into(), help: help.into() })
    }

    pub fn cause(&self) -> &Cause {
        &self.0.cause
    }

    /// The path of the file, and the line.
    pub fn place(&self) -> Option<(&str, u32)> {
        self.0.trace.first().map(Span::place)
    }

    /// The same, and then for each call that led there.
    pub fn places(&self) -> impl Iterator<Item = (&str, u32)> {
        self.0.trace.iter().map(Span::place)
    }

    pub(crate) fn note_library_code(&mut self, function: &SourcePosition, range: TextRange) {
        self.0.in_library = Some(Span { function: function.clone(), range });
    }

    /// As `place`, for the library's own line, if it was evaluating one.
    pub fn place_in_library(&self) -> Option<(&str, u32)> {
        self.0.in_library.as_ref().map(Span::place)
    }

    /// Whether both refuse the same piece of source, however they came to it.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        let range_of = |refusal: &Self| refusal.0.trace.first().map(|span| span.range);
        self.place().is_some() && self.place() == other.place() && range_of(self) == range_of(other)
    }

    /// The message, with this advice.
    pub fn render(&self, help: &str) -> String {
        let cause = self.cause().to_string();
        let Some((refused, callers)) = self.0.trace.split_first() else {
            return format!("{cause}\nhelp: {help}");
        };
        let file = &refused.function.file;
        let underline = AnnotationKind::Primary.span(refused.first_line());
        let snippet = Snippet::source(&file.text).path(&file.path).annotation(underline);
        let mut report = Level::ERROR.no_name().primary_title(&cause).element(snippet);
        report = report.element(Level::HELP.message(help));
        for caller in callers.iter().take(MAX_CALLERS) {
            let (path, line) = caller.place();
            let note = format!("called from {} at {path}:{line}", caller.function.name);
            report = report.element(Level::NOTE.message(note));
        }
        Renderer::plain().render(&[report])
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.render(&self.cause().help()))
    }
}

impl std::error::Error for Refusal {}

impl Span {
    fn place(&self) -> (&str, u32) {
        let file = &self.function.file;
        (&file.path, file.line_of(self.range.start()))
    }

    fn first_line(&self) -> std::ops::Range<usize> {
        let start = self.range.start().to_usize();
        let length = self.function.file.text[self.range].lines().next().map_or(0, str::len);
        start..start + length
    }
}

/// A statement to skip, and the part of it that was refused.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Skipped {
    /// The id of the function whose source has it.
    pub function: u32,
    pub statement: TextRange,
    pub part: TextRange,
}
