//! The uses of unions that are more than a plain split: calls, indices, results, and places that need one type.

use std::rc::Rc;

use anyjit_ir::{Compare, DType, Kind, Value};

use super::splitting::{ActionOnPair, Depth};
use super::{Carrier, Member, Union};
use crate::calls::binding::Arguments;
use crate::calls::tables::Among;
use crate::evaluator::{Evaluator, Outcome};
use crate::value::{Number, Val};
use crate::{ContainerKind, Form, Group, Object, ObjectKind, library};

/// Each union in a sequence multiplies the work of a split. With more than this, the sequence is made an array.
const MAX_SPLIT_ITEMS: usize = 2;

/// The built-in functions and classes that compute with a number. The others only pass numbers on.
const NUMERIC: [&str; 7] = ["abs", "complex", "divmod", "float", "int", "pow", "round"];
/// Besides ufuncs, the functions of NumPy's in which it matters whether a number is weak.
const PROMOTING: [&str; 4] = ["numpy.clip", "numpy.ndarray.clip", "numpy.result_type", "numpy.where"];
/// The ufuncs of one operand whose result for an integer has its dtype.
const KEEP_DTYPES: [&str; 11] = [
    "absolute",
    "ceil",
    "conjugate",
    "floor",
    "invert",
    "negative",
    "positive",
    "reciprocal",
    "sign",
    "square",
    "trunc",
];
const CONSTRUCTORS: [&str; 5] = ["array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray"];

/// Whether this is one of Python's functions that hand on the very numbers that they are given.
fn passes_numbers_on(callee: &Object) -> bool {
    let mut names = callee.name.split('.');
    match (names.next(), names.next()) {
        (Some("builtins"), Some(name)) => !NUMERIC.contains(&name),
        (Some("heapq" | "_heapq" | "functools"), _) | (Some("math"), Some("prod")) => true,
        _ => false,
    }
}

impl<'a> Evaluator<'a> {
    /// Makes a call once for each member of the unions among its arguments, unless the callee takes them as they are.
    pub fn call_on_members(
        &mut self,
        callee: &Object,
        arguments: &mut Arguments<'a>,
    ) -> Outcome<Option<Val<'a>>> {
        let is_plain = |val: &Val| match val {
            Val::Number(number) => number.enum_class.is_none() && number.dtype != DType::U64,
            _ => !matches!(val, Val::Union(_) | Val::Group(..)),
        };
        if arguments.all().all(is_plain) {
            return Ok(None);
        }
        take_enums_as_numbers(callee, arguments);
        let takes_arrays = callee.name.starts_with("numpy.") && &*callee.name != "numpy.random.shuffle"
            || callee.name.starts_with("operator.")
                && arguments.all().any(|val| matches!(val, Val::Array(_)));
        if takes_arrays {
            self.simplify_sequences(callee, arguments)?;
        }
        let depth = if takes_arrays && !has_dtype(callee, arguments) { Depth::Deep } else { Depth::Shallow };
        if !arguments.all().any(|val| val.has_union(depth)) {
            if let (ObjectKind::Ufunc { inputs: 1 }, [operand]) = (&callee.kind, &arguments.positional[..])
                && KEEP_DTYPES.contains(&callee.name.trim_start_matches("numpy."))
                && !self.is_in_library()
            {
                self.note_dtype_from(operand);
            }
            let can_split = takes_arrays && !arguments.all().any(|val| val.has_union(Depth::Deep));
            return if can_split { self.call_for_each_size(callee, arguments) } else { Ok(None) };
        }
        if self.takes_unions(callee)? {
            return Ok(None);
        }
        let vals: Vec<Val> = arguments.all().cloned().collect();
        let result = self.split(&vals, depth, &mut |this, vals| {
            let mut arguments = arguments.clone();
            arguments.all_mut().zip(vals).for_each(|(argument, val)| *argument = val.clone());
            this.call(&Val::Object(callee.clone()), arguments)
        });
        result.map(Some)
    }

    fn takes_unions(&mut self, callee: &Object) -> Outcome<bool> {
        let among = if passes_numbers_on(callee) { Among::Users } else { Among::All };
        let on_device = self.uses_device_tables() || self.would_form_region();
        if !self.entries(callee, on_device, among)?.is_empty() {
            return Ok(false);
        }
        Ok(match callee.kind {
            _ if among == Among::Users => true,
            ObjectKind::Function => self.function(callee)?.definition.signatures.len() < 2,
            ObjectKind::ExceptionClass | ObjectKind::RecordClass { .. } => true,
            _ => false,
        })
    }

    /// Leaves few unions in the sequences that NumPy is about to make arrays of.
    fn simplify_sequences(&mut self, callee: &Object, arguments: &mut Arguments<'a>) -> Outcome<()> {
        if has_dtype(callee, arguments) {
            return Ok(());
        }
        let is_users = !self.is_in_library();
        for val in arguments.all_mut() {
            if !val.is_union() {
                *val = self.replace_unions(val, Depth::Deep, &mut Self::as_element);
            }
            let mut unions = Vec::new();
            val.list_unions(Depth::Deep, &mut unions);
            let is_long_list = matches!(val, Val::Group(Group::List, items)
                if items.len() > MAX_SPLIT_ITEMS && items.iter().all(|item| item.widest_member().is_some()));
            let has_unsized_int = self.unsized_int_in(val).is_some();
            let varies = unions.len() > MAX_SPLIT_ITEMS || has_unsized_int;
            if is_users && (varies && is_constructor(callee) || has_unsized_int && is_long_list) {
                *val = self.call_library(library::MIXED, "as_array", [val.clone()])?;
            } else if is_users {
                *val = self.with_mixed_lists_as_arrays(val)?;
            }
        }
        Ok(())
    }

    /// In an array, Python's `float` and NumPy's `float64` are alike, and so are the two kinds of `int64`.
    fn as_element(&mut self, union: &Rc<Union<'a>>) -> Option<Val<'a>> {
        let dtype = union.last().ty.dtype;
        let is_alike = |member: &Member| member.ty.dtype == dtype && !member.ty.is_python_int(DType::U64);
        let is_one_dtype = union.holds_numbers() && union.members.iter().all(is_alike);
        is_one_dtype.then(|| Val::Number(Number { python: false, ..union.view(dtype, &mut self.b) }))
    }

    /// A value with an array in place of each list in it whose dtype is known only at run time.
    fn with_mixed_lists_as_arrays(&mut self, val: &Val<'a>) -> Outcome<Val<'a>> {
        if self.is_mixed_list(val) {
            return self.call_library(library::MIXED, "as_array", [val.clone()]);
        }
        let Val::Group(group @ (Group::Tuple | Group::List), items) = val else { return Ok(val.clone()) };
        let changed = items.iter().map(|item| self.with_mixed_lists_as_arrays(item));
        let changed = Val::group(group.clone(), changed.collect::<Outcome<Vec<_>>>()?);
        Ok(if changed.same(val) { val.clone() } else { changed })
    }

    /// Whether it is a list of numbers, or of sequences of them, whose dtypes are known only at run time.
    fn is_mixed_list(&mut self, val: &Val<'a>) -> bool {
        let mut item = match (val, val.as_container()) {
            (Val::Group(Group::Vector, parts), _) => parts[2].form(&self.b).unwrap_or(Form::None),
            (_, Some(container)) if container.kind == ContainerKind::List => {
                self.inference.rely_on(container.items)
            }
            _ => return false,
        };
        self.inference.resolve(&mut item);
        let unsigned = Form::Number { dtype: DType::U64, python: true };
        let varies = |part: &Form| match part {
            Form::Union(members) => Form::slots(members).len() > 1 || members.contains(&unsigned),
            _ => *part == unsigned,
        };
        item.any(&varies) && !item.any(&|part| matches!(part, Form::Array { .. }))
    }

    /// A union of integers as an `int64`.
    pub fn index_of_union(&mut self, union: &Union<'a>) -> Outcome<Value> {
        let union = self.narrowed_here(union);
        let are_whole = union.members.iter().all(|member| member.ty.dtype.kind() < Kind::Float);
        if union.holds_numbers() && are_whole && union.fits(DType::I64, &self.b) {
            return Ok(union.view(DType::I64, &mut self.b).real);
        }
        let index = self.with_members(&union, &mut |this, member| this.index_value(&member).map(Val::int))?;
        self.index_value(&index)
    }

    /// Subscripts an array for each member, if it is a union or its index has one that is not all integers.
    pub fn index_each(
        &mut self,
        base: &Val<'a>,
        index: &Val<'a>,
        action: &mut ActionOnPair<'_, 'a>,
    ) -> Outcome<Option<Val<'a>>> {
        if let Val::Union(union) = base {
            return self.with_members(union, &mut |this, base| action(this, base, index.clone())).map(Some);
        }
        let mut unions = Vec::new();
        index.list_unions(Depth::Deep, &mut unions);
        if !matches!(base, Val::Array(_)) || unions.iter().all(|union| union.are_integers()) {
            return Ok(None);
        }
        let mut each = |this: &mut Self, index: &[Val<'a>]| action(this, base.clone(), index[0].clone());
        self.split(std::slice::from_ref(index), Depth::Deep, &mut each).map(Some)
    }

    /// A union in one type, for an array's element or the like. It raises if that would change its value.
    pub fn widened(&mut self, union: &Union<'a>) -> Outcome<Number> {
        let (dtype, python) = union.widest(&self.b);
        if union.holds_numbers() && union.fits(dtype, &self.b) {
            return Ok(Number { python, ..union.view(dtype, &mut self.b) });
        }
        let widened = self.with_members(union, &mut |this, member| {
            let number = this.number(&member)?;
            let converted = this.cast(number, dtype);
            if number.dtype.is_integer() {
                let [exact, real] =
                    [number, converted].map(|own| Number::real(own.dtype.part(), true, own.real));
                let is_same = this.compare_numbers(Compare::Eq, exact, real)?;
                let message = format!(
                    "this integer meets other number types, and {} cannot hold it. Give them all one type",
                    dtype.name()
                );
                this.check_limitation(is_same, "OverflowError", &message)?;
            }
            Ok(Val::Number(converted))
        })?;
        Ok(Number { python, ..self.number(&widened)? })
    }

    /// Converts a number or a union to the type of an operation. A Python number must fit.
    pub fn adapt_each(&mut self, val: &Val<'a>, dtype: DType) -> Outcome<Number> {
        if let Val::Union(union) = val
            && union.holds_numbers()
            && union.fits(dtype, &self.b)
        {
            return Ok(union.view(dtype, &mut self.b));
        }
        let adapted = self.with_each(val, &mut |this, val| {
            let number = this.number(&val)?;
            this.adapt(number, dtype).map(Val::Number)
        })?;
        self.number(&adapted)
    }

    /// A result for Python. A union that a loop carries takes its widest type if that changes no value, which saves
    /// the loop from keeping the flags.
    pub fn as_result(&mut self, val: &Val<'a>) -> Outcome<Val<'a>> {
        let mut is_large = self.b.bool(false);
        let result = self.replace_unions(val, Depth::Deep, &mut |this, union| {
            let mut union = this.narrowed_here(union);
            // A start of over 64 bits is an error only if nothing has replaced it.
            if let Some(at) = union.members.iter().position(|member| this.is_large_member(member)) {
                let is_member = union.is_member(at, &mut this.b);
                is_large = this.b.or(is_large, is_member);
                union.members[at].own = Some(this.int(0));
            }
            let (dtype, python) = union.promoted();
            let are_plain = union
                .members
                .iter()
                .all(|member| member.ty.enum_class.is_none() && member.ty.dtype != DType::Bool);
            if union.carrier > Carrier::None
                && union.holds_numbers()
                && are_plain
                && union.fits(dtype, &this.b)
            {
                return Some(Val::Number(Number { python, ..union.view(dtype, &mut this.b) }));
            }
            Some(union.into_val())
        });
        if self.b.as_int(is_large) != Some(0) {
            let fits = self.b.not(is_large);
            self.require_to_fit(fits)?;
        }
        Ok(result)
    }

    fn is_large_member(&self, member: &Member) -> bool {
        member.own_number().is_some_and(|number| self.is_large(number.real))
    }
}

/// Replaces the members of an `IntEnum` among the arguments of something that computes with them.
fn take_enums_as_numbers(callee: &Object, arguments: &mut Arguments) {
    let promotes = matches!(callee.kind, ObjectKind::Ufunc { .. }) || PROMOTING.contains(&&*callee.name);
    let is_builtin = callee.name.starts_with("builtins.") && !passes_numbers_on(callee);
    if promotes {
        arguments.all_mut().for_each(|val| *val = val.clone().into_numpy_operand());
    } else if is_builtin || callee.name.starts_with("operator.") {
        if let [a, b] = &mut arguments.positional[..] {
            (*a, *b) = (a.beside(b), b.beside(a));
        }
        arguments.all_mut().for_each(|val| *val = val.clone().without_enum());
    }
}

fn is_constructor(callee: &Object) -> bool {
    callee.name.strip_prefix("numpy.").is_some_and(|name| CONSTRUCTORS.contains(&name))
}

/// Whether a call makes an array of a given dtype, to which each item is converted on its own.
fn has_dtype(callee: &Object, arguments: &Arguments) -> bool {
    let named = arguments.keywords.iter().find(|(name, _)| &**name == "dtype").map(|(_, val)| val);
    let dtype = arguments.positional.get(1).or(named);
    dtype.is_some_and(|dtype| !dtype.same(&Val::None)) && is_constructor(callee)
}
