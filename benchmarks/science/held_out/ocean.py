"""A hydrostatic, Boussinesq ocean in a closed basin, driven by wind and by surface heat and salt.

Fields are indexed [level, row, column], from the surface down, south to north and west to east. The grid is
Arakawa's C: tracers sit at the centres of cells, u on their west faces, v on their south faces and w on their
tops, so each velocity has one more point along its own axis. Units are SI, with degrees Celsius and g/kg.
"""

from typing import NamedTuple

import numpy as np

GRAVITY = 9.81
RHO0 = 1025.0
OMEGA = 7.292e-5
FREEZING = -1.8

SMAGORINSKY = 0.15
LEAST_VISCOSITY = 200.0
EDDY_DIFFUSIVITY = 100.0
CONVECTIVE_DIFFUSIVITY = 1.0
BOTTOM_DRAG = 2.5e-3
TIDAL_SPEED = 0.05
# How fast the surface is drawn to the climate, in m/s.
PISTON = 2e-5
# Surface waves are far faster than anything else, so they take several steps to the others' one.
SUBSTEPS = 12


class Grid(NamedTuple):
    dx: float
    dz: np.ndarray  # the thickness of each level
    z: np.ndarray  # the depth of its middle
    gap: np.ndarray  # from one middle to the next
    wet: np.ndarray
    wet_u: np.ndarray
    wet_v: np.ndarray
    wet_corner: np.ndarray
    depth_u: np.ndarray
    depth_v: np.ndarray
    coriolis: np.ndarray


def mean_x(f):
    return 0.5 * (f[..., 1:] + f[..., :-1])


def mean_y(f):
    return 0.5 * (f[:, 1:] + f[:, :-1])


def mean_z(f):
    return 0.5 * (f[1:] + f[:-1])


def make_grid(depth, thickness, latitude, dx):
    """A face or a corner is open if all the cells that touch it hold water."""
    nz, (ny, nx) = len(thickness), depth.shape
    dz = thickness[:, None, None]
    z = np.cumsum(dz, axis=0) - dz / 2

    wet = z < depth
    wet[:, 0, :] = wet[:, -1, :] = False
    wet[:, :, 0] = wet[:, :, -1] = False
    wet_u = np.zeros((nz, ny, nx + 1), dtype=bool)
    wet_u[:, :, 1:-1] = wet[:, :, 1:] & wet[:, :, :-1]
    wet_v = np.zeros((nz, ny + 1, nx), dtype=bool)
    wet_v[:, 1:-1, :] = wet[:, 1:, :] & wet[:, :-1, :]
    wet_corner = np.zeros((nz, ny + 1, nx + 1), dtype=bool)
    wet_corner[:, 1:-1, :] = wet_u[:, 1:, :] & wet_u[:, :-1, :]

    depth_u, depth_v = np.sum(wet_u * dz, axis=0), np.sum(wet_v * dz, axis=0)
    coriolis = 2 * OMEGA * np.sin(np.radians(latitude))[:, None]
    return Grid(dx, dz, z, np.diff(z, axis=0), wet, wet_u, wet_v, wet_corner, depth_u, depth_v, coriolis)


def climate(latitude):
    """The wind stress, temperature and salinity over each row: trades in the south, westerlies mid-basin."""
    middle = mean_x(latitude)
    north = (middle - latitude[0]) / (latitude[-1] - latitude[0])
    wind = -0.1 * np.cos(2 * np.pi * north)
    return wind, 27 - 25 * north, 34.5 + 1.5 * np.sin(np.pi * north)


def density(temp, salt, depth):
    """The departure from RHO0. Water expands more with heat when it is warm, and when it is deep."""
    t, s = temp - 10, salt - 35
    expansion = 0.166 * (1 + 1.5e-4 * depth) + (5.5e-3 - 4e-5 * t) * t
    contraction = 0.78 - 9e-6 * depth - 2e-3 * t + 1.5e-4 * s
    return contraction * s - expansion * t


def hydrostatic_pressure(temp, salt, grid):
    """Over RHO0, at the middle of each level, without the weight of the raised surface."""
    weight = GRAVITY / RHO0 * density(temp, salt, grid.z) * grid.dz
    return np.cumsum(weight, axis=0) - weight / 2


def vertical_velocity(u, v, grid):
    """Upward, from continuity, starting at the sea floor."""
    outflow = (np.diff(u, axis=2) + np.diff(v, axis=1)) * grid.dz / grid.dx
    nz, ny, nx = outflow.shape
    w = np.zeros((nz + 1, ny, nx))
    w[:-1] = -np.cumsum(outflow[::-1], axis=0)[::-1]
    return w


def mixing_coefficients(temp, salt, u, v, grid):
    """Viscosity and diffusivity between levels, from the Richardson number. Unstable water overturns."""
    # Both parcels are brought to one depth, or compression would pass for stratification.
    interface = grid.z[:-1] + grid.dz[:-1] / 2
    above = density(temp[:-1], salt[:-1], interface)
    below = density(temp[1:], salt[1:], interface)
    stratification = GRAVITY / RHO0 * (below - above) / grid.gap
    shear = (np.diff(mean_x(u), axis=0) ** 2 + np.diff(mean_y(v), axis=0) ** 2) / grid.gap**2

    richardson = np.maximum(stratification, 0) / (shear + 1e-12)
    damping = 1 / (1 + 5 * richardson)
    viscosity = 1e-2 * damping**2 + 1e-4
    diffusivity = np.where(stratification < 0, CONVECTIVE_DIFFUSIVITY, viscosity * damping + 1e-5)
    return viscosity, diffusivity * grid.wet[1:]


def solve_tridiagonal(lower, diagonal, upper, right):
    """One system for each column of water."""
    ratio, x = np.empty_like(right), np.empty_like(right)
    ratio[0] = upper[0] / diagonal[0]
    x[0] = right[0] / diagonal[0]
    for k in range(1, len(right)):
        pivot = diagonal[k] - lower[k] * ratio[k - 1]
        ratio[k] = upper[k] / pivot
        x[k] = (right[k] - lower[k] * x[k - 1]) / pivot
    for k in range(len(right) - 2, -1, -1):
        x[k] -= ratio[k] * x[k + 1]
    return x


def mix_vertically(field, coefficient, grid, dt):
    """Implicit, because convection mixes a thin level in far less than a step."""
    coupling = dt * coefficient / grid.gap
    lower, upper = np.zeros_like(field), np.zeros_like(field)
    lower[1:] = -coupling / grid.dz[1:]
    upper[:-1] = -coupling / grid.dz[:-1]
    return solve_tridiagonal(lower, 1 - lower - upper, upper, field)


def limited_flux(velocity, courant, left, right, behind, jump, ahead):
    """Upwind, with as much of the Lax-Wendroff correction as the superbee limiter allows."""
    forward = velocity > 0
    ratio = np.where(forward, behind, ahead) / np.where(jump == 0, 1e-20, jump)
    limiter = np.maximum(np.clip(2 * ratio, 0, 1), np.clip(ratio, 0, 2))
    correction = 0.5 * np.abs(velocity) * (1 - np.abs(courant)) * limiter * jump
    return velocity * np.where(forward, left, right) + correction


def transport(tracer, u, v, w, grid, dt):
    """The tracer's rate of change from currents and eddies."""
    dx = grid.dx

    jump, east = np.zeros_like(u), np.zeros_like(u)
    jump[:, :, 1:-1] = np.diff(tracer, axis=2) * grid.wet_u[:, :, 1:-1]
    speed = u[:, :, 1:-1]
    east[:, :, 1:-1] = limited_flux(
        speed,
        speed * dt / dx,
        tracer[:, :, :-1],
        tracer[:, :, 1:],
        jump[:, :, :-2],
        jump[:, :, 1:-1],
        jump[:, :, 2:],
    )
    east -= EDDY_DIFFUSIVITY / dx * jump

    jump, north = np.zeros_like(v), np.zeros_like(v)
    jump[:, 1:-1] = np.diff(tracer, axis=1) * grid.wet_v[:, 1:-1]
    speed = v[:, 1:-1]
    north[:, 1:-1] = limited_flux(
        speed, speed * dt / dx, tracer[:, :-1], tracer[:, 1:], jump[:, :-2], jump[:, 1:-1], jump[:, 2:]
    )
    north -= EDDY_DIFFUSIVITY / dx * jump

    jump, down = np.zeros_like(w), np.zeros_like(w)
    jump[1:-1] = np.diff(tracer, axis=0) * grid.wet[1:]
    speed = -w[1:-1]
    down[1:-1] = limited_flux(
        speed, speed * dt / grid.gap, tracer[:-1], tracer[1:], jump[:-2], jump[1:-1], jump[2:]
    )
    # The top level keeps its thickness, so what lifts the surface carries tracer out of it.
    down[0] = -w[0] * tracer[0]

    return -(np.diff(east, axis=2) + np.diff(north, axis=1)) / dx - np.diff(down, axis=0) / grid.dz


def step_tracer(tracer, target, u, v, w, diffusivity, grid, dt):
    rate = transport(tracer, u, v, w, grid, dt)
    rate[0] += PISTON / grid.dz[0] * (target[:, None] - tracer[0]) * grid.wet[0]
    return mix_vertically(tracer + dt * rate, diffusivity, grid, dt)


def corner_gradients(u, v, grid):
    """They vanish at a coast, along which the water slips freely."""
    du_dy, dv_dx = np.zeros(grid.wet_corner.shape), np.zeros(grid.wet_corner.shape)
    du_dy[:, 1:-1, :] = np.diff(u, axis=1) / grid.dx
    dv_dx[:, :, 1:-1] = np.diff(v, axis=2) / grid.dx
    return du_dy * grid.wet_corner, dv_dx * grid.wet_corner


def viscous_stresses(u, v, shear, grid):
    """Smagorinsky's: the normal stress at centres, and the tangential one at corners."""
    tension = (np.diff(u, axis=2) - np.diff(v, axis=1)) / grid.dx
    deformation = np.sqrt(tension**2 + mean_x(mean_y(shear**2)))
    viscosity = LEAST_VISCOSITY + (SMAGORINSKY * grid.dx) ** 2 * deformation
    tangential = np.zeros_like(shear)
    tangential[:, 1:-1, 1:-1] = mean_x(mean_y(viscosity)) * shear[:, 1:-1, 1:-1]
    return viscosity * tension, tangential


def vertical_advection(velocity, w, wet, grid):
    lift = np.zeros_like(w)
    lift[1:-1] = w[1:-1] * (velocity[:-1] - velocity[1:]) / grid.gap * wet[1:]
    return mean_z(lift)


def bottom_drag(velocity, wet, grid):
    lowest = wet.copy()
    lowest[:-1] &= ~wet[1:]
    return lowest * BOTTOM_DRAG * np.sqrt(velocity**2 + TIDAL_SPEED**2) * velocity / grid.dz


def accelerations(u, v, w, pressure, wind, grid):
    """In vector-invariant form, without the slope of the surface or vertical friction."""
    du_dy, dv_dx = corner_gradients(u, v, grid)
    vorticity = grid.coriolis + dv_dx - du_dy
    normal, tangential = viscous_stresses(u, v, du_dy + dv_dx, grid)
    bernoulli = pressure + 0.5 * (mean_x(u**2) + mean_y(v**2))

    du = -bottom_drag(u, grid.wet_u, grid)
    du[:, :, 1:-1] += (
        mean_y(vorticity[:, :, 1:-1] * mean_x(v))
        + (np.diff(normal - bernoulli, axis=2) + np.diff(tangential[:, :, 1:-1], axis=1)) / grid.dx
        - vertical_advection(u[:, :, 1:-1], mean_x(w), grid.wet_u[:, :, 1:-1], grid)
    )
    du[0] += wind[:, None] / (RHO0 * grid.dz[0])

    dv = -bottom_drag(v, grid.wet_v, grid)
    dv[:, 1:-1] += (
        -mean_x(vorticity[:, 1:-1] * mean_y(u))
        + (np.diff(tangential[:, 1:-1], axis=2) - np.diff(normal + bernoulli, axis=1)) / grid.dx
        - vertical_advection(v[:, 1:-1], mean_y(w), grid.wet_v[:, 1:-1], grid)
    )
    return du * grid.wet_u, dv * grid.wet_v


def vertical_friction(u, v, viscosity, grid, dt):
    """In place."""
    at_u = mean_x(viscosity) * grid.wet_u[1:, :, 1:-1]
    at_v = mean_y(viscosity) * grid.wet_v[1:, 1:-1, :]
    u[:, :, 1:-1] = mix_vertically(u[:, :, 1:-1], at_u, grid, dt)
    v[:, 1:-1, :] = mix_vertically(v[:, 1:-1, :], at_v, grid, dt)


def free_surface(height, u, v, new_u, new_v, grid, dt):
    """Steps the surface, in place, with the depth-summed flow. Returns velocities that carry that flow."""
    flow_x, flow_y = np.sum(u * grid.dz, axis=0), np.sum(v * grid.dz, axis=0)
    guess_x, guess_y = np.sum(new_u * grid.dz, axis=0), np.sum(new_v * grid.dz, axis=0)
    push_x, push_y = (guess_x - flow_x) / SUBSTEPS, (guess_y - flow_y) / SUBSTEPS

    rate = dt / SUBSTEPS / grid.dx
    for _ in range(SUBSTEPS):
        height -= rate * (np.diff(flow_x, axis=1) + np.diff(flow_y, axis=0))
        flow_x[:, 1:-1] += push_x[:, 1:-1] - rate * GRAVITY * grid.depth_u[:, 1:-1] * np.diff(height, axis=1)
        flow_y[1:-1] += push_y[1:-1] - rate * GRAVITY * grid.depth_v[1:-1] * np.diff(height, axis=0)

    shift_x = (flow_x - guess_x) / np.maximum(grid.depth_u, 1)
    shift_y = (flow_y - guess_y) / np.maximum(grid.depth_v, 1)
    return new_u + shift_x * grid.wet_u, new_v + shift_y * grid.wet_v


def kinetic_energy(u, v, grid):
    return 0.5 * RHO0 * grid.dx**2 * (np.sum(u**2 * grid.dz) + np.sum(v**2 * grid.dz))


def overturning(v, grid):
    """The northward flow above the foot of each level, in sverdrups."""
    return np.cumsum(np.sum(v * grid.dz, axis=2), axis=0) * grid.dx / 1e6


def ocean_model(temp, salt, u, v, depth, thickness, latitude, steps, dx=20e3, dt=600.0):
    grid = make_grid(depth, thickness, latitude, dx)
    wind, air_temp, surface_salt = climate(latitude)
    u, v = u * grid.wet_u, v * grid.wet_v
    height = np.zeros(depth.shape)
    last_du, last_dv = np.zeros_like(u), np.zeros_like(v)
    energy = np.empty(steps)

    for step in range(steps):
        w = vertical_velocity(u, v, grid)
        pressure = hydrostatic_pressure(temp, salt, grid)
        viscosity, diffusivity = mixing_coefficients(temp, salt, u, v, grid)

        temp = np.maximum(step_tracer(temp, air_temp, u, v, w, diffusivity, grid, dt), FREEZING)
        salt = np.maximum(step_tracer(salt, surface_salt, u, v, w, diffusivity, grid, dt), 0)

        # Adams-Bashforth, off centre to damp inertial oscillations, after one Euler step.
        du, dv = accelerations(u, v, w, pressure, wind, grid)
        memory = 0.6 if step > 0 else 0.0
        new_u = u + dt * ((1 + memory) * du - memory * last_du)
        new_v = v + dt * ((1 + memory) * dv - memory * last_dv)
        last_du, last_dv = du, dv

        vertical_friction(new_u, new_v, viscosity, grid, dt)
        u, v = free_surface(height, u, v, new_u, new_v, grid, dt)
        energy[step] = kinetic_energy(u, v, grid)

    return temp, salt, u, v, height, energy, overturning(v, grid)


def basin(rng, nz, ny, nx, steps):
    """A bowl with a ridge and an island, holding stratified water that is gently stirred."""
    thickness = np.geomspace(1, 20, nz)
    thickness *= 4000 / thickness.sum()
    y, x = np.ogrid[-1 : 1 : ny * 1j, -1 : 1 : nx * 1j]
    ridge = 1500 * np.exp(-30 * (x - 0.2 * y) ** 2)
    island = 6000 * np.exp(-40 * ((x - 0.5) ** 2 + (y + 0.3) ** 2))
    depth = 4400 * (1 - x**6 - y**6) - ridge - island
    upper = np.exp(-np.cumsum(thickness) / 800)[:, None, None]
    temp = 2 + (14 - 10 * y) * upper + rng.normal(0, 0.1, (nz, ny, nx))
    salt = 34.7 + 0.6 * upper + rng.normal(0, 0.02, (nz, ny, nx))
    u, v = upper * rng.normal(0, 0.05, (nz, ny, nx + 1)), upper * rng.normal(0, 0.05, (nz, ny + 1, nx))
    return temp, salt, u, v, depth, thickness, 20 + 0.18 * np.arange(ny + 1), steps
