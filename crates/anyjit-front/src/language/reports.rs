//! Reports: what is printed or raised. The text stays here, and compiled code gives only a *site* and some numbers.

use anyjit_ir::{Loc, MAX_PAYLOAD, Op, Site, Value};
use rustc_hash::FxHashMap;

use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome};
use crate::value::Val;
use crate::{Form, Group, Report, library};

#[derive(Default)]
pub(crate) struct Reports {
    pub list: Vec<Report>,
    /// By what is reported, where, and how many frames of the trace are left to the callers.
    numbers: FxHashMap<(Form, Loc, usize), Site>,
}

impl<'a> Evaluator<'a> {
    /// The site that reports this value from here, and the values that fill its holes.
    pub fn site(&mut self, val: &Val<'a>) -> Outcome<(Site, Vec<Value>)> {
        // A container is written back only when the call ends, so an object that holds one may be out of date.
        let has_container = val.form(&self.b).is_some_and(|form| form.any(&Form::is_container));
        let val = &if has_container { val.clone() } else { self.attach_ids(val) };
        let mut payload = Vec::new();
        val.flatten(&mut self.b, &mut payload);
        let Some(mut form) = val.form(&self.b).filter(|_| payload.len() <= MAX_PAYLOAD) else {
            return self.refuse(
                format!("a message holds at most {MAX_PAYLOAD} numbers, and no function"),
                "shorten it",
            );
        };
        if form.any(&|part| matches!(part, Form::Group(Group::Instance(class), _) if &*class.name == library::DEFERRED)) {
            return self.refuse("a dict's view cannot be printed or raised", "make a list of it");
        }
        form.forget_layouts();
        let Reports { list, numbers, .. } = &mut self.found.reports;
        let outer_frames = self.callees.outer_frames();
        let site = numbers.entry((form.clone(), self.b.loc, outer_frames)).or_insert_with(|| {
            let mut trace = self.locations.trace(self.b.loc);
            trace.truncate(trace.len().saturating_sub(outer_frames));
            list.push(Report { form, trace });
            Site(list.len() as u32 - 1)
        });
        Ok((*site, payload))
    }

    /// The exception that a check with this site and payload raises.
    pub fn exception_at(&mut self, site: Site, payload: &[Value]) -> Val<'a> {
        let (form, mut payload) = (&self.found.reports.list[site.index()].form, payload.iter());
        let exception = Val::from_form(form, &mut self.b, &mut |_, _| {
            *payload.next().expect("the payload fills the form")
        });
        self.detach_ids(&exception)
    }

    pub fn print(&mut self, mut arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        let mut items = vec![arguments.take_keyword("sep"), arguments.take_keyword("end")];
        arguments.take_keyword("flush");
        if let Some((name, _)) = arguments.keywords.first() {
            return self.refuse(format!("print takes no argument `{name}` in compiled code"), "leave it out");
        }
        items.extend(arguments.positional.into_iter().map(Some));
        let (site, payload) =
            self.site(&Val::tuple(items.into_iter().map(|item| item.unwrap_or(Val::None))))?;
        self.b.effect(Op::Print(site), &payload);
        Ok(Val::None)
    }
}
