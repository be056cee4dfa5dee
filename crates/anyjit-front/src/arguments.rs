//! A call's arguments, and matching them to a function's parameters.

use ruff_python_ast::AnyParameterRef;

use crate::form::Group;
use crate::outcome::Outcome;
use crate::syntax::code::Code;
use crate::value::Val;
use crate::world::Text;

#[derive(Clone, Default)]
pub(crate) struct Arguments<'a> {
    pub positional: Vec<Val<'a>>,
    pub keywords: Vec<(Text, Val<'a>)>,
}

/// A value for each parameter, or why the arguments do not fit.
pub(crate) type Bound<'a> = Result<Vec<Val<'a>>, String>;

impl<'a, const N: usize> From<[Val<'a>; N]> for Arguments<'a> {
    fn from(positional: [Val<'a>; N]) -> Self {
        Self::of(positional)
    }
}

impl<'a> Arguments<'a> {
    pub fn of(positional: impl IntoIterator<Item = Val<'a>>) -> Self {
        Self { positional: positional.into_iter().collect(), keywords: Vec::new() }
    }

    pub fn with_first(mut self, first: Val<'a>) -> Self {
        self.positional.insert(0, first);
        self
    }

    pub fn all(&self) -> impl Iterator<Item = &Val<'a>> {
        self.positional.iter().chain(self.keywords.iter().map(|(_, val)| val))
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Val<'a>> {
        self.positional.iter_mut().chain(self.keywords.iter_mut().map(|(_, val)| val))
    }

    pub fn take_keyword(&mut self, name: &str) -> Option<Val<'a>> {
        let at = self.keywords.iter().position(|(key, _)| &**key == name)?;
        Some(self.keywords.remove(at).1)
    }

    /// `default` gives the value of a parameter that the call leaves out.
    pub fn bind(
        mut self,
        code: &Code<'a>,
        mut default: impl FnMut(&str) -> Outcome<Option<Val<'a>>>,
    ) -> Outcome<Bound<'a>> {
        let given = self.positional.len();
        let mut positional = std::mem::take(&mut self.positional).into_iter();
        let parameters = code.parameters();
        let (unnamed, by_position) =
            parameters.map_or((0, 0), |all| (all.posonlyargs.len(), all.posonlyargs.len() + all.args.len()));
        let mut vals = Vec::new();
        let mut missing = None;
        for (at, parameter) in parameters.into_iter().flatten().enumerate() {
            let name = parameter.name().as_str();
            if let AnyParameterRef::Variadic(_) = parameter {
                let is_last =
                    parameters.and_then(|all| all.kwarg.as_ref()).is_some_and(|rest| rest.name == *name);
                vals.push(if is_last { self.take_dict() } else { Val::tuple(positional.by_ref()) });
                continue;
            }
            let named = if at < unnamed { None } else { self.take_keyword(name) };
            let val = match (if at < by_position { positional.next() } else { None }, named) {
                (Some(_), Some(_)) => return Ok(Err(format!("got two values for `{name}`"))),
                (Some(val), None) | (None, Some(val)) => Some(val),
                (None, None) => default(name)?,
            };
            match val {
                Some(val) => vals.push(val),
                None => missing = missing.or(Some(name)),
            }
        }
        Ok(match (self.keywords.first(), missing) {
            (Some((name, _)), _) => Err(format!("takes no argument `{name}` in compiled code")),
            (None, Some(name)) => Err(format!("needs the argument `{name}`")),
            _ if positional.next().is_some() => {
                Err(format!("takes at most {by_position} positional arguments, but got {given}"))
            }
            _ => Ok(vals),
        })
    }

    /// A call that gives a function's parameters these values.
    pub fn unbind(code: &Code<'a>, vals: &[Val<'a>]) -> Self {
        let mut arguments = Self::default();
        let Some(parameters) = code.parameters() else { return arguments };
        let by_position = parameters.posonlyargs.len() + parameters.args.len();
        for (at, (parameter, val)) in parameters.iter().zip(vals).enumerate() {
            match (parameter, val) {
                (AnyParameterRef::Variadic(_), Val::Group(Group::Dict(names), items)) => {
                    arguments.keywords.extend(names.iter().cloned().zip(items.iter().cloned()));
                }
                (AnyParameterRef::Variadic(_), Val::Group(Group::Tuple, items)) => {
                    arguments.positional.extend(items.iter().cloned());
                }
                // An empty `**kwargs` may have come as a container.
                (AnyParameterRef::Variadic(_), _) => {}
                _ if at < by_position => arguments.positional.push(val.clone()),
                _ => arguments.keywords.push((parameter.name().as_str().into(), val.clone())),
            }
        }
        arguments
    }

    fn take_dict(&mut self) -> Val<'a> {
        let (names, vals): (Vec<Text>, Vec<Val>) = self.keywords.drain(..).unzip();
        Val::group(Group::Dict(names.into()), vals)
    }
}
