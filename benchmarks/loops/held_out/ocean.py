"""Loop port of `science.held_out.ocean`.

A step sweeps the basin twice, in bands of rows, and works on one [level, column] slab at a time. There are no
masks: a point is wet if its level is above the sea floor there.

Numba optimises a helper again in each function above it, so the calls have few layers.
"""

import math

import numpy as np
from anyjit import prange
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
)

BANDS = 4


def make_grid(depth, dz, dx):
    """`z` ends with a level below any sea floor, so that the lowest level needs no case of its own."""
    nz, (ny, nx) = dz.size, depth.shape
    z, foot = np.empty(nz + 1), 0.0
    for k in range(nz):
        foot += dz[k]
        z[k] = foot - dz[k] / 2
    z[nz] = 2 * foot
    floor, floor_u, floor_v = np.zeros((ny, nx)), np.zeros((ny, nx + 1)), np.zeros((ny + 1, nx))
    for j in range(1, ny - 1):
        for k in range(nz):
            level, thickness = z[k], dz[k]
            for i in range(1, nx - 1):
                floor[j, i] += thickness if level < depth[j, i] else 0.0
        for i in range(1, nx):
            floor_u[j, i] = min(floor[j, i - 1], floor[j, i])
            floor_v[j, i] = min(floor[j - 1, i], floor[j, i])
    return dx, dz, z, floor, floor_u, floor_v


def density(temp, salt, depth):
    t, s = temp - 10, salt - 35
    expansion = 0.166 * (1 + 1.5e-4 * depth) + (5.5e-3 - 4e-5 * t) * t
    return (0.78 - 9e-6 * depth - 2e-3 * t + 1.5e-4 * s) * s - expansion * t


def limited_flux(velocity, rate, left, right, behind, jump, ahead):
    """Superbee, multiplied through by the jump, which saves the division."""
    upstream = behind if velocity > 0 else ahead
    sign = 1.0 if jump > 0 else -1.0
    size, along, speed = sign * jump, sign * upstream, abs(velocity)
    slope = max(0.0, max(min(size, 2 * along), min(2 * size, along)))
    return velocity * (left if velocity > 0 else right) + 0.5 * speed * (1 - speed * rate) * sign * slope


def blank(rows, columns):
    """`np.zeros` would start a parallel loop inside another."""
    slab = np.empty((rows, columns))
    for k in range(rows):
        for i in range(columns):
            slab[k, i] = 0.0
    return slab


def mix_columns(values, coupling, dz, ratio):
    """Solves a slab's tridiagonal systems side by side. The first and last rows of `coupling` are zero."""
    nz, n = values.shape
    thin = 1 / dz[0]
    for i in range(n):
        inverse = 1 / (1 + coupling[1, i] * thin)
        ratio[0, i] = coupling[1, i] * thin * inverse
        values[0, i] *= inverse
    for k in range(1, nz):
        thin = 1 / dz[k]
        for i in range(n):
            above, below = coupling[k, i] * thin, coupling[k + 1, i] * thin
            inverse = 1 / (1 + above + below - above * ratio[k - 1, i])
            ratio[k, i] = below * inverse
            values[k, i] = (values[k, i] + above * values[k - 1, i]) * inverse
    for k in range(nz - 2, -1, -1):
        for i in range(n):
            values[k, i] += ratio[k, i] * values[k + 1, i]


def corner_slabs(u, v, j, coriolis, grid, shear, vorticity):
    dx, dz, z, _, floor_u, _ = grid
    per_dx, f = 1 / dx, coriolis[j]
    for k in range(dz.size):
        level = z[k]
        for i in range(1, v.shape[2]):
            scale = per_dx if level < min(floor_u[j - 1, i], floor_u[j, i]) else 0.0
            du_dy, dv_dx = (u[k, j, i] - u[k, j - 1, i]) * scale, (v[k, j, i] - v[k, j, i - 1]) * scale
            shear[k, i], vorticity[k, i] = du_dy + dv_dx, f + dv_dx - du_dy


def fill_columns(temp, salt, u, v, j, south, north, grid, weight, pressure, fields):
    """The vertical velocity, the horizontal viscosity, and the stress less Bernoulli's function each way."""
    dx, dz, z, _, _, _ = grid
    w, _, viscosity, push_x, push_y = fields
    nz, _, nx = temp.shape
    per_dx, length = 1 / dx, (SMAGORINSKY * dx) ** 2
    for k in range(nz - 1, -1, -1):
        aspect = dz[k] * per_dx
        for i in range(nx):
            outflow = u[k, j, i + 1] - u[k, j, i] + v[k, j + 1, i] - v[k, j, i]
            w[k, j, i] = w[k + 1, j, i] - aspect * outflow
    for i in range(nx):
        weight[i] = 0.0
    for k in range(nz):
        level, load = z[k], GRAVITY / RHO0 * dz[k]
        for i in range(nx):
            layer = load * density(temp[k, j, i], salt[k, j, i], level)
            pressure[i] = weight[i] + 0.5 * layer
            weight[i] += layer
        for i in range(nx):
            west, east, near, far = u[k, j, i], u[k, j, i + 1], v[k, j, i], v[k, j + 1, i]
            tension = (east - west - far + near) * per_dx
            shear = south[k, i] ** 2 + south[k, i + 1] ** 2 + north[k, i] ** 2 + north[k, i + 1] ** 2
            nu = LEAST_VISCOSITY + length * math.sqrt(tension * tension + 0.25 * shear)
            bernoulli = pressure[i] + 0.25 * (west * west + east * east + near * near + far * far)
            viscosity[k, j, i] = nu
            push_x[k, j, i], push_y[k, j, i] = nu * tension - bernoulli, -nu * tension - bernoulli


def fill_mixing(temp, salt, u, v, j, grid, dt, friction, coupling):
    _, dz, z, floor, _, _ = grid
    for k in range(1, dz.size):
        level, interface, per_gap = z[k], z[k] - dz[k] / 2, 1 / (z[k] - z[k - 1])
        for i in range(temp.shape[2]):
            above = density(temp[k - 1, j, i], salt[k - 1, j, i], interface)
            below = density(temp[k, j, i], salt[k, j, i], interface)
            stratification = GRAVITY / RHO0 * (below - above) * per_gap
            du = u[k, j, i] + u[k, j, i + 1] - u[k - 1, j, i] - u[k - 1, j, i + 1]
            dv = v[k, j, i] + v[k, j + 1, i] - v[k - 1, j, i] - v[k - 1, j + 1, i]
            shear = 0.25 * (du * du + dv * dv) * per_gap * per_gap + 1e-12
            damping = shear / (shear + 5 * max(stratification, 0.0))
            nu = 1e-2 * damping * damping + 1e-4
            kappa = CONVECTIVE_DIFFUSIVITY if stratification < 0 else nu * damping + 1e-5
            friction[k, j, i] = dt * per_gap * nu
            coupling[k, i] = dt * per_gap * kappa if level < floor[j, i] else 0.0


def north_fluxes(tracer, v, j, grid, dt, flux):
    dx, _, z, _, _, floor_v = grid
    nz, ny, nx = tracer.shape
    first, last, rate, eddies = max(j - 2, 0), min(j + 1, ny - 1), dt / dx, EDDY_DIFFUSIVITY / dx
    for k in range(nz):
        level = z[k]
        for i in range(nx):
            a, b, c, d = tracer[k, first, i], tracer[k, j - 1, i], tracer[k, j, i], tracer[k, last, i]
            behind = b - a if level < floor_v[j - 1, i] else 0.0
            jump = c - b if level < floor_v[j, i] else 0.0
            ahead = d - c if level < floor_v[j + 1, i] else 0.0
            flux[k, i] = limited_flux(v[k, j, i], rate, b, c, behind, jump, ahead) - eddies * jump


def step_tracer(tracer, target, u, w, j, south, north, coupling, grid, dt, scratch):
    dx, dz, z, floor, floor_u, _ = grid
    values, ratio, down, jumps, east = scratch
    nz, _, nx = tracer.shape
    rate, eddies, top = dt / dx, EDDY_DIFFUSIVITY / dx, z[0]
    for i in range(nx):
        restoring = PISTON * (target - tracer[0, j, i])
        down[0, i] = (restoring if top < floor[j, i] else 0.0) - w[0, j, i] * tracer[0, j, i]
    for k in range(1, nz):
        first, last, level, lower = max(k - 2, 0), min(k + 1, nz - 1), z[k], z[k + 1]
        per_gap = dt / (z[k] - z[k - 1])
        for i in range(nx):
            a, b, c, d = tracer[first, j, i], tracer[k - 1, j, i], tracer[k, j, i], tracer[last, j, i]
            jump = c - b if level < floor[j, i] else 0.0
            ahead = d - c if lower < floor[j, i] else 0.0
            down[k, i] = limited_flux(-w[k, j, i], per_gap, b, c, b - a, jump, ahead)
    for k in range(nz):
        level, thin = z[k], dt / dz[k]
        for i in range(1, nx):
            jump = tracer[k, j, i] - tracer[k, j, i - 1]
            jumps[i] = jump if level < floor_u[j, i] else 0.0
        for i in range(1, nx):
            left, right = tracer[k, j, i - 1], tracer[k, j, i]
            carried = limited_flux(u[k, j, i], rate, left, right, jumps[i - 1], jumps[i], jumps[i + 1])
            east[i] = carried - eddies * jumps[i]
        for i in range(nx):
            sideways = east[i + 1] - east[i] + north[k, i] - south[k, i]
            values[k, i] = tracer[k, j, i] - rate * sideways - thin * (down[k + 1, i] - down[k, i])
    mix_columns(values, coupling, dz, ratio)


def store_row(values, least, new, j):
    nz, nx = values.shape
    for k in range(nz):
        for i in range(nx):
            new[k, j, i] = max(values[k, i], least)


def tracer_band(first, last, temp, salt, u, v, new_temp, new_salt, fields, forcing, grid, dt):
    """Each slab of northern faces serves as the next row's southern one, so the loop starts a row early."""
    coriolis, _, air_temp, surface_salt = forcing
    w, friction = fields[0], fields[1]
    nz, _, nx = temp.shape
    rows, coupling, unused = blank(4, nx + 1), blank(nz + 1, nx), blank(nz, nx + 1)
    scratch = blank(nz, nx), blank(nz, nx), blank(nz + 1, nx), rows[0], rows[1]
    shear, next_shear, fluxes = blank(nz, nx + 1), blank(nz, nx + 1), np.empty((2, 2, nz, nx))
    for j in range(first - 1, last):
        corner_slabs(u, v, j + 1, coriolis, grid, next_shear, unused)
        if j >= first:
            fill_columns(temp, salt, u, v, j, shear, next_shear, grid, rows[2], rows[3], fields)
            fill_mixing(temp, salt, u, v, j, grid, dt, friction, coupling)
        for salty in range(2):
            tracer, target = (salt, surface_salt[j]) if salty else (temp, air_temp[j])
            south, north = fluxes[salty, j % 2], fluxes[salty, (j + 1) % 2]
            north_fluxes(tracer, v, j + 1, grid, dt, north)
            if j >= first:
                step_tracer(tracer, target, u, w, j, south, north, coupling, grid, dt, scratch)
                if salty:
                    store_row(scratch[0], 0.0, new_salt, j)
                else:
                    store_row(scratch[0], FREEZING, new_temp, j)
        shear, next_shear = next_shear, shear


def shear_to_stress(j, viscosity, stress):
    nz, _, nx = viscosity.shape
    for k in range(nz):
        for i in range(1, nx):
            south = viscosity[k, j - 1, i - 1] + viscosity[k, j - 1, i]
            stress[k, i] *= 0.25 * (south + viscosity[k, j, i - 1] + viscosity[k, j, i])


def finish_velocity(velocity, j, dj, floor, fields, grid, memory, dt, scratch, outputs):
    """Adds the vertical terms to the rate in `values`, and steps. `dj` is 0 for u and 1 for v."""
    _, dz, z, _, _, _ = grid
    w, friction = fields[0], fields[1]
    values, ratio, lift, coupling = scratch
    new, last_rate, flow, guess = outputs
    nz, nx = values.shape
    for k in range(1, nz):
        level, per_gap = z[k], 0.25 / (z[k] - z[k - 1])
        other_w, other_friction = w[k, j - dj, dj:], friction[k, j - dj, dj:]
        for i in range(1, nx):
            wet = 1.0 if level < floor[j, i] else 0.0
            shear = (velocity[k - 1, j, i] - velocity[k, j, i]) * per_gap
            lift[k, i] = wet * (w[k, j, i] + other_w[i - 1]) * shear
            coupling[k, i] = wet * 0.5 * (friction[k, j, i] + other_friction[i - 1])
    for k in range(nz):
        level, lower, drag = z[k], z[k + 1], BOTTOM_DRAG / dz[k]
        for i in range(nx):
            here = velocity[k, j, i]
            slowing = drag * math.sqrt(here * here + TIDAL_SPEED * TIDAL_SPEED) * here
            rate = values[k, i] - lift[k, i] - lift[k + 1, i] - (0.0 if lower < floor[j, i] else slowing)
            rate = rate if level < floor[j, i] else 0.0
            values[k, i] = here + dt * ((1 + memory) * rate - memory * last_rate[k, j, i])
            last_rate[k, j, i] = rate
    mix_columns(values, coupling, dz, ratio)
    for i in range(nx):
        flow[j, i] = guess[j, i] = 0.0
    for k in range(nz):
        thickness = dz[k]
        for i in range(nx):
            new[k, j, i] = values[k, i]
            flow[j, i] += thickness * velocity[k, j, i]
            guess[j, i] += thickness * values[k, i]


def momentum_band(first, last, u, v, eastward, northward, fields, forcing, grid, memory, dt):
    dx, dz, _, _, floor_u, floor_v = grid
    _, _, viscosity, push_x, push_y = fields
    coriolis, wind, _, _ = forcing
    nz, _, nx = viscosity.shape
    per_dx, values = 1 / dx, blank(nz, nx)
    scratch = values, np.empty((nz, nx)), blank(nz + 1, nx), blank(nz + 1, nx)
    stress, next_stress = blank(nz, nx + 1), blank(nz, nx + 1)
    spin, next_spin = blank(nz, nx + 1), blank(nz, nx + 1)
    for j in range(first - 1, last):
        stress, spin, next_stress, next_spin = next_stress, next_spin, stress, spin
        corner_slabs(u, v, j + 1, coriolis, grid, next_stress, next_spin)
        shear_to_stress(j + 1, viscosity, next_stress)
        if j < first:
            continue
        # Numba would compile `finish_velocity` once for each literal `dj`.
        for dj in range(2):
            if dj == 0:
                for k in range(nz):
                    blown = wind[j] / (RHO0 * dz[0]) if k == 0 else 0.0
                    for i in range(1, nx):
                        south = spin[k, i] * (v[k, j, i - 1] + v[k, j, i])
                        north = next_spin[k, i] * (v[k, j + 1, i - 1] + v[k, j + 1, i])
                        pushed = push_x[k, j, i] - push_x[k, j, i - 1] + next_stress[k, i] - stress[k, i]
                        values[k, i] = 0.25 * (south + north) + pushed * per_dx + blown
                finish_velocity(u, j, dj, floor_u, fields, grid, memory, dt, scratch, eastward)
            else:
                for k in range(nz):
                    for i in range(1, nx):
                        west = spin[k, i] * (u[k, j - 1, i] + u[k, j, i])
                        east = spin[k, i + 1] * (u[k, j - 1, i + 1] + u[k, j, i + 1])
                        pushed = push_y[k, j, i] - push_y[k, j - 1, i] + stress[k, i + 1] - stress[k, i]
                        values[k, i] = pushed * per_dx - 0.25 * (west + east)
                finish_velocity(v, j, dj, floor_v, fields, grid, memory, dt, scratch, northward)


def copy_rim(tracer, new, least):
    nz, ny, nx = tracer.shape
    for k in range(nz):
        for i in range(nx):
            new[k, 0, i], new[k, ny - 1, i] = max(tracer[k, 0, i], least), max(tracer[k, ny - 1, i], least)


def free_surface(height, flow_x, flow_y, guess_x, guess_y, floor_u, floor_v, rate):
    """One thread, since a row's flows follow its heights in the same sweep and the fields fit in cache."""
    ny, nx = height.shape
    push_x, push_y = np.empty((ny, nx)), np.empty((ny, nx))
    for j in range(1, ny - 1):
        for i in range(nx):
            push_x[j, i] = (guess_x[j, i] - flow_x[j, i]) / SUBSTEPS
            push_y[j, i] = (guess_y[j, i] - flow_y[j, i]) / SUBSTEPS
    for _ in range(SUBSTEPS):
        for j in range(1, ny - 1):
            for i in range(nx):
                height[j, i] -= rate * (flow_x[j, i + 1] - flow_x[j, i] + flow_y[j + 1, i] - flow_y[j, i])
            for i in range(1, nx):
                here = height[j, i]
                flow_x[j, i] += push_x[j, i] - rate * GRAVITY * floor_u[j, i] * (here - height[j, i - 1])
                flow_y[j, i] += push_y[j, i] - rate * GRAVITY * floor_v[j, i] * (here - height[j - 1, i])


def carry_flow(velocity, flow, guess, floor, z, dz):
    """Shifts each column to carry its flow. Returns the sum of squares, weighted by thickness."""
    nz, ny, nx = velocity.shape
    total = 0.0
    for j in prange(ny):
        shift, row = np.empty(nx), 0.0
        for i in range(nx):
            shift[i] = (flow[j, i] - guess[j, i]) / max(floor[j, i], 1.0)
        for k in range(nz):
            level, thickness = z[k], dz[k]
            for i in range(nx):
                value = velocity[k, j, i] + (shift[i] if level < floor[j, i] else 0.0)
                velocity[k, j, i] = value
                row += thickness * value * value
        total += row
    return total


def masked(velocity, floor, z):
    nz, ny, nx = velocity.shape
    out = np.empty((nz, ny, nx))
    for k in range(nz):
        level = z[k]
        for j in range(ny):
            for i in range(nx):
                value = velocity[k, j, i]
                out[k, j, i] = value if level < floor[j, i] else 0.0
    return out


def make_forcing(latitude):
    ny = latitude.size - 1
    coriolis, wind, air_temp, surface_salt = np.empty(ny + 1), np.empty(ny), np.empty(ny), np.empty(ny)
    for j in range(ny + 1):
        coriolis[j] = 2 * OMEGA * math.sin(math.radians(latitude[j]))
    for j in range(ny):
        north = (0.5 * (latitude[j] + latitude[j + 1]) - latitude[0]) / (latitude[ny] - latitude[0])
        wind[j], air_temp[j] = -0.1 * math.cos(2 * math.pi * north), 27 - 25 * north
        surface_salt[j] = 34.5 + 1.5 * math.sin(math.pi * north)
    return coriolis, wind, air_temp, surface_salt


def overturning(v, dz, dx):
    nz, ny, nx = v.shape
    out = np.empty((nz, ny))
    for j in range(ny):
        above = 0.0
        for k in range(nz):
            row = 0.0
            for i in range(nx):
                row += v[k, j, i]
            above += row * dz[k] * dx / 1e6
            out[k, j] = above
    return out


def cleared(nz, ny, nx):
    return blank(nz * ny, nx).reshape(nz, ny, nx)


def with_dry_rim(nz, ny, nx):
    """The sweeps fill all but the first and last rows."""
    out = np.empty((nz, ny, nx))
    for k in range(nz):
        for i in range(nx):
            out[k, 0, i] = out[k, ny - 1, i] = 0.0
    return out


def ocean_model(temp, salt, u, v, depth, thickness, latitude, steps, dx=20e3, dt=600.0):
    nz, ny, nx = temp.shape
    grid, forcing = make_grid(depth, thickness, dx), make_forcing(latitude)
    _, dz, z, _, floor_u, floor_v = grid
    u, v = masked(u, floor_u, z), masked(v, floor_v, z)
    new_u, last_du = cleared(nz, ny, nx + 1), cleared(nz, ny, nx + 1)
    new_v, last_dv = cleared(nz, ny + 1, nx), cleared(nz, ny + 1, nx)
    new_temp, new_salt = np.empty((nz, ny, nx)), np.empty((nz, ny, nx))
    w, friction, viscosity = cleared(nz + 1, ny, nx), with_dry_rim(nz, ny, nx), with_dry_rim(nz, ny, nx)
    fields = w, friction, viscosity, with_dry_rim(nz, ny, nx), with_dry_rim(nz, ny, nx)
    flow_x, guess_x = blank(ny, nx + 1), blank(ny, nx + 1)
    flow_y, guess_y = blank(ny + 1, nx), blank(ny + 1, nx)
    height, energy = blank(ny, nx), np.empty(steps)
    for step in range(steps):
        if step == 1:
            # The swap has left the caller's arrays here.
            new_temp, new_salt = np.empty((nz, ny, nx)), np.empty((nz, ny, nx))
        for band in prange(BANDS):
            first, last = 1 + band * (ny - 2) // BANDS, 1 + (band + 1) * (ny - 2) // BANDS
            tracer_band(first, last, temp, salt, u, v, new_temp, new_salt, fields, forcing, grid, dt)
        copy_rim(temp, new_temp, FREEZING)
        copy_rim(salt, new_salt, 0.0)
        eastward, northward = (new_u, last_du, flow_x, guess_x), (new_v, last_dv, flow_y, guess_y)
        memory = 0.6 if step > 0 else 0.0
        for band in prange(BANDS):
            first, last = 1 + band * (ny - 2) // BANDS, 1 + (band + 1) * (ny - 2) // BANDS
            momentum_band(first, last, u, v, eastward, northward, fields, forcing, grid, memory, dt)
        free_surface(height, flow_x, flow_y, guess_x, guess_y, floor_u, floor_v, dt / SUBSTEPS / dx)
        squares = carry_flow(new_u, flow_x, guess_x, floor_u, z, dz)
        squares += carry_flow(new_v, flow_y, guess_y, floor_v, z, dz)
        energy[step] = 0.5 * RHO0 * dx * dx * squares
        temp, salt, new_temp, new_salt = new_temp, new_salt, temp, salt
        u, v, new_u, new_v = new_u, new_v, u, v
    return temp, salt, u, v, height, energy, overturning(v, dz, dx)
