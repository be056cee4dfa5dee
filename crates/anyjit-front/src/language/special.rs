//! The special methods that the user's named tuples, dataclasses and exceptions define for themselves.
//!
//! Each piece of syntax asks here before it gives a record the meaning of a plain tuple.

use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome};
use crate::value::{Number, Val};
use crate::{Form, Group, Object, Question};

/// The functions of one argument that call the special method with their name.
const UNARY: [&str; 10] =
    ["abs", "complex", "float", "index", "int", "invert", "neg", "pos", "reversed", "round"];

impl<'a> Evaluator<'a> {
    /// Calls the first argument's own method of this name, if it has one.
    pub fn call_special<const N: usize>(
        &mut self,
        name: &str,
        args: [&Val<'a>; N],
    ) -> Outcome<Option<Val<'a>>> {
        let Val::Group(Group::Instance(class), _) = args[0] else { return Ok(None) };
        let result = match self.special_method(class, name)? {
            None => return Ok(None),
            Some(method @ Val::Object(_)) => self.call(&method, Arguments::of(args.map(Val::clone)))?,
            Some(_) => return self.refuse_special(class, name),
        };
        let declines = matches!(&result, Val::Object(own) if own.name.ends_with(".NotImplementedType"));
        Ok((!declines).then_some(result))
    }

    /// A binary operator, by the left operand's method or else by the right one's `reflected` method.
    pub fn operate_specially(
        &mut self,
        name: &str,
        reflected: &str,
        a: &Val<'a>,
        b: &Val<'a>,
    ) -> Outcome<Option<Val<'a>>> {
        if self.goes_first(reflected, b, a)?
            && let Some(result) = self.call_special(reflected, [b, a])?
        {
            return Ok(Some(result));
        }
        if let Some(result) = self.call_special(name, [a, b])? {
            return Ok(Some(result));
        }
        // NumPy answers first, and takes any tuple as an array.
        match a {
            Val::Array(_) => Ok(None),
            Val::Number(Number { python: false, .. }) if b.items().is_some() => Ok(None),
            _ => self.call_special(reflected, [b, a]),
        }
    }

    /// A subclass's reflected method goes before its base's method. For arithmetic it must be one of its own.
    fn goes_first(&mut self, reflected: &str, right: &Val<'a>, left: &Val<'a>) -> Outcome<bool> {
        let (Val::Group(Group::Instance(own), _), Val::Group(Group::Instance(base), _)) = (right, left)
        else {
            return Ok(false);
        };
        if !self.is_of_subclass(right, left)? {
            return Ok(false);
        }
        let methods = (self.special_method(own, reflected)?, self.special_method(base, reflected)?);
        let is_inherited = matches!(methods, (Some(own), Some(base)) if own.same(&base));
        Ok(!is_inherited || !reflected.starts_with("__r"))
    }

    /// Whether one record's class is derived from another's.
    pub fn is_of_subclass(&mut self, val: &Val<'a>, other: &Val<'a>) -> Outcome<bool> {
        let (Val::Group(Group::Instance(own), _), Val::Group(Group::Instance(base), _)) = (val, other) else {
            return Ok(false);
        };
        if own.id == base.id {
            return Ok(false);
        }
        let ancestors = self.look_up(Question::Attribute(own.clone(), "__mro__".into()))?;
        let base = Val::Object(base.clone());
        Ok(ancestors
            .as_ref()
            .and_then(Val::items)
            .is_some_and(|all| all.iter().any(|class| class.same(&base))))
    }

    /// A call such as `abs(x)` that goes to a special method. The library would take a named tuple for an array.
    pub fn call_through_method(
        &mut self,
        callee: &Object,
        arguments: &Arguments<'a>,
    ) -> Outcome<Option<Val<'a>>> {
        let args = &arguments.positional[..];
        if !args.iter().any(Val::is_user_record) || !arguments.keywords.is_empty() {
            return Ok(None);
        }
        let Some(("builtins" | "operator", name)) = callee.name.split_once('.') else { return Ok(None) };
        match args {
            [x] if UNARY.contains(&name) => self.call_special(&format!("__{name}__"), [x]),
            [a, b] if name == "divmod" => self.operate_specially("__divmod__", "__rdivmod__", a, b),
            _ => Ok(None),
        }
    }

    /// Refuses a use of a class that assumes that it has none of these methods.
    pub fn check_plain(&mut self, class: &Object, names: &[&str]) -> Outcome<()> {
        for name in names {
            if self.special_method(class, name)?.is_some() {
                return self.refuse_special(class, name);
            }
        }
        Ok(())
    }

    /// A key is found by its fields' bits.
    pub fn check_plain_key(&mut self, key: &Form) -> Outcome<()> {
        if let Form::Group(Group::Instance(class), _) = key {
            self.check_plain(class, &["__eq__"])?;
        }
        match key {
            Form::Group(_, parts) | Form::Choice(parts) => {
                parts.iter().try_for_each(|part| self.check_plain_key(part))
            }
            _ => Ok(()),
        }
    }

    fn special_method(&mut self, class: &Object, name: &str) -> Outcome<Option<Val<'a>>> {
        if class.name.starts_with("anyjit.") {
            return Ok(None);
        }
        self.look_up(Question::SpecialMethod(class.clone(), name.into()))
    }

    fn refuse_special<T>(&self, class: &Object, name: &str) -> Outcome<T> {
        let cause = format!(
            "{} has a `{name}` of its own, which compiled code cannot follow here",
            class.display_name()
        );
        self.refuse(cause, "do this outside the function, or work on its fields")
    }
}
