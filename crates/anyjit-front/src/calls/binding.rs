//! Giving a call's arguments and its callee's defaults to the parameters.

use crate::arguments::{Arguments, Bound};
use crate::evaluator::Evaluator;
use crate::globals;
use crate::outcome::Outcome;
use crate::state::scopes::Function;
use crate::world::Question;

pub(crate) fn bind<'a>(
    ev: &mut Evaluator<'a>,
    function: &Function<'a>,
    arguments: Arguments<'a>,
) -> Outcome<Bound<'a>> {
    arguments.bind(&function.code, |name| {
        match function.definition.defaults.iter().find(|own| &***own == name) {
            Some(name) => globals::look_up_name(ev, Question::Default(function.object.clone(), name.clone())),
            None => Ok(None),
        }
    })
}
