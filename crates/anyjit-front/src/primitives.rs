//! The operations that the library is built on. `anyjit/lib/primitives.py` documents each.

pub(crate) mod arrays;
pub(crate) mod containers;
pub(crate) mod foreign;
pub(crate) mod grids;
pub(crate) mod kernels;
pub(crate) mod language;
pub(crate) mod scalars;
pub(crate) mod surroundings;
pub(crate) mod types;
pub(crate) mod unions;

use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome};
use crate::refusal::causes::Cause;
use crate::unions::splitting::Depth;
use crate::value::Val;
use crate::{Group, Object};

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
            Self::surroundings_primitive,
            Self::container_primitive,
            Self::generator_primitive,
            Self::foreign_primitive,
            Self::union_primitive,
        ] {
            if let Some(result) = topic(self, name, args)?.filter(|_| arguments.keywords.is_empty()) {
                return Ok(result);
            }
        }
        if args.iter().any(Val::is_union) {
            let mut each =
                |this: &mut Self, args: &[Val<'a>]| this.primitive(primitive, Arguments::of(args.to_vec()));
            return self.split(args, Depth::Shallow, &mut each);
        }
        let types: Vec<String> = arguments.all().map(|val| self.describe(val)).collect();
        self.refuse_for(Cause::UnsupportedTypes { callee: primitive.clone(), types })
    }

    pub fn known_int(&mut self, val: &Val<'a>) -> Outcome<i64> {
        let value = self.index_value(val)?;
        let unknown = || {
            self.refuse("this number must be known at compile time", "write a literal, or a global constant")
        };
        self.b.as_int(value).map_or_else(unknown, Ok)
    }

    /// A value as text for a refusal. What is not a constant is shown as its type.
    pub fn text(&self, val: &Val<'a>) -> String {
        match val {
            Val::Str(text) => text.to_string(),
            Val::DType(dtype) => dtype.name().into(),
            Val::Group(Group::Text, pieces) => pieces.iter().map(|piece| self.text(piece)).collect(),
            Val::Group(Group::Field(_), parts) => self.text(&parts[0]),
            _ => val.as_const(&self.b).map_or_else(|| self.describe(val), |constant| constant.to_string()),
        }
    }
}
