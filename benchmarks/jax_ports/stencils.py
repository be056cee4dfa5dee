"""JAX ports of `science.stencils`."""

import jax.numpy as jnp
from jax import jit, lax
from science.stencils import gradients, laplacian


@jit(static_argnames=("n", "steps"))
def driven_cavity(n, steps, viscosity=0.05):
    h = 1 / (n - 1)
    dt = 0.1 * h**2 / viscosity

    def step(_, state):
        u, v, p = state
        (ux, uy), (vx, vy) = gradients(u, h), gradients(v, h)
        du = viscosity * laplacian(u, h) - u[1:-1, 1:-1] * ux - v[1:-1, 1:-1] * uy
        dv = viscosity * laplacian(v, h) - u[1:-1, 1:-1] * vx - v[1:-1, 1:-1] * vy
        u, v = u + jnp.pad(dt * du, 1), v + jnp.pad(dt * dv, 1)
        source = h**2 * (gradients(u, h)[0] + gradients(v, h)[1]) / dt

        def relax(_, p):
            inner = 0.25 * (p[1:-1, 2:] + p[1:-1, :-2] + p[2:, 1:-1] + p[:-2, 1:-1] - source)
            p = jnp.pad(inner, 1).at[1:-1, 0].set(inner[:, 0]).at[1:-1, -1].set(inner[:, -1])
            return p.at[0].set(p[1])

        p = lax.fori_loop(0, 10, relax, p)
        px, py = gradients(p, h)
        return u - jnp.pad(dt * px, 1), v - jnp.pad(dt * py, 1), p

    still = jnp.zeros((n, n))
    return lax.fori_loop(0, steps, step, (still.at[-1].set(1), still, still))


def around(f):
    return jnp.roll(f, 1, 0) + jnp.roll(f, -1, 0) + jnp.roll(f, 1, 1) + jnp.roll(f, -1, 1)


def derivative(f, axis):
    return (jnp.roll(f, -1, axis) - jnp.roll(f, 1, axis)) / 2


@jit(static_argnames="steps")
def shallow_water(height, steps, dt=0.02, g=9.81):
    def step(_, state):
        height, hu, hv = state
        pressure, shear = 0.5 * g * height**2, hu * hv / height
        return (
            around(height) / 4 - dt * (derivative(hu, 0) + derivative(hv, 1)),
            around(hu) / 4 - dt * (derivative(hu**2 / height + pressure, 0) + derivative(shear, 1)),
            around(hv) / 4 - dt * (derivative(shear, 0) + derivative(hv**2 / height + pressure, 1)),
        )

    return lax.fori_loop(0, steps, step, (height, jnp.zeros_like(height), jnp.zeros_like(height)))


@jit(static_argnames="steps")
def acoustic_wave(speed, steps, dt=0.2):
    nx, ny, nz = speed.shape
    courant = (speed[1:-1, 1:-1, 1:-1] * dt) ** 2

    def step(state, pulse):
        before, now = state
        centre = now[1:-1, 1:-1, 1:-1]
        across = now[2:, 1:-1, 1:-1] + now[:-2, 1:-1, 1:-1] + now[1:-1, 2:, 1:-1] + now[1:-1, :-2, 1:-1]
        curvature = across + now[1:-1, 1:-1, 2:] + now[1:-1, 1:-1, :-2] - 6 * centre
        after = jnp.pad(2 * centre - before[1:-1, 1:-1, 1:-1] + courant * curvature, 1)
        after = after.at[nx // 2, ny // 2, nz // 2].add(pulse)
        return (now, after), after[:, ny // 2, nz // 2 + 1]

    phase = (jnp.pi * 0.1 * (jnp.arange(steps) - 5)) ** 2
    pulses = ((1 - 2 * phase) * jnp.exp(-phase)).astype(speed.dtype)
    (_, now), traces = lax.scan(step, (jnp.zeros_like(speed), jnp.zeros_like(speed)), pulses)
    return traces, now


@jit(static_argnames="steps")
def maxwell(permittivity, steps):
    nx, ny = permittivity.shape

    def step(state, t):
        ez, hx, hy = state
        hx, hy = hx - 0.5 * jnp.diff(ez, axis=1), hy + 0.5 * jnp.diff(ez, axis=0)
        curl = jnp.diff(hy[:, 1:-1], axis=0) - jnp.diff(hx[1:-1], axis=1)
        ez = ez + jnp.pad(0.5 * curl / permittivity[1:-1, 1:-1], 1)
        ez = ez.at[nx // 3, 1:-1].add(jnp.sin(0.3 * t))
        return (ez, hx, hy), 0.5 * (jnp.sum(permittivity * ez**2) + jnp.sum(hx**2) + jnp.sum(hy**2))

    start = jnp.zeros((nx, ny)), jnp.zeros((nx, ny - 1)), jnp.zeros((nx - 1, ny))
    (ez, _, _), energy = lax.scan(step, start, jnp.arange(steps))
    return ez, energy


@jit(static_argnames="steps", donate_argnames=("u", "v"))
def gray_scott(u, v, steps, feed=0.04, kill=0.06):
    def step(_, state):
        u, v = state
        reaction = u * v * v
        return (
            u + 0.16 * (around(u) - 4 * u) - reaction + feed * (1 - u),
            v + 0.08 * (around(v) - 4 * v) + reaction - (feed + kill) * v,
        )

    return lax.fori_loop(0, steps, step, (u, v))


@jit(donate_argnames="temperature")
def vertical_mixing(temperature, diffusivity, dt):
    def eliminate(last, level):
        below, above, value = level
        pivot = 1 - below - above - below * last[0]
        row = above / pivot, (value - below * last[1]) / pivot
        return row, row

    def substitute(higher, row):
        value = row[1] - row[0] * higher
        return value, value

    flow = jnp.moveaxis(-dt * diffusivity, -1, 0).at[0].set(0).at[-1].set(0)
    zero = jnp.zeros(temperature.shape[:2])
    _, rows = lax.scan(eliminate, (zero, zero), (flow[:-1], flow[1:], jnp.moveaxis(temperature, -1, 0)))
    return jnp.moveaxis(lax.scan(substitute, zero, rows, reverse=True)[1], 0, -1)


@jit
def burgers(u, duration):
    def step(state):
        u, t = state
        dt = jnp.minimum(0.4 / jnp.abs(u).max(), duration - t)
        ghosted = jnp.concatenate((u[-2:], u, u[:2]))
        jumps = jnp.diff(ghosted)
        a, b = jumps[:-1], jumps[1:]
        slope = jnp.where(a * b > 0, jnp.sign(a) * jnp.minimum(abs(a), abs(b)), 0)
        left, right = ghosted[1:-2] + slope[:-1] / 2, ghosted[2:-1] - slope[1:] / 2
        flux = (left**2 + right**2) / 4 - jnp.maximum(abs(left), abs(right)) * (right - left) / 2
        return u - dt * (flux[1:] - flux[:-1]), t + dt

    return lax.while_loop(lambda state: state[1] < duration, step, (u, 0.0))[0]
