//! Calls into Python: `objmode`, and the primitive behind logging, clocks and the like.
//!
//! A call is a report, which has Python put its arguments together, and then a call of C that runs it. The passes thus
//! take it both to keep its arrays and to change them. `_python_calls.py` is the other side.

use anyjit_ir::{DType, Op, Type};
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Stmt, StmtWith};
use ruff_text_size::Ranged;

use crate::arguments::Arguments;
use crate::evaluator::{Evaluate, Evaluator};
use crate::form::Group;
use crate::language::{expressions, reports};
use crate::numbers::conversion;
use crate::outcome::Outcome;
use crate::syntax::captures;
use crate::syntax::code::Names;
use crate::value::{Number, Val};
use crate::world::Text;
use crate::{access, library};

/// Hands a request to Python, and calls the C function at an address. Gives the word that this returns.
pub(crate) fn call_python<'a>(
    ev: &mut Evaluator<'a>,
    address: &Val<'a>,
    request: &Val<'a>,
) -> Outcome<Val<'a>> {
    let address = conversion::index_value(ev, address)?;
    let (site, mut payload) = reports::site(ev, &access::attach_flags(ev, request))?;
    ev.b.effect(Op::Print(site), &payload);
    payload.retain(|&value| ev.b.ty(value).is_array());
    payload.insert(0, address);
    ev.found.calls_python = true;
    let status = ev.b.emit_one(Op::Foreign, &payload, Type::INDEX);
    Ok(Val::Number(Number::real(DType::I64, true, status)))
}

/// The bound variables of the innermost frame of the user's that Python could be shown, as a dict.
pub(crate) fn users_variables<'a>(ev: &mut Evaluator<'a>) -> Val<'a> {
    let frame = ev
        .scopes
        .active()
        .rev()
        .find(|frame| !frame.function.definition.library && frame.code.syntax.is_some());
    let all = frame
        .iter()
        .flat_map(|frame| frame.code.slots.iter().map(|(name, &slot)| (slot, *name, &frame.vars[slot])));
    let mut all: Vec<_> =
        all.filter(|(.., val)| matches!(val, Val::Number(_) | Val::Array(_) | Val::Str(_))).collect();
    all.sort_by_key(|(slot, ..)| *slot);
    all.truncate(anyjit_ir::MAX_PAYLOAD / 4);
    let names: Vec<Text> = all.iter().map(|(_, name, _)| (*name).into()).collect();
    Val::group(Group::Dict(names.into()), all.into_iter().map(|(.., val)| val.clone()))
}

pub(crate) fn object_mode<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtWith) -> Outcome<()> {
    let mut names = Names::default();
    names.visit_body(&stmt.body);
    let mut jumps = Jumps::default();
    jumps.visit_body(&stmt.body);
    if stmt.items.len() > 1 || jumps.are_found || !names.yields.is_empty() {
        let cause = "an `objmode` block must be alone in its `with`, and be left only at its end";
        return ev.refuse(cause, "assign a flag in it, and test that afterwards");
    }
    let keywords = stmt.items[0].context_expr.as_call_expr().map_or(&[][..], |call| &call.arguments.keywords);
    let outputs: Vec<&str> = keywords.iter().filter_map(|own| Some(own.arg.as_ref()?.as_str())).collect();
    let code = ev.frame().code.clone();
    let needed = &code.liveness.at(stmt).0.after;
    let is_needed = |name: &&&str| code.slots.get(**name).is_some_and(|slot| needed.contains(slot));
    if let Some(name) = names.stored.iter().filter(is_needed).find(|name| !outputs.contains(name)) {
        let cause = format!("`{name}` is assigned in this block and read after it, and has no type");
        return ev.refuse(cause, format!("declare it, as in `objmode({name}=\"float64\")`"));
    }

    let mut inputs: Vec<(Text, Val)> = Vec::new();
    for name in captures::read_before_assigned(&stmt.body) {
        let val =
            ev.scopes.enclosing().find_map(|frame| Some(frame.vars[*frame.code.slots.get(name)?].clone()));
        if val.is_some_and(|val| !val.same(&Val::Unbound)) {
            inputs.push((name.into(), expressions::load(ev, name)?));
        }
    }
    let (names, vals): (Vec<Text>, Vec<Val>) = inputs.into_iter().unzip();
    let function = ev.frame().function.clone();
    let source = &function.definition.source;
    let offset = source.file.line_of(stmt.start()) - source.first_line;
    ev.at(&stmt.items[0].context_expr);
    // As a string it is a constant to the library.
    let place = [Val::Object(function.object.clone()), Val::str(&offset.to_string())];
    let errors = ev.int(ev.options().float_errors.into());
    let arguments = [&place[..], &[Val::group(Group::Dict(names.into()), vals), errors]].concat();
    let results = ev.call_library(library::BLOCKS, "run_block", Arguments::of(arguments))?;
    let results = results.items().cloned().unwrap_or_default();
    outputs.into_iter().zip(results.iter()).try_for_each(|(name, val)| ev.store(name, val.clone()))
}

/// Finds a `return`, or a `break` or a `continue` that leaves a block.
#[derive(Default)]
struct Jumps {
    are_found: bool,
    loops: usize,
}

impl<'a> Visitor<'a> for Jumps {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        let is_loop = usize::from(matches!(stmt, Stmt::For(_) | Stmt::While(_)));
        match stmt {
            Stmt::Return(_) => self.are_found = true,
            Stmt::Break(_) | Stmt::Continue(_) => self.are_found |= self.loops == 0,
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => {}
            _ => {
                self.loops += is_loop;
                visitor::walk_stmt(self, stmt);
                self.loops -= is_loop;
            }
        }
    }
}
