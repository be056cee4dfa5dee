"""JAX port of `science.held_out.ocean`."""

import jax.numpy as jnp
from jax import jit, lax
from science.held_out.ocean import (
    BOTTOM_DRAG,
    CONVECTIVE_DIFFUSIVITY,
    EDDY_DIFFUSIVITY,
    FREEZING,
    GRAVITY,
    LEAST_VISCOSITY,
    OMEGA,
    PISTON,
    RHO0,
    SMAGORINSKY,
    SUBSTEPS,
    TIDAL_SPEED,
    Grid,
    density,
    mean_x,
    mean_y,
    mean_z,
)


def padded(f, axis, widths=(1, 1)):
    return jnp.pad(f, [widths if each == axis else (0, 0) for each in range(f.ndim)])


def running_sum(f, reverse=False):
    """Down the levels. On a CPU a scan does less work than `cumsum`."""
    return lax.scan(lambda total, level: (total + level,) * 2, jnp.zeros_like(f[0]), f, reverse=reverse)[1]


def make_grid(depth, thickness, latitude, dx):
    dz = thickness[:, None, None]
    z = jnp.cumsum(dz, axis=0) - dz / 2
    wet = z < jnp.pad(depth[1:-1, 1:-1], 1)
    wet_u, wet_v = padded(wet[:, :, 1:] & wet[:, :, :-1], 2), padded(wet[:, 1:] & wet[:, :-1], 1)
    wet_corner = padded(wet_u[:, 1:] & wet_u[:, :-1], 1)
    depth_u, depth_v = jnp.sum(wet_u * dz, axis=0), jnp.sum(wet_v * dz, axis=0)
    coriolis = 2 * OMEGA * jnp.sin(jnp.radians(latitude))[:, None]
    return Grid(dx, dz, z, jnp.diff(z, axis=0), wet, wet_u, wet_v, wet_corner, depth_u, depth_v, coriolis)


def mixing_coefficients(temp, salt, u, v, grid):
    interface = grid.z[:-1] + grid.dz[:-1] / 2
    contrast = density(temp[1:], salt[1:], interface) - density(temp[:-1], salt[:-1], interface)
    stratification = GRAVITY / RHO0 * contrast / grid.gap
    shear = (jnp.diff(mean_x(u), axis=0) ** 2 + jnp.diff(mean_y(v), axis=0) ** 2) / grid.gap**2 + 1e-12
    damping = shear / (shear + 5 * jnp.maximum(stratification, 0))
    viscosity = 1e-2 * damping**2 + 1e-4
    diffusivity = jnp.where(stratification < 0, CONVECTIVE_DIFFUSIVITY, viscosity * damping + 1e-5)
    return viscosity, diffusivity * grid.wet[1:]


def mix_vertically(field, coefficient, grid, dt):
    def eliminate(last, level):
        (ratio, x), (above, below, right) = last, level
        inverse = 1 / (1 + above + below - above * ratio)
        return ((below * inverse, (right + above * x) * inverse),) * 2

    def substitute(below, level):
        return (level[1] + level[0] * below,) * 2

    coupling, nothing = padded(dt * coefficient / grid.gap, 0), jnp.zeros_like(field[0])
    _, rows = lax.scan(
        eliminate, (nothing, nothing), (coupling[:-1] / grid.dz, coupling[1:] / grid.dz, field)
    )
    return lax.scan(substitute, nothing, rows, reverse=True)[1]


def face_fluxes(tracer, velocity, wet, rate, conductance, axis):
    """Through the inner faces along an axis."""

    def part(f, start, stop):
        return lax.slice_in_dim(f, start, stop, axis=axis)

    jump = jnp.diff(tracer, axis=axis) * wet
    jumps, forward, speed = padded(jump, axis), velocity > 0, jnp.abs(velocity)
    size, along = jnp.abs(jump), jnp.sign(jump) * jnp.where(forward, part(jumps, 0, -2), part(jumps, 2, None))
    slope = jnp.maximum(0, jnp.maximum(jnp.minimum(size, 2 * along), jnp.minimum(2 * size, along)))
    upwind = jnp.where(forward, part(tracer, 0, -1), part(tracer, 1, None))
    return velocity * upwind + 0.5 * speed * (1 - speed * rate) * jnp.sign(jump) * slope - conductance * jump


def step_tracer(tracer, target, u, v, w, diffusivity, grid, dt):
    rate, eddies = dt / grid.dx, EDDY_DIFFUSIVITY / grid.dx
    east = padded(face_fluxes(tracer, u[:, :, 1:-1], grid.wet_u[:, :, 1:-1], rate, eddies, 2), 2)
    north = padded(face_fluxes(tracer, v[:, 1:-1], grid.wet_v[:, 1:-1], rate, eddies, 1), 1)
    surface = PISTON * (target[:, None] - tracer[0]) * grid.wet[0] - w[0] * tracer[0]
    down = padded(face_fluxes(tracer, -w[1:-1], grid.wet[1:], dt / grid.gap, 0, 0), 0).at[0].set(surface)
    lost = rate * (jnp.diff(east, axis=2) + jnp.diff(north, axis=1)) + dt / grid.dz * jnp.diff(down, axis=0)
    return mix_vertically(tracer - lost, diffusivity, grid, dt)


def vertical_terms(velocity, w, wet, grid):
    lift = padded(w[1:-1] * (velocity[:-1] - velocity[1:]) / grid.gap * wet[1:], 0)
    lowest = wet & ~padded(wet[1:], 0, (0, 1))
    return mean_z(lift) + lowest * BOTTOM_DRAG * jnp.sqrt(velocity**2 + TIDAL_SPEED**2) * velocity / grid.dz


def accelerations(u, v, w, pressure, wind, grid):
    du_dy = padded(jnp.diff(u, axis=1), 1) / grid.dx * grid.wet_corner
    dv_dx = padded(jnp.diff(v, axis=2), 2) / grid.dx * grid.wet_corner
    vorticity, shear = grid.coriolis + dv_dx - du_dy, du_dy + dv_dx
    tension = (jnp.diff(u, axis=2) - jnp.diff(v, axis=1)) / grid.dx
    deformation = jnp.sqrt(tension**2 + mean_x(mean_y(shear**2)))
    viscosity = LEAST_VISCOSITY + (SMAGORINSKY * grid.dx) ** 2 * deformation
    normal, tangential = viscosity * tension, padded(padded(mean_x(mean_y(viscosity)), 1), 2) * shear
    bernoulli = pressure + 0.5 * (mean_x(u**2) + mean_y(v**2))
    du = (
        mean_y(vorticity[:, :, 1:-1] * mean_x(v))
        + (jnp.diff(normal - bernoulli, axis=2) + jnp.diff(tangential[:, :, 1:-1], axis=1)) / grid.dx
        - vertical_terms(u[:, :, 1:-1], mean_x(w), grid.wet_u[:, :, 1:-1], grid)
    )
    du = du.at[0].add(wind[:, None] / (RHO0 * grid.dz[0]))
    dv = (
        -mean_x(vorticity[:, 1:-1] * mean_y(u))
        + (jnp.diff(tangential[:, 1:-1], axis=2) - jnp.diff(normal + bernoulli, axis=1)) / grid.dx
        - vertical_terms(v[:, 1:-1], mean_y(w), grid.wet_v[:, 1:-1], grid)
    )
    return padded(du, 2) * grid.wet_u, padded(dv, 1) * grid.wet_v


def free_surface(height, u, v, new_u, new_v, grid, dt):
    flow_x, flow_y, guess_x, guess_y = (jnp.sum(f * grid.dz, axis=0) for f in (u, v, new_u, new_v))
    push_x, push_y, rate = (
        (guess_x - flow_x) / SUBSTEPS,
        (guess_y - flow_y) / SUBSTEPS,
        dt / SUBSTEPS / grid.dx,
    )

    def substep(_, state):
        height, flow_x, flow_y = state
        height -= rate * (jnp.diff(flow_x, axis=1) + jnp.diff(flow_y, axis=0))
        flow_x += push_x - rate * GRAVITY * grid.depth_u * padded(jnp.diff(height, axis=1), 1)
        flow_y += push_y - rate * GRAVITY * grid.depth_v * padded(jnp.diff(height, axis=0), 0)
        return height, flow_x, flow_y

    height, flow_x, flow_y = lax.fori_loop(0, SUBSTEPS, substep, (height, flow_x, flow_y))
    shift_x = (flow_x - guess_x) / jnp.maximum(grid.depth_u, 1)
    shift_y = (flow_y - guess_y) / jnp.maximum(grid.depth_v, 1)
    return height, new_u + shift_x * grid.wet_u, new_v + shift_y * grid.wet_v


@jit(static_argnames="steps")
def ocean_model(temp, salt, u, v, depth, thickness, latitude, steps, dx=20e3, dt=600.0):
    grid = make_grid(depth, thickness, latitude, dx)
    north = (mean_x(latitude) - latitude[0]) / (latitude[-1] - latitude[0])
    wind = -0.1 * jnp.cos(2 * jnp.pi * north)
    air_temp, surface_salt = 27 - 25 * north, 34.5 + 1.5 * jnp.sin(jnp.pi * north)

    def step(state, memory):
        temp, salt, u, v, height, last_du, last_dv = state
        outflow = (jnp.diff(u, axis=2) + jnp.diff(v, axis=1)) * grid.dz / dx
        w = padded(-running_sum(outflow, reverse=True), 0, (0, 1))
        weight = GRAVITY / RHO0 * density(temp, salt, grid.z) * grid.dz
        viscosity, diffusivity = mixing_coefficients(temp, salt, u, v, grid)
        temp = jnp.maximum(step_tracer(temp, air_temp, u, v, w, diffusivity, grid, dt), FREEZING)
        salt = jnp.maximum(step_tracer(salt, surface_salt, u, v, w, diffusivity, grid, dt), 0)

        du, dv = accelerations(u, v, w, running_sum(weight) - weight / 2, wind, grid)
        new_u = u + dt * ((1 + memory) * du - memory * last_du)
        new_v = v + dt * ((1 + memory) * dv - memory * last_dv)
        new_u = mix_vertically(new_u, padded(mean_x(viscosity), 2) * grid.wet_u[1:], grid, dt)
        new_v = mix_vertically(new_v, padded(mean_y(viscosity), 1) * grid.wet_v[1:], grid, dt)
        height, u, v = free_surface(height, u, v, new_u, new_v, grid, dt)
        energy = 0.5 * RHO0 * dx**2 * (jnp.sum(u**2 * grid.dz) + jnp.sum(v**2 * grid.dz))
        return (temp, salt, u, v, height, du, dv), energy

    start = temp, salt, u * grid.wet_u, v * grid.wet_v, *map(jnp.zeros_like, (depth, u, v))
    (temp, salt, u, v, height, _, _), energy = lax.scan(step, start, 0.6 * (jnp.arange(steps) > 0))
    return temp, salt, u, v, height, energy, jnp.cumsum(jnp.sum(v * grid.dz, axis=2), axis=0) * dx / 1e6
