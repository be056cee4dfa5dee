"""A genome-wide search for variants that go with a trait."""

import numpy as np

LEAST_CALL_RATE = 0.95
LEAST_MINOR_ALLELES = 10
# Of chi-squared with one degree of freedom: the value that chance passes once in a million, and the median.
WORST_DISEQUILIBRIUM = 23.93
MEDIAN_BY_CHANCE = 0.4549


def association_scan(genotypes, trait, covariates):
    """A row of `genotypes` has each person's copies of one variant, or -1 where the call failed."""
    people = genotypes.shape[1]
    counts = np.column_stack([np.sum(genotypes == copies, axis=1) for copies in range(3)])
    called = counts.sum(axis=1)
    alleles = counts[:, 1] + 2 * counts[:, 2]
    p = alleles / (2 * called)

    # A variant far from Hardy-Weinberg proportions was probably misread.
    expected = called[:, None] * np.column_stack([(1 - p) ** 2, 2 * p * (1 - p), p**2])
    disequilibrium = np.sum((counts - expected) ** 2 / np.maximum(expected, 1e-9), axis=1)
    keep = (
        (called >= LEAST_CALL_RATE * people)
        & (np.minimum(alleles, 2 * called - alleles) >= LEAST_MINOR_ALLELES)
        & (disequilibrium < WORST_DISEQUILIBRIUM)
    )
    kept = genotypes[keep]
    dosage = np.where(kept < 0, 2 * p[keep, None], kept)

    basis, _ = np.linalg.qr(np.column_stack([np.ones(people), covariates]))
    trait = trait - basis @ (basis.T @ trait)
    dosage -= (dosage @ basis) @ basis.T

    spread = np.sum(dosage**2, axis=1)
    effect = dosage @ trait / spread
    noise = (trait @ trait - effect**2 * spread) / (people - basis.shape[1] - 1)
    score = effect / np.sqrt(noise / spread)
    return np.flatnonzero(keep), effect, score, np.median(score**2) / MEDIAN_BY_CHANCE


def cohort(rng, variants, people):
    shape, frequency = (variants, people), rng.beta(0.8, 2, (variants, 1))
    genotypes = (rng.random(shape, np.float32) < frequency).astype(np.int8)
    genotypes += rng.random(shape, np.float32) < frequency
    covariates = rng.normal(size=(people, 5))
    trait = 0.3 * genotypes[:10].sum(axis=0) + covariates[:, 0] + rng.normal(size=people)
    genotypes[rng.random(shape, np.float32) < rng.exponential(0.015, (variants, 1))] = -1
    return genotypes, trait, covariates
