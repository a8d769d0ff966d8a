"""Tests between groups of patients, each chosen as the data require."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import stats

NORMALITY_P = 0.05
LEAST_EXPECTED_COUNT = 5

Correction = Literal["holm", "bonferroni", "none"]


def looks_normal(groups: Sequence[np.ndarray]) -> bool:
    """Whether Shapiro and Wilk's test rejects normality in no group."""
    return all(
        len(values) >= 3 and np.ptp(values) > 0 and stats.shapiro(values[:5000]).pvalue > NORMALITY_P
        for values in groups
    )


def compare_numbers(groups: Sequence[np.ndarray]) -> tuple[str | None, float]:
    """The test's name and its p."""
    groups = [values for values in groups if len(values)]
    if len(groups) < 2 or np.ptp(np.concatenate(groups)) == 0:
        return None, np.nan
    if looks_normal(groups):
        if len(groups) == 2:
            return "Welch's t", float(stats.ttest_ind(*groups, equal_var=False).pvalue)
        return "ANOVA", float(stats.f_oneway(*groups).pvalue)
    if len(groups) == 2:
        return "Mann-Whitney", float(stats.mannwhitneyu(*groups).pvalue)
    return "Kruskal-Wallis", float(stats.kruskal(*groups).pvalue)


def compare_counts(table: np.ndarray) -> tuple[str | None, float]:
    """The test's name and its p, for categories by groups. Beyond 2 x 2, Fisher's p is simulated."""
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return None, np.nan
    if stats.contingency.expected_freq(table).min() >= LEAST_EXPECTED_COUNT:
        return "chi-square", float(stats.chi2_contingency(table, correction=False).pvalue)
    method = None if table.shape == (2, 2) else stats.MonteCarloMethod(rng=np.random.default_rng(0))
    return "Fisher's exact", np.asarray(stats.fisher_exact(table, method=method).pvalue).item()


def signed_rank_p(first: np.ndarray, second: np.ndarray) -> float:
    """Wilcoxon's test of paired values."""
    return 1.0 if np.array_equal(first, second) else float(stats.wilcoxon(first, second).pvalue)


def adjust(p_values: np.ndarray, correction: Correction) -> np.ndarray:
    """For multiple testing. A NaN is no test, and stays one."""
    tested = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    factors = {"holm": np.arange(len(tested), 0, -1), "bonferroni": len(tested), "none": 1}[correction]
    adjusted = p_values.astype(float)
    adjusted[tested] = np.minimum(np.maximum.accumulate(p_values[tested] * factors), 1)
    return adjusted
