"""What was passed in comes back as itself, and what a call did not store to is untouched."""

import collections
import copy
import dataclasses
import enum
import functools
import heapq
import math

import anyjit
import numpy as np
import pytest
from anyjit import njit
from oracle import check, walk

Point = collections.namedtuple("Point", "x stock")


@dataclasses.dataclass
class Depot:
    x: float
    stock: int


@dataclasses.dataclass(frozen=True)
class Site:
    x: float
    stock: int


class Colour(str, enum.Enum):  # noqa: UP042
    RED = "red"
    BLUE = "blue"


class Name(str):
    pass


def objects_in(value):
    return [item for _, item in walk(value) if type(item) not in (int, float, bool, str, type(None))]


def check_identity(function, *args):
    """Compares with the plain function which of the objects that were passed in is at each place."""
    check(function, *args)
    places = []
    for each in function, njit(function, cache=False):
        own = copy.deepcopy(args)
        before = objects_in(own)
        numbers = {id(item): at for at, item in reversed(list(enumerate(before)))}
        after = [each(*own), list(own)]
        places.append([numbers.get(id(item)) for item in objects_in(after)])
    assert places[1] == places[0]


def by_position(items, k):
    return items[0], items[1]


def by_index(items, k):
    return items[k]


def by_a_join(items, k):
    return items[0] if k < 0 else items[1]


def by_a_loop(items, k):
    best = None
    for at, item in enumerate(items):
        if at <= k:
            best = item
    return best


def by_min(items, k):
    return min(items[1:], key=lambda item: k), max(items, key=lambda item: k)


def by_sorted(items, k):
    return sorted(items, key=lambda item: k, reverse=True)


def by_a_new_list(items, k):
    found = []
    for at in range(k):
        found.append(items[at])
    return found


def by_a_dict(items, k):
    return dict(enumerate(items))[k]


def keep(item, k):
    return item if k == 0 else keep(item, k - 1)


def by_recursion(items, k):
    return keep(items[1], k)


def each_of(items):
    yield from items


def by_a_generator(items, k):
    return list(each_of(items))


def by_a_swap(items, k):
    items[0], items[k] = items[k], items[0]


def by_removal(items, k):
    del items[1]
    items.pop(k)


def by_a_list_of_pairs(items, k):
    pairs = [(k - at, items[at]) for at in range(k)]
    return pairs.pop()[1]


ROUTES = [
    *(by_position, by_index, by_a_join, by_a_loop, by_min, by_sorted, by_a_new_list, by_a_dict),
    *(by_recursion, by_a_generator, by_a_swap, by_removal, by_a_list_of_pairs),
]
KINDS = {
    "dataclass": lambda: Depot(1.5, 2),
    "named tuple": lambda: Point(1.5, 2),
    "tuple": lambda: (1.5, [2][0]),
    "array": lambda: np.ones(2),
    "list": lambda: [1.5, 2.5],
    "str": lambda: Name("depot"),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("kind", KINDS)
def test_equal_objects_are_told_apart(route, kind):
    make = KINDS[kind]
    for count in 4, 12:
        check_identity(route, [make() for _ in range(count)], 2)


def test_a_record_that_is_made_is_a_new_object():
    def equal_or_same(depot, same):
        return depot if same else Depot(depot.x, depot.stock)

    for same in True, False:
        check_identity(equal_or_same, Depot(1.0, 2), same)


def test_the_parts_of_an_argument_are_themselves():
    check_identity(
        lambda pair, table: (pair[1], table["b"], table), (1, Depot(1.0, 2)), {"a": 1, "b": (2, 3)}
    )
    check_identity(lambda items: items, [1, "two"])
    check_identity(lambda pair, span: (tuple(pair), span), (1.5, 2), range(3))
    check_identity(lambda items: (items[:], list(items)), [1.0, 2.0])
    check_identity(lambda a, b, n: a if n else b, [1.0], [2.0, 3.0], 1)


def test_keys_are_themselves_and_are_found_by_value():
    def look(table):
        table[Site(1.0, 2)] += 1
        table[Site(5.0, 5)] = 0
        return list(table), max(table, key=lambda site: site.x)

    check_identity(look, {Site(1.0, 2): 1, Site(9.0, 2): 2})


def test_a_path_starts_with_the_tuple_that_was_passed():
    def walk_down(start):
        path = [start]
        while path[-1][0] > 0:
            path.append((path[-1][0] - 1, 0))
        return path

    check_identity(walk_down, (3, 4))


def test_a_heap_keeps_its_entries():
    check_identity(lambda heap: heapq.heappushpop(heap, (5.0, 1)), [(1.0, at) for at in range(12)])


HOME = Depot(0.0, 1)
DEPOTS = [Depot(1.0, 1), Depot(1.0, 1)]


def test_a_global_is_the_object_that_it_is_now(monkeypatch):
    @njit
    def choose(k, default=Point(1.0, 2)):  # noqa: B008
        return HOME if k < 0 else DEPOTS[k], default

    assert choose(-1)[0] is HOME and choose(1)[0] is DEPOTS[1]
    assert choose(0)[1] is choose.py_func.__defaults__[0]
    for x in 0.0, 2.0, 3.0:
        monkeypatch.setitem(globals(), "HOME", Depot(x, 1))
        assert choose(k=-1)[0] is HOME


def test_a_compiled_generator_yields_what_it_was_given():
    @njit
    def twice(first, others):
        yield first
        yield from others
        yield first

    first, others = Depot(1.0, 2), [Depot(1.0, 2) for _ in range(12)]
    assert list(map(id, twice(first, others))) == list(map(id, [first, *others, first]))


def test_a_record_is_itself_after_work_on_a_device(opencl):
    @njit(parallel=True)
    def scale(a, depot):
        return a * depot.x, depot

    depot = Depot(2.0, 1)
    assert scale(np.ones(4), depot)[1] is depot
    assert scale(anyjit.to_device(np.ones(4), opencl.device), depot)[1] is depot


def test_a_subclass_of_str_stays_one():
    def show(colour, n):
        print(colour, f"{colour}", str(colour), colour == "red")
        return colour if n else "red", Colour.BLUE

    for n in 0, 1:
        check_identity(show, Colour.RED, n)
        check(lambda a, b, n: (Colour.RED is (a if n else b), a is b), Colour.RED, Colour.BLUE, n)
        check(lambda colour, text: colour is text, Colour.RED, "red")
    check_identity(lambda table: list(table), {Name("a"): 1, Colour.RED: 2})


class Metres(float):
    def __repr__(self):
        return f"{float(self)} m"


class Count(int):
    pass


class Ratio(float, enum.Enum):
    HALF = 0.5
    WHOLE = 1.0


LIMIT = Metres(9.0)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("cls", [Metres, Count])
def test_a_subclass_of_a_number_stays_itself(route, cls):
    for count in 4, 12:
        check_identity(route, [cls(at) for at in range(count)], 2)


def test_a_subclass_computes_as_the_plain_number():
    def use(x, n, a):
        print(x, f"{x}", isinstance(x, Metres), type(x) is float)
        return x + 0, +x, abs(x), float(x), int(x), x * a, max(x, n), min(x, n), x if n else 0.5, x * 1

    for x in Metres(2.0), Count(2), Ratio.HALF:
        check_identity(use, x, 1, np.ones(2, np.float32))
    assert njit(lambda: LIMIT)() is LIMIT
    check(lambda ratio: (ratio.value, ratio is Ratio.HALF, Ratio.WHOLE), Ratio.HALF)


def test_equal_numbers_with_attributes_are_not_mixed_up():
    lengths = [Metres(1.0), Metres(1.0)]
    lengths[0].label, lengths[1].label = "width", "height"
    with pytest.raises(anyjit.TypingError, match="cannot tell which"):
        njit(lambda lengths: lengths[1])(lengths)


def test_a_subclass_of_str_with_its_own_methods_is_refused():
    class Loud(str):
        def lower(self):
            return self

    with pytest.raises(anyjit.TypingError, match="`lower` of its own"):
        njit(lambda text: text.lower())(Loud("A"))


@pytest.mark.parametrize(
    "function",
    [
        lambda a: (a[:] is a, a[...] is a, a.T is a, a.ravel() is a, a[:] is a[:]),
        lambda a: (np.asarray(a) is a, np.atleast_1d(a) is a, np.ascontiguousarray(a) is a, a.real is a),
        lambda a: (a, a[:], a.T, a.reshape(-1), np.asarray(a), a[0 : a.size]),
    ],
)
def test_a_view_is_another_object(function):
    check_identity(function, np.ones(3))


def test_a_structured_array_is_itself():
    records = np.zeros(3, [("x", float)])
    assert njit(lambda a: a)(records) is records


def test_items_that_were_not_stored_to_stay_the_same_objects():
    @njit
    def change(items, table, members):
        items[1] = 0.5
        items.insert(5, 0.25)
        table[1000] = 0.5
        members.add(0.5)

    items = [at + 0.125 for at in range(12)]
    table, members, before = {1000 + at: item for at, item in enumerate(items)}, set(items), list(items)
    change(items, table, members)
    for after in items, table.values(), members:
        assert {id(item) for item in before[2:]} <= {id(item) for item in after}


def test_a_key_that_is_added_again_moves_to_the_end():
    def move(table):
        table[1] = table.pop(1)
        table[3] += 1
        del table[4]
        table[9] = 0

    check(move, {key: key for key in range(6)})


def test_zeros_are_one_key_that_keeps_its_first_sign():
    def count(a, table):
        for x in a:
            table[x] = table.get(x, 0) + 1
        return set(a), {(x, 1): x for x in a}, [math.copysign(1, x) for x in table]

    for dtype in np.float64, np.float32:
        for zero in 0.0, -0.0:
            check(count, np.array([zero, 2, -zero], dtype), {dtype(1): 0})
            check(count, np.array([zero], dtype), {dtype(-zero): 0})


def test_none_is_the_default_dtype():
    for dtype in np.float64, np.float32:
        check(lambda a: (a.dtype == None, None != a.dtype), np.ones(1, dtype))  # noqa: E711


@dataclasses.dataclass
class Body:
    mass: float
    gravity = 10.0
    drag = 1.0

    def weight(self):
        return self.mass * self.gravity * self.drag

    @functools.cached_property
    def double(self):
        return 2 * self.mass


def body_with(**attributes):
    body = Body(2.0)
    vars(body).update(attributes)
    return body


LANDER = body_with()


def test_an_instances_attribute_wins_over_its_classs(monkeypatch):
    weigh = njit(lambda body: body.weight() + LANDER.gravity)
    for body in Body(2.0), body_with(gravity=1.5), body_with(drag=0.5, note="unread"), Body(2.0):
        monkeypatch.setattr(LANDER, "gravity", body.drag)
        assert weigh(body) == weigh.py_func(body)
    for count in 2, 12:
        bodies = [Body(1.0), body_with(gravity=1.5), body_with(drag=0.5)] * count
        check_identity(lambda bodies: (min(bodies, key=Body.weight), bodies[0] == bodies[1]), bodies)
    check_identity(lambda a, b, n: (a if n else b if n < 0 else Body(1.0)).weight(), Body(1.0), bodies[1], 1)
    check(lambda a, b: a == b, Body(2.0), bodies[1])
    check(lambda body: body.double, body_with(double=7.0))
    check(lambda body: body.weight(), body_with(weight=lambda: 3))


def test_an_attribute_that_is_no_field_is_not_taken_for_missing():
    @dataclasses.dataclass
    class Tagged:
        x: float

    tag_of = njit(lambda item: getattr(item, "tag", 0))
    item = Tagged(1.0)
    assert tag_of(item) == 0
    item.tag = 1
    with pytest.raises(anyjit.TypingError, match="declare it as a field"):
        tag_of(item)


def test_a_property_that_hides_a_field_is_not_an_item():
    class Doubled(Point):
        @property
        def x(self):
            return 2 * self[0]

    check(lambda point: (point.x, point[0], point.stock), Doubled(1.0, 2))


class Measure(float):
    __slots__ = ("unit",)


def test_equal_numbers_with_slots_are_not_taken_for_each_other():
    plain, metres = Measure(1), Measure(1)
    metres.unit = "m"
    with pytest.raises(anyjit.TypingError, match="equal instances"):
        njit(lambda a, b, k: a if k else b, cache=False)(plain, metres, 0)
