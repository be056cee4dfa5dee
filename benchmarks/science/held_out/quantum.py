"""A quantum circuit, simulated on its whole state vector. Qubit q is bit q of an amplitude's index."""

import numpy as np


def rotation(theta, phi, lam):
    """Any gate on one qubit, up to a phase."""
    cos, sin = np.cos(theta / 2), np.sin(theta / 2)
    return np.array(
        [[cos, -np.exp(1j * lam) * sin], [np.exp(1j * phi) * sin, np.exp(1j * (phi + lam)) * cos]]
    )


def apply_gate(state, gate, qubit):
    return np.einsum("ab,ibj->iaj", gate, state.reshape(-1, 2, 2**qubit)).reshape(-1)


def controlled_not(state, control, target):
    index = np.arange(state.size)
    return state[index ^ (((index >> control) & 1) << target)]


def run_circuit(state, targets, controls, angles):
    """The last state, and each qubit's chance of reading 1. A gate whose control is -1 is a rotation."""
    qubits = int(np.log2(state.size))
    for target, control, (theta, phi, lam) in zip(targets, controls, angles):
        if control < 0:
            state = apply_gate(state, rotation(theta, phi, lam), target)
        else:
            state = controlled_not(state, control, target)
    probability = np.abs(state) ** 2
    return state, np.array([probability.reshape(-1, 2, 2**q)[:, 1].sum() for q in range(qubits)])


def random_circuit(rng, qubits, gates):
    state = rng.normal(size=2**qubits) + 1j * rng.normal(size=2**qubits)
    targets = rng.integers(0, qubits, gates)
    controls = np.where(np.arange(gates) % 3 == 2, (targets + rng.integers(1, qubits, gates)) % qubits, -1)
    return state / np.linalg.norm(state), targets, controls, rng.uniform(0, 2 * np.pi, (gates, 3))
