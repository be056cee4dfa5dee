//! Where the front end calls into the library, which is Python in the `anyjit.lib` package.
//!
//! Syntax that has no meaning built in here gets it from one of these modules.

/// What the names of the library's objects start with.
pub const LIBRARY: &str = "anyjit.lib.";

#[derive(Clone, Copy)]
pub(crate) struct Module(&'static str);

pub(crate) const KERNELS: Module = Module("api.kernels");

pub(crate) const TYPED: Module = Module("api.typed");

pub(crate) const ASSIGNMENT: Module = Module("arrays.assignment");

pub(crate) const ELEMENTWISE: Module = Module("arrays.elementwise");

pub(crate) const PREDICATES: Module = Module("arrays.predicates");

pub(crate) const RECORDS: Module = Module("arrays.records");

pub(crate) const SHAPING: Module = Module("arrays.shaping");

pub(crate) const CONTAINERS: Module = Module("python.containers");

pub(crate) const GENERATORS: Module = Module("python.generators");

pub(crate) const INTEGERS: Module = Module("python.integers");

pub(crate) const ITERATORS: Module = Module("python.iterators");

pub(crate) const LISTS: Module = Module("python.lists");

pub(crate) const MIXED: Module = Module("python.mixed");

pub(crate) const MODULAR: Module = Module("python.modular");

pub(crate) const OBJECTS: Module = Module("python.objects");

pub(crate) const RECORD_DICTS: Module = Module("python.record_dicts");
pub(crate) const STATEMENTS: Module = Module("python.statements");
pub(crate) const DISPATCH: Module = Module("stand_ins.arrays.dispatch");
pub(crate) const FORMATTING: Module = Module("text.formatting");
pub(crate) const BLOCKS: Module = Module("outside.blocks");
pub(crate) const OUTSIDE: Module = Module("outside.standard");
pub(crate) const FLOAT_ERRORS: Module = Module("numerics.float_errors");
pub(crate) const SEARCHING: Module = Module("text.searching");
pub(crate) const TEXT: Module = Module("text.operators");
pub(crate) const OPERATORS: Module = Module("python.operators");

/// The class that a generator has in Python.
pub(crate) const SUSPENDED: &str = "anyjit._calling._generators.Generator";

/// The class of a call that is made afresh each time that its items are needed, such as a dict's view.
pub(crate) const DEFERRED: &str = "anyjit._calling._generators.Deferred";

/// What stands for the pool of a program's strings among its hidden arguments.
pub(crate) const POOL: &str = "anyjit._compiler._reads.POOL";

/// The same, with a byte for each code point. A `bytes` constant is in the pool as Latin-1.
pub(crate) const BYTE_POOL: &str = "anyjit._compiler._reads.BYTE_POOL";

/// The base of the classes whose one instance has a module's globals for its attributes.
pub(crate) const NAMESPACE: &str = "anyjit._compiler._plans.Namespace";

/// The class of a context manager that does nothing in compiled code.
pub(crate) const ERROR_STATE: &str = "anyjit.lib.numerics.float_errors.ErrorState";
pub(crate) const NO_CONTEXT: &str = "anyjit.lib.python.statements.NoContext";

/// The class of what `super()` gives: the class to go on from, and the instance.
pub(crate) const SUPER: &str = "anyjit.lib.python.objects.Super";

/// What the names of the classes start with that stand in for others, such as `functools.partial`.
pub const STAND_INS: &str = "anyjit.lib.stand_ins.";

/// The same for those that stand in for arrays, their scalars and their dtypes.
pub(crate) const ARRAY_STAND_INS: &str = "anyjit.lib.stand_ins.arrays.";

/// The class that stands in for `np.ma.masked`.
pub(crate) const MASKED: &str = "anyjit.lib.stand_ins.arrays.masked.MaskedConstant";

/// The class of a C pointer, whose first field is its address.
pub(crate) const POINTER: &str = "anyjit._compiler._foreign.Pointer";

/// The class that stands for the exception which the Python caller is handling.
pub(crate) const CURRENT_EXCEPTION: &str = "anyjit._compiler._reports.CurrentException";

/// The class that stands for the `OverflowError` of an `int` that does not fit.
pub(crate) const INTEGER_OVERFLOW: &str = "anyjit._compiler._reports.IntegerOverflow";

/// The class in which an `int` beyond 64 bits comes from Python, whose one field is its text.
pub(crate) const LARGE_INTEGER: &str = "anyjit._compiler._objects.LargeInteger";

/// The class that stands for what a signal's handler has raised.
pub(crate) const INTERRUPTION: &str = "anyjit._compiler._reports.Interruption";

/// The class of an exception's cause and context.
pub(crate) const CHAIN: &str = "anyjit._compiler._reports.Chain";

/// The function that tries a format on a class.
pub(crate) const FORMAT_ERROR: &str = "anyjit._compiler._reports.format_error";

/// What the names of the classes of structured arrays and dtypes start with.
pub(crate) const RECORD_CLASSES: &str = "anyjit._compiler._records.";

/// What users call the thing that one of the library's classes stands in for.
pub(crate) fn public_name(class: &str) -> Option<&'static str> {
    Some(match class.strip_prefix("anyjit.")? {
        "lib.arrays.properties.Flags" => "ndarray.flags",
        "lib.arrays.flat.FlatIterator" => "ndarray.flat",
        "lib.random.generator.Generator" => "np.random.Generator",
        "lib.api.stencils.Window" => "stencil argument",
        "lib.stand_ins.arrays.encoded.Encoded" => "times, float16 or byte-swapped numbers",
        "lib.stand_ins.arrays.encoded.EncodedType" | "lib.stand_ins.arrays.text.TextType" => "dtype",
        "lib.stand_ins.arrays.text.TextArray" => "array of text",
        "lib.stand_ins.arrays.masked.Masked" => "masked array",
        "lib.stand_ins.arrays.masked.MaskedConstant" => "np.ma.masked",
        "_compiler._records.Records" => "structured array",
        "_compiler._records.RecordType" => "structured dtype",
        "_calling._generators.Deferred" => "dict view",
        "_calling._generators.Generator" => "generator",
        _ => return None,
    })
}

/// Whether one of the library's functions handles the user's numbers as Python does, and not as NumPy's elements.
pub(crate) fn passes_values_on(function: &str) -> bool {
    const PREFIXES: [&str; 6] = [
        "anyjit.lib.python.",
        "anyjit.lib.stand_ins.collections.",
        "anyjit.lib.stand_ins.functions.",
        "anyjit.lib.stand_ins.iterators.",
        "anyjit.lib.scalars.math.prod",
        "anyjit._calling._generators.",
    ];
    PREFIXES.iter().any(|prefix| function.starts_with(prefix))
}

impl Module {
    pub fn name_of(self, function: &str) -> String {
        format!("{LIBRARY}{}.{function}", self.0)
    }
}

/// The class of what compiled code asks Python to call.
pub const PYTHON_REQUEST: &str = "anyjit._calling._python_calls.Request";
