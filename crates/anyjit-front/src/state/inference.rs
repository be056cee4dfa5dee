//! Finding the types of containers' items.
//!
//! Each place that makes a container has a *variable* for that type, which widens as items are stored. If
//! it does so after code that relied on it was made, the whole function is specialised again.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use anyjit_ir::{ArrayType, DType, Layout, Loc, Type};
use ruff_text_size::TextRange;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::form::{ContainerKind, Form, Group, Items};
use crate::numbers::promotion::promote;
use crate::refusal::Skipped;
use crate::state::enums::Enums;
use crate::state::instances::InstanceLevels;
use crate::state::returnable::Returnable;
use crate::unions::MemberType;
use crate::world::{Object, Options, Text};

/// A place in the source, together with the calls that led to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Origin(u64);

impl Origin {
    pub fn of(identity: impl Hash) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::new().hash_one(identity))
    }
}

/// What earlier attempts at a function have found out.
#[derive(Default)]
pub(crate) struct Inference {
    variables: Vec<Variable>,
    numbers: FxHashMap<Origin, u32>,
    /// The places whose lists and dicts must be containers, and not plain values.
    pub boxed: FxHashSet<Origin>,
    /// The origins that are globals.
    pub globals: FxHashSet<Origin>,
    /// How many boxed places the last attempt began with.
    boxed_before: usize,
    /// The hidden arguments that each recursive function is passed.
    pub read_in_recursion: Vec<Hidden>,
    pub instances: InstanceLevels,
    /// Those in the pool.
    pub strings: Vec<Text>,
    /// The places whose dicts must be records, since their values have no common type.
    pub records: FxHashSet<Origin>,
    /// The dataclass's field whose default is being made. Each is a place of its own.
    pub field: Option<Text>,
    /// Whether numbers and arrays of any rank may meet in a union. That is tried only once they have failed to meet.
    pub mixes_ranks: bool,
    /// Whether objects must be passed in another way, so that no attempt can succeed.
    pub is_outdated: bool,
    /// What kept the linked objects that are passed in from having one type.
    pub mismatch: Option<Mismatch>,
    /// What is passed in has object ids if it may be one of these.
    pub returnable: Returnable,
    /// The places whose lists, dicts and dataclasses get object ids, since one may reach Python twice.
    pub repeated: FxHashSet<Origin>,
    pub views_have_ids: bool,
    /// The kinds of array that may stand for the vector that NumPy makes of an empty list.
    empty_vectors: Vec<EmptyVector>,
    /// Whether a number has a second type for the sake of such a vector, and whether none may.
    pub has_empty_unions: bool,
    pub refuses_empty_unions: bool,
    /// The calls in which the size of a Python `int` sets a dtype.
    pub sized_calls: FxHashSet<Loc>,
    /// Whether an array whose strides are known only at run time may be in any order.
    pub has_permuted_arrays: bool,
    /// Whether the current attempt has relied on there being none.
    takes_strides_as_c: Cell<bool>,
    /// Whether the order of a result that is computed from such an array may show.
    pub shows_orders: bool,
    /// The `try` statements that may catch an interruption, and that take long enough to meet one.
    pub long_tries: FxHashSet<Origin>,
    /// The handlers whose exception is the context of another.
    pub handlers_that_raise: FxHashSet<Origin>,
    /// Whether an interruption or a failure to allocate has been given a way to a handler, and whether none may be.
    pub has_hidden_catches: bool,
    pub catches_only_raises: bool,
    /// Whether the function reaches `np.seterr`, so that which errors are raised is known only at run time.
    pub sets_float_errors: bool,
    pub enums: Enums,
    /// Whether the current frame follows Numba, whose containers hold one number type.
    pub promotes: bool,
    /// The objects that may be chosen at run time, in the order of their tags.
    pub objects: Vec<u32>,
    /// The inner functions that have been packed, in the order of their numbers.
    pub closures: Vec<PackedClosure>,
    /// Whether the current attempt rests on something that has since changed.
    pub is_stale: bool,
    /// How much work all the attempts have taken.
    pub steps: u32,
    /// During error recovery, the statements that have been refused.
    pub skipped: Option<Vec<Skipped>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct EmptyVector {
    pub dtype: DType,
    pub rank: u8,
    /// The vector's own dtype.
    pub stands_for: DType,
}

/// An inner function that is a value at run time, as `closures.rs` describes.
#[derive(Clone, PartialEq)]
pub(crate) struct PackedClosure {
    /// The function that it is written in, and where.
    pub function: Object,
    pub range: TextRange,
    pub options: Arc<Options>,
    /// Those whose values it has, and the positions of the ones that are cells.
    pub variables: Vec<Text>,
    pub cells: Vec<usize>,
    /// The name by which it calls itself.
    pub own_name: Option<Text>,
}

#[derive(Clone)]
struct Variable {
    /// The variable that it has been united with, or itself.
    leader: u32,
    form: Form,
    is_declared: bool,
    is_relied_on: bool,
}

/// The names of two forms that nothing can stand for both of.
pub(crate) struct Mismatch(pub String, pub String);

impl Mismatch {
    fn of(a: &Form, b: &Form) -> Self {
        Self(a.to_string(), b.to_string())
    }
}

impl Inference {
    /// One for starting again, which keeps only what this was told at first.
    pub fn restarted(self) -> Self {
        let Self { returnable, catches_only_raises, mixes_ranks, skipped, .. } = self;
        Self { returnable, catches_only_raises, mixes_ranks, skipped, ..Self::default() }
    }

    pub fn arrays_have_ids(&self) -> bool {
        self.views_have_ids || !self.empty_vectors.is_empty()
    }

    pub fn add_empty_vector(&mut self, vector: EmptyVector) {
        if !self.empty_vectors.contains(&vector) {
            // An earlier use may have passed over an id that can be this one.
            self.is_stale |= self.arrays_have_ids();
            self.empty_vectors.push(vector);
        }
    }

    /// The dtypes of the empty vectors that an array of this type may stand for.
    pub fn empty_vectors_like(&self, ty: ArrayType) -> Vec<DType> {
        let alike = self.empty_vectors.iter().filter(|own| (own.dtype, own.rank) == (ty.dtype, ty.rank));
        alike.map(|own| own.stands_for).collect()
    }

    pub fn begin_attempt(&mut self) {
        self.is_stale = false;
        self.takes_strides_as_c.set(false);
        // A value that has since been boxed has other leaves.
        if self.boxed.len() != self.boxed_before {
            self.boxed_before = self.boxed.len();
            self.read_in_recursion.clear();
        }
        for variable in self.variables.iter_mut() {
            variable.is_relied_on = false;
        }
    }

    /// `has_permuted_arrays`, for code that depends on it.
    pub fn rely_on_permuted_arrays(&self) -> bool {
        if !self.has_permuted_arrays {
            self.takes_strides_as_c.set(true);
        }
        self.has_permuted_arrays
    }

    pub fn note_permuted_array(&mut self) {
        self.has_permuted_arrays = true;
        self.is_stale |= self.takes_strides_as_c.take();
    }

    pub fn variable_at(&mut self, origin: Origin) -> u32 {
        let next = self.variables.len() as u32;
        let number = *self.numbers.entry(origin).or_insert(next);
        if number == next {
            let variable =
                Variable { leader: next, form: Form::UNKNOWN, is_declared: false, is_relied_on: false };
            self.variables.push(variable);
        }
        self.leader(number)
    }

    /// The variable of all the containers that are declared to have these items.
    pub fn declared(&mut self, form: Form) -> u32 {
        let number = self.variable_at(Origin::of(&form));
        let variable = &mut self.variables[number as usize];
        variable.form = form;
        variable.is_declared = true;
        number
    }

    pub fn is_declared(&mut self, number: u32) -> bool {
        self.variable(number).is_declared
    }

    pub fn leader(&self, mut number: u32) -> u32 {
        while self.variables[number as usize].leader != number {
            number = self.variables[number as usize].leader;
        }
        number
    }

    fn variable(&mut self, number: u32) -> &mut Variable {
        let leader = self.leader(number);
        &mut self.variables[leader as usize]
    }

    /// The items' form so far, for code that depends on it.
    pub fn rely_on(&mut self, number: u32) -> Form {
        let variable = self.variable(number);
        variable.is_relied_on = true;
        variable.form.clone()
    }

    /// Has the next attempt make records at the places that share this variable.
    pub fn ask_for_records(&mut self, number: u32) {
        let leader = self.leader(number);
        let sharing = self.numbers.iter().filter(|&(_, &own)| self.leader(own) == leader);
        for origin in sharing.map(|(&origin, _)| origin).collect::<Vec<_>>() {
            self.is_stale |= self.records.insert(origin);
        }
    }

    /// The number that stands for an object at run time.
    pub fn tag_of(&mut self, object: &Object) -> u32 {
        if !self.objects.contains(&object.id) {
            self.objects.push(object.id);
        }
        self.objects.iter().position(|&id| id == object.id).expect("it has just been added") as u32
    }

    /// Makes room for items of this form.
    pub fn widen_to_fit(&mut self, number: u32, form: &Form) -> Result<(), Mismatch> {
        let old = self.variable(number).form.clone();
        let new = self.widen(&old, form)?;
        // The items may lead back to this container, whose type has then changed meanwhile.
        if self.variable(number).form != old {
            return self.widen_to_fit(number, &new);
        }
        let variable = self.variable(number);
        if !variable.is_declared && new != old {
            variable.form = new;
            self.is_stale |= self.variable(number).is_relied_on;
        }
        Ok(())
    }

    /// Whether a variable's containers may hold their own kind, at any depth.
    fn is_recursive(&self, leader: u32) -> bool {
        let reached = RefCell::new(vec![leader]);
        let mut at = 0;
        while at < reached.borrow().len() {
            let form = &self.variables[reached.borrow()[at] as usize].form;
            let leads_back = form.any(&|part| {
                let Form::Group(Group::Container(_, Items::Inferred(other)), _) = *part else { return false };
                let other = self.leader(other);
                if !reached.borrow().contains(&other) {
                    reached.borrow_mut().push(other);
                }
                other == leader
            });
            if leads_back {
                return true;
            }
            at += 1;
        }
        false
    }

    /// Gives two variables one type, and returns the one that stands for both.
    pub fn unite(&mut self, a: u32, b: u32) -> Result<u32, Mismatch> {
        let a = self.leader(a);
        let b = self.leader(b);
        if a == b {
            return Ok(a);
        }
        let (kept, dropped) = if self.variable(b).is_declared { (b, a) } else { (a, b) };
        let form = self.variable(dropped).form.clone();
        if self.variable(dropped).is_declared && self.variable(kept).form != form {
            return Err(Mismatch::of(&self.variable(kept).form, &form));
        }
        // They are one from the start, or else types that lead back to them would be followed for ever.
        let before = self.variables.clone();
        self.variable(dropped).leader = kept;
        if let Err(mismatch) = self.widen_to_fit(kept, &form) {
            self.variables = before;
            return Err(mismatch);
        }
        self.is_stale = true;
        Ok(self.leader(kept))
    }

    /// The narrowest form that values of both of these fit.
    fn widen(&mut self, a: &Form, b: &Form) -> Result<Form, Mismatch> {
        if let Some(known) = [(a, b), (b, a)].into_iter().find(|pair| *pair.0 == Form::UNKNOWN || a == b) {
            return Ok(known.1.clone());
        }
        // A generator keeps an unbound variable as an ellipsis.
        for absent in [Form::Ellipsis, Form::None] {
            let present = |form: &Form| match form {
                Form::Choice(forms) if forms[0] == absent => Some(forms[1].clone()),
                _ => (*form == absent).then_some(Form::UNKNOWN),
            };
            if present(a).or(present(b)).is_some() {
                let [a, b] = [a, b].map(|form| present(form).unwrap_or_else(|| form.clone()));
                return Ok(Form::Choice(vec![absent, self.widen(&a, &b)?]));
            }
        }
        if let Some(variant) = a.variant_with(b, |x, y| self.widen(x, y)) {
            return variant;
        }
        if a.is_identified() || b.is_identified() {
            return self.widen(a.without_id(), b.without_id()).map(Form::identified);
        }
        let is_string = |form: &Form| matches!(form, Form::Str(_) | Form::Group(Group::String, _));
        Ok(match (a, b) {
            (
                &Form::Number { dtype: x, python: is_x_python },
                &Form::Number { dtype: y, python: is_y_python },
            ) if self.promotes => {
                let python = is_x_python && is_y_python;
                let is_count = |dtype, python| python && dtype == DType::I64;
                let dtype = match (x, y) {
                    (DType::U64, _) if is_count(y, is_y_python) => x,
                    (_, DType::U64) if is_count(x, is_x_python) => y,
                    _ => promote((x, python), (y, python)).0,
                };
                Form::Number { dtype, python }
            }
            _ if let Some(union) = a.union_with(b) => union,
            (Form::Union(_), _) | (_, Form::Union(_)) => self.widen_members(a, b)?,
            (&Form::Array { ty: x, writable }, &Form::Array { ty: y, writable: is_other_writable })
                if (x.dtype, x.rank) == (y.dtype, y.rank) =>
            {
                let layout = if x == y { x.layout } else { Layout::Strided };
                Form::Array { ty: ArrayType { layout, ..x }, writable: writable && is_other_writable }
            }
            _ if is_string(a) && is_string(b) => Form::string(),
            _ if self.mixes_ranks && MemberType::of_form(a).and(MemberType::of_form(b)).is_some() => {
                self.widen_members(a, b)?
            }
            (Form::Group(Group::Fields(names), x), Form::Group(Group::Fields(others), y)) => {
                Form::merge_fields((names, x), (others, y), |x, y| self.widen(x, y))?
            }
            _ if let (Some(mut all), Some(more)) = (self.alternatives(a), self.alternatives(b)) => {
                all.extend(more);
                all.sort_by_key(|(tag, _)| *tag);
                all.dedup();
                Form::Group(Group::OneOf(all.into()), vec![Form::Number { dtype: DType::I64, python: true }])
            }
            (
                &Form::Group(Group::Container(kind, Items::Inferred(x)), _),
                &Form::Group(Group::Container(other, Items::Inferred(y)), _),
            ) if kind == other => self.unite(x, y).map(|_| a.clone())?,
            (Form::Group(group, x), Form::Group(other, y)) if group == other && x.len() == y.len() => {
                Form::Group(
                    group.clone(),
                    x.iter().zip(y).map(|(x, y)| self.widen(x, y)).collect::<Result<_, _>>()?,
                )
            }
            _ => return Err(Mismatch::of(a, b)),
        })
    }

    /// The objects that a value of this form may be, each with its tag.
    fn alternatives(&mut self, form: &Form) -> Option<Vec<(u32, Object)>> {
        match form {
            Form::Object(object) => Some(vec![(self.tag_of(object), object.clone())]),
            Form::Group(Group::OneOf(all), _) => Some(all.to_vec()),
            _ => None,
        }
    }

    /// `widen` for a union of arrays or of dtypes.
    fn widen_members(&mut self, a: &Form, b: &Form) -> Result<Form, Mismatch> {
        let mut members = a.members().to_vec();
        let class = MemberType::of_form(&members[0]).map(|ty| ty.class);
        for member in b.members() {
            let ty = MemberType::of_form(member).filter(|ty| self.mixes_ranks || Some(ty.class) == class);
            match members.iter().position(|known| MemberType::of_form(known) == ty) {
                _ if ty.is_none() => return Err(Mismatch::of(a, b)),
                Some(at) => members[at] = self.widen(&members[at], member)?,
                None => members.push(member.clone()),
            }
        }
        members.sort_by_key(|member| MemberType::of_form(member).map(MemberType::rank));
        Ok(Form::Union(members))
    }

    /// Gives a variable to each container in a form from outside. `origin` tells it from all others.
    pub fn take_in(&mut self, form: &Form, origin: Origin) -> Form {
        if let Form::Group(group @ Group::Attributes(class, _), parts) = form
            && let [Form::Group(Group::Container(kind, Items::Linked(item)), _)] = &parts[..]
        {
            let number = self.variable_at(Origin::of(class));
            if let Some(item) = item {
                let item = self.take_in(item, Origin::of(origin));
                self.mismatch = self.widen_to_fit(number, &item).err().or(self.mismatch.take());
            }
            return Form::Group(group.clone(), vec![Form::container(*kind, Items::Inferred(number))]);
        }
        if let Form::Group(Group::Container(kind, Items::Linked(Some(item))), _) = form
            && let Form::Group(Group::Tuple, points) = &**item
        {
            let number = self.variable_at(Origin::of(&points[0]));
            let item = self.take_in(item, Origin::of(origin));
            self.mismatch = self.widen_to_fit(number, &item).err().or(self.mismatch.take());
            return Form::container(*kind, Items::Inferred(number));
        }
        let mut parts = |forms: &[Form]| {
            forms.iter().enumerate().map(|(at, form)| self.take_in(form, Origin::of((origin, at)))).collect()
        };
        match form {
            Form::Group(Group::Container(kind, Items::Known { form, declared }), _) => {
                let item = self.take_in(form, Origin::of(origin));
                let number = if *declared { self.declared(item.clone()) } else { self.variable_at(origin) };
                if self.variable(number).form == Form::UNKNOWN {
                    self.variable(number).form = item;
                }
                Form::container(*kind, Items::Inferred(number))
            }
            Form::Group(group, items) => Form::Group(group.clone(), parts(items)),
            Form::Choice(forms) => Form::Choice(parts(forms)),
            other => {
                let mut form = other.clone();
                self.enums.take_in(&mut form);
                form
            }
        }
    }

    /// Replaces each variable in a form by what it has come to, or else by its place among the `recursive` ones.
    pub fn resolve(&self, form: &mut Form, recursive: &mut Vec<(ContainerKind, u32)>) {
        match form {
            &mut Form::Group(Group::Container(kind, Items::Inferred(number)), _) => {
                let own = (kind, self.leader(number));
                if !recursive.contains(&own) && self.is_recursive(own.1) {
                    recursive.push(own);
                }
                *form = match recursive.iter().position(|&known| known == own) {
                    Some(at) => Form::container(kind, Items::Recursive(at as u32)),
                    None => self.resolved(own, recursive),
                };
            }
            Form::DerivedNumber(class, _) => *class = self.enums.class(class.id),
            Form::Group(_, parts) | Form::Choice(parts) | Form::Union(parts) => {
                for part in parts.iter_mut() {
                    self.resolve(part, recursive);
                }
            }
            _ => {}
        }
    }

    /// The forms of the variables that `resolve` has listed, and of those that they lead to.
    pub fn table_of(&self, mut recursive: Vec<(ContainerKind, u32)>) -> Vec<Form> {
        let mut table = Vec::new();
        while let Some(&own) = recursive.get(table.len()) {
            table.push(self.resolved(own, &mut recursive));
        }
        table
    }

    fn resolved(
        &self,
        (kind, leader): (ContainerKind, u32),
        recursive: &mut Vec<(ContainerKind, u32)>,
    ) -> Form {
        let variable = &self.variables[leader as usize];
        let mut form = Box::new(variable.form.clone().laid_out_in(kind));
        self.resolve(&mut form, recursive);
        Form::container(kind, Items::Known { form, declared: variable.is_declared })
    }
}

/// A value that reaches compiled code, in whole or in part, as hidden arguments.
#[derive(Clone)]
pub(crate) struct Hidden {
    pub name: Object,
    /// The form of each number, array and container that is passed.
    pub leaves: Vec<Form>,
}

impl Hidden {
    /// Those of its parameters.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.leaves.iter().flat_map(Form::holes)
    }
}
