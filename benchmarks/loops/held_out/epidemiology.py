"""Loop port of `science.held_out.epidemiology`."""

import math

import numpy as np
from anyjit import prange
from science.held_out.epidemiology import DISCHARGE, ONSET, RECOVERY

# The daily totals are kept in this many private copies.
CHUNKS = 8


def infection_force(town, prevalence, contacts, destinations, commuting, met, force):
    ages, at_home = met.size, 1.0
    for route in range(commuting.shape[1]):
        at_home -= commuting[town, route]
    for age in range(ages):
        met[age] = at_home * prevalence[town, age]
    for route in range(commuting.shape[1]):
        there, share = destinations[town, route], commuting[town, route]
        for age in range(ages):
            met[age] += share * prevalence[there, age]
    for age in range(ages):
        total = 0.0
        for other in range(ages):
            total += contacts[age, other] * met[other]
        force[age] = total


def epidemic(population, seeds, contacts, severity, destinations, commuting, beds, days, beta=0.05):
    towns, ages = population.shape
    susceptible, exposed = np.empty((towns, ages)), np.empty((towns, ages))
    prevalence, next_prevalence = np.empty((towns, ages)), np.empty((towns, ages))
    in_hospital, locked, attack = np.empty(towns), np.empty(towns, np.bool_), np.empty(towns)
    for town in prange(towns):
        in_hospital[town], locked[town] = 0.0, False
        for age in range(ages):
            susceptible[town, age], exposed[town, age] = population[town, age] - seeds[town, age], 0.0
            prevalence[town, age] = seeds[town, age] / population[town, age]
    admissions, lockdowns = np.zeros((days, ages)), np.empty(days, np.int64)
    parts = np.empty((CHUNKS, ages))
    for day in range(days):
        spread, closed = beta * (1 + 0.2 * math.cos(2 * math.pi * day / 365)), 0
        for chunk in prange(CHUNKS):
            met, force, mine = np.empty(ages), np.empty(ages), np.zeros(ages)
            count = 0
            for town in range(chunk * towns // CHUNKS, (chunk + 1) * towns // CHUNKS):
                infection_force(town, prevalence, contacts, destinations, commuting, met, force)
                scale = -spread * (0.3 if locked[town] else 1.0)
                # `exp` has a loop of its own, so that the next one vectorises.
                for age in range(ages):
                    force[age] = 1 - math.exp(scale * force[age])
                patients = (1 - DISCHARGE) * in_hospital[town]
                for age in range(ages):
                    infected, fallen_ill = susceptible[town, age] * force[age], ONSET * exposed[town, age]
                    people, share = population[town, age], prevalence[town, age]
                    susceptible[town, age] -= infected
                    exposed[town, age] += infected - fallen_ill
                    next_prevalence[town, age] = (1 - RECOVERY) * share + fallen_ill / people
                    admitted = RECOVERY * share * people * severity[age]
                    mine[age] += admitted
                    patients += admitted
                shut = patients > (beds[town] / 2 if locked[town] else beds[town])
                in_hospital[town], locked[town] = patients, shut
                count += 1 if shut else 0
            for age in range(ages):
                parts[chunk, age] = mine[age]
            closed += count
        for part in range(CHUNKS):
            for age in range(ages):
                admissions[day, age] += parts[part, age]
        lockdowns[day] = closed
        prevalence, next_prevalence = next_prevalence, prevalence
    for town in prange(towns):
        spared = everyone = 0.0
        for age in range(ages):
            spared += susceptible[town, age]
            everyone += population[town, age]
        attack[town] = 1 - spared / everyone
    return admissions, lockdowns, attack
