"""JAX ports of `science.signals`. The rest make arrays whose shapes depend on the data."""

import jax.numpy as jnp
from jax import jit


@jit
def fft_by_reshapes(x):
    spectrum = x.astype(jnp.complex128).reshape(1, x.size)
    while spectrum.shape[0] < x.size:
        rows, half = spectrum.shape[0], spectrum.shape[1] // 2
        twiddle = jnp.exp(-1j * jnp.pi * jnp.arange(rows) / rows).reshape(-1, 1)
        even, odd = spectrum[:, :half], twiddle * spectrum[:, half:]
        spectrum = jnp.vstack([even + odd, even - odd])
    return spectrum.ravel()


@jit(static_argnames="size")
def welch(signal, size):
    starts = jnp.arange(0, signal.size - size + 1, size // 2)
    frames = signal[starts[:, None] + jnp.arange(size)]
    window = jnp.hanning(size)
    spectra = jnp.fft.rfft((frames - frames.mean(axis=1)[:, None]) * window)
    power = jnp.mean(spectra.real**2 + spectra.imag**2, axis=0) / jnp.sum(window**2)
    return jnp.fft.rfftfreq(size), 10 * jnp.log10(power.at[1:-1].multiply(2))
