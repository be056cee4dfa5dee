"""Loop port of `science.held_out.quantum`. Real and imaginary parts are kept apart, to vectorise."""

import math

import numpy as np
from anyjit import prange

# A task has this many pairs of amplitudes. Successive gates that stay inside it are applied while it is hot.
PAIRS = 2048
# Runs of pairs shorter than this are not worth a loop of their own.
RUN = 16


def rotation(theta, phi, lam):
    """The real and imaginary parts of the four entries. The first entry is real."""
    cos, sin = math.cos(theta / 2), math.sin(theta / 2)
    upper = cos, -math.cos(lam) * sin, -math.sin(lam) * sin
    lower = math.cos(phi) * sin, math.sin(phi) * sin, math.cos(phi + lam) * cos, math.sin(phi + lam) * cos
    return upper + lower


def rotated(gate, x0, y0, x1, y1):
    a, bx, by, cx, cy, dx, dy = gate
    return (
        a * x0 + bx * x1 - by * y1,
        a * y0 + bx * y1 + by * x1,
        cx * x0 - cy * y0 + dx * x1 - dy * y1,
        cx * y0 + cy * x0 + dx * y1 + dy * x1,
    )


def rotate(x, y, first, count, target, gate):
    bit = 1 << target
    run = min(bit, count)
    if run < RUN:
        for pair in range(first, first + count):
            i = pair + (pair & -bit)
            x[i], y[i], x[i + bit], y[i + bit] = rotated(gate, x[i], y[i], x[i + bit], y[i + bit])
        return
    for pair in range(first, first + count, run):
        i = pair + (pair & -bit)
        x0, y0, x1, y1 = x[i:], y[i:], x[i + bit :], y[i + bit :]
        for k in range(run):
            x0[k], y0[k], x1[k], y1[k] = rotated(gate, x0[k], y0[k], x1[k], y1[k])


def flip(x, y, first, count, target, control):
    bit = 1 << target
    run = min(bit, 1 << control, count)
    if run < RUN:
        for pair in range(first, first + count):
            i = pair + (pair & -bit)
            if (i >> control) & 1:
                x[i], y[i], x[i + bit], y[i + bit] = x[i + bit], y[i + bit], x[i], y[i]
        return
    for pair in range(first, first + count, run):
        i = pair + (pair & -bit)
        if (i >> control) & 1:
            x0, y0, x1, y1 = x[i:], y[i:], x[i + bit :], y[i + bit :]
            for k in range(run):
                x0[k], y0[k], x1[k], y1[k] = x1[k], y1[k], x0[k], y0[k]


def read_out(x, y, start, size, out, chances):
    """Folds a block's probabilities in half for each of its qubits, from the highest down."""
    probability = np.empty(size)
    real, imaginary, block = x[start:], y[start:], out[start:]
    for i in range(size):
        block[i] = complex(real[i], imaginary[i])
        probability[i] = real[i] * real[i] + imaginary[i] * imaginary[i]
    for qubit in range(chances.size - 1, -1, -1):
        half, total = 1 << qubit, 0.0
        if half < size:
            upper = probability[half:]
            for i in range(half):
                total += upper[i]
                probability[i] += upper[i]
        chances[qubit] = total
    for qubit in range(chances.size):
        if (start >> qubit) & 1:
            chances[qubit] = probability[0]


def run_circuit(state, targets, controls, angles):
    n, gates = state.size, targets.size
    qubits, count = round(math.log2(n)), min(PAIRS, n // 2)
    tasks = n // 2 // count
    x, y = np.empty(n), np.empty(n)
    for i in prange(n):
        x[i], y[i] = state[i].real, state[i].imag
    begin = 0
    while begin < gates:
        end = begin + 1
        while end < gates and 1 << max(targets[begin], targets[end]) <= count:
            end += 1
        for task in prange(tasks):
            first = np.int64(task) * count
            for g in range(begin, end):
                if controls[g] < 0:
                    rotate(x, y, first, count, targets[g], rotation(angles[g, 0], angles[g, 1], angles[g, 2]))
                else:
                    flip(x, y, first, count, targets[g], controls[g])
        begin = end
    out, parts = np.empty(n, np.complex128), np.empty((tasks, qubits))
    for task in prange(tasks):
        read_out(x, y, np.int64(task) * 2 * count, 2 * count, out, parts[task])
    return out, parts.sum(axis=0)
