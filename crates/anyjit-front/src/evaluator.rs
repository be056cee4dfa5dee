//! The evaluator: all the state of one attempt at a function, and the few things that every rule does with it.

use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::{Builder, DType, Place, Type, Value};
use ruff_python_ast::{CmpOp, Expr, Stmt};
use ruff_text_size::Ranged;
use rustc_hash::FxHashSet;
use typed_arena::Arena;

use crate::arguments::Arguments;
use crate::locations::Locations;
use crate::outcome::{Outcome, Stop};
use crate::refusal::Refusal;
use crate::refusal::causes::Cause;
use crate::request::{Placement, Request};
use crate::state::callees::Callees;
use crate::state::findings::Findings;
use crate::state::handlers::{Handling, Try};
use crate::state::identities::Identities;
use crate::state::inference::Inference;
use crate::state::iterators::Iterators;
use crate::state::known::{Among, Known, Overriding};
use crate::state::regions::{Draws, Regions};
use crate::state::scopes::{Frame, Function, Path, Scopes};
use crate::unions::Union;
use crate::value::Array;
use crate::value::{Number, Val};
use crate::world::{Definition, Object, Options, Parallel, World};
use anyjit_ir::{ContainerOp, HANDLE, Op};

const MAX_NESTING: u32 = 600;
/// Expressions and blocks evaluated, over all attempts.
const MAX_STEPS: u32 = 3_000_000;
/// Values of the IR, and expressions of the user's with each chain of calls that reaches them.
const MAX_KEPT: usize = 500_000;

pub(crate) type Action<'f, 'a> = dyn FnMut(&mut Evaluator<'a>, Val<'a>) -> Outcome<Val<'a>> + 'f;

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
    pub scopes: Scopes<'a>,
    pub regions: Regions,
    /// How deep evaluation is nested, which bounds the compiler's own stack.
    pub nesting: u32,
    /// Whether the generator expression that is about to be evaluated goes to something that takes all of it.
    pub is_consumed_whole: bool,
    /// The start and the stop of each counted loop around the current code.
    pub ranges: Vec<(Value, Value)>,
    pub overriding: Vec<Overriding>,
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

/// The ways in which a rule goes back into evaluation as a whole.
///
/// Evaluation is recursive: a conversion may raise, a handler runs statements, and those convert. Rules take such
/// steps through this trait, which `rules.rs` implements, so that their imports run one way.
pub(crate) trait Evaluate<'a> {
    /// Evaluates an expression. A value that is `None` on some paths raises on those.
    fn eval(&mut self, expr: &'a Expr) -> Outcome<Val<'a>>;

    /// Evaluates where a value that is `None` on some paths may stay so.
    fn eval_maybe(&mut self, expr: &'a Expr) -> Outcome<Val<'a>>;

    /// Runs a block of statements.
    fn run(&mut self, body: &'a [Stmt]) -> Outcome<()>;

    /// Assigns to a name, an item, an attribute or a pattern of them.
    fn assign(&mut self, target: &'a Expr, val: Val<'a>) -> Outcome<()>;

    /// Assigns to a variable.
    fn store(&mut self, name: &str, val: Val<'a>) -> Outcome<()>;

    /// Calls any value.
    fn call(&mut self, callee: &Val<'a>, arguments: impl Into<Arguments<'a>>) -> Outcome<Val<'a>>;

    /// Calls a primitive, or else gives the call its meaning from the method tables.
    fn call_object(&mut self, object: &Object, arguments: Arguments<'a>) -> Outcome<Val<'a>>;

    /// Calls a Python function, with a value for each of its parameters.
    fn call_function(&mut self, function: &Rc<Function<'a>>, vals: Vec<Val<'a>>) -> Outcome<Val<'a>>;

    /// Runs the first override that covers a call, if any does. `mismatch` says why one could not take it.
    fn call_override(
        &mut self,
        callee: &Object,
        arguments: &Arguments<'a>,
        among: Among,
        mismatch: &mut Option<String>,
    ) -> Outcome<Option<Val<'a>>>;

    /// Applies one of Python's comparisons.
    fn compare(&mut self, op: CmpOp, a: &Val<'a>, b: &Val<'a>) -> Outcome<Val<'a>>;

    /// Raises an exception on the paths where `holds` is false.
    fn fail_unless(&mut self, holds: Value, exception: Val<'a>) -> Outcome<()>;

    /// Does something with whichever member a union is.
    fn with_members(&mut self, union: &Union<'a>, action: &mut Action<'_, 'a>) -> Outcome<Val<'a>>;

    /// The same for whichever object, member of a variant or member of a union a value is.
    fn with_each(&mut self, val: &Val<'a>, action: &mut Action<'_, 'a>) -> Outcome<Val<'a>>;

    /// Asks a generator for an item from inside its own code, by a real call.
    fn advance_recursively(&mut self, generator: &Val<'a>) -> Outcome<Val<'a>>;

    /// Takes a value as one number, or refuses it.
    fn number(&mut self, val: &Val<'a>) -> Outcome<Number>;

    /// The elements of any string or `bytes`.
    fn codes_of(&mut self, val: &Val<'a>) -> Outcome<Array>;

    /// A value to print or format. An object becomes its own text, and the conversion is then done.
    fn shown(&mut self, val: Val<'a>, conversion: &mut Option<char>) -> Outcome<Val<'a>>;

    /// Converts a number or a union to the type of an operation. A Python number must fit.
    fn adapt_each(&mut self, val: &Val<'a>, dtype: DType) -> Outcome<Number>;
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
            scopes: Scopes::default(),
            regions: Regions::default(),
            nesting: 0,
            is_consumed_whole: false,
            ranges: Vec::new(),
            overriding: Vec::new(),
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

    pub fn frame(&self) -> &Frame<'a> {
        &self.scopes[self.scopes.current_index()]
    }

    pub fn frame_mut(&mut self) -> &mut Frame<'a> {
        let index = self.scopes.current_index();
        &mut self.scopes[index]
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

    /// Notes what is being evaluated, for messages and for the statements made from it.
    pub fn at(&mut self, node: &impl Ranged) {
        let index = self.scopes.current_index();
        let range = node.range();
        if self.scopes[index].code.syntax.is_none() {
            let owner = self.scopes.active_indices().rfind(|&frame| self.scopes[frame].code.syntax.is_some());
            if let Some(owner) = owner {
                self.scopes[owner].at = range;
            }
        }
        let frame = &mut self.scopes[index];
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
        if !wanted || !self.regions.is_serial() || self.placement.serial.contains(&self.b.loc) {
            Place::Serial
        } else if self.request.device && !self.placement.host.contains(&self.b.loc) {
            Place::Device
        } else {
            Place::Threads
        }
    }

    pub fn within<T>(&mut self, place: Place, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.regions.enter(place, self.b.loc);
        let result = evaluate(self);
        self.regions.leave(outer);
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
        if array == HANDLE {
            return self.b.emit_one(Op::Container(ContainerOp::Null), &[], ty);
        }
        let zero = self.b.int(0);
        self.b.alloc(array.dtype, &vec![zero; array.rank()])
    }

    pub fn path(&mut self, vals: Vec<Val<'a>>) -> Path<'a> {
        self.holes += 1;
        Path { hole: self.holes, vals }
    }

    /// A path that carries all the current frame's variables.
    pub fn path_with_vars(&mut self) -> Path<'a> {
        self.path(self.frame().vars.clone())
    }

    /// Whether the code that is being evaluated is the library's, and not the user's.
    pub fn is_in_library(&self) -> bool {
        self.frame().function.definition.library
    }

    /// Takes one step of evaluation. All of the evaluator's recursion passes through here.
    pub fn nested<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.nesting == MAX_NESTING {
            let cause = format!("calls and expressions nest more than {MAX_NESTING} deep here");
            return self.refuse(
                cause,
                "split the expression, or give a recursive function the same types at each depth",
            );
        }
        self.inference.steps += 1;
        if self.inference.steps > MAX_STEPS || self.b.value_count() + self.locations.count() > MAX_KEPT {
            return self.refuse_for(Cause::TooLarge);
        }
        self.nesting += 1;
        let result = evaluate(self);
        self.nesting -= 1;
        result
    }

    /// Whether the code being evaluated is the user's, and asks for Numba's types.
    pub fn follows_numba(&self) -> bool {
        self.scopes.depth() > 0 && self.options().widens && !self.is_in_library()
    }

    /// Refuses the innermost piece of the user's code that is being evaluated.
    pub fn refuse_for<T>(&self, cause: Cause) -> Outcome<T> {
        let trace = self
            .scopes
            .active()
            .rev()
            .filter(|frame| !frame.function.definition.library && frame.code.syntax.is_some())
            .map(|frame| (&frame.function.definition.source, frame.at));
        let mut refusal = Refusal::at(cause, trace);
        if let Some(frame) =
            self.scopes.active().next_back().filter(|frame| frame.function.definition.library)
        {
            refusal.note_library_code(&frame.function.definition.source, frame.at);
        }
        Err(Stop::Refused(refusal))
    }

    /// `refuse_for`, by a rule that has its own words.
    pub fn refuse<T>(&self, cause: impl AsRef<str>, help: impl AsRef<str>) -> Outcome<T> {
        self.refuse_for(Cause::Stated { cause: cause.as_ref().into(), help: help.as_ref().into() })
    }
}
