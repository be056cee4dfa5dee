"""Large vibrations of a rubber body, by finite elements."""

from itertools import permutations

import numpy as np


def shape_gradients(nodes, elements):
    """Of the four linear shape functions of each tetrahedron, as [element, axis, corner], and its volume."""
    edges = nodes[elements[:, 1:]] - nodes[elements[:, :1]]
    inverse = np.linalg.inv(edges)
    gradients = np.concatenate([-inverse.sum(axis=2, keepdims=True), inverse], axis=2)
    return gradients, np.abs(np.linalg.det(edges)) / 6


def neo_hookean(deformation, mu, lam):
    """The first Piola-Kirchhoff stress, and the energy in a unit of volume."""
    swelling = np.log(np.linalg.det(deformation))
    inverse = np.linalg.inv(deformation).transpose(0, 2, 1)
    stress = mu * (deformation - inverse) + lam * swelling[:, None, None] * inverse
    stretch = np.sum(deformation**2, axis=(1, 2))
    return stress, mu / 2 * (stretch - 3) - mu * swelling + lam / 2 * swelling**2


def elastic_body(nodes, elements, displacement, clamped, steps, dt=0.05, mu=1.0, lam=4.0):
    """Lets go of a body of unit density. Returns its displacement, and its strain energy at each step."""
    gradients, volume = shape_gradients(nodes, elements)
    mass = np.bincount(elements.ravel(), weights=np.repeat(volume / 4, 4), minlength=len(nodes))
    position, velocity = nodes + displacement, np.zeros_like(nodes)
    energy = np.empty(steps)
    for step in range(steps):
        deformation = np.einsum("eai,eja->eij", position[elements], gradients)
        stress, stored = neo_hookean(deformation, mu, lam)
        force = np.zeros_like(nodes)
        np.add.at(force, elements, -np.einsum("eij,eja->eai", volume[:, None, None] * stress, gradients))
        velocity += dt * force / mass[:, None]
        velocity[clamped] = 0
        position += dt * velocity
        energy[step] = volume @ stored
    return position - nodes, energy


def twisted_block(rng, n, steps):
    """Uneven cubes, n to a side, each cut into six tetrahedra. One face is clamped."""
    lattice = np.indices((n + 1,) * 3).reshape(3, -1).T
    strides = (n + 1) ** np.arange(2, -1, -1)
    paths = np.array([np.cumsum([0, *order]) for order in permutations(strides)])
    elements = (np.flatnonzero((lattice < n).all(axis=1))[:, None, None] + paths).reshape(-1, 4)
    nodes = lattice + rng.uniform(-0.1, 0.1, lattice.shape)
    x, y, z = (nodes / n).T
    displacement = 0.2 * n * np.column_stack([z * (0.5 - y), z * (x - 0.5), 0.3 * z])
    return nodes, elements, displacement, lattice[:, 2] == 0, steps
