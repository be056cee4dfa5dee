"""Loop port of `science.held_out.solids`. Vectors are tuples, which stay in registers."""

import math

import numpy as np
from anyjit import prange

# Masses and forces are gathered in this many private copies.
CHUNKS = 4


def edge(points, a, b):
    return points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]


def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a, b):
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def blend(p, a, q, b):
    return p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2]


def combine(p, a, q, b, r, c):
    return blend(1.0, blend(p, a, q, b), r, c)


def shape_gradients(nodes, elements):
    """As [element, corner, axis], without the first corner's, which is minus the sum of the others."""
    count = len(elements)
    gradients, volume = np.empty((count, 3, 3)), np.empty(count)
    masses = np.zeros((CHUNKS, len(nodes)))
    for chunk in prange(CHUNKS):
        for e in range(chunk * count // CHUNKS, (chunk + 1) * count // CHUNKS):
            origin = elements[e, 0]
            a, b = edge(nodes, origin, elements[e, 1]), edge(nodes, origin, elements[e, 2])
            c = edge(nodes, origin, elements[e, 3])
            bc, ca, ab = cross(b, c), cross(c, a), cross(a, b)
            determinant = dot(a, bc)
            inverse = 1 / determinant
            for axis in range(3):
                gradients[e, 0, axis] = bc[axis] * inverse
                gradients[e, 1, axis] = ca[axis] * inverse
                gradients[e, 2, axis] = ab[axis] * inverse
            volume[e] = abs(determinant) / 6
            for corner in range(4):
                masses[chunk, elements[e, corner]] += volume[e] / 4
    return gradients, volume, masses


def add_forces(first, last, position, elements, gradients, volume, mu, lam, force):
    """Returns the elements' strain energy. x, y and z are the columns of the deformation gradient."""
    energy = 0.0
    for e in range(first, last):
        origin = elements[e, 0]
        a, b = edge(position, origin, elements[e, 1]), edge(position, origin, elements[e, 2])
        c = edge(position, origin, elements[e, 3])
        x = combine(gradients[e, 0, 0], a, gradients[e, 1, 0], b, gradients[e, 2, 0], c)
        y = combine(gradients[e, 0, 1], a, gradients[e, 1, 1], b, gradients[e, 2, 1], c)
        z = combine(gradients[e, 0, 2], a, gradients[e, 1, 2], b, gradients[e, 2, 2], c)
        yz, zx, xy = cross(y, z), cross(z, x), cross(x, y)
        determinant = dot(x, yz)
        swelling, stretch = math.log(determinant), dot(x, x) + dot(y, y) + dot(z, z)
        energy += volume[e] * (mu / 2 * (stretch - 3) - mu * swelling + lam / 2 * swelling * swelling)
        p, q = volume[e] * mu, volume[e] * (lam * swelling - mu) / determinant
        on_x, on_y, on_z = blend(p, x, q, yz), blend(p, y, q, zx), blend(p, z, q, xy)
        reaction = 0.0, 0.0, 0.0
        for corner in range(3):
            node, gx, gy = elements[e, corner + 1], gradients[e, corner, 0], gradients[e, corner, 1]
            pull = combine(gx, on_x, gy, on_y, gradients[e, corner, 2], on_z)
            reaction = blend(1.0, reaction, 1.0, pull)
            for axis in range(3):
                force[node, axis] -= pull[axis]
        for axis in range(3):
            force[origin, axis] += reaction[axis]
    return energy


def elastic_body(nodes, elements, displacement, clamped, steps, dt=0.05, mu=1.0, lam=4.0):
    n, count = len(nodes), len(elements)
    gradients, volume, masses = shape_gradients(nodes, elements)
    position, velocity, mobility = nodes + displacement, np.zeros((n, 3)), np.empty(n)
    for node in range(n):
        mass = 0.0
        for part in range(CHUNKS):
            mass += masses[part, node]
        mobility[node] = 0.0 if clamped[node] else dt / mass
    forces, energy = np.zeros((CHUNKS, n, 3)), np.empty(steps)
    for step in range(steps):
        stored = 0.0
        for chunk in prange(CHUNKS):
            first, last = chunk * count // CHUNKS, (chunk + 1) * count // CHUNKS
            stored += add_forces(first, last, position, elements, gradients, volume, mu, lam, forces[chunk])
        energy[step] = stored
        for node in prange(n):
            for axis in range(3):
                force = 0.0
                for part in range(CHUNKS):
                    force += forces[part, node, axis]
                    forces[part, node, axis] = 0.0
                velocity[node, axis] += mobility[node] * force
                position[node, axis] += dt * velocity[node, axis]
    return position - nodes, energy
