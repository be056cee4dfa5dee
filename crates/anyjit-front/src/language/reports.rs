//! Reports: what is printed or raised. The text stays here, and compiled code gives only a *site* and some numbers.

use anyjit_ir::{MAX_PAYLOAD, Op, Site, Value};

use crate::arguments::Arguments;
use crate::evaluator::{Evaluate, Evaluator};
use crate::form::{Form, Group};
use crate::outcome::Outcome;
use crate::state::findings::{Report, Reports};
use crate::value::Val;
use crate::{identity, library};

/// The site that reports this value from here, and the values that fill its holes.
pub(crate) fn site<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<(Site, Vec<Value>)> {
    // A container is written back only when the call ends, so an object that holds one may be out of date.
    let has_container = val.form(&ev.b).is_some_and(|form| form.any(&Form::is_container));
    let val = &if has_container { val.clone() } else { identity::attach_ids(ev, val) };
    let mut payload = Vec::new();
    val.flatten(&mut ev.b, &mut payload);
    let Some(mut form) = val.form(&ev.b).filter(|_| payload.len() <= MAX_PAYLOAD) else {
        return ev
            .refuse(format!("a message holds at most {MAX_PAYLOAD} numbers, and no function"), "shorten it");
    };
    if form.any(
        &|part| matches!(part, Form::Group(Group::Instance(class), _) if &*class.name == library::DEFERRED),
    ) {
        return ev.refuse("a dict's view cannot be printed or raised", "make a list of it");
    }
    if form.any(&|part| matches!(part, Form::Group(Group::Attributes(..), _))) {
        return ev.refuse(
            "this object cannot be printed or raised",
            "give its class a `__str__`, or show its attributes",
        );
    }
    form.forget_layouts();
    let Reports { list, numbers, .. } = &mut ev.found.reports;
    let outer_frames = ev.callees.outer_frames();
    let site = numbers.entry((form.clone(), ev.b.loc, outer_frames)).or_insert_with(|| {
        let mut trace = ev.locations.trace(ev.b.loc);
        trace.truncate(trace.len().saturating_sub(outer_frames));
        list.push(Report { form, trace });
        Site(list.len() as u32 - 1)
    });
    Ok((*site, payload))
}

/// The exception that a check with this site and payload raises.
pub(crate) fn exception_at<'a>(ev: &mut Evaluator<'a>, site: Site, payload: &[Value]) -> Val<'a> {
    let form = &ev.found.reports.list[site.index()].form;
    let mut payload = payload.iter();
    let exception =
        Val::from_form(form, &mut ev.b, &mut |_, _| *payload.next().expect("the payload fills the form"));
    ev.identities.detach_ids(&exception)
}

pub(crate) fn print<'a>(ev: &mut Evaluator<'a>, mut arguments: Arguments<'a>) -> Outcome<Val<'a>> {
    if arguments.keywords.iter().any(|(name, val)| &**name == "file" && !val.same(&Val::None)) {
        for val in &mut arguments.positional {
            *val = ev.shown(val.clone(), &mut None)?;
        }
        return ev.call_library(library::OUTSIDE, "print_to", arguments);
    }
    arguments.take_keyword("file");
    let mut items = vec![arguments.take_keyword("sep"), arguments.take_keyword("end")];
    arguments.take_keyword("flush");
    if let Some((name, _)) = arguments.keywords.first() {
        return ev.refuse(format!("print takes no argument `{name}` in compiled code"), "leave it out");
    }
    for val in arguments.positional {
        items.push(Some(ev.shown(val, &mut None)?));
    }
    let (site, payload) = site(ev, &Val::tuple(items.into_iter().map(|item| item.unwrap_or(Val::None))))?;
    ev.b.effect(Op::Print(site), &payload);
    Ok(Val::None)
}

/// No handler sees this failure, since Python would not have raised it.
pub(crate) fn overflow_site(ev: &mut Evaluator) -> Outcome<Site> {
    let class = ev.import(library::INTEGER_OVERFLOW)?;
    Ok(site(ev, &Val::group(Group::Instance(class), []))?.0)
}
