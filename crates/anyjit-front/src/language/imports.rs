//! `import` inside a function. The module is imported when the function is compiled.

use ruff_python_ast::{StmtImport, StmtImportFrom};

use crate::evaluator::{Evaluate, Evaluator};
use crate::language::{attributes, expressions, raising};
use crate::outcome::Outcome;
use crate::syntax::code::bound_name;
use crate::value::Val;
use crate::world::Question;

pub(crate) fn import<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtImport) -> Outcome<()> {
    for alias in &stmt.names {
        let mut module = module(ev, &alias.name)?;
        if alias.asname.is_none() {
            module = self::module(ev, bound_name(alias))?;
        }
        ev.store(bound_name(alias), module)?;
    }
    Ok(())
}

pub(crate) fn import_from<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtImportFrom) -> Outcome<()> {
    let mut path: Vec<String> = Vec::new();
    if stmt.level > 0 {
        let package = expressions::load(ev, "__package__")?;
        if let Val::Str(package) = &package {
            path.extend(package.split_terminator('.').map(String::from));
        }
        let Some(kept @ 1..) = (path.len() + 1).checked_sub(stmt.level as usize) else {
            return fail(ev, "ImportError", "attempted relative import with no known parent package");
        };
        path.truncate(kept);
    }
    path.extend(stmt.module.iter().map(|name| name.to_string()));
    let path = path.join(".");
    let owner = module(ev, &path)?;
    for alias in &stmt.names {
        let found = match attributes::find_attribute(ev, &owner, &alias.name)? {
            None => ev.look_up(Question::Import(format!("{path}.{}", alias.name).into()))?,
            found => found,
        };
        let Some(val) = found else {
            return fail(ev, "ImportError", &format!("cannot import name '{}' from '{path}'", alias.name));
        };
        ev.store(bound_name(alias), val)?;
    }
    Ok(())
}

fn module<'a>(ev: &mut Evaluator<'a>, name: &str) -> Outcome<Val<'a>> {
    match ev.look_up(Question::Import(name.into()))? {
        Some(module) => Ok(module),
        None => fail(ev, "ModuleNotFoundError", &format!("No module named '{name}'")),
    }
}

fn fail<T>(ev: &mut Evaluator, class: &str, message: &str) -> Outcome<T> {
    raising::exception(ev, class, "{}", &[Val::str(message)]).and_then(|error| raising::fail(ev, error))
}
