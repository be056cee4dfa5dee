//! Putting questions to the world, and making values and functions of its answers.

use std::rc::Rc;

use anyjit_ir::Const;

use crate::evaluator::{Evaluator, Function, Outcome};
use crate::refusal::SEE_THE_LIST;
use crate::syntax::code::Code;
use crate::syntax::source::Syntax;
use crate::value::Val;
use crate::{Answer, Constant, Definition, Object, Question};

impl<'a> Evaluator<'a> {
    pub fn ask(&mut self, question: Question) -> Outcome<Answer> {
        match self.world.ask(&question) {
            Answer::Failed(cause) => {
                let (cause, help) = cause.split_once("\nhelp: ").unwrap_or((&cause, "mend that error first"));
                self.refuse(cause, help)
            }
            answer => Ok(answer),
        }
    }

    /// Asks for a value, which may be missing.
    pub fn look_up(&mut self, question: Question) -> Outcome<Option<Val<'a>>> {
        match self.ask(question)? {
            Answer::Constant(constant) => self.constant(&constant).map(Some),
            _ => Ok(None),
        }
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

    pub fn constant(&mut self, constant: &Constant) -> Outcome<Val<'a>> {
        if !constant.arrays.is_empty() && self.recursion.is_active() {
            return self
                .refuse("a recursive function cannot read a global array", "pass the array as an argument");
        }
        self.remember_enums(&constant.form);
        let (mut bits, mut arrays, hidden) =
            (constant.bits.iter(), constant.arrays.iter(), &mut self.found.hidden);
        let val = Val::from_form(&constant.form, &mut self.b, &mut |b, ty| {
            if !ty.is_array() {
                return b.constant(Const::from_raw(ty.dtype(), *bits.next().expect("each number has bits")));
            }
            let array = arrays.next().expect("each array has an object");
            let known = hidden.iter().position(|(object, _)| object.id == array.id).unwrap_or_else(|| {
                hidden.push((array.clone(), b.fresh(ty)));
                hidden.len() - 1
            });
            hidden[known].1
        });
        let val = if constant.arrays.is_empty() { val } else { freeze(val) };
        self.share(&val);
        Ok(val)
    }

    pub fn function(&mut self, object: &Object) -> Outcome<Rc<Function<'a>>> {
        if let Some(function) = self.known.functions.get(&object.id) {
            return Ok(function.clone());
        }
        let name = object.display_name();
        let Answer::Definition(definition) = self.ask(Question::Definition(object.clone()))? else {
            return self.refuse(format!("{name} is not supported in compiled code"), SEE_THE_LIST);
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
}

fn freeze(val: Val<'_>) -> Val<'_> {
    match val {
        Val::Array(array) => Val::Array(crate::value::Array { frozen: true, ..array }),
        Val::Group(group, items) => Val::group(group, items.iter().cloned().map(freeze)),
        other => other,
    }
}
