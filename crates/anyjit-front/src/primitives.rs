//! The operations that the library is built on. `anyjit/lib/primitives.py` documents each.

pub(crate) mod arrays;
mod containers;
mod copies;
mod foreign;
mod grids;
mod kernels;
mod language;
mod named;
mod objects;
mod scalars;
mod surroundings;
mod text;
mod types;
mod unions;

use crate::arguments::Arguments;
use crate::collections::generators;
use crate::evaluator::Evaluator;
use crate::language::reports;
use crate::outcome::Outcome;
use crate::refusal::causes::Cause;
use crate::unions::{Depth, splitting};
use crate::value::Val;
use crate::world::Object;

pub(crate) fn call_primitive<'a>(
    ev: &mut Evaluator<'a>,
    primitive: &Object,
    arguments: Arguments<'a>,
) -> Outcome<Val<'a>> {
    let name = primitive.name.rsplit('.').next().unwrap_or_default();
    if name == "print_line" {
        return reports::print(ev, arguments);
    }
    let args = &arguments.positional[..];
    for topic in [
        types::type_primitive,
        scalars::scalar_primitive,
        arrays::array_primitive,
        named::named_primitive,
        kernels::kernel_primitive,
        text::text_primitive,
        objects::object_primitive,
        language::language_primitive,
        surroundings::surroundings_primitive,
        containers::container_primitive,
        copies::copy_primitive,
        generators::generator_primitive,
        foreign::foreign_primitive,
        unions::union_primitive,
    ] {
        if let Some(result) = topic(ev, name, args)?.filter(|_| arguments.keywords.is_empty()) {
            return Ok(result);
        }
    }
    if args.iter().any(Val::is_union) {
        let mut each = |ev: &mut Evaluator<'a>, args: &[Val<'a>]| {
            call_primitive(ev, primitive, Arguments::of(args.to_vec()))
        };
        return splitting::split(ev, args, Depth::Shallow, &mut each);
    }
    let types: Vec<String> = arguments.all().map(|val| ev.describe(val)).collect();
    ev.refuse_for(Cause::UnsupportedTypes { callee: primitive.clone(), types })
}
