//! Unions: values whose number type is known only at run time, as `s` is after `s = 0; for x in a: s += x`.
//!
//! A union has a *member* for each type, and flags that say which one it is. It also has *views*: its value
//! converted to some dtypes, whichever member it is. Most uses need one view and no flag, so dead code
//! elimination leaves what a plain number would have cost.
//!
//! [`joins`] makes unions where paths meet. [`splitting`] evaluates a use once for each member, and [`merging`]
//! keeps one copy where those come to the same code. [`uses`] says what is split, and [`loops`] keeps flags out
//! of loops. Arrays and dtypes are members where a use of a union gives them, as `a * s` may, or once an attempt has
//! found that a variable changes its rank or its dtype. Every member of such a union has a value of its own.

pub(crate) mod comparisons;
pub(crate) mod conversion;
mod equivalence;
pub(crate) mod joins;
pub(crate) mod loops;
mod merging;
pub(crate) mod reductions;
pub(crate) mod signedness;
pub(crate) mod sized_integers;
pub(crate) mod splitting;
pub(crate) mod uses;
mod views;

use std::rc::Rc;

use anyjit_ir::{Builder, Compare, DType, Kind, Type, Value};

use crate::form::{Form, Group};
use crate::value::queries::large_constant;
use crate::value::{Number, Val};

#[derive(Clone)]
pub(crate) struct Union<'a> {
    /// In the order of [`MemberType::rank`].
    pub members: Vec<Member<'a>>,
    pub views: Vec<Number>,
    pub carrier: Carrier,
}

/// What hands a union's flags from one iteration to the next. Reading them may add work to that loop.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Carrier {
    None,
    Loop,
    /// One that is around the current code.
    ParallelLoop,
    /// Such a loop, in which each view takes the terms of a sum on its own.
    Reduction,
}

#[derive(Clone)]
pub(crate) struct Member<'a> {
    pub ty: MemberType,
    /// Whether the union is this member or a later one. Promotion then makes an `or` of flags, which is a reduction.
    pub flag: Value,
    /// Its value, unless that is the view of its dtype.
    pub own: Option<Val<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct MemberType {
    pub class: Class,
    pub dtype: DType,
    pub python: bool,
    pub enum_class: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Class {
    Number,
    Array { rank: u8 },
    DType,
}

impl MemberType {
    fn plain(class: Class, dtype: DType) -> Self {
        Self { class, dtype, python: false, enum_class: None }
    }

    pub fn of_number(Number { dtype, python, enum_class, .. }: Number) -> Self {
        Self { class: Class::Number, dtype, python, enum_class }
    }

    pub fn of_form(form: &Form) -> Option<Self> {
        Some(match *form {
            Form::Number { dtype, python } => Self { python, ..Self::plain(Class::Number, dtype) },
            Form::DerivedNumber(ref class, dtype) => {
                Self { class: Class::Number, dtype, python: true, enum_class: Some(class.id) }
            }
            Form::Array { ty, .. } => Self::plain(Class::Array { rank: ty.rank }, ty.dtype),
            Form::DType(dtype) => Self::plain(Class::DType, dtype),
            _ => return None,
        })
    }

    /// Sorts types so that the sum of two never comes before either. But Python's unsigned integers come after its
    /// signed ones, since a loop that masks a number goes that way.
    pub fn rank(self) -> impl Ord {
        let is_unsigned = self.is_python_int(DType::U64);
        let kind = if is_unsigned { Kind::Signed } else { self.dtype.kind() };
        (
            self.class,
            !self.python,
            kind,
            self.dtype.bytes(),
            is_unsigned,
            self.enum_class.is_none(),
            self.enum_class,
        )
    }

    pub fn is_python_int(self, dtype: DType) -> bool {
        self.python && self.dtype == dtype
    }

    /// A number of this type, with the parts of one that has its dtype.
    pub fn with_parts_of(self, number: Number) -> Number {
        Number { python: self.python, enum_class: self.enum_class, ..number }
    }
}

impl Member<'_> {
    pub fn own_number(&self) -> Option<Number> {
        self.own.as_ref().and_then(Val::as_number)
    }

    /// Its value if that is a constant, which may be an integer of over 64 bits.
    pub fn constant(&self, b: &Builder) -> Option<Number> {
        self.own_number().filter(|number| number.is_constant(b) || large_constant(number.real, b).is_some())
    }
}

impl<'a> Union<'a> {
    /// A number, an array or a dtype as a union of one member, or a union as itself.
    pub fn of(val: &Val<'a>, b: &mut Builder) -> Option<Rc<Self>> {
        let ty = match val {
            Val::Union(union) => return Some(union.clone()),
            Val::Number(number) => MemberType::of_number(*number),
            Val::Array(_) | Val::DType(_) => MemberType::of_form(&val.form(b)?)?,
            _ => return None,
        };
        let only = Member { ty, flag: b.bool(true), own: Some(val.clone()) };
        Some(Rc::new(Self { members: vec![only], views: Vec::new(), carrier: Carrier::None }))
    }

    pub fn into_val(self) -> Val<'a> {
        match &self.members[..] {
            [only] => self.value_of(only),
            _ => Val::Union(Rc::new(self)),
        }
    }

    pub fn last(&self) -> &Member<'a> {
        &self.members[self.members.len() - 1]
    }

    pub fn holds_numbers(&self) -> bool {
        self.last().ty.class == Class::Number
    }

    pub fn are_integers(&self) -> bool {
        self.holds_numbers() && self.members.iter().all(|member| member.ty.dtype.is_integer())
    }

    pub fn member(&self, ty: MemberType) -> Option<&Member<'a>> {
        self.members.iter().find(|member| member.ty == ty)
    }

    /// What the union is when it is this member.
    pub fn value_of(&self, member: &Member<'a>) -> Val<'a> {
        member.own.clone().unwrap_or_else(|| {
            let view = self.stored_view(member.ty.dtype).expect("a member has a value or a view");
            Val::Number(member.ty.with_parts_of(view))
        })
    }

    /// Whether it is of this type or a later one.
    pub fn flag_from(&self, ty: MemberType, b: &mut Builder) -> Value {
        let first = self.members.iter().find(|member| member.ty.rank() >= ty.rank());
        first.map_or_else(|| b.bool(false), |member| member.flag)
    }

    /// Whether it is the member at this position.
    pub fn is_member(&self, at: usize, b: &mut Builder) -> Value {
        let Some(next) = self.members.get(at + 1) else { return self.members[at].flag };
        let is_not_later = b.not(next.flag);
        b.and(self.members[at].flag, is_not_later)
    }

    pub fn map_values(&self, change: &mut dyn FnMut(Value) -> Value) -> Self {
        let mut members = self.members.clone();
        for member in &mut members {
            member.flag = change(member.flag);
            member.own = member.own.as_ref().map(|own| own.map_values(change));
        }
        let views = self.views.iter().map(|view| view.map_values(change)).collect();
        Self { members, views, carrier: self.carrier }
    }

    pub fn member_forms(&self, b: &Builder) -> Vec<Form> {
        self.members.iter().filter_map(|member| self.value_of(member).form(b)).collect()
    }

    /// Builds one from the holes of a [`Form::Union`] with these members.
    pub fn from_forms(
        forms: &[Form],
        b: &mut Builder,
        fill: &mut impl FnMut(&mut Builder, Type) -> Value,
    ) -> Self {
        let tag = fill(b, Type::INDEX);
        let slot_forms = Form::slots(forms);
        let slots: Vec<Val> = slot_forms.iter().map(|slot| Val::from_form(slot, b, fill)).collect();
        let holds_numbers = forms.iter().all(Form::is_scalar);
        let mut members = Vec::new();
        for (at, form) in forms.iter().enumerate() {
            let ty = MemberType::of_form(form).expect("a member is a number, an array or a dtype");
            let position = b.int(at as i64);
            let flag = if at == 0 { b.bool(true) } else { b.compare(Compare::Le, position, tag) };
            let slot = Form::slots(std::slice::from_ref(form)).remove(0);
            let own = slot_forms.iter().position(|own| *own == slot).map(|at| match slots[at] {
                Val::Number(number) => Val::Number(ty.with_parts_of(number)),
                ref other => other.clone(),
            });
            members.push(Member { ty, flag, own: own.filter(|_| !holds_numbers) });
        }
        let views = slots.iter().filter_map(Val::as_number).filter(|_| holds_numbers).collect();
        Self { members, views, carrier: Carrier::None }
    }

    /// Appends the values that fill the holes of a [`Form::Union`] with its members, and maybe others.
    pub fn flatten_as(&self, forms: &[Form], b: &mut Builder, values: &mut Vec<Value>) {
        let mut tag = b.int(0);
        for (at, ty) in forms.iter().filter_map(MemberType::of_form).enumerate() {
            if let Some(member) = self.member(ty) {
                let position = b.int(at as i64);
                tag = b.select(member.flag, position, tag);
            }
        }
        values.push(tag);
        for slot in Form::slots(forms) {
            let member = MemberType::of_form(&slot).and_then(|ty| self.member(ty));
            match (&slot, member) {
                (&Form::Number { dtype, .. }, _) if !self.holds_numbers() => {
                    let mut parts = vec![b.zero(dtype.part()); dtype.parts()];
                    for member in self.members.iter().filter(|member| member.ty.dtype == dtype) {
                        for (part, own) in
                            parts.iter_mut().zip(member.own_number().iter().flat_map(|own| own.parts()))
                        {
                            *part = b.select(member.flag, own, *part);
                        }
                    }
                    values.extend(parts);
                }
                (&Form::Number { dtype, .. }, _) => values.extend(self.view_for(dtype, |_| false, b).parts()),
                (_, Some(member)) => self.value_of(member).flatten(b, values),
                (Form::Array { ty, .. }, None) => {
                    let shape = vec![b.int(0); ty.rank()];
                    values.push(b.alloc(ty.dtype, &shape));
                }
                _ => {}
            }
        }
    }
}

impl Val<'_> {
    pub fn is_union(&self) -> bool {
        matches!(self, Self::Union(_))
    }

    /// Itself, but computed as this number, which it is known to equal, wherever it is needed in that dtype.
    pub fn with_value(self, value: Number) -> Self {
        match self {
            Self::Number(own) if own.dtype == value.dtype => {
                Self::Number(MemberType::of_number(own).with_parts_of(value))
            }
            Self::Union(union) => {
                let mut union = Union::clone(&union);
                for view in union.views.iter_mut().filter(|view| view.dtype == value.dtype) {
                    *view = value;
                }
                Self::Union(Rc::new(union))
            }
            other => other,
        }
    }

    /// A number, or the last member of a union of them.
    pub fn widest_member(&self) -> Option<Number> {
        if let Self::Union(union) = self {
            union.value_of(union.last()).as_number()
        } else {
            self.as_number()
        }
    }

    pub fn as_number(&self) -> Option<Number> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }
}

impl Number {
    pub fn is_constant(self, b: &Builder) -> bool {
        self.parts().into_iter().all(|part| b.as_const(part).is_some())
    }
}

/// Where unions are looked for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    Shallow,
    /// In tuples, plain lists and slices too.
    Deep,
}

impl<'a> Val<'a> {
    /// Appends the unions in it that are not listed yet.
    pub fn list_unions(&self, depth: Depth, found: &mut Vec<Rc<Union<'a>>>) {
        match self {
            Self::Union(union) if !found.iter().any(|known| Rc::ptr_eq(known, union)) => {
                found.push(union.clone())
            }
            _ => self.parts_at(depth).iter().for_each(|item| item.list_unions(depth, found)),
        }
    }

    pub fn has_union(&self, depth: Depth) -> bool {
        self.is_union() || self.parts_at(depth).iter().any(|item| item.has_union(depth))
    }

    fn parts_at(&self, depth: Depth) -> &[Self] {
        match self {
            _ if depth == Depth::Shallow => &[],
            Self::Group(Group::Slice, parts) => parts,
            _ => self.items().map_or(&[], |items| items),
        }
    }
}
