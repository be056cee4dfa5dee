"""An epidemic in towns that commuters join."""

import numpy as np

# Daily chances of leaving each stage.
ONSET = 1 / 3
RECOVERY = 1 / 5
DISCHARGE = 1 / 10


def epidemic(population, seeds, contacts, severity, destinations, commuting, beds, days, beta=0.05):
    """SEIR by town and age. A town locks down when its hospital is full, and opens when it is half empty."""
    susceptible = population - seeds
    exposed, infectious = np.zeros_like(seeds), seeds.copy()
    in_hospital = np.zeros(len(population))
    locked = np.zeros(len(population), dtype=bool)
    at_home = 1 - commuting.sum(axis=1, keepdims=True)
    admissions, lockdowns = np.zeros((days, len(contacts))), np.zeros(days, dtype=int)

    for day in range(days):
        prevalence = infectious / population
        met = at_home * prevalence + (commuting[:, :, None] * prevalence[destinations]).sum(axis=1)
        season = 1 + 0.2 * np.cos(2 * np.pi * day / 365)
        force = beta * season * (met @ contacts.T)
        force[locked] *= 0.3

        infected = susceptible * (1 - np.exp(-force))
        fallen_ill, removed = ONSET * exposed, RECOVERY * infectious
        susceptible -= infected
        exposed += infected - fallen_ill
        infectious += fallen_ill - removed

        admitted = removed * severity
        in_hospital += admitted.sum(axis=1) - DISCHARGE * in_hospital
        locked = (in_hospital > beds) | (locked & (in_hospital > beds / 2))
        admissions[day], lockdowns[day] = admitted.sum(axis=0), np.count_nonzero(locked)

    return admissions, lockdowns, 1 - susceptible.sum(axis=1) / population.sum(axis=1)


def country(rng, towns, days, ages=16, routes=6):
    population = rng.lognormal(7, 1, (towns, 1)) * rng.uniform(0.5, 1.5, (towns, ages))
    seeds = population * rng.uniform(0, 0.02, (towns, 1))
    age = np.arange(ages)
    contacts = 3 * np.exp(-np.abs(age[:, None] - age)) + rng.uniform(0.1, 0.5, (ages, ages))
    destinations = (np.arange(towns)[:, None] + rng.integers(-200, 200, (towns, routes))) % towns
    commuting, beds = rng.uniform(0, 0.06, (towns, routes)), 4e-4 * population.sum(axis=1)
    return population, seeds, contacts, np.geomspace(0.002, 0.3, ages), destinations, commuting, beds, days
