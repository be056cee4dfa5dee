"""A function that makes, keeps and drops objects and containers, for the tests of memory."""

import collections


class Link:
    def __init__(self, name, after):
        self.name, self.after, self.counts = name, after, {}


class Tip:
    def __init__(self, weight):
        self.weight = weight


class Ledger:
    def __init__(self):
        self.kept, self.calls, self.recent = Link("first", None), 0, collections.deque([0], 3)


def descend(link, depth):
    yield link.name
    if depth:
        yield from descend(link.after, depth - 1)


def churn(ledger, totals, name):
    """Each tenth call raises, with a ring of objects and a stopped generator still alive."""
    ledger.calls += 1
    ledger.recent.append(ledger.calls)
    ring = Link(name + "!", None)
    ring.after = Link(name * 2, ring)
    names = descend(ring, 5)
    for _ in range(3):
        ring.counts[next(names)] = ledger.calls
    totals[ledger.calls % 7] = len(ring.counts)
    ledger.kept = ring
    mixed = [ring if at % 2 else Tip(at) for at in range(len(name))]
    if ledger.calls % 10 == 0:
        raise ValueError(f"{name} in call {ledger.calls}")
    return mixed
