//! `match`. A pattern binds its names as it goes, which Python allows even if a later part of it fails.

use anyjit_ir::Value;
use ruff_python_ast::{self as ast, CmpOp, MatchCase, Pattern, Singleton, StmtMatch};

use crate::collections::lists;
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{alternatives, branches, paths};
use crate::language::attributes;
use crate::library;
use crate::outcome::Outcome;
use crate::value::Val;

/// The variables that the statement may assign, which every branch must carry.
struct Matcher(Vec<usize>);

pub(crate) fn match_statement<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtMatch) -> Outcome<()> {
    if ev.frame().code.yields.iter().any(|&point| stmt.range.contains_range(point)) {
        return ev.refuse("a generator cannot stop inside `match`", "use `if` and `elif`");
    }
    let subject = ev.eval_maybe(&stmt.subject)?;
    lists::note_holder(ev, &subject, None);
    Matcher(lists::changed_by(ev, stmt).within).cases(ev, &subject, &stmt.cases)
}

impl Matcher {
    fn cases<'a>(&self, ev: &mut Evaluator<'a>, subject: &Val<'a>, cases: &'a [MatchCase]) -> Outcome<()> {
        let Some((case, rest)) = cases.split_first() else { return Ok(()) };
        let mut holds = self.matches(ev, &case.pattern, subject)?;
        if let Some(guard) = &case.guard {
            holds = self.and(ev, holds, &mut |ev| branches::condition(ev, guard))?;
        }
        self.fork(ev, holds, &mut |ev, holds| {
            if holds { ev.run(&case.body) } else { ev.nested(|ev| self.cases(ev, subject, rest)) }?;
            Ok(ev.b.bool(holds))
        })
        .map(drop)
    }

    /// A branch whose arms may bind names, and each give a truth.
    fn fork<'a>(
        &self,
        ev: &mut Evaluator<'a>,
        condition: Value,
        arm: &mut dyn FnMut(&mut Evaluator<'a>, bool) -> Outcome<Value>,
    ) -> Outcome<Value> {
        let mut vals = branches::fork(ev, condition, &mut |ev, truth| {
            let result = Val::bool(arm(ev, truth)?);
            Ok(self.0.iter().map(|&slot| ev.frame().vars[slot].clone()).chain([result]).collect())
        })?;
        let result = vals.pop().expect("each arm gives a truth");
        paths::set_vars(ev, &self.0, vals);
        branches::truth_of(ev, &result)
    }

    fn and<'a>(
        &self,
        ev: &mut Evaluator<'a>,
        first: Value,
        second: &mut dyn FnMut(&mut Evaluator<'a>) -> Outcome<Value>,
    ) -> Outcome<Value> {
        self.fork(ev, first, &mut |ev, holds| if holds { second(ev) } else { Ok(ev.b.bool(false)) })
    }

    fn matches<'a>(&self, ev: &mut Evaluator<'a>, pattern: &'a Pattern, subject: &Val<'a>) -> Outcome<Value> {
        ev.at(pattern);
        match pattern {
            Pattern::MatchValue(literal) => {
                let val = ev.eval(&literal.value)?;
                let equal = ev.compare(CmpOp::Eq, subject, &val)?;
                branches::truth_of(ev, &equal)
            }
            Pattern::MatchSingleton(singleton) => {
                let val = match singleton.value {
                    Singleton::None => Val::None,
                    truth => ev.bool(truth == Singleton::True),
                };
                test(ev, "is_singleton", subject, vec![val])
            }
            Pattern::MatchAs(capture) => {
                let holds = match &capture.pattern {
                    Some(inner) => self.matches(ev, inner, subject)?,
                    None => ev.b.bool(true),
                };
                self.and(ev, holds, &mut |ev| bind(ev, capture.name.as_ref(), subject.clone()))
            }
            Pattern::MatchStar(rest) => bind(ev, rest.name.as_ref(), subject.clone()),
            Pattern::MatchOr(choice) => choice.patterns.iter().try_fold(ev.b.bool(false), |holds, next| {
                self.fork(ev, holds, &mut |ev, holds| {
                    if holds { Ok(ev.b.bool(true)) } else { self.matches(ev, next, subject) }
                })
            }),
            Pattern::MatchSequence(sequence) => {
                let star = sequence.patterns.iter().position(Pattern::is_match_star);
                let shape = [sequence.patterns.len() as i64, star.map_or(-1, |at| at as i64)];
                let shape = shape.map(|number| ev.int(number));
                self.parts(ev, "sequence_parts", subject, shape.to_vec(), sequence.patterns.iter())
            }
            Pattern::MatchMapping(mapping) if mapping.rest.is_none() => {
                let keys = mapping.keys.iter().map(|key| ev.eval(key)).collect::<Outcome<Vec<_>>>()?;
                self.parts(ev, "mapping_parts", subject, vec![Val::tuple(keys)], mapping.patterns.iter())
            }
            Pattern::MatchMapping(_) => {
                ev.refuse("`**` is not supported in a pattern", "read the other keys in the block")
            }
            Pattern::MatchClass(class) => self.instance(ev, class, subject),
        }
    }

    fn instance<'a>(
        &self,
        ev: &mut Evaluator<'a>,
        pattern: &'a ast::PatternMatchClass,
        subject: &Val<'a>,
    ) -> Outcome<Value> {
        let class = ev.eval(&pattern.cls)?;
        let ast::PatternArguments { patterns, keywords, .. } = &pattern.arguments;
        let by_position = attributes::find_attribute(ev, &class, "__match_args__")?.unwrap_or(Val::None);
        let count = ev.int(patterns.len() as i64);
        let names = Val::tuple(keywords.iter().map(|keyword| Val::str(&keyword.attr)));
        let inner = patterns.iter().chain(keywords.iter().map(|keyword| &keyword.pattern));
        self.parts(ev, "instance_parts", subject, vec![class, by_position, count, names], inner)
    }

    /// Has the library take the subject apart, which gives `None` if it does not fit, and matches each part.
    fn parts<'a>(
        &self,
        ev: &mut Evaluator<'a>,
        function: &str,
        subject: &Val<'a>,
        details: Vec<Val<'a>>,
        patterns: impl Iterator<Item = &'a Pattern> + Clone,
    ) -> Outcome<Value> {
        let parts = call_on(ev, function, subject, details)?;
        let fits =
            ev.compare(CmpOp::IsNot, &parts, &Val::None).and_then(|fits| branches::truth_of(ev, &fits))?;
        self.and(ev, fits, &mut |ev| {
            let parts = if let Val::Maybe(maybe) = &parts { &maybe.value } else { &parts };
            let parts = parts.items().expect("the library gives a tuple");
            patterns.clone().zip(parts.iter()).try_fold(ev.b.bool(true), |holds, (pattern, part)| {
                self.and(ev, holds, &mut |ev| self.matches(ev, pattern, part))
            })
        })
    }
}

/// Calls the library with the subject as each of the types that it may have.
fn call_on<'a>(
    ev: &mut Evaluator<'a>,
    function: &str,
    subject: &Val<'a>,
    details: Vec<Val<'a>>,
) -> Outcome<Val<'a>> {
    if let Val::Maybe(maybe) = subject {
        return branches::choose(ev, maybe.present, |ev, is_present| {
            call_on(ev, function, if is_present { &maybe.value } else { &Val::None }, details.clone())
        });
    }
    alternatives::with_each(ev, subject, &mut |ev, subject| {
        let arguments = crate::arguments::Arguments::of(details.clone()).with_first(subject);
        ev.call_library(library::STATEMENTS, function, arguments)
    })
}

fn test<'a>(
    ev: &mut Evaluator<'a>,
    function: &str,
    subject: &Val<'a>,
    details: Vec<Val<'a>>,
) -> Outcome<Value> {
    let holds = call_on(ev, function, subject, details)?;
    branches::truth_of(ev, &holds)
}

fn bind<'a>(ev: &mut Evaluator<'a>, name: Option<&ast::Identifier>, val: Val<'a>) -> Outcome<Value> {
    if let Some(name) = name {
        ev.store(name, val)?;
    }
    Ok(ev.b.bool(true))
}
