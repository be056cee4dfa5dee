"""Loop port of `science.held_out.genetics`."""

import math

import numpy as np
from anyjit import prange
from science.held_out.genetics import (
    LEAST_CALL_RATE,
    LEAST_MINOR_ALLELES,
    MEDIAN_BY_CHANCE,
    WORST_DISEQUILIBRIUM,
)

CHUNKS = 8


def misfit(count, expected):
    return (count - expected) ** 2 / max(expected, 1e-9)


def dot(a, b):
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total


def association_scan(genotypes, trait, covariates):
    variants, people = genotypes.shape
    terms = covariates.shape[1] + 1
    design = np.empty((people, terms))
    for person in range(people):
        design[person, 0] = 1.0
        for term in range(1, terms):
            design[person, term] = covariates[person, term - 1]
    basis = np.ascontiguousarray(np.linalg.qr(design)[0].T)
    residual = trait.copy()
    for term in range(terms):
        along = dot(basis[term], trait)
        for person in range(people):
            residual[person] -= along * basis[term, person]
    variation = dot(residual, residual)

    keep, effect, score = np.empty(variants, np.bool_), np.empty(variants), np.empty(variants)
    for chunk in prange(CHUNKS):
        dosage = np.empty(people)
        for variant in range(chunk * variants // CHUNKS, (chunk + 1) * variants // CHUNKS):
            called = single = double = 0
            for person in range(people):
                copies = genotypes[variant, person]
                called += 1 if copies >= 0 else 0
                single += 1 if copies == 1 else 0
                double += 1 if copies == 2 else 0
            alleles = single + 2 * double
            p = alleles / (2 * called)
            disequilibrium = (
                misfit(called - single - double, called * (1 - p) ** 2)
                + misfit(single, called * 2 * p * (1 - p))
                + misfit(double, called * p * p)
            )
            keep[variant] = (
                called >= LEAST_CALL_RATE * people
                and min(alleles, 2 * called - alleles) >= LEAST_MINOR_ALLELES
                and disequilibrium < WORST_DISEQUILIBRIUM
            )
            if not keep[variant]:
                continue
            # The basis is orthonormal, so the projections give the spread and no residual need be formed.
            spread = product = 0.0
            for person in range(people):
                copies = genotypes[variant, person]
                centred = copies - 2 * p if copies >= 0 else 0.0
                dosage[person] = centred
                spread += centred * centred
                product += centred * residual[person]
            for term in range(1, terms):
                spread -= dot(basis[term], dosage) ** 2
            slope = product / spread
            noise = (variation - slope * product) / (people - terms - 1)
            effect[variant], score[variant] = slope, slope / math.sqrt(noise / spread)
    kept = np.flatnonzero(keep)
    scores = score[kept]
    return kept, effect[kept], scores, np.median(scores * scores) / MEDIAN_BY_CHANCE
