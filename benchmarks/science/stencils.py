"""Fluids, waves and weather on regular grids."""

import numpy as np

from science.sizes import side


def relax_pressure(p, source, h, sweeps):
    for _ in range(sweeps):
        p[1:-1, 1:-1] = 0.25 * (p[1:-1, 2:] + p[1:-1, :-2] + p[2:, 1:-1] + p[:-2, 1:-1] - h**2 * source)
        p[:, 0], p[:, -1] = p[:, 1], p[:, -2]
        p[0] = p[1]
        p[-1] = 0


def gradients(f, h):
    return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h), (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)


def laplacian(f, h=1.0):
    return (f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1] - 4 * f[1:-1, 1:-1]) / h**2


def driven_cavity(n, steps, viscosity=0.05):
    """Incompressible flow under a moving lid, by Chorin's projection."""
    h = 1 / (n - 1)
    dt = 0.1 * h**2 / viscosity
    u, v, p = np.zeros((3, n, n))
    u[-1, :] = 1
    inner = (slice(1, -1), slice(1, -1))
    for _ in range(steps):
        ux, uy = gradients(u, h)
        vx, vy = gradients(v, h)
        du = viscosity * laplacian(u, h) - u[inner] * ux - v[inner] * uy
        dv = viscosity * laplacian(v, h) - u[inner] * vx - v[inner] * vy
        u[inner] += dt * du
        v[inner] += dt * dv
        relax_pressure(p, (gradients(u, h)[0] + gradients(v, h)[1]) / dt, h, sweeps=10)
        px, py = gradients(p, h)
        u[inner] -= dt * px
        v[inner] -= dt * py
    return u, v, p


def shallow_water(height, steps, dt=0.02, g=9.81):
    """Lax-Friedrichs on a periodic basin."""

    def average(f):
        return (np.roll(f, 1, 0) + np.roll(f, -1, 0) + np.roll(f, 1, 1) + np.roll(f, -1, 1)) / 4

    def derivative(f, axis):
        return (np.roll(f, -1, axis=axis) - np.roll(f, 1, axis=axis)) / 2

    hu, hv = np.zeros_like(height), np.zeros_like(height)
    for _ in range(steps):
        pressure, shear = 0.5 * g * height**2, hu * hv / height
        height, hu, hv = (
            average(height) - dt * (derivative(hu, 0) + derivative(hv, 1)),
            average(hu) - dt * (derivative(hu**2 / height + pressure, 0) + derivative(shear, 1)),
            average(hv) - dt * (derivative(shear, 0) + derivative(hv**2 / height + pressure, 1)),
        )
    return height, hu, hv


def acoustic_wave(speed, steps, dt=0.2):
    """A Ricker pulse in three dimensions, recorded along a line of receivers."""
    nx, ny, nz = speed.shape
    before, now = np.zeros(speed.shape, speed.dtype), np.zeros(speed.shape, speed.dtype)
    traces = np.empty((steps, nx), dtype=speed.dtype)
    courant = (speed[1:-1, 1:-1, 1:-1] * dt) ** 2
    for t in range(steps):
        centre = now[1:-1, 1:-1, 1:-1]
        curvature = (
            now[2:, 1:-1, 1:-1]
            + now[:-2, 1:-1, 1:-1]
            + now[1:-1, 2:, 1:-1]
            + now[1:-1, :-2, 1:-1]
            + now[1:-1, 1:-1, 2:]
            + now[1:-1, 1:-1, :-2]
            - 6 * centre
        )
        before[1:-1, 1:-1, 1:-1] = 2 * centre - before[1:-1, 1:-1, 1:-1] + courant * curvature
        phase = (np.pi * 0.1 * (t - 5)) ** 2
        before[nx // 2, ny // 2, nz // 2] += (1 - 2 * phase) * np.exp(-phase)
        before, now = now, before
        traces[t] = now[:, ny // 2, nz // 2 + 1]
    return traces, now


def maxwell(permittivity, steps):
    """Transverse magnetic waves on a Yee grid."""
    nx, ny = permittivity.shape
    ez, hx, hy = np.zeros((nx, ny)), np.zeros((nx, ny - 1)), np.zeros((nx - 1, ny))
    energy = np.zeros(steps)
    for t in range(steps):
        hx -= 0.5 * np.diff(ez, axis=1)
        hy += 0.5 * np.diff(ez, axis=0)
        curl = np.diff(hy[:, 1:-1], axis=0) - np.diff(hx[1:-1], axis=1)
        ez[1:-1, 1:-1] += 0.5 * curl / permittivity[1:-1, 1:-1]
        ez[nx // 3, 1:-1] += np.sin(0.3 * t)
        energy[t] = 0.5 * (np.sum(permittivity * ez**2) + np.sum(hx**2) + np.sum(hy**2))
    return ez, energy


def gray_scott(u, v, steps, feed=0.04, kill=0.06):
    for _ in range(steps):
        reaction = u * v * v
        u += 0.16 * laplacian(np.pad(u, 1, mode="wrap")) - reaction + feed * (1 - u)
        v += 0.08 * laplacian(np.pad(v, 1, mode="wrap")) + reaction - (feed + kill) * v
    return u, v


CX = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])
CY = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)
OPPOSITE = np.array([0, 3, 4, 1, 2, 7, 8, 5, 6])


def lattice_boltzmann(f, solid, steps, tau=0.8):
    for _ in range(steps):
        for k, (cx, cy) in enumerate(zip(CX, CY)):
            f[:, :, k] = np.roll(f[:, :, k], (cy, cx), axis=(0, 1))
        bounced = f[solid][:, OPPOSITE]
        density = f.sum(axis=2)
        ux, uy = np.sum(f * CX, 2) / density, np.sum(f * CY, 2) / density
        along = ux[..., None] * CX + uy[..., None] * CY
        square = (ux**2 + uy**2)[..., np.newaxis]
        equilibrium = density[..., None] * WEIGHTS * (1 + 3 * along + 4.5 * along**2 - 1.5 * square)
        f += (equilibrium - f) / tau
        f[solid, :] = bounced
    return f


def vertical_mixing(temperature, diffusivity, dt):
    """Implicit diffusion in each column of the atmosphere, by the Thomas algorithm."""
    levels = temperature.shape[-1]
    below, above = -dt * diffusivity[..., :-1], -dt * diffusivity[..., 1:]
    below[..., 0] = above[..., -1] = 0.0
    diagonal = 1 - below - above
    c, d = np.empty_like(temperature), np.empty_like(temperature)
    c[..., 0] = above[..., 0] / diagonal[..., 0]
    d[..., 0] = temperature[..., 0] / diagonal[..., 0]
    for k in range(1, levels):
        pivot = diagonal[:, :, k] - below[:, :, k] * c[:, :, k - 1]
        c[:, :, k] = above[:, :, k] / pivot
        d[:, :, k] = (temperature[:, :, k] - below[:, :, k] * d[:, :, k - 1]) / pivot
    temperature[..., -1] = d[..., -1]
    for k in reversed(range(levels - 1)):
        temperature[..., k] = d[..., k] - c[..., k] * temperature[..., k + 1]
    return temperature


def saturation(temperature, pressure):
    vapour = 611.2 * np.exp(17.67 * (temperature - 273.15) / (temperature - 29.65))
    return 0.622 * vapour / (pressure - 0.378 * vapour)


def rainfall(temperature, humidity, mass):
    """Condenses what each layer cannot hold, and lets it fall and evaporate through those below."""
    pressure = 2e4 + 9.81 * np.cumsum(mass, axis=0)
    rain = np.zeros(temperature.shape[1:])
    for k in range(len(temperature)):
        excess = humidity[k] - saturation(temperature[k], pressure[k])
        change = np.where(excess > 0, 0.5 * excess, -np.minimum(-0.1 * excess, rain / mass[k]))
        humidity[k] -= change
        temperature[k] += 2.5e6 / 1004 * change
        rain = np.maximum(rain + change * mass[k], 0.0)
    return rain, temperature.mean(axis=(1, 2)), humidity.max(axis=0)


def minmod(a, b):
    return np.where(a * b > 0, np.sign(a) * np.minimum(abs(a), abs(b)), 0)


def burgers(u, duration):
    """A slope-limited finite-volume scheme whose step follows the fastest wave."""
    t = 0.0
    while t < duration:
        dt = min(0.4 / np.abs(u).max(), duration - t)
        ghosted = np.concatenate((u[-2:], u, u[:2]))
        jumps = np.diff(ghosted)
        slope = minmod(jumps[:-1], jumps[1:])
        left, right = ghosted[1:-2] + slope[:-1] / 2, ghosted[2:-1] - slope[1:] / 2
        flux = (left**2 + right**2) / 4 - np.maximum(abs(left), abs(right)) * (right - left) / 2
        u = u - dt * (flux[1:] - flux[:-1])
        t += dt
    return u


def v_cycle(u, f, h):
    for _ in range(3):
        u[1:-1, 1:-1] += 0.2 * h**2 * (laplacian(u, h) - f[1:-1, 1:-1])
    if u.shape[0] <= 3:
        return u
    residual = np.zeros_like(u)
    residual[1:-1, 1:-1] = f[1:-1, 1:-1] - laplacian(u, h)
    coarse = residual[::2, ::2].copy()
    error = v_cycle(np.zeros_like(coarse), coarse, 2 * h)
    u[::2, ::2] += error
    u[1::2, ::2] += (error[:-1] + error[1:]) / 2
    u[::2, 1::2] += (error[:, :-1] + error[:, 1:]) / 2
    u[1::2, 1::2] += (error[:-1, :-1] + error[1:, :-1] + error[:-1, 1:] + error[1:, 1:]) / 4
    return u


def multigrid(f, cycles):
    u = np.zeros_like(f)
    for _ in range(cycles):
        u = v_cycle(u, f, 1 / (len(f) - 1))
    return u


def square(n, scale):
    return (side(n, scale, 2),) * 2


CASES = {
    "driven cavity": (driven_cavity, lambda r, s: (side(160, s, 2), 15)),
    "shallow water": (shallow_water, lambda r, s: (r.uniform(1, 1.1, square(200, s)), 15)),
    "acoustic wave": (
        acoustic_wave,
        lambda r, s: (r.uniform(1, 2, (side(64, s, 3),) * 3).astype(np.float32), 20),
    ),
    "Maxwell's equations": (maxwell, lambda r, s: (r.uniform(1, 4, square(250, s)), 30)),
    "reaction and diffusion": (gray_scott, lambda r, s: (*r.uniform(0.2, 0.6, (2, *square(200, s))), 40)),
    "lattice Boltzmann": (
        lattice_boltzmann,
        lambda r, s: (WEIGHTS * r.uniform(1, 1.1, (*square(100, s), 9)), r.random(square(100, s)) < 0.05, 10),
    ),
    "vertical mixing": (
        vertical_mixing,
        lambda r, s: (r.uniform(250, 300, (*square(80, s), 60)), r.random((*square(80, s), 61)), 0.5),
    ),
    "rainfall": (
        rainfall,
        lambda r, s: tuple(
            r.uniform(*bounds, (40, *square(160, s))) for bounds in ((260, 290), (0, 0.02), (150, 250))
        ),
    ),
    "Burgers' equation": (burgers, lambda r, s: (np.sin(np.linspace(0, 20, side(30000, s))) + 0.5, 8.0)),
    "multigrid": (multigrid, lambda r, s: (r.random((2 ** side(256, s, 2).bit_length() + 1,) * 2), 3)),
}
