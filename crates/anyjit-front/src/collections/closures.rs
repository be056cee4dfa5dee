//! Closure conversion, for an inner function that is stored in a container or that is a generator.
//!
//! A closure reads its variables from a frame of the evaluator's, which means nothing at run time. A *packed* one has
//! their values instead. That is the same only if none is assigned afterwards, so any other is refused.

use std::rc::Rc;

use crate::evaluator::Evaluator;
use crate::form::Group;
use crate::outcome::Outcome;
use crate::state::inference::PackedClosure;
use crate::state::scopes::Frame;
use crate::syntax::captures;
use crate::syntax::code::Code;
use crate::value::{Closure, Val};

/// The values of a closure's variables, and then its defaults.
pub(crate) fn pack<'a>(ev: &mut Evaluator<'a>, closure: &Rc<Closure<'a>>) -> Outcome<Val<'a>> {
    let home = &ev.scopes[closure.frame];
    let mut packed = PackedClosure {
        function: home.function.object.clone(),
        range: closure.code.syntax.expect("a closure has syntax").range(),
        options: home.options.clone(),
        variables: Vec::new(),
        cells: Vec::new(),
        own_name: None,
    };
    let mut vals = Vec::new();
    for name in captures::free_names(&closure.code) {
        let mut frames = std::iter::successors(Some(closure.frame), |&frame| ev.scopes[frame].parent);
        let Some((frame, &slot)) = frames.find_map(|at| Some((at, ev.scopes[at].code.slots.get(name)?)))
        else {
            continue;
        };
        let Frame { vars, code, .. } = &ev.scopes[frame];
        if code.cells.contains(&slot) {
            packed.cells.push(vals.len());
        } else if may_change(ev, frame, name) || vars[slot].may_be_unbound() {
            let cause = format!("this inner function is kept, and `{name}` may be assigned after that");
            return ev.refuse(cause, format!("pass `{name}` to it, or add the parameter `{name}={name}`"));
        }
        if matches!(&vars[slot], Val::Closure(own) if Rc::ptr_eq(own, closure)) {
            packed.own_name = Some(name.into());
        } else {
            packed.variables.push(name.into());
            vals.push(vars[slot].clone());
        }
    }
    vals.extend(closure.defaults.iter().map(|(_, val)| val.clone()));

    let known = &mut ev.inference.closures;
    let number = known.iter().position(|own| *own == packed).unwrap_or_else(|| {
        known.push(packed);
        known.len() - 1
    });
    Ok(Val::group(Group::Closure(number as u32), vals))
}

fn may_change(ev: &Evaluator, frame: usize, name: &str) -> bool {
    let Frame { code, at, generator, .. } = &ev.scopes[frame];
    let goes_on = generator.is_some() || ev.scopes.active_indices().any(|active| active == frame);
    // A comprehension has no syntax, and its variables are those of its loops.
    goes_on && code.syntax.is_none_or(|syntax| captures::is_assigned_after(syntax, name, *at))
}

/// The closure that a packed one stands for, with a frame of its own for the variables.
pub(crate) fn unpack<'a>(ev: &mut Evaluator<'a>, number: u32, vals: &[Val<'a>]) -> Outcome<Rc<Closure<'a>>> {
    let packed = ev.inference.closures[number as usize].clone();
    let function = ev.function(&packed.function)?;
    let code = ev.known.inner_code.entry((function.object.id, packed.range)).or_insert_with(|| {
        let syntax = function.code.syntax.and_then(|outer| captures::find_inner(outer, packed.range));
        Rc::new(Code::of_function(syntax.expect("it was packed from this function")))
    });
    let code = code.clone();

    let free = captures::free_names(&code);
    let names = packed.variables.iter().chain(&packed.own_name);
    let names = names.filter_map(|name| free.iter().copied().find(|own| **own == **name));
    let (vars, defaults) = vals.split_at(packed.variables.len());
    let outer = Rc::new(Code::of_variables(names, packed.cells));
    let frame = ev.scopes.keep(Frame::new(function, outer, packed.options, vars.to_vec()));

    let parameters = code.parameters().into_iter().flatten().filter(|own| own.default().is_some());
    let defaults = parameters.map(|own| own.name().as_str()).zip(defaults.iter().cloned()).collect();
    let closure = Rc::new(Closure { code, frame, defaults });
    if packed.own_name.is_some() {
        ev.scopes[frame].vars[vars.len()] = Val::Closure(closure.clone());
    }
    Ok(closure)
}
