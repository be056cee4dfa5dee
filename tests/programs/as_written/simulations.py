import heapq
import math
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np


@dataclass
class Reaction:
    name: str
    rate: float
    reactants: dict
    products: dict

    def propensity(self, counts):
        a = self.rate
        for species, n in self.reactants.items():
            a *= math.comb(counts[species], n)
        return a


def gillespie(reactions, counts, t_end, seed):
    rng = np.random.default_rng(seed)
    t = 0
    fired = {r.name: 0 for r in reactions}
    while t < t_end:
        a = np.array([r.propensity(counts) for r in reactions])
        if a.sum() == 0:
            break
        t += rng.exponential(1 / a.sum())
        r = reactions[rng.choice(len(a), p=a / a.sum())]
        for species, n in r.reactants.items():
            counts[species] -= n
        for species, n in r.products.items():
            counts[species] += n
        fired[r.name] += 1
    return fired


class Force(ABC):
    @abstractmethod
    def __call__(self, x, v): ...


class Spring(Force):
    def __init__(self, k, rest=0.0):
        self.k = k
        self.rest = rest

    def __call__(self, x, v):
        return -self.k * (x - self.rest)


class Drag(Force):
    def __init__(self, gamma):
        self.gamma = gamma

    def __call__(self, x, v):
        return -self.gamma * v


class Oscillators:
    def __init__(self, n, forces):
        self.x = np.linspace(-1, 1, n)
        self.v = np.zeros(n)
        self.forces = forces
        self.time = 0
        self.history = []

    @property
    def kinetic(self):
        return 0.5 * np.sum(self.v**2)

    def run(self, dt, steps):
        for step in range(steps):
            total = sum(f(self.x, self.v) for f in self.forces)
            self.v += dt * total
            self.x += dt * self.v
            self.time += dt
            if step % 10 == 0:
                self.history.append((self.time, self.kinetic))
        return self


@dataclass(order=True)
class Event:
    time: float
    kind: str = field(compare=False)
    customer: int = field(compare=False, default=0)


def bank_queue(arrival_rate, service_rate, n, rng):
    events = [Event(rng.exponential(1 / arrival_rate), "arrive")]
    waiting = deque()
    arrived, waits = {}, []
    busy = False
    while events:
        e = heapq.heappop(events)
        if e.kind == "arrive":
            arrived[e.customer] = e.time
            waiting.append(e.customer)
            if e.customer + 1 < n:
                heapq.heappush(
                    events, Event(e.time + rng.exponential(1 / arrival_rate), "arrive", e.customer + 1)
                )
        else:
            busy = False
        if waiting and not busy:
            who = waiting.popleft()
            waits.append(e.time - arrived.pop(who))
            heapq.heappush(events, Event(e.time + rng.exponential(1 / service_rate), "leave", who))
            busy = True
    return {"mean": np.mean(waits), "longest": max(waits), "served": len(waits)}


def seir(params, days):
    def rhs(y):
        s, e, i, r = y
        infection = params["beta"] * s * i / params["population"]
        return np.array(
            [
                -infection,
                infection - e / params["latent"],
                e / params["latent"] - params["gamma"] * i,
                params["gamma"] * i,
            ]
        )

    y = np.array([params["population"] - 10, 0, 10, 0], dtype=float)
    out = [y]
    for day in range(days):
        if params.get("lockdown") is not None and day == params["lockdown"]:
            params["beta"] *= 0.4
        k1 = rhs(y)
        k2 = rhs(y + k1 / 2)
        y = y + k2
        out.append(y)
    out = np.vstack(out)
    return SimpleNamespace(
        peak_day=int(out[:, 2].argmax()), curve=out, label=f"R0={params['beta'] / params['gamma']:.2f}"
    )


class Animal:
    def __init__(self, energy):
        self.energy = energy
        self.age = 0

    def step(self, food):
        self.age += 1
        self.energy += food - self.upkeep()

    def upkeep(self):
        return 1.0


class Grazer(Animal):
    pass


class Hunter(Animal):
    def upkeep(self):
        return 1.5 + 0.1 * self.age


def ecosystem(n, years, seed):
    rng = np.random.default_rng(seed)
    animals = [Hunter(6.0) if i % 4 == 0 else Grazer(3.0) for i in range(n)]
    census = []
    for _ in range(years):
        born = []
        for animal in animals:
            animal.step(rng.uniform(0, 3))
            if animal.energy > 7:
                animal.energy /= 2
                born.append(type(animal)(animal.energy))
        animals = [a for a in animals + born if a.energy > 0]
        census.append(sum(isinstance(a, Hunter) for a in animals))
    return census, len(animals)


CASES = [
    (
        gillespie,
        [
            Reaction("bind", 0.01, {"E": 1, "S": 1}, {"ES": 1}),
            Reaction("release", 0.1, {"ES": 1}, {"E": 1, "S": 1}),
            Reaction("convert", 0.2, {"ES": 1}, {"E": 1, "P": 1}),
        ],
        {"E": 10, "S": 50, "ES": 0, "P": 0},
        20.0,
        1,
    ),
    (Oscillators.run, Oscillators(8, [Spring(2.0), Drag(0.1), Spring(1, rest=0.5)]), 0.01, 35),
    (bank_queue, 1.0, 1.2, 60, np.random.default_rng(2)),
    (seir, {"beta": 0.5, "gamma": 0.1, "latent": 4, "population": 100_000, "lockdown": 20}, 60),
    (ecosystem, 12, 15, 3),
]
