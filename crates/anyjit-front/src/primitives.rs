//! The operations that the library is built on. `anyjit/lib/primitives.py` documents each.

use anyjit_ir::{Binary, Compare, DType, Math, Op, Place, Service, Type, Unary, Value};

use crate::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome};
use crate::promotion::{default_of, promote};
use crate::value::{Number, Val, dtype_is_under};
use crate::{Group, Object, Question};

impl<'a> Evaluator<'a> {
    pub fn primitive(&mut self, primitive: &Object, arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        let name = primitive.name.rsplit('.').next().unwrap_or_default();
        if name == "print_line" {
            return self.print(arguments);
        }
        let args = &arguments.positional[..];
        for topic in [
            Self::type_primitive,
            Self::scalar_primitive,
            Self::array_primitive,
            Self::kernel_primitive,
            Self::language_primitive,
            Self::container_primitive,
            Self::generator_primitive,
            Self::foreign_primitive,
        ] {
            if let Some(result) = topic(self, name, args)?.filter(|_| arguments.keywords.is_empty()) {
                return Ok(result);
            }
        }
        let types: Vec<String> = arguments.all().map(|val| self.describe(val)).collect();
        self.refuse(
            format!("this call is not supported for ({})", types.join(", ")),
            crate::evaluator::SEE_THE_LIST,
        )
    }

    pub fn known_int(&mut self, val: &Val<'a>) -> Outcome<i64> {
        let value = self.index_value(val)?;
        let unknown = || {
            self.refuse("this number must be known at compile time", "write a literal, or a global constant")
        };
        self.b.as_int(value).map_or_else(unknown, Ok)
    }

    fn type_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        Ok(Some(match (name, args) {
            ("as_dtype", [spec]) => match self.as_dtype(spec) {
                Some(dtype) => Val::DType(dtype),
                None => {
                    let cause = format!("{} is not a supported dtype", self.text(spec));
                    return self.refuse(
                        cause,
                        "use bool, an integer type, float32, float64, complex64 or complex128",
                    );
                }
            },
            ("result_type", [_, ..]) => {
                let typed = |val: &Val<'a>| match val {
                    Val::Number(number) => Some((number.dtype, number.python)),
                    Val::Array(array) => Some((self.b.dtype(array.value), false)),
                    _ => Some((self.as_dtype(val)?, false)),
                };
                let Some(mut types) = args.iter().map(typed).collect::<Option<Vec<_>>>() else {
                    return Ok(None);
                };
                types.sort_by_key(|&(_, python)| python);
                Val::DType(types.into_iter().reduce(promote).expect("there is an argument").0)
            }
            ("is_python", [val]) => self.bool(matches!(val, Val::Number(Number { python: true, .. }))),
            ("is_constant", [val]) => self.bool(val.as_const(&self.b).is_some()),
            ("is_under", [Val::DType(dtype), Val::Object(class)]) => {
                self.bool(dtype_is_under(*dtype, &class.name))
            }
            ("is_instance", [val, classes]) => Val::bool(self.is_instance(val, classes)?),
            ("class_of", [val]) => Val::Object(self.class_of(val)?),
            ("describe", [val]) => Val::str(&self.describe(val)),
            _ => return Ok(None),
        }))
    }

    fn is_instance(&mut self, val: &Val<'a>, classes: &Val<'a>) -> Outcome<Value> {
        match (val, classes) {
            _ if val.is_one_of() => {
                let found =
                    self.with_each(val, &mut |this, val| this.is_instance(&val, classes).map(Val::bool))?;
                self.truth(&found)
            }
            (_, Val::None) => Ok(self.b.bool(val.same(&Val::None))),
            (Val::Maybe(maybe), _) => {
                let (present, absent) =
                    (self.is_instance(&maybe.value, classes)?, self.is_instance(&Val::None, classes)?);
                Ok(self.b.select(maybe.present, present, absent))
            }
            (_, Val::Group(Group::Tuple, classes)) => {
                let none = self.b.bool(false);
                classes
                    .iter()
                    .try_fold(none, |any, class| self.is_instance(val, class).map(|is| self.b.or(any, is)))
            }
            (Val::Object(_) | Val::Group(Group::Instance(_), _), Val::Object(class))
                if !val.is_instance(&class.name) =>
            {
                let own = match val {
                    Val::Object(_) => self.attribute(val, "__class__")?,
                    _ => Val::Object(self.class_of(val)?),
                };
                let ancestors = self.attribute(&own, "__mro__")?;
                Ok(self.b.bool(
                    ancestors.items().is_some_and(|all| all.iter().any(|ancestor| ancestor.same(classes))),
                ))
            }
            (_, Val::Object(class)) => Ok(self.b.bool(val.is_instance(&class.name))),
            _ => self.refuse("isinstance takes a class or a tuple of classes", "name the classes"),
        }
    }

    fn scalar_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        let like = |number: &Number, value| Number { real: value, ..*number };
        Ok(Some(Val::Number(match (name, args) {
            ("cast", [Val::Number(x), Val::DType(to)]) => self.cast(*x, *to),
            ("convert", [Val::Number(x), Val::DType(to)]) => self.adapt(*x, *to)?,
            ("stored", [Val::Number(x), Val::DType(to)]) => self.stored(*x, *to)?,
            ("to_python", [Val::Number(x)])
                if x.python || self.b.as_const(x.real).is_some() && x.dtype == DType::U64 =>
            {
                let fits = self.b.range(x.real).within(DType::I64.limits()) && x.dtype == DType::U64;
                Number { python: true, ..if fits { self.cast(*x, DType::I64) } else { *x } }
            }
            ("to_python", [Val::Number(x)]) => Number { python: true, ..self.cast(*x, default_of(x.dtype)) },
            ("bitcast", [Val::Number(x), Val::DType(to)])
                if x.dtype.bits() == to.bits() && !to.is_complex() && x.imag.is_none() =>
            {
                Number::real(*to, false, self.b.emit_one(Op::Bitcast, &[x.real], Type::Scalar(*to)))
            }
            ("make_complex", [Val::Number(real), Val::Number(imag)]) if real.dtype.is_float() => {
                let dtype = if real.dtype == DType::F32 { DType::C64 } else { DType::C128 };
                Number::from_parts(dtype, false, &[real.real, self.b.cast(imag.real, real.dtype)])
            }
            ("unary", [Val::Str(op), Val::Number(x)]) => {
                let Some(op) = unary(op) else { return Ok(None) };
                like(x, self.b.unary(op, x.real))
            }
            ("binary", [Val::Str(op), Val::Number(x), Val::Number(y)]) => {
                let Some((op, math)) = binary(op) else { return Ok(None) };
                let math = if self.math() == Math::Fast { Math::Fast } else { math };
                let y = self.b.cast(y.real, x.dtype);
                like(x, self.b.emit_one(Op::Binary(op, math), &[x.real, y], Type::Scalar(x.dtype)))
            }
            ("fma", [Val::Number(x), Val::Number(y), Val::Number(z)]) => {
                let (dtype, python) =
                    [x, y, z].map(|n| (n.dtype, n.python)).into_iter().reduce(promote).expect("three");
                let values = [x, y, z].map(|number| self.b.cast(number.real, dtype));
                Number::real(dtype, python, self.b.emit_one(Op::Fma, &values, Type::Scalar(dtype)))
            }
            ("select", [condition, Val::Number(x), Val::Number(y)]) => {
                let (condition, (dtype, python)) =
                    (self.truth(condition)?, promote((x.dtype, x.python), (y.dtype, y.python)));
                let pairs = self.cast(*x, dtype).parts().into_iter().zip(self.cast(*y, dtype).parts());
                Number::from_parts(
                    dtype,
                    python,
                    &pairs.map(|(x, y)| self.b.select(condition, x, y)).collect::<Vec<_>>(),
                )
            }
            ("libm", [Val::Str(function), rare, Val::Number(usual), operands @ ..]) => {
                let mut values = vec![self.truth(rare)?, usual.real];
                for operand in operands {
                    values.push(self.number(operand).map(|operand| self.b.cast(operand.real, usual.dtype))?);
                }
                like(usual, self.b.emit_one(Op::Libm(function.clone()), &values, Type::Scalar(usual.dtype)))
            }
            _ => return Ok(None),
        })))
    }

    fn language_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        Ok(Some(match (name, args) {
            ("refuse", [cause, help]) => return self.refuse(self.text(cause), self.text(help)),
            ("make_range" | "make_prange", [_] | [_, _] | [_, _, _]) => {
                self.range(args, name == "make_prange")?
            }
            ("make_slice", [stop]) => Val::group(Group::Slice, [Val::None, stop.clone(), Val::None]),
            ("make_slice", [_, _] | [_, _, _]) => {
                Val::group(Group::Slice, args.iter().cloned().chain([Val::None]).take(3))
            }
            ("make_tuple", [items]) => Val::tuple(self.unroll(items.clone(), None)?),
            ("is_vector", [val]) => self.bool(matches!(val, Val::Group(Group::Vector, _))),
            ("vector_parts", [Val::Group(Group::Vector, parts)]) => Val::Group(Group::Tuple, parts.clone()),
            ("make_vector", [length, storage, sample]) => match self.zeroed(sample) {
                Some(sample) => Val::group(Group::Vector, [length.clone(), storage.clone(), sample]),
                None => return Ok(None),
            },
            ("make_text", [val]) => Val::group(Group::Text, [val.clone()]),
            ("step_of", [val]) => crate::loops::step_of(val).cloned().unwrap_or(Val::None),
            ("sequence", [_, _] | [_, _, _]) => Val::group(Group::Sequence, args.iter().cloned()),
            ("iterable", [items]) => self.iterable(items.clone())?,
            ("truth", [val]) => Val::bool(self.truth(val)?),
            ("known", [val]) => self.known_int(val).map(|number| self.int(number))?,
            ("index", [val]) => Val::int(self.index_value(val)?),
            ("length", [Val::Str(text)]) => self.int(text.chars().count() as i64),
            ("length", [Val::Group(Group::Sequence | Group::Vector, parts)]) => parts[0].clone(),

            ("length", [Val::Group(Group::Range { .. }, parts)]) => {
                let [start, stop, step] = self.range_parts(parts)?;
                Val::int(self.range_length(start, stop, step))
            }
            ("length", [val @ Val::Group(group, items)])
                if val.items().is_some() || matches!(group, Group::Dict(_)) =>
            {
                self.int(items.len() as i64)
            }
            ("keys", [Val::Group(Group::Dict(names), _)]) => Val::tuple(names.iter().cloned().map(Val::Str)),
            ("attribute", [base, Val::Str(name)]) => self.attribute(base, name)?,
            ("attribute" | "has_attribute", [base, Val::Str(wanted), default @ ..]) => {
                self.with_each(base, &mut |this, base| {
                    // The class is asked first, so that a property that is not supported is still seen.
                    let is_member = !matches!(base, Val::Object(_)) && {
                        let class = this.class_of(&base)?;
                        this.look_up(Question::Member(class, wanted.clone()))?.is_some()
                    };
                    let is_there = is_member
                        || (matches!(base, Val::Object(_) | Val::Group(..))
                            && this.find_attribute(&base, wanted)?.is_some());
                    match default {
                        [_] if is_there => this.attribute(&base, wanted),
                        [default] => Ok(default.clone()),
                        _ => Ok(this.bool(is_there)),
                    }
                })?
            }
            ("in_region", []) => self.bool(self.region.is_some()),
            ("in_kernel", []) => self.bool(self.on_device()),
            ("offloads", []) => self.bool(self.place(self.options().parallel.expressions) == Place::Device),
            ("may_thread", []) => self.bool(self.place(self.options().parallel.expressions) != Place::Serial),
            ("routine", [Val::Str(name), outputs, operands @ ..]) => {
                let (outputs, mut values) = (self.known_int(outputs)? as u8, Vec::new());
                for operand in operands {
                    match operand {
                        Val::Array(array) => values.push(array.value),
                        _ => values.extend(self.number(operand)?.parts()),
                    }
                }
                if self.place(self.options().parallel.expressions) == Place::Device {
                    self.stays_on_host.push(self.b.loc);
                }
                self.b.effect(Op::Routine(name.clone(), outputs), &values);
                Val::None
            }
            ("is_fastmath", []) => self.bool(self.options().fastmath),
            ("option", [Val::Str(name)]) => self.option(name)?,
            ("draw", []) if self.recursion.is_active() => {
                return self.refuse(
                    "a recursive function cannot draw random numbers in a region",
                    "draw them first",
                );
            }
            ("draw", []) => Val::ints(&self.b.emit(Op::Draw, &[], &[Type::INDEX; 3])),
            ("service", [Val::Str(name), operands @ ..]) => {
                let Some(service) = service(name) else { return Ok(None) };
                let values = operands.iter().map(|val| self.index_value(val)).collect::<Outcome<Vec<_>>>()?;
                Val::int(self.b.emit_one(Op::Service(service), &values, Type::INDEX))
            }
            _ => return Ok(None),
        }))
    }

    fn range(&mut self, args: &[Val<'a>], parallel: bool) -> Outcome<Val<'a>> {
        let mut parts = args.iter().map(|val| self.index_value(val)).collect::<Outcome<Vec<_>>>()?;
        if parts.len() == 1 {
            parts.insert(0, self.b.int(0));
        }
        parts.resize(3, self.b.int(1));
        let moves = self.b.compare_with(Compare::Ne, parts[2], 0);
        self.check(moves, "ValueError", "range() arg 3 must not be zero", &[])?;
        Ok(Val::group(Group::Range { parallel }, parts.into_iter().map(Val::int)))
    }

    fn option(&mut self, name: &crate::Text) -> Outcome<Val<'a>> {
        let options = self.frame().options.clone();
        if let Some((_, constant)) = options.registered.iter().find(|(key, _)| key == name) {
            return self.constant(constant);
        }
        let default = self.look_up(Question::OptionDefault(name.clone()))?;
        default.map_or_else(
            || self.refuse(format!("there is no option {name:?}"), "add it with register_option"),
            Ok,
        )
    }

    /// A value as text for a refusal. What is not a constant is shown as its type.
    fn text(&self, val: &Val<'a>) -> String {
        match val {
            Val::Str(text) => text.to_string(),
            Val::DType(dtype) => dtype.name().into(),
            Val::Group(Group::Text, pieces) => pieces.iter().map(|piece| self.text(piece)).collect(),
            Val::Group(Group::Field(_), parts) => self.text(&parts[0]),
            _ => val.as_const(&self.b).map_or_else(|| self.describe(val), |constant| constant.to_string()),
        }
    }
}

fn unary(name: &str) -> Option<Unary> {
    Some(match name {
        "abs" => Unary::Abs,
        "sqrt" => Unary::Sqrt,
        "floor" => Unary::Floor,
        "ceil" => Unary::Ceil,
        "trunc" => Unary::Trunc,
        "rint" => Unary::Rint,
        "leading_zeros" => Unary::LeadingZeros,
        "count_ones" => Unary::CountOnes,
        _ => return None,
    })
}

fn binary(name: &str) -> Option<(Binary, Math)> {
    let op = match name {
        "sum" => return Some((Binary::Add, Math::Reassociate)),
        "product" => return Some((Binary::Mul, Math::Reassociate)),
        "least" => return Some((Binary::Min, Math::Reassociate)),
        "greatest" => return Some((Binary::Max, Math::Reassociate)),
        "div" => Binary::Div,
        "rem" => Binary::Rem,
        "shl" => Binary::Shl,
        "shr" => Binary::Shr,
        "min" => Binary::Min,
        "max" => Binary::Max,
        "copysign" => Binary::CopySign,
        _ => return None,
    };
    Some((op, Math::Strict))
}

fn service(name: &str) -> Option<Service> {
    Some(match name {
        "random_bits" => Service::RandomBits,
        "random_seed" => Service::RandomSeed,
        "random_spare" => Service::RandomSpare,
        "thread_id" => Service::ThreadId,
        "thread_count" => Service::ThreadCount,
        _ => return None,
    })
}
