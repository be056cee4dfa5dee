//! Putting questions to the world, and making values and functions of its answers.

use std::rc::Rc;

use crate::arguments::Arguments;
use crate::evaluator::{Evaluate, Evaluator};
use crate::globals;
use crate::library::Module;
use crate::outcome::Outcome;
use crate::refusal::causes::Cause;
use crate::state::scopes::Function;
use crate::syntax::code::Code;
use crate::syntax::source::Syntax;
use crate::value::Val;
use crate::world::Use;
use crate::world::{Answer, Definition, Object, Question};

impl<'a> Evaluator<'a> {
    pub fn ask(&mut self, question: Question) -> Outcome<Answer> {
        match self.world.ask(&question) {
            Answer::Failed { cause, help } => self.refuse(cause, help),
            answer => Ok(answer),
        }
    }

    /// Asks for a value, which may be missing.
    pub fn look_up(&mut self, question: Question) -> Outcome<Option<Val<'a>>> {
        match self.ask(question)? {
            Answer::Constant(constant) => globals::constant_value(self, &constant).map(Some),
            _ => Ok(None),
        }
    }

    /// Asks about a use of an object's attributes. With no answer, the attempt is of no use but to find more of those.
    pub fn ask_use(&mut self, owner: &Object, wanted: Use) -> Outcome<Option<Val<'a>>> {
        let answer = self.look_up(Question::Use(owner.clone(), wanted))?;
        self.inference.is_outdated |= answer.is_none() && self.inference.skipped.is_none();
        Ok(answer)
    }

    /// `ask_use`, where evaluation cannot go on without the answer.
    pub fn require_use(&mut self, owner: &Object, wanted: Use) -> Outcome<Val<'a>> {
        self.ask_use(owner, wanted)?.map_or_else(|| self.refuse_for(Cause::FollowsRefusal), Ok)
    }

    pub fn import(&mut self, name: &str) -> Outcome<Object> {
        if let Some(object) = self.known.imports.get(name) {
            return Ok(object.clone());
        }
        let Some(Val::Object(object)) = self.look_up(Question::Import(name.into()))? else {
            return self.refuse(format!("{name} cannot be imported"), "check the installation");
        };
        self.known.imports.insert(name.into(), object.clone());
        Ok(object)
    }

    pub fn function(&mut self, object: &Object) -> Outcome<Rc<Function<'a>>> {
        if let Some(function) = self.known.functions.get(&object.id) {
            return Ok(function.clone());
        }
        let name = object.display_name();
        let Answer::Definition(definition) = self.ask(Question::Definition(object.clone()))? else {
            return self.refuse_for(Cause::UnsupportedFunction(object.clone()));
        };
        let definition: &'a Definition = self.definitions.alloc(definition);
        let syntax = definition.source.locate().or_else(|why| {
            self.refuse(format!("the source of {name} cannot be found: {why}"), "import its module again")
        })?;
        if matches!(syntax, Syntax::Def(def) if def.is_async) {
            return self.refuse(
                format!("{name} is a coroutine"),
                "compile a plain function, and call it from there",
            );
        }
        let code = Rc::new(Code::of_function(syntax));
        let function = Rc::new(Function { object: object.clone(), definition, code });
        self.known.functions.insert(object.id, function.clone());
        Ok(function)
    }

    pub fn call_named(&mut self, name: &str, arguments: impl Into<Arguments<'a>>) -> Outcome<Val<'a>> {
        let object = self.import(name)?;
        self.call_object(&object, arguments.into())
    }

    pub fn call_library(
        &mut self,
        module: Module,
        function: &str,
        arguments: impl Into<Arguments<'a>>,
    ) -> Outcome<Val<'a>> {
        self.call_named(&module.name_of(function), arguments)
    }
}
