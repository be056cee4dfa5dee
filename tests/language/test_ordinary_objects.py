"""Instances of ordinary classes, dataclasses and namespaces: passed, made, changed and returned."""

import abc
import argparse
import copy
import dataclasses
import functools
import gc
import logging
import types
import weakref

import anyjit
import numpy as np
import pytest
from anyjit import InterpreterWarning, TypingError, jit, njit, prange
from oracle import check, compare


class Field:
    damping = 0.5

    def __init__(self, n):
        self.u = np.linspace(0, 1, n)
        self.t = 0
        self.history = []

    @property
    def energy(self):
        return (self.u**2).sum()

    @property
    def clock(self):
        return self.t

    @clock.setter
    def clock(self, value):
        if value < 0:
            raise ValueError("time runs forwards")
        self.t = value

    def step(self):
        self.u = self.u * self.damping
        self.t += 0.25
        self.history.append(self.energy)


class Driven(Field):
    def __init__(self, n, force):
        super().__init__(n)
        self.force = force

    def step(self):
        super().step()
        self.u += self.force


class Point:
    __slots__ = ("x", "y")

    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

    def __repr__(self):
        return f"<{self.x}, {self.y}>"


class Node:
    def __init__(self, key):
        self.key, self.left, self.right = key, None, None

    def insert(self, key):
        if key < self.key:
            if self.left is None:
                self.left = Node(key)
            else:
                self.left.insert(key)
        elif self.right is None:
            self.right = Node(key)
        else:
            self.right.insert(key)


class Link:
    def __init__(self, value, after=None):
        self.value, self.after = value, after


@dataclasses.dataclass
class State:
    t: float = 0.0
    seen: list = dataclasses.field(default_factory=list)
    names: list = dataclasses.field(default_factory=list)


def run(field, steps):
    for _ in range(steps):
        field.step()
    return field.energy


@pytest.mark.parametrize("field", [Field(5), Driven(5, 0.125)], ids=["base", "subclass"])
def test_methods_change_their_object(field, mode):
    compiled = njit(run, cache=False, **mode)
    for steps in (0, 3):
        compare(compiled, field, steps, ulps=4)


def test_an_object_is_made_and_returned():
    def simulate(n):
        field = Driven(n, 0.5)
        run(field, 2)
        return field, field

    check(simulate, 4, ulps=4)


def test_njit_on_a_method_and_a_bound_method_as_a_callback():
    class Spring:
        def __init__(self, k):
            self.k, self.calls = k, 0

        @njit(cache=False)
        def force(self, x):
            self.calls += 1
            return -self.k * x

    spring = Spring(2.0)
    assert spring.force(3.0) == -6.0
    assert njit(lambda f: f(1.0) + f(2.0), cache=False)(spring.force) == -6.0
    assert spring.calls == 3


def test_only_the_attributes_that_are_used_must_compile():
    def total(box, verbose):
        if verbose is not None:
            return box.log.level
        return box.a.sum()

    box = types.SimpleNamespace(a=np.ones(3), log=logging.getLogger(), other={1, "two"})
    compiled = njit(total, cache=False)
    assert compiled(box, None) == 3
    box.log = object()
    assert compiled(box, None) == 3
    with pytest.raises(TypingError, match=r"object for `box\.log`"):
        compiled(box, True)


def test_two_names_for_one_object_stay_one():
    def bump(a, b, others):
        a.t += 1
        b.t *= 10
        for other in others:
            other.t += a.t
        return a.t, a is b, a == b, others[0]

    one, other = Field(2), Field(2)
    compiled = njit(bump, cache=False)
    compare(compiled, one, one, [one, other])
    compare(compiled, one, other, [other] * 20)


def test_after_a_failure_an_object_holds_what_python_would_have_left():
    def advance(field, times):
        for time in times:
            field.clock = time
            field.step()

    assert isinstance(check(advance, Field(3), np.array([1.0, 2.0, -1.0, 5.0]), ulps=4), ValueError)


def test_attributes_come_and_go():
    def churn(field, n):
        had = hasattr(field, "extra")
        if n > 0:
            field.extra = n
        field.damping += 1
        if n > 1:
            del field.t
        return had, getattr(field, "extra", None), field.damping, field.t

    compiled = njit(churn, cache=False)
    for n in (0, 1, 2):
        compare(compiled, Field(2), n)


def test_slots_operators_and_printing():
    def centre(points):
        total = Point(0, 0)
        for point in points:
            total = total + point
        print(total, f"{total!r}")
        return total

    check(centre, [Point(float(at), 1) for at in range(12)])


def test_a_tree_is_built_passed_and_grown():
    def grow(root, keys):
        for key in keys:
            root.insert(key)
        return root

    def height(node):
        return 0 if node is None else 1 + max(height(node.left), height(node.right))

    tree = check(lambda keys: grow(Node(50), keys), [30, 70, 20, 10, 40, 90, 95, 99, 60])
    check(grow, tree, [35, 1, 65])
    assert check(height, tree) == 5


def test_a_long_chain_and_a_ring_need_no_deep_stack():
    @njit(cache=False)
    def chain(n):
        dropped = None
        for at in range(n):
            dropped = Link(at, dropped)
        head = None
        for at in range(n):
            head = Link(at + dropped.value, head)
        return head

    @njit(cache=False)
    def close(head):
        node, count = head, 1
        while node.after is not None:
            node, count = node.after, count + 1
        node.after = head
        return count

    head = chain(200_000)
    assert close(head) == 200_000
    node = head
    for _ in range(200_000):
        node = node.after
    assert node is head
    # Python's own deallocation is safe at any depth only once the ring is open.
    head.after = None


def test_objects_are_keys_by_their_identity():
    def distinct(nodes):
        return len(set(nodes))

    first, second = Link(1), Link(1)
    assert check(distinct, [first, second] * 6) == 2


def test_dataclasses_are_assigned_to_and_have_factories():
    def log(state, x):
        state.t += x
        state.seen.append(state.t)
        fresh = State(t=x)
        fresh.names.append("new")
        fresh.seen.append(1.5)
        return fresh, State(state.t) == State(x)

    check(log, State(), 0.5)


def test_a_frozen_dataclass_raises_as_in_python():
    @dataclasses.dataclass(frozen=True)
    class Settings:
        rate: float

    def change(settings):
        settings.rate = 2.0

    assert isinstance(check(change, Settings(1.0)), dataclasses.FrozenInstanceError)


def test_namespaces():
    check(
        lambda options: types.SimpleNamespace(n=options.n + 1, a=np.zeros(2)),
        argparse.Namespace(n=1),
        wider=False,
    )


def test_hooks_on_attributes_and_cached_properties():
    class Watched:
        def __init__(self):
            object.__setattr__(self, "stores", 0)

        def __setattr__(self, name, value):
            object.__setattr__(self, "stores", self.stores + 1)
            object.__setattr__(self, name, value)

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            return -1

        @functools.cached_property
        def first(self):
            return self.stores

    def use(watched):
        watched.a = 1
        before = watched.first
        watched.a += 1
        return before, watched.first, watched.missing

    check(use, Watched())


def test_objects_that_iterate_and_are_called():
    class Countdown:
        def __init__(self, n):
            self.n = n

        def __iter__(self):
            return self

        def __next__(self):
            if self.n == 0:
                raise StopIteration
            self.n -= 1
            return self.n

    class Wrapper:
        def __init__(self, items):
            self.items = items

        def __iter__(self):
            yield from self.items

        def __call__(self, x):
            return x * len(self.items)

    check(lambda count: (next(count), [x * 2 for x in count], next(count, None)), Countdown(4))
    check(lambda a: [Wrapper(a)(x) for x in Wrapper(a)], np.arange(3.0))


def test_a_list_of_several_classes():
    class Layer(abc.ABC):
        @abc.abstractmethod
        def forward(self, x): ...

    class Scale(Layer):
        def __init__(self, by):
            self.by = by

        def forward(self, x):
            self.last = x
            return x * self.by

    class Clip(Layer):
        def forward(self, x):
            return np.maximum(x, 0)

    def apply(layers, x):
        for layer in layers:
            x = layer.forward(x)
        return x, [isinstance(layer, Scale) for layer in layers]

    check(apply, [Scale(2), Clip(), Scale(np.arange(3.0))], np.array([-1.0, 1.0, 2.0]))


def test_an_objects_arrays_are_threaded_and_offloaded(mode):
    def relax(grid, steps):
        for _ in range(steps):
            for i in prange(1, len(grid.u) - 1):
                grid.v[i] = (grid.u[i - 1] + grid.u[i + 1]) * grid.weight
            grid.u, grid.v = grid.v, grid.u

    grid = types.SimpleNamespace(u=np.linspace(0, 1, 50) ** 2, v=np.zeros(50), weight=0.5)
    check(relax, grid, 3, **mode)


COUNT = 0
SHARED = Field(2)


def test_globals_and_global_objects_are_assigned(monkeypatch):
    monkeypatch.setitem(globals(), "COUNT", 0)
    monkeypatch.setitem(globals(), "SHARED", Field(2))

    def peek():
        return COUNT + SHARED.t

    @njit(cache=False)
    def tick(field):
        global COUNT
        COUNT += 1
        SHARED.t += 10
        field.t += 100
        return peek()

    assert (tick(SHARED), tick(Field(2))) == (111, 122)
    assert (COUNT, SHARED.t) == (2, 120)


def test_dicts_with_a_type_for_each_key():
    def report(state, a, n):
        state["t"] += 0.5
        state["u"] = state["u"] * 2
        result = {}
        if n:
            result["late"] = "yes"
        result["mean"], result["sorted"], result["late"] = a.mean(), np.sort(a), "no"
        if n > 1:
            del state["t"]
            state["t"] = state.pop("name") == "x"
        return result, [{"i": at, "row": a[at:]} for at in range(n)], list(result), len(state)

    compiled = njit(report, cache=False)
    for n in range(3):
        compare(compiled, {"t": 0.0, "u": np.ones(2), "name": "x"}, np.array([2.0, 1.0]), n)


def test_containers_of_their_own_kind_and_of_functions():
    def trie(words):
        root = {}
        for word in words:
            node = root
            for letter in word:
                node = node.setdefault(letter, {})
        return root

    def queue(n):
        steps = [np.sin]
        for at in range(n):
            steps.append(np.cos if at % 2 else np.sqrt)
        return [step(0.25) for step in steps]

    check(trie, ["car", "cat", "do"])
    check(queue, 3, ulps=2)


def test_a_jitclass_converts_its_fields():
    @anyjit.jitclass([("total", anyjit.float32), ("count", anyjit.int64)], cache=False)
    class Mean:
        def __init__(self):
            self.total = self.count = 0

        def add(self, x):
            self.total += x
            self.count += 1

        @property
        def value(self):
            return self.total / self.count

    mean = Mean()
    mean.add(0.1)
    assert type(mean.total) is np.float32
    assert njit(lambda m: (m.add(0.3), m.value)[1], cache=False)(mean) == pytest.approx(0.2)
    assert mean.count == 2


def test_a_class_with_compiled_methods_is_collected():
    class Passing:
        @njit(cache=False)
        def get(self):
            return self.x

    instance = Passing()
    instance.x = 1
    assert instance.get() == 1
    reference = weakref.ref(instance)
    del instance
    gc.collect()
    assert reference() is None


class Sharing:
    def __init__(self, state):
        self.__dict__ = state


def through_another(p, q):
    p.x = 5
    return q.x


def through_vars(p, attributes):
    p.x = 5
    return attributes["x"]


def into_vars(p, attributes):
    attributes["x"] = 5
    return p.x


@pytest.mark.parametrize(
    ("function", "second"),
    [
        (through_another, Sharing),
        (
            lambda p, others: through_another(p, others[8]),
            lambda state: [*(Sharing({"x": 0}) for _ in range(8)), Sharing(state)],
        ),
        (through_vars, lambda state: state),
        (into_vars, lambda state: state),
        (lambda p, dicts: into_vars(p, dicts[0]), lambda state: [state]),
    ],
)
def test_a_dict_that_is_reached_in_two_ways_is_refused_if_it_may_change(function, second):
    compiled, state = njit(function, cache=False), {"x": 1}
    assert compiled(Sharing({"x": 1}), second({"x": 2})) == function(Sharing({"x": 1}), second({"x": 2}))
    with pytest.raises(TypingError, match="one `__dict__` in two ways"):
        compiled(Sharing(state), second(state))
    assert state == {"x": 1}
    with pytest.warns(InterpreterWarning):
        assert jit(function, cache=False)(Sharing(state), second(state)) == 5


def test_a_shared_dict_can_be_read_and_one_object_passed_twice():
    state = {"x": 1}
    p = Sharing(state)
    assert njit(lambda p, q, d: p.x + q.x + d["x"], cache=False)(p, Sharing(state), state) == 3
    assert njit(through_another, cache=False)(p, p) == 5


def copies_of(items):
    made = [copy.copy(each) for each in items] + [copy.deepcopy(each) for each in items]
    for each in made:
        each.b += 1
        each.added = 0
    return made


@pytest.mark.parametrize("orders", [["zba"], ["zba", "abz", "bz"] * 3])
def test_a_copy_has_its_attributes_in_the_originals_order(orders):
    items = [Sharing(dict.fromkeys(order, 1)) for order in orders]
    made = njit(copies_of, cache=False)(items)
    assert [list(vars(each).items()) for each in made] == [
        list(vars(each).items()) for each in copies_of(items)
    ]


@dataclasses.dataclass
class Samples:
    values: np.ndarray


def finding(a, b):
    made = Samples(a.values + 1)
    return a in [a], a in (a, b), [a, b].index(a), [made] == [made]


def test_a_dataclass_of_arrays_is_found_by_its_identity():
    a, b = Samples(np.ones(3)), Samples(np.zeros(3))
    check(finding, a, b)
    check(lambda a, items: a in items, a, [a] * 9)
    assert isinstance(check(lambda a, b: a in [b], a, b), ValueError)


@dataclasses.dataclass(frozen=True)
class FrozenBase:
    x: int


class Annotated(FrozenBase):
    pass


def annotating(p, is_field):
    made = Annotated(p.x + 1)
    p.note = made.note = 2
    if is_field:
        p.x = 3
    return made.note + made.x


def test_a_subclass_of_a_frozen_dataclass_has_only_its_fields_frozen():
    assert check(annotating, Annotated(1), False) == 4
    for given in (Annotated(1), True), (FrozenBase(1), False):
        assert isinstance(check(annotating, *given), dataclasses.FrozenInstanceError)


class Blank:
    pass


def add_in_turn(thing, is_reversed):
    made = Blank()
    for each in thing, made:
        if is_reversed:
            each.c = 3
            each.b = 2
        each.a = 1
        each.b = 4
        each.c = 5
    return made


def test_attributes_come_in_the_order_in_which_they_were_added():
    def outcome_of(function, is_reversed):
        thing = Blank()
        thing.z = 0
        made = function(thing, is_reversed)
        return list(vars(thing).items()), list(vars(made).items())

    compiled = anyjit.njit(add_in_turn, cache=False)
    for is_reversed in False, True:
        assert outcome_of(compiled, is_reversed) == outcome_of(add_in_turn, is_reversed)
