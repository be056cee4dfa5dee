"""Structured arrays and their records, against NumPy."""

import anyjit
import numpy as np
import pytest
from anyjit import njit, prange
from oracle import check

FIELDS = [("id", "i4"), ("mass", "f8"), ("at", "f4", (2,)), ("tag", [("on", "?"), ("code", "u2")])]
PACKED, ALIGNED = np.dtype(FIELDS), np.dtype(FIELDS, align=True)


def particles(dtype, shape=6):
    made = np.zeros(shape, dtype)
    made["id"], made["mass"], made["at"] = np.arange(made.size).reshape(shape), 1.5, (1, 2)
    return made


def by_record(a):
    total = 0.0
    for at, each in enumerate(a):
        each["mass"] += at
        each["at"][1] = each["mass"] * each[0]
        each["tag"]["code"] = 7 * at
        total += float(each["at"].sum())
    a[0] = a[-1]
    a[1] = (9, 0.5, 3, (True, 2))
    return total, a[2], a[::2], len(a), a.shape, a.size, a.dtype


def by_field(a):
    a["mass"] *= 2
    a["mass"][1:] = a["id"][:-1] + 0.25
    a["id"][2] += 40
    a["at"][:, 0] = np.sqrt(a["mass"])
    return a["mass"].sum(), a["id"], a[a["id"] > 3], a["tag"]["on"][1]


def made_here(a):
    out, twin = np.zeros((2, len(a)), dtype=a.dtype), a.copy()
    twin["id"] = 5
    out[1] = twin
    out[0, 1]["mass"] = np.zeros(1, PACKED)[0]["mass"] + 3
    return out, np.zeros_like(a)


@pytest.mark.parametrize("dtype", [PACKED, ALIGNED], ids=["packed", "aligned"])
@pytest.mark.parametrize("function", [by_record, by_field, made_here])
@pytest.mark.parametrize("step", [1, -2])
def test_a_structured_array_behaves_as_in_numpy(function, dtype, step):
    ours, theirs = particles(dtype, 12), particles(dtype, 12)
    for actual, expected in zip(
        njit(function, cache=False)(ours[::step]), function(theirs[::step]), strict=True
    ):
        assert type(actual) is type(expected) and np.array_equal(actual, expected)
    assert np.array_equal(ours, theirs)


def test_fields_are_attributes_too_and_a_record_is_a_view():
    @njit(cache=False, parallel=True)
    def weigh(a, first):
        for i in prange(len(a)):
            a[i].mass += a[i].id
        first.id = -1
        return a.mass[3]

    a = particles(ALIGNED).view(np.recarray)
    assert weigh(a, a[0]) == 4.5
    assert (a.id[0], a.mass.tolist()) == (-1, [1.5, 2.5, 3.5, 4.5, 5.5, 6.5])


def test_records_may_lie_at_any_distance():
    outer = np.zeros(3, [("inner", [("id", "i4"), ("mass", "f8")]), ("flag", "u1")])
    outer["inner"]["id"] = 1, 20, 300
    assert njit(lambda a: a["id"].sum(), cache=False)(outer["inner"]) == 321


def test_dtypes_with_other_offsets_do_not_share_cached_code():
    def read(a):
        return a[0]["x"]

    for names in ("xy", "yx"):
        a = np.array([(1.0, 2.0)], [(name, "f8") for name in names])
        assert njit(read)(a) == a[0]["x"]


@pytest.mark.parametrize(
    ("function", "cause"), [(lambda a: a["speed"], "no field `speed`"), (lambda a: np.sort(a), "structured")]
)
def test_what_a_structured_array_cannot_do_is_refused(function, cause):
    with pytest.raises(anyjit.TypingError, match=cause):
        njit(function, cache=False)(particles(PACKED))


@pytest.mark.parametrize("align", [False, True])
def test_a_record_is_a_sequence_of_its_fields(align):
    def unpack(table):
        total = 0.0
        for tag, mass in table:
            total += tag * mass
        return total, len(table), len(table[0]), len(table.dtype), tuple(table[1]), max(table[1])

    check(
        unpack,
        np.array([(1, 2.5), (3, 4.5), (5, 6.5)], np.dtype([("tag", "i4"), ("mass", "f8")], align=align)),
    )


def test_a_returned_record_keeps_its_padded_dtype():
    dtype = np.dtype([("tag", "i1"), ("mass", "f8")], align=True)
    record = np.ones(2, dtype)[1]
    for given in record, record.copy():
        returned = njit(lambda record: record)(given)
        assert returned.dtype == dtype and returned == given


def test_a_record_has_the_class_of_its_own_arrays_items():
    first = njit(lambda records: records[0])
    plain = np.zeros(2, [("only", "f8")])
    for records in plain.view(np.recarray), plain:
        assert type(first(records)) is type(records[0])
