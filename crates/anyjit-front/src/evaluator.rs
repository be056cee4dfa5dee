//! The evaluator's state. Other files add its rules, one topic each.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::{Builder, Exit, Loc, Place, Type, Value};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

use crate::calls::callees::Callees;
use crate::calls::tables::{Among, DeviceCall, Overriding};
use crate::collections::generators::Running;
use crate::collections::inference::{Inference, Origin};
use crate::collections::iterators::Iterators;
use crate::flow::joins::Path;
use crate::globals::HiddenParameters;
use crate::identity::ObjectIds;
use crate::language::chaining::Handling;
use crate::language::failures::Try;
use crate::language::reports::Reports;
use crate::primitives::kernels::Draws;
use crate::refusal::recovery::Poison;
use crate::repeats::Untracked;
use crate::syntax::code::Code;
use crate::value::Val;
use crate::{
    Definition, Form, Leak, Locations, Object, Options, Override, Parallel, Placement, Refusal, Request,
    World,
};

/// Why evaluation did not reach the next statement.
pub(crate) enum Stop {
    /// Control left, and the current block ends with this exit.
    Left(Exit),
    Refused(Refusal),
}

pub(crate) type Outcome<T> = Result<T, Stop>;

/// A Python function whose source has been found.
pub(crate) struct Function<'a> {
    pub object: Object,
    pub definition: &'a Definition,
    pub code: Rc<Code<'a>>,
}

pub(crate) struct Frame<'a> {
    /// The function whose globals it sees. For a closure, that is the one around it.
    pub function: Rc<Function<'a>>,
    pub code: Rc<Code<'a>>,
    /// The frame whose variables a closure sees.
    pub parent: Option<usize>,
    pub options: Arc<Options>,
    pub vars: Vec<Val<'a>>,
    /// What is being evaluated.
    pub at: TextRange,
    /// The place in the user's code that led here.
    pub caller: Option<Loc>,
    /// The result's type, if a signature gives it.
    pub declared: Option<&'a Form>,
    /// What the current statement has evaluated and not yet used, as far as it may hold a list.
    pub operands: Vec<Val<'a>>,
    pub returns: Vec<Path<'a>>,
    pub loops: Vec<Jumps<'a>>,
    pub generator: Option<Rc<Running>>,
    /// Whether it is in a call that is written as one, and not in other syntax.
    pub is_calling: bool,
    pub is_generator_expression: bool,
    pub poison: Poison<'a>,
}

/// The `break` and `continue` statements met so far in a loop, each with all the frame's variables.
#[derive(Default)]
pub(crate) struct Jumps<'a> {
    pub breaks: Vec<Path<'a>>,
    pub continues: Vec<Path<'a>>,
}

pub(crate) struct Evaluator<'a> {
    // What the attempt is given.
    pub world: &'a mut dyn World,
    pub request: &'a Request,
    pub placement: &'a Placement,
    pub locations: &'a mut Locations,
    pub inference: &'a mut Inference,
    pub definitions: &'a Arena<Arc<Definition>>,

    // What it makes.
    pub b: Builder,
    pub found: Findings,
    pub callees: Callees<'a>,
    /// How many paths have ended in a hole.
    pub holes: u32,

    // Where it is.
    /// Every frame so far, since a closure may outlive its own. `stack` lists the active ones.
    pub frames: Vec<Frame<'a>>,
    pub stack: Vec<usize>,
    /// Frames from here on are read by no closure.
    pub captured_frames: usize,
    /// How deep evaluation is nested, which bounds the compiler's own stack.
    pub nesting: u32,
    /// The outermost region around the current code.
    pub region: Option<(Place, Loc)>,
    /// Whether this is inside the block of an array operation.
    pub sealed: bool,
    /// Whether the generator expression that is about to be evaluated goes to something that takes all of it.
    pub is_consumed_whole: bool,
    /// The start and the stop of each counted loop around the current code.
    pub ranges: Vec<(Value, Value)>,
    pub overriding: Vec<Overriding>,
    pub device_call: Option<DeviceCall>,
    /// In an explicit kernel, its ids and sizes.
    pub work_item: Option<Vec<Value>>,
    pub draws: Option<Draws>,
    pub tries: Vec<Try<'a>>,
    pub handling: Vec<Handling<'a>>,

    // What it remembers.
    pub known: Known<'a>,
    pub identities: Identities<'a>,
    pub iterators: Iterators<'a>,
    /// Loop-carried values that began as Python numbers and took a narrow type.
    pub narrowed: FxHashSet<Value>,
}

/// What goes into [`Specialised`](crate::Specialised) beside the code.
#[derive(Default)]
pub(crate) struct Findings {
    /// Those of the function that is being made.
    pub hidden: HiddenParameters,
    pub reports: Reports,
    /// The containers whose items may be replaced, moved or removed.
    pub changed: Vec<Form>,
    pub untracked: Untracked,
    /// A bit for each serial random stream that regions stand in for.
    pub region_streams: u8,
    /// The device regions that have no host form.
    pub pinned: FxHashSet<Loc>,
    /// Where work on whole arrays has no form for the device.
    pub stays_on_host: Vec<Loc>,
    pub leaks: Vec<Leak>,
    pub narrowing: BTreeMap<Loc, String>,
}

/// What has been asked of the world or read from the syntax already. Objects are filed by their ids.
#[derive(Default)]
pub(crate) struct Known<'a> {
    /// By callee, by whether the stack is the device's, and by which entries were wanted.
    pub overrides: FxHashMap<(u32, bool, Among), Rc<[Override]>>,
    pub inner_code: FxHashMap<(u32, TextRange), Rc<Code<'a>>>,
    pub functions: FxHashMap<u32, Rc<Function<'a>>>,
    pub imports: FxHashMap<String, Object>,
}

/// The address of a group's items, which tells one list from an equal one. Whatever files something under an
/// identity also holds the items, so that the address stays their own.
pub(crate) type Identity<'a> = *const Val<'a>;

/// What is known of particular plain values.
#[derive(Default)]
pub(crate) struct Identities<'a> {
    /// Those that must not change.
    pub shared: FxHashMap<Identity<'a>, Rc<[Val<'a>]>>,
    /// Where each was made.
    pub origins: FxHashMap<Identity<'a>, (Rc<[Val<'a>]>, Vec<Origin>)>,
    pub ids: ObjectIds<'a>,
    /// How many views of arrays have been made.
    pub views: u32,
    /// The arrays that are in C order, where NumPy's may be in another.
    pub guessed_orders: FxHashSet<Value>,
    /// The floats that the current statement has computed or read from arrays, each of which is a new object.
    pub new_floats: Vec<Value>,
    /// The unsigned `int`s that are 2 to the 63 or more on the current path.
    pub large_ints: Vec<Value>,
}

impl AsMut<Builder> for Evaluator<'_> {
    fn as_mut(&mut self) -> &mut Builder {
        &mut self.b
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(
        world: &'a mut dyn World,
        request: &'a Request,
        placement: &'a Placement,
        locations: &'a mut Locations,
        inference: &'a mut Inference,
        definitions: &'a Arena<Arc<Definition>>,
    ) -> Self {
        Self {
            world,
            request,
            placement,
            locations,
            inference,
            definitions,
            b: Builder::default(),
            found: Findings::default(),
            callees: Callees::default(),
            holes: 0,
            frames: Vec::new(),
            stack: Vec::new(),
            captured_frames: 0,
            nesting: 0,
            region: None,
            sealed: false,
            is_consumed_whole: false,
            ranges: Vec::new(),
            overriding: Vec::new(),
            device_call: None,
            work_item: None,
            draws: None,
            tries: Vec::new(),
            handling: Vec::new(),
            known: Known::default(),
            identities: Identities::default(),
            iterators: Iterators::default(),
            narrowed: FxHashSet::default(),
        }
    }

    pub fn frame_index(&self) -> usize {
        *self.stack.last().expect("code is evaluated in a frame")
    }

    pub fn frame(&self) -> &Frame<'a> {
        &self.frames[self.frame_index()]
    }

    pub fn frame_mut(&mut self) -> &mut Frame<'a> {
        let index = self.frame_index();
        &mut self.frames[index]
    }

    pub fn options(&self) -> &Options {
        &self.frame().options
    }

    /// Which constructs of the current function become regions.
    pub fn parallel(&self) -> Parallel {
        let offloads = self.request.device && !self.request.is_kernel;
        match self.options().parallel {
            Some(parallel) => parallel,
            None if offloads => Parallel::ALL,
            None => Parallel::NONE,
        }
    }

    pub fn on_device(&self) -> bool {
        matches!(self.region, Some((Place::Device, _)))
    }

    /// Notes what is being evaluated, for messages and for the statements made from it.
    pub fn at(&mut self, node: &impl Ranged) {
        let (index, range) = (self.frame_index(), node.range());
        if self.frames[index].code.syntax.is_none() {
            let owner = self.stack.iter().rfind(|&&frame| self.frames[frame].code.syntax.is_some());
            owner.inspect(|&&owner| self.frames[owner].at = range);
        }
        let frame = &mut self.frames[index];
        frame.at = range;
        let Function { object, definition, .. } = &*frame.function;
        if !definition.library {
            let source = &definition.source;
            let line = || source.file.line_of(range.start()).saturating_sub(source.first_line);
            self.b.loc = self.locations.intern(object, range, frame.caller, line);
        }
    }

    /// Where a construct that `wanted` to be a region runs.
    pub fn place(&self, wanted: bool) -> Place {
        if !wanted || self.sealed || self.region.is_some() || self.placement.serial.contains(&self.b.loc) {
            Place::Serial
        } else if self.request.device && !self.placement.host.contains(&self.b.loc) {
            Place::Device
        } else {
            Place::Threads
        }
    }

    pub fn within<T>(&mut self, place: Place, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.region;
        if place != Place::Serial {
            self.region = Some((place, self.b.loc));
            if self.device_call.is_some_and(|call| call.pinned) {
                self.needs_device();
            }
        }
        let result = evaluate(self);
        self.region = outer;
        result
    }

    pub fn int(&mut self, number: i64) -> Val<'a> {
        Val::int(self.b.int(number))
    }

    pub fn bool(&mut self, truth: bool) -> Val<'a> {
        Val::bool(self.b.bool(truth))
    }

    pub fn describe(&self, val: &Val<'a>) -> String {
        val.describe(&self.b)
    }

    /// A value that stands in where nothing will read it.
    pub fn placeholder(&mut self, ty: Type) -> Value {
        let Type::Array(array) = ty else { return self.b.zero(ty.dtype()) };
        let zero = self.b.int(0);
        self.b.alloc(array.dtype, &vec![zero; array.rank()])
    }
}
