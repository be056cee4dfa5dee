import bisect
import copy
import functools
import itertools
import math
import operator
from collections import deque

import numpy as np


class Cell:
    def __init__(self, centre, size):
        self.centre, self.size = centre, size
        self.mass = 0.0
        self.body = None
        self.children = []

    def insert(self, point):
        self.mass += 1
        if self.mass == 1:
            self.body = point
            return
        if not self.children:
            self.children = [
                Cell(self.centre + self.size / 4 * np.array(signs), self.size / 2)
                for signs in itertools.product((-1, 1), repeat=2)
            ]
            self.child_for(self.body).insert(self.body)
            self.body = None
        self.child_for(point).insert(point)

    def child_for(self, point):
        return min(self.children, key=lambda c: np.abs(c.centre - point).max())

    def leaves(self):
        if self.body is not None:
            yield self
        for child in self.children:
            yield from child.leaves()


def quadtree_sizes(points):
    root = Cell(np.full(2, 0.5), 1.0)
    for p in points:
        root.insert(p)
    return [leaf.size for leaf in root.leaves()]


class Dual:
    def __init__(self, value, slope=0.0):
        self.value, self.slope = value, slope

    def __add__(self, other):
        other = other if isinstance(other, Dual) else Dual(other)
        return Dual(self.value + other.value, self.slope + other.slope)

    __radd__ = __add__

    def __mul__(self, other):
        other = other if isinstance(other, Dual) else Dual(other)
        return Dual(self.value * other.value, self.value * other.slope + self.slope * other.value)

    __rmul__ = __mul__

    def sin(self):
        return Dual(math.sin(self.value), math.cos(self.value) * self.slope)


def kepler(mean_anomalies, eccentricity):
    def newton(f, x, tol=1e-12):
        while abs((y := f(Dual(x, 1.0))).value) > tol:
            x -= y.value / y.slope
        return x

    def residual(m, e):
        return e + -eccentricity * e.sin() + -m

    return np.array([newton(functools.partial(residual, m), m) for m in mean_anomalies])


def partitions_by_energy(n):
    def parts(rest, largest):
        if rest == 0:
            yield []
        for first in range(min(rest, largest), 0, -1):
            for tail in parts(rest - first, first):
                yield [first, *tail]

    @functools.cache
    def factorial(k):
        return 1 if k < 2 else k * factorial(k - 1)

    weights = [
        factorial(len(p))
        // functools.reduce(operator.mul, (factorial(len(list(g))) for _, g in itertools.groupby(p)))
        for p in parts(n, n)
    ]
    cumulative = list(itertools.accumulate(weights))
    return len(weights), cumulative[-1], bisect.bisect(cumulative, cumulative[-1] / 2)


def percolation(grid, frontier):
    rows, columns = grid.shape
    frontier.extend((0, j) for j in range(columns) if grid[0, j])
    distance = dict.fromkeys(frontier, 0)
    while frontier:
        i, j = here = frontier.popleft()
        if i == rows - 1:
            return distance[here]
        for di, dj in [(1, 0), (-1, 0), (0, 1), (0, -1)]:
            there = (i + di, j + dj)
            if 0 <= there[0] < rows and 0 <= there[1] < columns and grid[there] and there not in distance:
                distance[there] = distance[here] + 1
                frontier.append(there)
    return math.inf


class Layer:
    def __init__(self, rng, n_in, n_out, activation):
        self.params = {"W": rng.normal(0, n_in**-0.5, (n_in, n_out)), "b": np.zeros(n_out)}
        self.activation = activation

    def forward(self, x):
        return self.activation(x @ self.params["W"] + self.params["b"])


def evolve(x, y, generations, seed):
    rng = np.random.default_rng(seed)
    network = [Layer(rng, x.shape[1], 5, np.tanh), Layer(rng, 5, 1, lambda z: z)]

    def loss(layers):
        h = x
        for layer in layers:
            h = layer.forward(h)
        return np.mean((h.ravel() - y) ** 2)

    losses = [loss(network)]
    for _ in range(generations):
        child = copy.deepcopy(network)
        for layer in child:
            for value in layer.params.values():
                value += 0.05 * rng.standard_normal(value.shape)
        if (trial := loss(child)) < losses[-1]:
            network = child
            losses.append(trial)
    return losses


_rng = np.random.default_rng(1)
_x = _rng.normal(size=(20, 3))

CASES = [
    (quadtree_sizes, _rng.random((25, 2))),
    (kepler, np.linspace(0.1, 6, 7), 0.3),
    (partitions_by_energy, 8),
    (percolation, _rng.random((12, 12)) < 0.7, deque()),
    (evolve, _x, np.sin(_x[:, 0]), 15, 4),
]
