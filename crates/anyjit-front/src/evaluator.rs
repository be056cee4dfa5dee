//! The evaluator's state, and its view of the world. Other files add its rules, one topic each.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::{Builder, Const, Exit, Loc, Place, Type, Value};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

use crate::calls::recursion::Recursion;
use crate::calls::tables::DeviceCall;
use crate::collections::generators::Running;
use crate::collections::inference::{Inference, Origin};
use crate::flow::joins::Path;
use crate::language::failures::Try;
use crate::language::reports::Reports;
use crate::syntax::code::Code;
use crate::syntax::source::Syntax;
use crate::value::Val;
use crate::{
    Answer, Constant, Definition, Form, Leak, Locations, Object, Options, Override, Placement, Question,
    Refusal, Request, World,
};

/// Why evaluation did not reach the next statement.
pub(crate) enum Stop {
    /// Control left, and the current block ends with this exit.
    Left(Exit),
    Refused(Refusal),
}

pub(crate) type Outcome<T> = Result<T, Stop>;

type Made<'a> = (Rc<[Val<'a>]>, Vec<Origin>);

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
    pub returns: Vec<Path<'a>>,
    pub loops: Vec<Jumps<'a>>,
    pub generator: Option<Rc<Running>>,
}

/// The `break` and `continue` statements met so far in a loop, each with all the frame's variables.
#[derive(Default)]
pub(crate) struct Jumps<'a> {
    pub breaks: Vec<Path<'a>>,
    pub continues: Vec<Path<'a>>,
}

pub(crate) struct Evaluator<'a> {
    pub world: &'a mut dyn World,
    pub request: &'a Request,
    pub placement: &'a Placement,
    pub locations: &'a mut Locations,
    pub definitions: &'a Arena<Arc<Definition>>,
    pub b: Builder,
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
    /// How many overrides are running. What they reach, the host has its own way to do.
    pub overriding: u32,
    pub device_call: Option<DeviceCall>,
    /// The device regions that have no host form.
    pub pinned: FxHashSet<Loc>,
    /// Global arrays, and the hidden parameters that hold them.
    pub hidden: Vec<(Object, Value)>,
    /// In an explicit kernel, its ids and sizes.
    pub work_item: Option<Vec<Value>>,
    /// Where work on whole arrays has no form for the device.
    pub stays_on_host: Vec<Loc>,
    pub holes: u32,
    pub leaks: Vec<Leak>,
    pub reports: Reports,
    pub tries: Vec<Try<'a>>,
    /// The exceptions whose handlers are running.
    pub handling: Vec<Val<'a>>,
    /// Loop-carried values that began as Python numbers and took a narrow type.
    pub narrowed: FxHashSet<Value>,
    /// The lists that must not change, by address. Holding each keeps its address its own.
    pub shared: FxHashMap<*const Val<'a>, Rc<[Val<'a>]>>,
    /// Where plain lists and dicts were made, by address as above.
    pub origins: FxHashMap<*const Val<'a>, Made<'a>>,
    pub inference: &'a mut Inference,
    pub narrowing: BTreeMap<Loc, String>,
    pub recursion: Recursion,
    pub overrides: FxHashMap<(u32, bool), Rc<[Override]>>,
    pub functions: FxHashMap<u32, Rc<Function<'a>>>,
    pub inner_code: FxHashMap<(u32, TextRange), Rc<Code<'a>>>,
    pub imports: FxHashMap<String, Object>,
}

impl AsMut<Builder> for Evaluator<'_> {
    fn as_mut(&mut self) -> &mut Builder {
        &mut self.b
    }
}

impl<'a> Evaluator<'a> {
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
        if let Some(object) = self.imports.get(name) {
            return Ok(object.clone());
        }
        let Some(Val::Object(object)) = self.look_up(Question::Import(name.into()))? else {
            return self.refuse(format!("{name} cannot be imported"), "check the installation");
        };
        self.imports.insert(name.into(), object.clone());
        Ok(object)
    }

    pub fn constant(&mut self, constant: &Constant) -> Outcome<Val<'a>> {
        if !constant.arrays.is_empty() && self.recursion.is_active() {
            return self
                .refuse("a recursive function cannot read a global array", "pass the array as an argument");
        }
        let (mut bits, mut arrays, hidden) = (constant.bits.iter(), constant.arrays.iter(), &mut self.hidden);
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
        if let Some(function) = self.functions.get(&object.id) {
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
        self.functions.insert(object.id, function.clone());
        Ok(function)
    }

    /// A value that stands in where nothing will read it.
    pub fn placeholder(&mut self, ty: Type) -> Value {
        let Type::Array(array) = ty else { return self.b.zero(ty.dtype()) };
        let zero = self.b.int(0);
        self.b.alloc(array.dtype, &vec![zero; array.rank()])
    }
}

pub(crate) const SEE_THE_LIST: &str =
    "docs/supported.md lists what is; compute this outside the function and pass the result in";

fn freeze(val: Val<'_>) -> Val<'_> {
    match val {
        Val::Array(array) => Val::Array(crate::value::Array { frozen: true, ..array }),
        Val::Group(group, items) => Val::group(group, items.iter().cloned().map(freeze)),
        other => other,
    }
}
