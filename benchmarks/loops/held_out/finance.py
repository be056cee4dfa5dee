"""Loop port of `science.held_out.finance`."""

import math

import numpy as np
from anyjit import prange

# This many options go down their trees side by side, so the inner loop stays long near the root.
LANES = 32


def binomial_lattice(spot, strike, expiry, volatility, is_call, steps, rate=0.04, dividend=0.02):
    n = spot.size
    price, delta = np.empty(n), np.empty(n)
    for block in prange((n + LANES - 1) // LANES):
        first = block * LANES
        width = min(LANES, n - first)
        rise, fall, up, level = np.empty(width), np.empty(width), np.empty(width), np.empty(width)
        signed_strike, span = np.empty(width), np.empty(width)
        # The tree recombines, so it has only 2 * steps + 1 prices, and as many payoffs.
        payoff, values = np.empty((2 * steps + 1, width)), np.empty((steps + 1, width))
        for lane in range(width):
            i = first + lane
            dt, sign = expiry[i] / steps, 1.0 if is_call[i] else -1.0
            jump = volatility[i] * math.sqrt(dt)
            factor, discount = math.exp(jump), math.exp(-rate * dt)
            chance = (math.exp((rate - dividend) * dt) - 1 / factor) / (factor - 1 / factor)
            rise[lane], fall[lane], up[lane] = discount * chance, discount * (1 - chance), factor
            level[lane], signed_strike[lane] = sign * spot[i] * math.exp(-steps * jump), sign * strike[i]
            span[lane] = spot[i] * (factor - 1 / factor)
        for node in range(2 * steps + 1):
            for lane in range(width):
                payoff[node, lane] = level[lane] - signed_strike[lane]
                level[lane] *= up[lane]
        for node in range(steps + 1):
            for lane in range(width):
                values[node, lane] = max(payoff[2 * node, lane], 0.0)
        for step in range(steps - 1, -1, -1):
            if step == 0:
                for lane in range(width):
                    delta[first + lane] = (values[1, lane] - values[0, lane]) / span[lane]
            for node in range(step + 1):
                row = steps - step + 2 * node
                for lane in range(width):
                    held = rise[lane] * values[node + 1, lane] + fall[lane] * values[node, lane]
                    values[node, lane] = max(held, payoff[row, lane])
        for lane in range(width):
            price[first + lane] = values[0, lane]
    return price, delta
