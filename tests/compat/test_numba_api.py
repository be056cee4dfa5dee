"""Numba's options, types, dispatcher attributes and extension API, under anyjit's own name."""

import collections
import inspect
import math

import anyjit
import numpy as np
import pytest
from anyjit import TypingError, config, extending, njit, typeof, types
from anyjit.compat import layout
from oracle import assert_same, check

SCALE = 2


def test_numbas_options_are_taken():
    options = {"inline": "always", "debug": False, "forceobj": False, "looplift": True, "nogil": True}
    assert njit(lambda x: x + 1, fastmath={"reassoc", "nsz"}, error_model="numpy", **options)(1) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forceobj": True}, "use `jit`"),
        ({"error_model": "c"}, "error_model is"),
        ({"inline": "often"}, "inline is"),
        ({"fastmath": {"quick"}}, "no flag 'quick'"),
        ({"locals": {"x": float}}, "gives x the type"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        njit(**options)


def test_signatures_list_what_was_compiled():
    f = njit(lambda a, n: a * n)
    assert f.signatures == []
    f(np.ones(2), 1), f(np.ones(2), np.int64(1)), f.compile("(float32, float32)")
    assert f.signatures == [(types.float64[::1], types.int64), (types.float32, types.float32)]
    assert "define" in f.inspect_llvm(f.signatures[0])
    assert list(f.inspect_asm()) == f.signatures
    assert njit("f8(f8)")(lambda x: x).nopython_signatures == [types.f8(types.f8)]
    assert list(inspect.signature(f).parameters) == ["a", "n"]


def test_recompile_reads_globals_and_options_again(monkeypatch):
    f = njit(lambda a, i: a[i] * SCALE, boundscheck=False, promotion="numba")
    a = np.arange(4)[:2]
    assert f(a, 1) == 2
    monkeypatch.setitem(globals(), "SCALE", 5)
    assert f(a, 1) == 2
    f.targetoptions["boundscheck"] = True
    f.recompile()
    assert f(a, 1) == 5
    with pytest.raises(IndexError):
        f(a, 2)


def test_signatures_with_optional_and_open_types():
    @njit("float64(float64, optional(float64), unicode_type)")
    def scaled(x, by, how):
        return x if by is None else x * by if how == "times" else x / by

    assert_same([scaled(3, None, ""), scaled(3, 2, "times"), scaled(3, 2, "over")], [3.0, 6.0, 1.5])
    assert_same(njit(lambda: scaled(3, 2, "times"))(), 6.0)


def test_a_number_type_converts_and_is_a_dtype():
    check(lambda x: (anyjit.float32(x), np.zeros(2, anyjit.uint16), np.ones(2).astype(types.int8)), 0.1)
    check(lambda dtype: np.zeros(2, dtype), anyjit.int16)


def test_typeof():
    assert typeof(1.0) == types.float64
    assert typeof(np.zeros((2, 2), "i2").T) == types.int16[::1, :]
    assert typeof((1, 2)) == types.UniTuple(types.int64, 2)
    assert typeof("text") == types.unicode_type
    assert anyjit.from_dtype(np.dtype("u1")) == types.uint8
    with pytest.raises(TypingError, match="class object"):
        typeof(object())


def test_disable_jit_gives_the_plain_function(monkeypatch):
    monkeypatch.setattr(config, "DISABLE_JIT", 1)
    assert njit(parallel=True)(test_typeof) is test_typeof


def test_overload_chooses_by_type():
    def size(x, empty=None):
        raise NotImplementedError

    @extending.overload(size)
    def of_arrays(x, empty=None):
        if isinstance(x, types.Array) and isinstance(empty, types.NoneType | None):
            return lambda x, empty=None: x.size

    @extending.overload(size, jit_options={"fastmath": True})
    def of_numbers(x, empty=None):
        if x in types.integer_domain:
            return lambda x, empty=None: -1

    assert njit(lambda a: (size(a), size(a, empty=None), size(3)))(np.ones(5)) == (5, 5, -1)
    with pytest.raises(NotImplementedError):
        njit(lambda: size(1.0))()


def test_an_overloads_error_is_the_refusal():
    def strict(x):
        return x

    @extending.overload(strict)
    def refuse(x):
        raise TypingError("strict takes nothing")

    with pytest.raises(TypingError, match="strict takes nothing"):
        njit(lambda: strict(1))()


def test_an_overload_that_raises_or_has_other_parameters_passes_to_the_next():
    def pick(*args):
        raise NotImplementedError

    def refuse(x):
        raise TypingError("not this one")

    for choose in (lambda x: lambda x: 1, lambda x, y: lambda x, y: 2, refuse):
        extending.overload(pick)(choose)
    assert njit(lambda: (pick(0), pick(0, 0)))() == (1, 2)


def test_an_overload_of_another_packages_ufunc_applies_to_elements():
    from scipy.special import loggamma

    extending.overload(loggamma)(lambda x: lambda x: math.lgamma(x))
    check(lambda a: loggamma(a), np.arange(1.0, 5), ulps=8, scale=1)


def test_methods_and_attributes_can_be_added():
    extending.overload_method(types.Array, "last_but")(lambda a, n: lambda a, n: a[-1 - n])
    extending.overload_attribute(types.Array, "middle")(lambda a: lambda a: a[len(a) // 2])
    assert njit(lambda a: (a.last_but(1), a.middle))(np.arange(5)) == (3, 2)


def test_register_jitable_keeps_the_function_and_its_options():
    @extending.register_jitable(promotion="numba")
    def twice(x: "any number"):  # noqa: F722
        return x + x

    assert inspect.isfunction(twice)
    assert njit(lambda x: twice(x))(np.uint8(200)) == 400


def test_what_is_left_out_is_refused_by_name_at_use():
    @extending.lower_builtin(abs)
    def popcount(context, x):
        pass

    class Model(extending.models.StructModel):
        pass

    for use, message in [
        (njit(lambda: popcount(1)), "lower_builtin, a part of Numba's extension types(.|\n)*overload"),
        (njit(lambda: extending.models.StructModel(1)), "models, a part of Numba's extension types"),
        (lambda: anyjit.cuda.cg.this_grid(), "cuda.cg is not supported.*\n.*keep to kernels"),
    ]:
        with pytest.raises(TypingError, match=message):
            use()


def test_an_argument_of_an_extension_type_is_refused_as_one():
    class Interval:
        def __init__(self):
            self.ends, self.width = iter(()), 2.0

    class Ragged(frozenset):
        _numba_type_ = None

    @extending.typeof_impl.register(Interval)
    def typeof_interval(value, context):
        pass

    for function, value in (lambda x: x.ends, Interval()), (lambda x: len(x), Ragged()):
        with pytest.raises(TypingError, match=f"{type(value).__name__} is one of Numba's extension types"):
            njit(function, cache=False)(value)
    assert njit(lambda x: x.width, cache=False)(Interval()) == 2


def test_every_module_of_the_layout_can_be_made():
    assert [layout.module(name).__name__ for name in layout._MODULES] == list(layout._MODULES)


def test_a_subclass_is_a_plain_array_only_under_numbas_rules():
    class Labelled(np.ndarray):
        pass

    a = np.arange(3).view(Labelled)
    assert_same(njit(lambda a: a + 1, promotion="numba")(a), np.arange(1, 4))
    with pytest.raises(TypingError, match="array subclass"):
        njit(lambda a: a)(a)
    assert njit(lambda a: a.sum(), promotion="numba")(np.ma.array([1, 2], mask=[0, 1])) == 1


def test_disable_compile_and_diagnostics(capsys):
    f = njit(lambda a: a + 1, parallel=True)
    f(np.ones(3))
    f.parallel_diagnostics(level=4)
    assert "a + 1" in capsys.readouterr().out
    f.disable_compile()
    with pytest.raises(TypingError, match="no signature"):
        f(np.ones(3, int))


def test_helpers_in_compiled_code():
    from anyjit.compat.everyday import to_fixed_tuple, tuple_setitem

    @njit
    def use(a, count):
        anyjit.set_num_threads(count)
        return (
            anyjit.get_num_threads(),
            np.zeros(1, typeof(a[0])),
            tuple_setitem(to_fixed_tuple(a, 2), count, 7),
        )

    before = anyjit.get_num_threads()
    try:
        assert_same(use(np.arange(3), 1), (1, np.zeros(1, int), (np.int64(0), np.int64(7))))
    finally:
        anyjit.set_num_threads(before)


def test_signatures_from_the_types_of_values():
    Point = collections.namedtuple("Point", "x y")
    values = (Point(1, 2.0), np.ones(2, "f8,i4"), anyjit.typed.List([3]))
    f = njit(types.float64(*map(typeof, values)))(
        lambda point, rows, items: point.y + rows["f1"][0] + items[0]
    )
    assert f(*values) == 6
    assert typeof(values[0]).fields == ("x", "y")
    assert typeof(values[2]) == types.ListType(types.int64)
