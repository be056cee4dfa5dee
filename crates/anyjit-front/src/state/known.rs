//! What has been asked of the world or read from the syntax already.

use std::rc::Rc;

use ruff_text_size::TextRange;
use rustc_hash::FxHashMap;

use crate::state::scopes::Function;
use crate::syntax::code::Code;
use crate::value::Closure;
use crate::world::ObjectKind;
use crate::world::{Object, Override};

/// Which entries of the tables a look-up considers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Among {
    All,
    Users,
    /// Those of the user's that replace a function when Python calls it.
    FromPython,
}

/// An override that is running. The objects are given by their ids.
pub(crate) struct Overriding {
    pub callee: u32,
    pub implementation: u32,
    /// Whether the call is looked up again, in the host's tables, if its region cannot go to the device.
    pub has_host_form: bool,
}

/// What has been asked of the world or read from the syntax already. Objects are filed by their ids.
#[derive(Default)]
pub(crate) struct Known<'a> {
    /// By callee, by whether the stack is the device's, and by which entries were wanted.
    pub overrides: FxHashMap<(u32, bool, Among), Rc<[Override]>>,
    pub inner_code: FxHashMap<(u32, TextRange), Rc<Code<'a>>>,
    pub functions: FxHashMap<u32, Rc<Function<'a>>>,
    pub imports: FxHashMap<String, Object>,
    /// The inner functions that have needed an id.
    pub closures: Vec<Rc<Closure<'a>>>,
}

impl<'a> Known<'a> {
    /// What stands for an inner function. Its id counts down from the top, where the world's never get.
    pub fn object_for(&mut self, closure: &Rc<Closure<'a>>) -> Object {
        let at = self.closures.iter().position(|own| Rc::ptr_eq(own, closure)).unwrap_or_else(|| {
            self.closures.push(closure.clone());
            self.closures.len() - 1
        });
        Object { id: u32::MAX - at as u32, name: "function".into(), kind: ObjectKind::Closure }
    }

    pub fn closure_for(&self, object: &Object) -> Option<&Rc<Closure<'a>>> {
        self.closures.get((u32::MAX - object.id) as usize)
    }
}
