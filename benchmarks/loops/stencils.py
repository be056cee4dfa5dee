"""Loop ports of `science.stencils`."""

import math

import numpy as np
from anyjit import prange


def advect(u, v, new_u, new_v, h, dt, viscosity):
    n = len(u)
    diffusion, half = viscosity / (h * h), 0.5 / h
    for i in prange(1, n - 1):
        for j in range(1, n - 1):
            here_u, here_v = u[i, j], v[i, j]
            curve_u = u[i, j + 1] + u[i, j - 1] + u[i + 1, j] + u[i - 1, j] - 4 * here_u
            curve_v = v[i, j + 1] + v[i, j - 1] + v[i + 1, j] + v[i - 1, j] - 4 * here_v
            drift_u = here_u * (u[i, j + 1] - u[i, j - 1]) + here_v * (u[i + 1, j] - u[i - 1, j])
            drift_v = here_u * (v[i, j + 1] - v[i, j - 1]) + here_v * (v[i + 1, j] - v[i - 1, j])
            new_u[i, j] = here_u + dt * (diffusion * curve_u - half * drift_u)
            new_v[i, j] = here_v + dt * (diffusion * curve_v - half * drift_v)


def relax_pressure(p, new, source):
    n = len(p)
    for i in prange(1, n - 1):
        for j in range(1, n - 1):
            new[i, j] = 0.25 * (p[i, j + 1] + p[i, j - 1] + p[i + 1, j] + p[i - 1, j] - source[i, j])
        new[i, 0], new[i, n - 1] = new[i, 1], new[i, n - 2]
    for j in range(n):
        new[0, j] = new[1, j]


def driven_cavity(n, steps, viscosity=0.05):
    h = 1 / (n - 1)
    dt = 0.1 * h**2 / viscosity
    u, v, p = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n))
    new_u, new_v, new_p, source = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n)), np.empty((n, n))
    for j in range(n):
        u[n - 1, j] = new_u[n - 1, j] = 1.0
    to_source, to_speed = 0.5 * h / dt, 0.5 * dt / h
    for _ in range(steps):
        advect(u, v, new_u, new_v, h, dt, viscosity)
        for i in prange(1, n - 1):
            for j in range(1, n - 1):
                outflow = new_u[i, j + 1] - new_u[i, j - 1] + new_v[i + 1, j] - new_v[i - 1, j]
                source[i, j] = to_source * outflow
        for _ in range(5):
            relax_pressure(p, new_p, source)
            relax_pressure(new_p, p, source)
        for i in prange(1, n - 1):
            for j in range(1, n - 1):
                u[i, j] = new_u[i, j] - to_speed * (p[i, j + 1] - p[i, j - 1])
                v[i, j] = new_v[i, j] - to_speed * (p[i + 1, j] - p[i - 1, j])
    return u, v, p


def wrap_edges(f):
    n, m = f.shape
    for i in range(1, n - 1):
        f[i, 0], f[i, m - 1] = f[i, m - 2], f[i, 1]
    for j in range(m):
        f[0, j], f[n - 1, j] = f[n - 2, j], f[1, j]


def water_fluxes(height, along, across, g):
    """Of the momentum along an axis and of the one across it, through a face normal to that axis."""
    speed = along / height
    return along * speed + 0.5 * g * height * height, across * speed


def water_step(h, hu, hv, new_h, new_hu, new_hv, dt, g):
    n, m = h.shape
    half = 0.5 * dt
    for i in prange(1, n - 1):
        for j in range(1, m - 1):
            up_u, up_v = water_fluxes(h[i - 1, j], hu[i - 1, j], hv[i - 1, j], g)
            down_u, down_v = water_fluxes(h[i + 1, j], hu[i + 1, j], hv[i + 1, j], g)
            left_v, left_u = water_fluxes(h[i, j - 1], hv[i, j - 1], hu[i, j - 1], g)
            right_v, right_u = water_fluxes(h[i, j + 1], hv[i, j + 1], hu[i, j + 1], g)
            outflow = hu[i + 1, j] - hu[i - 1, j] + hv[i, j + 1] - hv[i, j - 1]
            mean_h = 0.25 * (h[i - 1, j] + h[i + 1, j] + h[i, j - 1] + h[i, j + 1])
            mean_u = 0.25 * (hu[i - 1, j] + hu[i + 1, j] + hu[i, j - 1] + hu[i, j + 1])
            mean_v = 0.25 * (hv[i - 1, j] + hv[i + 1, j] + hv[i, j - 1] + hv[i, j + 1])
            new_h[i, j] = mean_h - half * outflow
            new_hu[i, j] = mean_u - half * (down_u - up_u + right_u - left_u)
            new_hv[i, j] = mean_v - half * (down_v - up_v + right_v - left_v)


def shallow_water(height, steps, dt=0.02, g=9.81):
    n, m = height.shape
    shape = (n + 2, m + 2)
    h, hu, hv = np.empty(shape), np.zeros(shape), np.zeros(shape)
    new_h, new_hu, new_hv = np.empty(shape), np.empty(shape), np.empty(shape)
    for i in prange(n):
        for j in range(m):
            h[i + 1, j + 1] = height[i, j]
    for _ in range(steps):
        wrap_edges(h)
        wrap_edges(hu)
        wrap_edges(hv)
        water_step(h, hu, hv, new_h, new_hu, new_hv, dt, g)
        h, hu, hv, new_h, new_hu, new_hv = new_h, new_hu, new_hv, h, hu, hv
    return h[1:-1, 1:-1], hu[1:-1, 1:-1], hv[1:-1, 1:-1]


def wave_step(before, now, speed, dt):
    nx, ny, nz = now.shape
    two, six = np.float32(2), np.float32(6)
    for i in prange(1, nx - 1):
        for j in range(1, ny - 1):
            for k in range(1, nz - 1):
                centre, courant = now[i, j, k], speed[i, j, k] * dt
                across = now[i + 1, j, k] + now[i - 1, j, k] + now[i, j + 1, k] + now[i, j - 1, k]
                curvature = across + now[i, j, k + 1] + now[i, j, k - 1] - six * centre
                before[i, j, k] = two * centre - before[i, j, k] + courant * courant * curvature


def acoustic_wave(speed, steps, dt=0.2):
    nx, ny, nz = speed.shape
    before, now = np.zeros(speed.shape, np.float32), np.zeros(speed.shape, np.float32)
    traces = np.empty((steps, nx), np.float32)
    for t in range(steps):
        wave_step(before, now, speed, np.float32(dt))
        phase = (math.pi * 0.1 * (t - 5)) ** 2
        before[nx // 2, ny // 2, nz // 2] += (1 - 2 * phase) * math.exp(-phase)
        before, now = now, before
        for i in range(nx):
            traces[t, i] = now[i, ny // 2, nz // 2 + 1]
    return traces, now


def maxwell(permittivity, steps):
    nx, ny = permittivity.shape
    ez, hx, hy = np.zeros((nx, ny)), np.zeros((nx, ny - 1)), np.zeros((nx - 1, ny))
    energy = np.empty(steps)
    for t in range(steps):
        magnetic = 0.0
        for i in prange(nx):
            row = 0.0
            for j in range(ny - 1):
                field = hx[i, j] - 0.5 * (ez[i, j + 1] - ez[i, j])
                hx[i, j] = field
                row += field * field
            if i < nx - 1:
                for j in range(ny):
                    field = hy[i, j] + 0.5 * (ez[i + 1, j] - ez[i, j])
                    hy[i, j] = field
                    row += field * field
            magnetic += row
        electric, pulse = 0.0, math.sin(0.3 * t)
        for i in prange(1, nx - 1):
            row, drive = 0.0, pulse if i == nx // 3 else 0.0
            for j in range(1, ny - 1):
                curl = hy[i, j] - hy[i - 1, j] - (hx[i, j] - hx[i, j - 1])
                field = ez[i, j] + 0.5 * curl / permittivity[i, j] + drive
                ez[i, j] = field
                row += permittivity[i, j] * field * field
            electric += row
        energy[t] = 0.5 * (electric + magnetic)
    return ez, energy


def react(u, v, around_u, around_v, feed, kill):
    reaction = u * v * v
    return (
        u + 0.16 * (around_u - 4 * u) - reaction + feed * (1 - u),
        v + 0.08 * (around_v - 4 * v) + reaction - (feed + kill) * v,
    )


def reaction_step(u, v, new_u, new_v, feed, kill):
    n, m = u.shape
    for i in prange(n):
        up, down = (i + n - 1) % n, (i + 1) % n
        for j in range(1, m - 1):
            around_u = u[up, j] + u[down, j] + u[i, j - 1] + u[i, j + 1]
            around_v = v[up, j] + v[down, j] + v[i, j - 1] + v[i, j + 1]
            new_u[i, j], new_v[i, j] = react(u[i, j], v[i, j], around_u, around_v, feed, kill)
        for j in range(0, m, m - 1):
            around_u = u[up, j] + u[down, j] + u[i, j - 1] + u[i, (j + 1) % m]
            around_v = v[up, j] + v[down, j] + v[i, j - 1] + v[i, (j + 1) % m]
            new_u[i, j], new_v[i, j] = react(u[i, j], v[i, j], around_u, around_v, feed, kill)


def gray_scott(u, v, steps, feed=0.04, kill=0.06):
    new_u, new_v = np.empty_like(u), np.empty_like(v)
    for _ in range(steps // 2):
        reaction_step(u, v, new_u, new_v, feed, kill)
        reaction_step(new_u, new_v, u, v, feed, kill)
    if steps % 2:
        reaction_step(u, v, new_u, new_v, feed, kill)
        u[:], v[:] = new_u, new_v
    return u, v


def vertical_mixing(temperature, diffusivity, dt):
    nx, ny, levels = temperature.shape
    for i in prange(nx):
        c = np.empty(levels)
        for j in range(ny):
            below = last_c = last_d = 0.0
            for k in range(levels):
                above = -dt * diffusivity[i, j, k + 1] if k < levels - 1 else 0.0
                inverse = 1 / (1 - below - above - below * last_c)
                last_c, last_d = above * inverse, (temperature[i, j, k] - below * last_d) * inverse
                c[k], temperature[i, j, k] = last_c, last_d
                below = above
            for k in range(levels - 2, -1, -1):
                last_d = temperature[i, j, k] - c[k] * last_d
                temperature[i, j, k] = last_d
    return temperature


def minmod(a, b):
    return (a if abs(a) < abs(b) else b) if a * b > 0 else 0.0


def burgers(u, duration):
    n = u.size
    ghosted, flux = np.empty(n + 4), np.empty(n + 1)
    fastest = 0.0
    for i in prange(n):
        ghosted[i + 2] = u[i]
        fastest = max(fastest, abs(u[i]))
    t = 0.0
    while t < duration:
        dt = min(0.4 / fastest, duration - t)
        ghosted[0], ghosted[1] = ghosted[n], ghosted[n + 1]
        ghosted[n + 2], ghosted[n + 3] = ghosted[2], ghosted[3]
        fill_fluxes(ghosted, flux)
        fastest = apply_fluxes(ghosted, flux, dt)
        t += dt
    return ghosted[2:-2]


def fill_fluxes(ghosted, flux):
    for i in prange(flux.size):
        a, b, c, d = ghosted[i], ghosted[i + 1], ghosted[i + 2], ghosted[i + 3]
        left, right = b + 0.5 * minmod(b - a, c - b), c - 0.5 * minmod(c - b, d - c)
        flux[i] = 0.25 * (left * left + right * right) - 0.5 * max(abs(left), abs(right)) * (right - left)


def apply_fluxes(ghosted, flux, dt):
    fastest = 0.0
    for i in prange(flux.size - 1):
        value = ghosted[i + 2] - dt * (flux[i + 1] - flux[i])
        ghosted[i + 2] = value
        fastest = max(fastest, abs(value))
    return fastest
