//! Which tuples and lists stand for Python's built-in iterators, and how each has been used.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::state::identities::Identity;
use crate::state::inference::Origin;
use crate::value::Val;

#[derive(Default)]
pub(crate) struct Iterators<'a> {
    made: FxHashMap<Identity<'a>, Made<'a>>,
    /// Those that have been used, in order.
    uses: Vec<Identity<'a>>,
    /// The count of statements when each plain list was last changed.
    changes: FxHashMap<Origin, u32>,
    /// How many loops are around the current code, and how many of the user's statements have begun.
    pub loops: u32,
    pub statements: u32,
}

#[derive(Clone)]
struct Made<'a> {
    _parts: Rc<[Val<'a>]>,
    /// The plain lists whose items it took when it was made.
    lists: Vec<Val<'a>>,
    is_eager: bool,
    /// Whether computing its items has printed, drawn or stored anything.
    has_effects: bool,
    is_used: bool,
    /// The two counts when it was made.
    loops: u32,
    statements: u32,
}

impl<'a> Iterators<'a> {
    fn get(&self, val: &Val<'a>) -> Option<&Made<'a>> {
        self.made.get(&parts_of(val)?.as_ptr())
    }

    fn get_mut(&mut self, val: &Val<'a>) -> Option<&mut Made<'a>> {
        self.made.get_mut(&parts_of(val)?.as_ptr())
    }

    pub fn add(&mut self, val: &Val<'a>, is_eager: bool, lists: Vec<Val<'a>>) {
        let Some(parts) = parts_of(val) else { return };
        let made = Made {
            _parts: parts.clone(),
            lists,
            is_eager,
            has_effects: false,
            is_used: false,
            loops: self.loops,
            statements: self.statements,
        };
        self.made.insert(parts.as_ptr(), made);
    }

    pub fn remove(&mut self, val: &Val<'a>) {
        if let Some(parts) = parts_of(val) {
            self.made.remove(&parts.as_ptr());
        }
    }

    pub fn has(&self, val: &Val<'a>) -> bool {
        self.get(val).is_some()
    }

    pub fn is_eager(&self, val: &Val<'a>) -> bool {
        self.get(val).is_some_and(|made| made.is_eager)
    }

    /// Whether other statements have run since an eager iterator computed its items.
    pub fn is_late(&self, val: &Val<'a>) -> bool {
        self.get(val).is_some_and(|made| made.is_eager && self.statements > made.statements + 1)
    }

    pub fn note_effects(&mut self, val: &Val<'a>) {
        if let Some(made) = self.get_mut(val) {
            made.has_effects = made.is_eager;
        }
    }

    pub fn has_effects(&self, val: &Val<'a>) -> bool {
        self.get(val).is_some_and(|made| made.has_effects)
    }

    /// Notes that the plain list from this origin changes.
    pub fn note_change(&mut self, list: Origin) {
        self.changes.insert(list, self.statements);
    }

    /// Whether the list from this origin has changed since the iterator was made.
    pub fn has_missed_change(&self, val: &Val<'a>, list: &Origin) -> bool {
        self.get(val).zip(self.changes.get(list)).is_some_and(|(made, &changed)| changed > made.statements)
    }

    /// Notes a use, and says whether it is sure to be the only one so far.
    pub fn use_once(&mut self, val: &Val<'a>) -> bool {
        let loops = self.loops;
        let Some(made) = self.get_mut(val) else { return true };
        let was_used = std::mem::replace(&mut made.is_used, true);
        if was_used || loops > made.loops {
            return false;
        }
        self.uses.extend(parts_of(val).map(|parts| parts.as_ptr()));
        true
    }

    pub fn lists_under(&self, val: &Val<'a>) -> Vec<Val<'a>> {
        self.get(val).map_or(Vec::new(), |made| made.lists.clone())
    }

    pub fn use_count(&self) -> usize {
        self.uses.len()
    }

    /// Takes back the uses after the first `count`, for a path that does not follow them.
    pub fn take_uses(&mut self, count: usize) -> Vec<Identity<'a>> {
        let taken = self.uses.split_off(count);
        self.mark(&taken, false);
        taken
    }

    pub fn restore_uses(&mut self, taken: Vec<Identity<'a>>) {
        self.mark(&taken, true);
        self.uses.extend(taken);
    }

    fn mark(&mut self, iterators: &[Identity<'a>], is_used: bool) {
        for own in iterators {
            self.made.entry(*own).and_modify(|made| made.is_used = is_used);
        }
    }

    /// Notes that a value stands for any of these. Passing an iterator on in this way is no use of it.
    pub fn inherit(&mut self, heir: &Val<'a>, vals: &[&Val<'a>]) {
        let made = vals.iter().find_map(|val| self.get(val)).cloned();
        if let Some((parts, made)) = parts_of(heir).zip(made) {
            self.made.insert(parts.as_ptr(), Made { _parts: parts.clone(), is_used: false, ..made });
        }
    }
}

fn parts_of<'v, 'a>(val: &'v Val<'a>) -> Option<&'v Rc<[Val<'a>]>> {
    if let Val::Group(_, parts) = val { Some(parts) } else { None }
}
