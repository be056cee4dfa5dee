//! F-strings. One with a value that is not a constant stays in pieces, which Python formats when it is shown.

use ruff_python_ast::{self as ast, FStringPart, InterpolatedStringElement, InterpolatedStringElements};
use ruff_text_size::{Ranged, TextRange};

use crate::arguments::Arguments;
use crate::evaluator::{Evaluate, Evaluator};
use crate::form::{Form, Group};
use crate::language::{raising, reports};
use crate::library;
use crate::outcome::Outcome;
use crate::value::Val;
use crate::world::Question;

/// A conversion that gives an empty string.
const DISCARD: char = '-';

pub(crate) fn f_string<'a>(ev: &mut Evaluator<'a>, text: &'a ast::FStringValue) -> Outcome<Val<'a>> {
    let mut pieces = Vec::new();
    for part in text {
        pieces.push(match part {
            FStringPart::Literal(literal) => literal_text(ev, &literal.value, literal.range)?,
            FStringPart::FString(inner) => interpolate(ev, &inner.elements)?,
        });
    }
    Ok(concatenate(pieces))
}

/// The parser gives U+FFFD for a lone surrogate, which a Rust string cannot hold.
pub(crate) fn literal_text<'a>(ev: &Evaluator<'a>, text: &str, range: TextRange) -> Outcome<Val<'a>> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        let source = ev.frame().function.definition.source.file.text[range].to_lowercase();
        let mut escapes = source.split("\\u").skip(1).map(|rest| rest.strip_prefix("0000").unwrap_or(rest));
        if escapes.any(|digits| ("d8".."e").contains(&digits)) {
            return ev.refuse("a string cannot hold a lone surrogate", "keep its code points in an array");
        }
    }
    Ok(Val::str(text))
}

/// Raises now what formatting a field would raise when the text is shown.
pub(crate) fn check_field<'a>(
    ev: &mut Evaluator<'a>,
    conversion: Option<char>,
    val: &Val<'a>,
    spec: &Val<'a>,
) -> Outcome<()> {
    let formatted = if conversion.is_some() { Val::str("") } else { val.clone() };
    if check_format(ev, &formatted, spec)? {
        return Ok(());
    }
    // Only Python can tell, so it is asked to format the field, and to show nothing of it.
    let field = Val::group(Group::Field(conversion), [val.clone(), spec.clone()]);
    let mut arguments = Arguments::of([Val::group(Group::Field(Some(DISCARD)), [field, Val::str("")])]);
    arguments.keywords.push(("end".into(), Val::str("")));
    reports::print(ev, arguments).map(drop)
}

/// Raises if a format does not suit a value's class. Says whether that is conclusive for every value.
fn check_format<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, spec: &Val<'a>) -> Outcome<bool> {
    if let Val::Union(union) = val {
        let mut is_conclusive = true;
        ev.with_members(union, &mut |ev, member| {
            is_conclusive &= check_format(ev, &member, spec)?;
            Ok(Val::None)
        })?;
        return Ok(is_conclusive);
    }
    let is_built_in = match val {
        Val::Number(number) => number.enum_class.is_none(),
        Val::Array(array) => ev.b.ty(array.value).array().rank > 0,
        Val::Group(group, _) => {
            matches!(group, Group::Tuple | Group::List | Group::FlatList | Group::Symbol | Group::String)
        }
        _ => matches!(val, Val::None | Val::Str(_)),
    };
    let (Val::Str(spec), true) = (spec, is_built_in && ev.identities.id_of(val).is_none()) else {
        return Ok(false);
    };
    let forms = vec![Form::Str(val.class_name().into()), Form::Str(spec.clone())];
    let question = Question::Generate(ev.import(library::FORMAT_ERROR)?, forms, Vec::new());
    let error = ev.look_up(question)?;
    if let Some([Val::Str(class), message]) = error.as_ref().and_then(Val::items).map(|pair| &pair[..]) {
        return raising::exception(ev, class, "{}", std::slice::from_ref(message))
            .and_then(|error| raising::fail(ev, error));
    }
    // Not every integer is a character.
    Ok(!spec.ends_with('c'))
}

/// Text to keep in a variable. It is formatted later, so it gets copies of what could change meanwhile.
pub(crate) fn lasting_text<'a>(ev: &mut Evaluator<'a>, val: Val<'a>) -> Outcome<Val<'a>> {
    match val {
        _ if !can_change(&val) => Ok(val),
        Val::Group(
            group @ (Group::Text | Group::Field(_) | Group::Tuple | Group::List | Group::Dict(_)),
            pieces,
        ) => {
            let pieces = pieces.iter().map(|piece| lasting_text(ev, piece.clone()));
            Ok(Val::group(group, pieces.collect::<Outcome<Vec<_>>>()?))
        }
        _ => ev.call_library(library::OBJECTS, "copy_to_show", [val]),
    }
}

fn interpolate<'a>(ev: &mut Evaluator<'a>, elements: &'a InterpolatedStringElements) -> Outcome<Val<'a>> {
    let mut pieces = Vec::new();
    for element in elements {
        let field = match element {
            InterpolatedStringElement::Literal(literal) => {
                pieces.push(literal_text(ev, &literal.value, literal.range)?);
                continue;
            }
            InterpolatedStringElement::Interpolation(field) => field,
        };
        let mut conversion = field.conversion.to_char();
        if field.debug_text.is_some() {
            let source = &ev.frame().function.definition.source.file.text[field.range()];
            let after = (field.expression.end() - field.start()).to_usize();
            let tail = source[after..].trim_start_matches([' ', ')', '=']).len();
            pieces.push(Val::str(&source[1..source.len() - tail]));
            conversion = conversion.or(field.format_spec.is_none().then_some('r'));
        }
        let val = ev.eval_maybe(&field.expression)?;
        let val = ev.shown(val, &mut conversion)?;
        pieces.push(match (&field.format_spec, &val) {
            (None, Val::Str(_)) if conversion.is_none() && ev.identities.id_of(&val).is_none() => val,
            (None, _) => Val::group(Group::Field(conversion), [val, Val::str("")]),
            (Some(spec), _) => {
                let spec = interpolate(ev, &spec.elements)?;
                if !ev.is_in_library() {
                    check_field(ev, conversion, &val, &spec)?;
                }
                Val::group(Group::Field(conversion), [val, spec])
            }
        });
    }
    Ok(concatenate(pieces))
}

/// Joins pieces of text, into one constant if they all are.
pub(crate) fn concatenate(pieces: Vec<Val<'_>>) -> Val<'_> {
    let constant = |piece: &Val| if let Val::Str(text) = piece { Some(text.to_string()) } else { None };
    match pieces.iter().map(constant).collect::<Option<String>>() {
        Some(text) => Val::str(&text),
        None => Val::group(Group::Text, pieces),
    }
}

fn can_change(val: &Val) -> bool {
    match val {
        Val::Group(Group::String | Group::Bytes, _) => false,
        Val::Array(_) | Val::Group(Group::List | Group::Dict(_), _) => true,
        Val::Group(_, parts) => parts.iter().any(can_change),
        Val::Union(union) => can_change(&union.value_of(union.last())),
        Val::Maybe(maybe) => can_change(&maybe.value),
        _ => false,
    }
}
