"""An override applies however its function is reached, or is refused when it is registered."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import anyjit
import numpy as np
import pytest
from anyjit import DeviceOnlyError, device_context, extending, njit, overlays, prange
from anyjit.overlays import MethodTable, audit, device_function
from hardware import device_under_test
from systems import LIBC

MARK = 77.0
VALUES = np.array([3.0, 4.0])


@pytest.fixture(params=["host", "opencl"])
def table(request):
    """A new table, laid over the place where regions run."""
    on_host = request.param == "host"
    table = MethodTable("test", overlays.host if on_host else overlays.gpu)
    with device_context("host" if on_host else device_under_test(), strict=True, overlay=table):
        yield table


@pytest.fixture
def on_host():
    table = MethodTable("test", overlays.host)
    with device_context("host", overlay=table):
        yield table


def in_region(function, a=VALUES):
    @njit(parallel=True, cache=False)
    def run(a):
        for _ in prange(1):
            result = function(a)
        return result

    return run(a.copy())


@dataclasses.dataclass
class Point:
    x: float

    @property
    def doubled(self):
        return 2 * self.x

    @functools.cached_property
    def cached(self):
        return self.x

    @classmethod
    def make(cls, x):
        return x

    @staticmethod
    def helper(x):
        return x

    def method(self):
        return self.x

    def __add__(self, other):
        return self.x

    def __rmul__(self, other):
        return self.x

    def __abs__(self):
        return self.x

    def __neg__(self):
        return self.x

    def __getitem__(self, index):
        return self.x

    def __call__(self):
        return self.x


@dataclasses.dataclass
class Corner(Point):
    pass


class Pair(NamedTuple):
    left: float
    right: float


class Settings:
    @property
    def rate(self):
        return 1.0

    def step(self):
        return 1.0


SETTINGS, OTHER_SETTINGS = Settings(), Settings()


def add_in_place(x):
    x += 1.0
    return x


def multiply_in_place(matrix):
    matrix @= matrix
    return matrix


def first_mapped(a):
    for x in map(abs, (a[0],)):
        return x


ROUTES = {
    "scalar subscript": (operator.getitem, lambda a: a[0]),
    "tuple subscript": (operator.getitem, lambda a: (1.0, 2.0)[0]),
    "record subscript": (operator.getitem, lambda a: Point(1.0)[0]),
    "in place": (operator.iadd, lambda a: add_in_place(a[0])),
    "in place by its plain operator": (operator.add, lambda a: add_in_place(a[0])),
    "in place by its ufunc": (np.add, lambda a: add_in_place(a[0])),
    "ufunc of +": (np.add, lambda a: a[0] + a[1]),
    "ufunc of a reflected *": (np.multiply, lambda a: 2 * a[1]),
    "ufunc of unary -": (np.negative, lambda a: -a[0]),
    "ufunc of >": (np.greater, lambda a: a[0] > 1),
    "ufunc of @": (np.matmul, lambda a: a @ a),
    "ufunc of @=": (np.matmul, lambda a: multiply_in_place(np.eye(2))[0, 0]),
    "ufunc of divmod": (np.divmod, lambda a: divmod(a[0], 2)),
    "ufunc of a square root by **": (np.power, lambda a: (a**0.5)[0]),
    "ufunc under reduce": (np.add, lambda a: np.add.reduce(a)),
    "ufunc under an extreme's reduce": (np.maximum, lambda a: np.maximum.reduce(a)),
    "ufunc under accumulate": (np.add, lambda a: np.add.accumulate(a)[1]),
    "literals": (operator.mul, lambda a: 2 * 3 + 0),
    "~ by its other name": (operator.inv, lambda a: ~a.size),
    "tuples +": (operator.add, lambda a: (1,) + a.shape),
    "record +": (operator.add, lambda a: Point(1.0) + 1),
    "record reflected": (operator.mul, lambda a: 2 * Point(1.0)),
    "record unary": (operator.neg, lambda a: -Point(1.0)),
    "record abs": (abs, lambda a: abs(Point(1.0))),
    "tuples ==": (operator.eq, lambda a: a.shape == (2,)),
    "in": (operator.contains, lambda a: a[0] in (1.0, 2.0)),
    "is": (operator.is_, lambda a: a is None),
    "is not": (operator.is_not, lambda a: a is not None),
    "not": (operator.not_, lambda a: not a[0]),
    "special method": (Point.__rmul__, lambda a: 2 * Point(1.0)),
    "__call__": (Point.__call__, lambda a: Point(1.0)()),
    "property": (Point.doubled, lambda a: Corner(1.0).doubled),
    "cached property": (Point.cached, lambda a: Point(1.0).cached),
    "property of a global": (Settings.rate, lambda a: SETTINGS.rate),
    "method": (Point.method, lambda a: Point(1.0).method()),
    "bound method": (SETTINGS.step, lambda a: SETTINGS.step()),
    "class method": (Point.make, lambda a: Point(1.0).make(1.0)),
    "class method object": (vars(Point)["make"], lambda a: Corner.make(1.0)),
    "static method object": (vars(Point)["helper"], lambda a: Point.helper(1.0)),
    "constructor": (Pair, lambda a: Pair(1.0, 2.0)),
    "anyjit type": (anyjit.float32, lambda a: np.float32(a[0])),
    "ufunc method": (np.add.reduce, lambda a: np.add.reduce(a)),
    "array method": (np.ndarray.sum, lambda a: a.sum()),
    "array property": (np.ndarray.T, lambda a: a.T),
    "built-in": (len, lambda a: len(a)),
}


WHOLE_ARRAYS = ("ufunc under accumulate", "ufunc of a square root by **")


@pytest.mark.parametrize("route", ROUTES)
def test_an_override_applies(table, route):
    function, use = ROUTES[route]
    table.device_override(function, consistent=False)(lambda *args: MARK)
    # A device cannot make an array of unknown size inside a region.
    assert (njit(use, cache=False)(VALUES) if route in WHOLE_ARRAYS else in_region(use)) == MARK


def test_a_wrapper_is_overridden_by_identity_and_a_partial_is_refused(on_host):
    cached = functools.cache(add_in_place)
    on_host.device_override(cached)(lambda x: MARK)
    assert njit(lambda x: cached(x))(0.0) == MARK
    with pytest.raises(TypeError, match="does not know this object by identity"):
        on_host.device_override(functools.partial(max, 1.0))(lambda x: MARK)


def test_map_in_a_loop_is_looked_up(on_host):
    on_host.device_override(map)(lambda function, items: (MARK,))
    assert in_region(first_mapped) == MARK


def test_stores_and_deletions_are_looked_up(on_host):
    @on_host.device_override(operator.setitem, consistent=False)
    def _(a: np.ndarray, index, value):
        a[index] = value + 100

    on_host.device_override(operator.delitem, consistent=False)(lambda items, at: items.append(at))

    @njit
    def change(a, items):
        a[0] = 1
        a[1] += 1
        a[2:] += 1
        del items[0]

    a, items = np.zeros(3), [5]
    change(a, items)
    assert (a.tolist(), items) == ([101, 101, 101], [5, 0])


def test_a_list_method_is_looked_up(on_host):
    on_host.device_override(list.append, consistent=False)(lambda items, item: items.extend([item, item]))

    @njit
    def build(x):
        items = [x]
        items.append(x + 1)
        return items

    assert build(1) == [1, 2, 2]


def test_an_override_sees_only_the_elements_under_a_mask(on_host):
    @on_host.device_override(operator.mul, consistent=False)
    def _(a: np.ndarray, b):
        return np.full(a.size, a.size * 1.0)

    @njit
    def scale(a, chosen):
        a[chosen] = a[chosen] * 2
        return a

    assert scale(np.zeros(3), np.array([True, False, True])).tolist() == [2, 0, 2]


def test_syntax_in_an_override_does_not_lead_back_to_it(table):
    table.device_override(np.true_divide, consistent=False)(lambda x, y: x / y + 10)
    table.device_override(np.multiply, consistent=False)(lambda x, y: x * y + 1)
    table.device_override(operator.getitem, consistent=False)(lambda a, at: a[at] - 1)
    assert in_region(lambda a: (a[0] * a[1], a[1] / 2)) == (7, 11.5)


def test_the_override_of_a_ufunc_leaves_pythons_numbers_alone(on_host):
    on_host.device_override(np.add, consistent=False)(lambda x, y: MARK)
    assert njit(lambda x: x + 1.0)(1.0) == 2


def test_the_override_of_a_bound_method_leaves_other_receivers_alone(on_host):
    for method in (np.add.reduce, SETTINGS.step, Point.make, np.maximum.reduce):
        on_host.device_override(method)(lambda *args: MARK)
    others = njit(lambda a: (np.multiply.reduce(a), OTHER_SETTINGS.step(), Corner.make(2.0)))
    assert others(VALUES) == (12, 1, 2) and audit(on_host) == []


@pytest.mark.parametrize(
    "function",
    [
        np.ndarray.__getitem__,
        float.__add__,
        np.ndarray.shape,
        np.float64.sum,
        np.dtype.itemsize,
        complex.real,
        VALUES.sum,
        [].append,
        Point(1.0).method,
        Point(1.0),
        Point.__eq__,
        Point.__init__,
        Pair.left,
        Pair._replace,
        np.ufunc.nin,
        anyjit.typed.List([1]).append,
        operator.truth,
        operator.concat,
        np.random.Generator.normal,
        np.random.default_rng(0).normal,
        LIBC.labs,
    ],
    ids=lambda function: getattr(function, "__name__", type(function).__name__),
)
def test_what_is_never_looked_up_is_refused(function):
    with pytest.raises(TypeError, match=r"(?s)cannot be overridden.*help"):
        MethodTable("test").device_override(function)(lambda *args: MARK)


def test_an_override_of_a_ufunc_that_could_never_apply_is_refused():
    def on_arrays(x: np.ndarray):
        return x

    for implementation, cause in [(on_arrays, "never given an array"), (lambda x, y: x, "1 inputs")]:
        with pytest.raises(TypeError, match=cause):
            MethodTable("test").device_override(np.sqrt)(implementation)


def test_annotations_narrow_every_kind_of_parameter(on_host):
    def which(*args, **kwargs):
        return 0

    def passed_on(function):
        return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))

    @on_host.device_override(which)
    def _(*values: np.float32, scale: int = None, **more: str):  # noqa: RUF013
        return 1

    @on_host.device_override(which)
    @passed_on
    def _(point: Point, items: Sequence, then: Callable):
        return 2

    @njit
    def calls(x):
        return [
            (which(x, x), which(x, scale=1), which(x, name="a"), which(Corner(1.0), (1,), lambda: 0)),
            (which(x, 1.0), which(x, scale=1.0), which(x, name=1), which(Corner(1.0), 1, lambda: 0)),
        ]

    assert calls(np.float32(1)) == [(1, 1, 1, 2), (0, 0, 0, 0)]


def test_a_generator_is_asked_about_a_call_with_a_closure(on_host):
    def apply(function):
        return 0.0

    on_host.device_override(apply, generated=True)(lambda function: lambda function: function())
    assert njit(lambda x: apply(lambda: x))(MARK) == MARK


def test_overrides_that_lead_back_to_themselves(on_host):
    on_host.device_override(np.sqrt, generated=True)(lambda x: np.sqrt)
    assert njit(lambda x: np.sqrt(x))(4.0) == 2
    on_host.device_override(np.sinh)(np.cosh)
    on_host.device_override(np.cosh)(np.sinh)
    with pytest.raises(anyjit.TypingError, match="nest more than"):
        njit(lambda x: np.sinh(x))(4.0)


def test_the_first_overload_is_asked_first():
    def pick(x):
        raise NotImplementedError

    @extending.overload(pick)
    def _(x):
        if not isinstance(x, anyjit.types.Integer):
            raise anyjit.TypingError("integers only")
        return lambda x: 1

    extending.overload(pick)(lambda x: lambda x: 2)
    assert njit(lambda: (pick(0), pick(0.0)))() == (1, 2)


def copy_row(row, out):
    out[:] = row


def clear(a):
    a[:] = 0


@pytest.mark.parametrize(
    "make",
    [
        lambda: njit(clear),
        lambda: njit(clear, parallel=False),
        lambda: njit("void(f8[:])")(clear),
        lambda: anyjit.guvectorize(["void(f8[:], f8[:])"], "(n)->(n)")(copy_row),
        lambda: anyjit.stencil(lambda a: a[0]),
    ],
    ids=["njit", "serial", "signature", "guvectorize", "stencil"],
)
def test_a_call_from_python_is_looked_up(table, make):
    function, a = make(), np.zeros(3)
    function(a)

    @table.device_override(function, consistent=False)
    def _(a):
        a[:] = MARK

    with device_context("host"):
        function(a)
    assert not a.any()
    function(a)
    assert (a == MARK).all()


def test_a_call_from_python_with_numbers_is_looked_up(table):
    compiled, callback = njit(lambda x, *more, k: x), anyjit.cfunc("f8(f8)")(lambda x: x)
    ufunc = anyjit.vectorize(["f4(f4)", "f8(f8)"])(lambda x: x)
    table.device_override(compiled)(lambda x, y, k: x + y + k)
    for function in (callback, ufunc):
        table.device_override(function)(lambda x: x + 1)
    assert (compiled(1, 2, k=3), callback(1.0), ufunc(1.0)) == (6, 2, 2)
    assert ufunc(VALUES).tolist() == ufunc(VALUES, dtype=np.float32).tolist() == [4, 5]


def test_an_override_for_devices_leaves_calls_on_the_host_as_they_were():
    ufunc = anyjit.guvectorize(["void(f8[:], f8[:])"], "(n)->(n)")(copy_row)
    overlays.device_override(ufunc)(lambda a: a)
    assert isinstance(ufunc(np.ones(2).view(np.recarray)), np.recarray)


def test_a_ufuncs_method_from_python_is_looked_up(table):
    one, other = (anyjit.vectorize(lambda x, y: x + y) for _ in range(2))
    table.device_override(one.reduce, consistent=False)(lambda a: MARK)
    assert (one.reduce(VALUES), other.reduce(VALUES)) == (MARK, 7)


def test_a_call_from_python_may_reach_device_functions(opencl):
    table, function = MethodTable("test", overlays.gpu), njit(lambda x: x)
    on_device = device_function(lambda x: x + 1)
    table.device_override(function)(lambda x: on_device(x))
    with device_context(opencl.device, overlay=table) as context:
        assert function(1) == 2 and context.kernel_launches == 1


def test_an_override_that_lacks_a_default_parameter_is_not_passed_by(on_host):
    function = njit(lambda x, scale=2: x * scale)
    on_host.device_override(function)(lambda x: MARK)
    with pytest.raises(anyjit.TypingError, match="every parameter"):
        function(1.0)


@pytest.mark.parametrize("place", ["host", "opencl"])
def test_a_launch_is_looked_up(place):
    table, kernel, a = MethodTable("test", overlays.gpu), anyjit.kernel(clear), np.zeros(2)

    @table.device_override(kernel, consistent=False)
    def _(a):
        a[anyjit.gpu.global_id()] = MARK

    with device_context("host" if place == "host" else device_under_test(), overlay=table):
        kernel[2](a)
    assert (a == MARK).all()


def test_an_overlay_applies_only_under_its_ancestors(opencl):
    def place(x):
        return 0

    @njit(parallel=True)
    def both():
        for _ in prange(1):
            inside = place(0)
        return place(0), inside

    own = anyjit.backends.installed()[opencl.device.backend].table
    other = overlays.cuda if own is overlays.amdgpu else overlays.amdgpu
    found = {}
    for parent in (None, overlays.base, overlays.host, overlays.gpu, own, other):
        table = MethodTable("top", MethodTable("middle", parent))
        table.parent.device_override(place, consistent=False)(lambda x: 1)
        for device in ("host", opencl.device):
            with device_context(device, overlay=table):
                found[parent] = found.get(parent, ()) + both()
    # Serial code and a region on the host, and then the same in the device's context.
    assert found == {
        None: (0, 0, 0, 1),
        overlays.base: (1, 1, 1, 1),
        overlays.host: (1, 1, 1, 0),
        overlays.gpu: (0, 0, 0, 1),
        own: (0, 0, 0, 1),
        other: (0, 0, 0, 0),
    }


def test_wrappers_keep_their_own_code(opencl):
    def plus_one(function):
        return functools.wraps(function)(lambda x: function(x) + 1)

    on_device = device_function(plus_one(device_function(lambda x: x)))
    compiled = plus_one(njit(lambda x: x))
    assert in_region(lambda a: (on_device(a[0]), compiled(a[0]))) == (4, 4)


def test_device_function_covers_every_function_of_a_class(opencl):
    @device_function
    class Fast:
        dtype = np.float32
        squared = anyjit.vectorize(lambda x: x * x)
        rate = property(lambda self: 2.0)
        cached = functools.cached_property(lambda self: 3.0)

    fast = Fast()
    for use in (lambda: fast.squared(1.0), lambda: fast.rate, lambda: fast.cached):
        with pytest.raises(DeviceOnlyError):
            use()
    assert Fast.dtype is np.float32
    assert in_region(lambda a: (Fast.squared(a[0]), fast.rate, fast.cached)) == (9, 2, 3)
