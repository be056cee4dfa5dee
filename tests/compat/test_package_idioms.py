"""What packages for Numba were found to rely on."""

import anyjit
import numpy as np
import pytest
from anyjit import TypingError, extending, njit, typed, types
from anyjit.compat import layout


def test_any_module_imports_and_only_use_is_refused():
    assert all(map(layout.has, ["numba.core.serialize", "numba.np.ufunc_db", "numba.cpython.unicode"]))
    assert not layout.has("numba.np.ufunc.tbbpool")
    layout.module("numba.core.caching").CacheImpl._locator_classes.insert(0, "a locator")

    @extending.typeof_impl.register(int)
    @extending.typeof_impl.register(float)
    def type_of(value, context):
        pass

    with pytest.raises(TypingError, match="typeof_impl"):
        type_of(1, None)
    with pytest.raises(TypingError, match="no attribute `shape`"):
        njit(lambda x: x.shape, cache=False)(1.0)


def test_an_overload_may_call_the_compiled_form_of_its_function():
    def twice(x):
        return 2 * x

    compiled = njit(twice)
    extending.overload(twice)(lambda x: lambda x: compiled(x) + 1)
    assert njit(lambda x: twice(x))(4) == 9


def test_an_overloads_signature_has_the_inferred_result():
    f, row = njit(lambda a: a.sum()), types.float32[::1]
    f.compile((row,))
    assert f.overloads[row,].signature == types.float32(row)


def test_a_loop_can_be_added_to_a_ufunc():
    halve = anyjit.vectorize(lambda x: x / 2)
    assert halve(np.arange(3)).dtype == np.float64
    halve.add("int64(int64)")
    code = np.dtype(np.int64).char
    assert (halve(np.arange(3)).tolist(), halve.types) == ([0, 0, 1], [f"{code}->{code}"])


def test_an_address_is_a_number_only_under_numbas_rules():
    def second(a):
        return a.ctypes.data + a.strides[0]

    a = np.arange(3.0)
    assert njit(second, promotion="numba")(a) == second(a)
    with pytest.raises(TypingError, match="address is not a number"):
        njit(second)(a)


def test_a_time_comes_back_under_numbas_rules():
    day = np.datetime64("2020-01-01")
    assert repr(njit(lambda day: np.max(day), promotion="numba")(day)) == repr(day)


def test_a_chunk_size_may_be_set_in_compiled_code():
    @njit(parallel=True)
    def total(count):
        found = 0
        with anyjit.parallel_chunksize(2):
            for i in anyjit.prange(count):
                found += i
        return found

    assert total(5) == 10


def test_typed_lists_of_samples_and_of_an_array_with_no_axes():
    @njit
    def nested(a):
        rows = typed.List.empty_list(typed.List.empty_list(types.int64))
        rows.append(typed.List(a))
        return rows[0][0]

    assert nested(np.array(7)) == typed.List(np.array(7))[0] == 7


def test_a_signature_may_have_an_array_of_records():
    a = np.array([(1.5,)], [("x", "f8")])
    assert njit((types.Array(anyjit.from_dtype(a.dtype), 1, "A"),))(lambda a: a[0]["x"])(a) == 1.5
