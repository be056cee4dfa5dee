"""`structref`, used as Numba's manual shows."""

import pickle

import anyjit
import numpy as np
import pytest
from anyjit import njit, types
from anyjit.experimental import structref
from anyjit.extending import overload_attribute, overload_method


@structref.register
class ProbeType(types.StructRef):
    def preprocess_fields(self, fields):
        return tuple((name, types.unliteral(own)) for name, own in fields)


class Probe(structref.StructRefProxy):
    def __new__(cls, name, position):
        return structref.StructRefProxy.__new__(cls, name, position)

    @property
    def name(self):
        return name_of(self)

    def distance(self, other):
        return distance_between(self, other)


structref.define_proxy(Probe, ProbeType, ["name", "position"])
name_of = njit(lambda probe: probe.name, cache=False)
distance_between = njit(lambda a, b: a.distance(b), cache=False)


@overload_method(ProbeType, "distance")
def choose_distance(probe, other):
    if isinstance(other, ProbeType) and probe.field_dict["position"].ndim == 1:
        return lambda probe, other: np.linalg.norm(probe.position - other.position)
    return None


@overload_attribute(ProbeType, "height")
def choose_height(probe):
    return lambda probe: probe.position[-1]


@njit(cache=False)
def follow(probe):
    probe.name += " the elder"
    return probe, Probe("b", position=probe.position + probe.height)


def test_a_structure_is_passed_made_and_changed():
    first = Probe("a", np.array([0.0, 0, 0, 2]))
    same, second = follow(first)
    assert same is first and type(second) is Probe
    assert (first.name, second.name, first.distance(second)) == ("a the elder", "b", 4.0)
    assert pickle.loads(pickle.dumps(second)).name == "b"


@structref.register
class TallyType(types.StructRef):
    pass


TALLY = TallyType([("total", anyjit.float32)])


@njit(cache=False)
def tally(values):
    made = structref.new(TALLY)
    made.total = 0
    for value in values:
        made.total += value
    return made.total


def test_new_converts_to_the_declared_types():
    total = tally(np.array([0.1, 0.2]))
    assert type(total) is np.float32 and total == pytest.approx(0.3)
