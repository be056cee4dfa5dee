"""The operations that the compiler itself implements. The rest of the library is built on these.

Arguments go by position. None of them checks what NumPy would, unless it says so. A *shape* or an *index*
is a tuple of integers, and an index is in range.
"""

# Types.


def as_dtype(spec):
    """The dtype that a class, a string or a dtype names. An unsupported one is refused."""


def result_type(*operands):
    """`np.result_type` of numbers, arrays and dtypes. Python's numbers are weak."""


def is_array(value):
    """`isinstance(value, np.ndarray)`."""


def is_number(value):
    """Whether this is one of Python's numbers or of NumPy's scalars."""


def is_python(value):
    """Whether this is one of Python's own numbers."""


def is_constant(value):
    """Whether this is a real number that is known at compile time."""


def is_under(dtype, cls):
    """Whether a dtype is one of a NumPy scalar class, such as `np.floating`."""


def is_instance(value, classes):
    """`isinstance`."""


def class_of(value):
    """`type`."""


def describe(value):
    """A value's type in words, for a refusal."""


# Numbers.


def cast(x, dtype):
    """Converts to a NumPy scalar as `astype` does."""


def convert(x, dtype):
    """Converts an operand to a NumPy scalar. A Python number that does not fit raises."""


def stored(x, dtype):
    """Converts as storing into an array does, with its checks."""


def to_python(x):
    """The Python number of the same kind. Large `uint64` values wrap if the user's integers do."""


def whole_part(x):
    """`int` of a real float."""


def large_as_floats(x):
    """For a constant beyond 64 bits, the nearest float64 and what that lacks. For other numbers, `None`."""


def require_to_fit(condition):
    """Unless this holds or the user's integers wrap, raises the error for an `int` that does not fit."""


def bitcast(x, dtype):
    """The same bits as another real type of the same size."""


def make_complex(real, imag):
    """A NumPy complex number with the width of the float `real`."""


def unary(name, x):
    """One of abs, sqrt, floor, ceil, trunc, rint, leading_zeros and count_ones, in the type of `x`."""


def binary(name, x, y):
    """One of these, in the type of `x`, to which `y` is cast.

    div and rem truncate, and take an integer divisor of 0 as 1. shl and shr take their count modulo the
    width. min and max propagate NaN. sum, product, least and greatest may be
    re-associated. There is also copysign.
    """


def fma(x, y, z):
    """`x * y + z` with one rounding."""


def select(condition, x, y):
    """One of two numbers, without a branch, in the type of their sum."""


def libm(name, rare, usual, *operands):
    """If `rare`, the platform's function of this name, which C and OpenCL must both have; else `usual`."""


# Numbers whose type may differ by path. `result_type` gives the widest, and other primitives take each type.


def split(function, *args):
    """`function(*args)`, compiled once for each type that the arguments may have."""


def either(condition, x, y):
    """`x if condition else y`, without a branch if they are numbers."""


def widened(x):
    """A number, or each in a tuple, in its widest type. It raises if a value would change."""


def with_value(x, value):
    """`x`, which is known to equal this other number. Code that needs it in that dtype then uses that."""


def always_fits(x, dtype):
    """Whether a dtype is known to hold the number `x` exactly, whichever type it has."""


def is_one_integer(x):
    """Whether `x` has one type, or is an integer of one dtype but for constant integers and infinities."""


def dtype_by_value(x):
    """The dtype of an array of this number. For an `int` that may reach 2**63, the user's call is split."""


def has_several_types(x):
    """Whether this is such a number, or a tuple that holds one."""


def have_same_types(x, y):
    """Whether two values are of one type, or may be of the same several."""


# Arrays.


def alloc(shape, dtype):
    """A C-contiguous array that is not initialised."""


def generate(shape, element):
    """The array of `element(index)`, which must not write. It fuses into its readers, and may be a region."""


def generate_spread(shape, element):
    """`generate`, which uses threads even in a function without `parallel`, as matrix products do."""


def assign(target, element, is_chosen=None):
    """Stores `element(index)` all over the target, as if each were computed first. It may be a region.

    With `is_chosen`, an element for which `is_chosen(index)` is false is not stored to.
    """


def reduce(shape, identity, step, combine, ordered):
    """Folds `step(accumulator, index)` over a shape. An accumulator is a number, or a tuple of them.

    It may be a region: chunks start from the identity and are joined by `combine(earlier, later)`, which must
    be commutative unless `ordered` is set.
    """


def each(shape, step):
    """Calls `step(index)` for every index. No call may touch what another writes. It may be a region."""


def spread(shape, step):
    """`each`, which uses threads even in a function without `parallel`, as matrix products do."""


def read(array, index):
    """One element."""


def write(array, index, value):
    """Casts and stores one element."""


def element(operand, index):
    """The element of an array that is broadcast to the index's shape, or a number itself."""


def checked_index(index, extent, axis):
    """An index wrapped from the end, with NumPy's `IndexError` unless the user has opted out."""


def broadcast_shapes(*shapes):
    """The common shape, with NumPy's `ValueError` if there is none."""


def permute(array, order):
    """The view whose axis `k` is the array's axis `order[k]`. The order is a constant."""


def restride(array, offset, shape, strides, dtype):
    """Any window on an array's memory, or with no strides a C-contiguous one. An array seen so is not fused.

    Strides count the parts of `dtype`, so a dense complex axis has stride 2, and so does the offset.
    """


def strides(array):
    """Its strides, in the units of `restride`."""


def layout(array):
    """What is known at compile time: "C", "F", or "A" for any strides."""


def stride_ranks(array):
    """For each axis a constant that sorts as its stride does, or 0 for an extent of 1. `None` if unknown."""


def are_in_c_order(*arrays):
    """Whether it is known that each array's strides fall from its first axis to its last."""


def guesses_order(*arrays):
    """Whether a result of these is made in C order for now, since theirs is known only at run time."""


def as_guess(array):
    """A new array that is in C order for that reason."""


def as_window(array, is_in_c_order):
    """A result of `restride` whose axes may overlap, and whether its strides are sure to fall."""


def require_unmarked(value):
    """Raises if this array, or one in this tuple, stands for the vector that NumPy makes of an empty list."""


def forget_order(array):
    """Says that a window with strides of its own is made of this array, and may be in its order."""


def is_writable(array):
    """Whether a store to it is allowed."""


def check_writable(array, message):
    """Raises `ValueError(message)` if the array is read-only."""


def read_only(array):
    """The same array, refusing writes."""


# Named operations, which the passes see as one statement. `ir/named.rs` says what each means, and
# `lowering()` must do just that. An `operator` is "add", "sub", "mul", "min" or "max".


def elementary(name, function, x):
    """`function(x)`, which is NumPy's function of this name for a float."""


def scan(operator, axis, target, source, lowering):
    """Running results along a constant axis."""


def scatter(operator, target, values, indices, lowering):
    """Combines values into elements. `indices` has an array for each axis."""


def filter(target, mask, source, lowering):
    """The elements that a mask chooses."""


def concat(axis, target, sources, lowering):
    """Arrays joined along a constant axis."""


def pad(mode, target, source, widths, value, lowering):
    """An array with a border, which has these widths in front. Only a constant border has a `value`."""


def contract(target, a, b, lowering):
    """`a @ b`, for two axes or more on each side."""


# The language.


def refuse(cause, remedy):
    """Stops the compile with a `TypingError` at the user's line. F-strings show constants, or else types."""


def known(number):
    """The integer, which is refused unless it is a constant."""


def index(number):
    """An integer as a Python `int` of 64 signed bits. Anything else is refused."""


def truth(value):
    """`bool`."""


def length(value):
    """The length of a tuple, list, dict, string, range or sequence."""


def keys(mapping):
    """A dict's keys, as a tuple."""


def attribute(value, name, *default):
    """`getattr` with a constant name."""


def has_attribute(value, name):
    """`hasattr` with a constant name."""


def iterable(value):
    """What a `for` loop goes over: a tuple or list, a range, or a sequence."""


def sequence(count, item, step=None):
    """The items `item(0)`, `item(1)` and so on, made as a loop asks for them. The library may index it.

    With `step`, a loop calls `step(0)`, `step(1)` and so on instead. That gives each item in a tuple, and
    then `None`. The other two may then be `None`.
    """


def step_of(items):
    """A sequence's `step`, or `None`."""


def make_range(*bounds):
    """`range`."""


def make_prange(*bounds):
    """`prange`."""


def make_slice(*bounds):
    """`slice`."""


def make_tuple(items):
    """The items of an iterable whose length is a constant."""


def is_flat_list(value):
    """Whether this is a list whose length is not a constant."""


def flat_list_parts(items):
    """Its length, its storage and a sample item. Storage is an array for each number in the sample."""


def sample_for(*items):
    """Zeros of a type that can stand for all these in a flat list, or `None` if none can hold them."""


def encoded(item, sample):
    """The numbers that stand for an item in a flat list with this sample, nested as its columns are."""


def decoded(numbers, sample):
    """Undoes `encoded`."""


def make_flat_list(length, storage, sample):
    """The list with these parts."""


def print_line(*items):
    """`print`, which also takes its keywords."""


def in_region():
    """Whether this code is in a parallel region."""


def in_kernel():
    """Whether this code is in a region on a device."""


def offloads():
    """Whether an array expression here would be a kernel."""


def may_thread():
    """Whether an array expression here would be a region."""


def routine(name, outputs, *operands):
    """Calls the host runtime's routine of this name, which no kernel can do.

    It writes the first `outputs` operands, which must be arrays that the caller has just made. An array is
    passed as words: its buffer, its address, its extents and its strides. A complex number is two words.
    """


def follows_numba():
    """Whether the function has `promotion="numba"`."""


def sets_float_errors():
    """Whether the function reaches `set_float_errors` anywhere."""


def set_float_errors():
    """Says that which floating-point errors are raised is known only at run time."""


def math_raises():
    """Whether `math` and `cmath` raise their errors in the user's function."""


def stay_on_host():
    """Says that the work here has no form for the device, which is a fallback."""


def is_fastmath():
    """Whether the user's function has `fastmath`."""


def option(name):
    """A registered option's value."""


def draw(stream):
    """In a `prange` loop, the key, the iteration and the count of its next draw in place of a stream's."""


def service(name, *integers):
    """Calls the host's runtime. `primitives/surroundings.rs` in anyjit-front lists the names."""


# Containers. A position must hold an item.


def new_container(kind, *sample):
    """An empty "list", "dict" or "set". Its items have the sample's type, or else the one that they need."""


def is_container(value):
    """Whether this is a list, dict, set or generator in the runtime's memory."""


def boxed(value):
    """A container. For a plain list or dict, the function is specialised again with it made as one."""


def is_typed(container):
    """Whether anything is ever stored in it."""


def sample_of(container):
    """Zeros and empty things, of the type of its items."""


def item_at(container, position):
    """One item."""


def store_at(container, position, item):
    """Replaces one of a list's items."""


def insert_at(container, position, item, count=1):
    """Adds an item to a list, and after it `count - 1` places to store to. The position may be its length."""


def put(container, item):
    """Adds an item to a dict or a set, or replaces the one that has its key."""


def find(container, key):
    """The position of a key, or -1."""


def state_of(table):
    """A number that changes whenever the keys of a dict or a set do.

    For a list it is negative if that was passed in as a `typed.List`.
    """


def method(container, name, *integers):
    """Calls the runtime: position, last_position, identity, remove, clear or discard."""


def advance(generator):
    """Its next item in a tuple, or `None`."""


def revive(stopped):
    """The generator that one of Python's `Generator` objects describes."""


def any_layout(array):
    """The same array, with nothing known of its strides."""


def is_same_item(a, b):
    """`a is b or a == b`, as containers compare their items."""


def was_passed(value):
    """Whether this may be an object that came from Python, and must go back as that very object."""


def is_record(value):
    """Whether this is a structured array or one of its records."""


def is_array_stand_in(value):
    """Whether this is one of the records of `stand_ins/arrays`."""


# C.


def call_address(address, result, *operands):
    """Calls a C function whose result has this dtype, or is `None`. An array is passed as its address."""


def call_python(address, request):
    """Has Python put a `Request` together, and then calls the C function that runs it. Gives its `int`."""


def users_variables():
    """A dict of the numbers and arrays in the innermost function of the user's."""


def borrow(address, shape, dtype):
    """The C-contiguous array at an address."""


# Explicit kernels.


def work_groups(extents, sizes, body, shared_bytes=None):
    """Calls `body()` on the device for each work-item, in groups of these sizes, which divide the extents."""


def launch_memory():
    """The vector of `shared_bytes` bytes that the group shares."""


def call_bound(function, values):
    """Calls a function as Python does, with one value for each of its parameters."""


def is_overridden(function, *args):
    """Whether the user's override covers such a call, so that no shortcut may pass the function by."""


def call_override(function, args, keywords):
    """In a tuple, the result of the user's override that covers this call from Python. With none, `None`."""


def work_item(name, dimension):
    """global_id, local_id, group_id, global_size or local_size."""


def barrier():
    """Waits for the whole group, and makes its stores visible."""


def fence():
    """Keeps this work-item's accesses to memory in order, as the whole device sees them."""


def collective(name, *operands):
    """shuffle, ballot or barrier, as in the IR's `Collective`. Not all of the group need reach it."""


def local_array_at_launch(count, dtype):
    """`local_array`, with a length under 2**56 that the host can compute before the launch."""


def local_array(count, dtype):
    """A vector of constant length that the group shares."""


def private_array(count, dtype):
    """A vector of constant length in the work-item's own memory."""


def atomic(name, array, index, *operands):
    """add, min, max, and, or, xor, exchange or compare_exchange, on one element. Gives its old value."""


def device_has(what):
    """Whether a region here could use "float64", or "large groups" of 256. The host can.

    It has neither "a GPU's schedule" nor "narrowed floats", where Python's floats are single precision.
    """


# Objects, and the dicts that are records. A name is a constant.


def is_object(value):
    """Whether this is an instance of an ordinary class."""


def new_object(cls, attributes):
    """An instance with a plain dict's items for its attributes. No `__init__` runs."""


def set_attribute(value, name, new):
    """`setattr`."""


def set_own_attribute(value, name, new):
    """`object.__setattr__`."""


def special_method(value, name):
    """The function that its class has by this name, if the user wrote it, and else `None`."""


def is_variant(value):
    """Whether its class is one of several, and is known only at run time."""


def with_member(value, function):
    """Calls the function on a variant, as an instance of whichever class it has."""


def is_atomic(value):
    """Whether this is a function, a class or the like, of which a copy is the thing itself."""


def has_fields(value):
    """Whether `copy_fields` takes it: an object, a dataclass, a named tuple or a dict that is a record."""


def copy_fields(value, convert):
    """A new one of the same type, with what a function makes of each field."""


def empty_like(container):
    """A new container whose items have the same type."""


def identity_of(value):
    """A number that no other container or object has, or `None` for a plain value."""


def new_dict(pairs):
    """An empty dict and false, or if its values need several types, a record with these pairs and true."""


def is_record_dict(value):
    """Whether this is such a record. It is no container to the primitives above."""


def field_names(record):
    """All the keys that it may have."""


def field_tag(record, name):
    """0 if the key is absent, the constant -1 if it never is, and otherwise a number that gives its order."""


def read_field(record, name):
    """The value of a key that is present."""


def store_field(record, name, value):
    """Adds a key, or replaces its value."""


def delete_field(record, name):
    """Removes a key that is present."""


# Strings and bytes.


def codes(text):
    """A string's code points as a read-only `uint32` vector, or the `uint8` elements of `bytes`."""


def from_codes(vector):
    """Undoes `codes`. Nothing may store to the vector afterwards."""


def as_numpy_text(text):
    """A new string or `bytes` as the scalar that an array of text gives."""


def is_numpy_text(value):
    """Whether this is known to be such a scalar."""


def is_literal(value):
    """Whether this is a constant string."""


def code_points(literal):
    """Those of a constant string, as a tuple of constants."""


def summary_of(text):
    """What `summarise` gave for a string that is an argument, or `None` for any other."""


def make_field(value, conversion, spec):
    """The text of a replacement field, which is formatted when it is needed. The conversion may be empty."""
