//! What an attempt finds out about a function, beside its code.

use std::collections::BTreeMap;

use anyjit_ir::{DType, Loc, Site, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::form::{Form, Group};
use crate::locations::Location;
use crate::state::inference::{Hidden, Inference, Origin};
use crate::world::Text;

/// What goes into [`Specialised`](crate::Specialised) beside the code.
#[derive(Default)]
pub(crate) struct Findings {
    /// Those of the function that is being made.
    pub hidden: HiddenParameters,
    pub reports: Reports,
    /// The containers whose items may be replaced, moved or removed.
    pub changed: Vec<Form>,
    pub untracked: Untracked,
    /// A bit for each serial random stream that regions stand in for.
    pub region_streams: u8,
    /// Whether Python has been called, which may raise any exception.
    pub calls_python: bool,
    /// Where work on whole arrays has no form for the device.
    pub stays_on_host: Vec<Loc>,
    pub leaks: Vec<Leak>,
    pub narrowing: BTreeMap<Loc, String>,
}

/// Some of a function's hidden parameters, and what they hold.
pub(crate) type HiddenParameters = Vec<(Hidden, Vec<Value>)>;

#[derive(Default)]
pub(crate) struct Reports {
    pub list: Vec<Report>,
    /// By what is reported, where, and how many frames of the trace are left to the callers.
    pub numbers: FxHashMap<(Form, Loc, usize), Site>,
}

/// What an attempt has lost track of.
#[derive(Default)]
pub(crate) struct Untracked {
    /// The classes and the origins of the dataclasses that went into containers or recursion.
    pub records: FxHashSet<(u32, Origin)>,
    /// The dtypes and ranks of views, and whether each may show all of an argument.
    pub views: FxHashSet<(DType, u8, bool)>,
}

impl Untracked {
    /// Asks for ids for those that may repeat among the forms of all that the function hands to Python.
    pub fn ask_for_ids(&self, handed: &[&Form], inference: &mut Inference) {
        let count =
            |is_one: &dyn Fn(&Form) -> bool| handed.iter().map(|form| most_in(form, is_one)).sum::<usize>();
        for &(class, origin) in &self.records {
            if count(&|form| matches!(form, Form::Group(Group::Instance(own), _) if own.id == class)) > 1 {
                inference.is_stale |= inference.repeated.insert(origin);
            }
        }
        for &(dtype, rank, may_be_whole) in &self.views {
            let count =
                count(&|form| matches!(form, Form::Array { ty, .. } if (ty.dtype, ty.rank) == (dtype, rank)));
            if count > 1 || count == 1 && may_be_whole {
                inference.is_stale |= !std::mem::replace(&mut inference.views_have_ids, true);
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// An exception, or a tuple of `print`'s separator, ending and arguments.
    pub form: Form,
    pub trace: Vec<Location>,
}

/// A device-only symbol that host code reaches.
#[derive(Clone, Debug, PartialEq)]
pub struct Leak {
    pub symbol: Text,
    /// Innermost first.
    pub trace: Vec<Location>,
}

/// How many values of some kind one of this form may hold. Any number in a container counts as twice one item's.
fn most_in(form: &Form, is_one: &dyn Fn(&Form) -> bool) -> usize {
    match form {
        _ if is_one(form) => 1,
        _ if let Some(item) = form.item() => 2 * most_in(item, is_one),
        Form::Group(Group::FlatList | Group::View, _) => 0,
        Form::Group(_, parts) => parts.iter().map(|part| most_in(part, is_one)).sum(),
        Form::Choice(forms) => forms.iter().map(|form| most_in(form, is_one)).max().unwrap_or(0),
        _ => 0,
    }
}
