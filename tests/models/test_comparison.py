"""The promotion rule's operating characteristics, where the truth is known."""

from collections import Counter

import numpy as np
import pytest
from scipy import special

from hccdata.models.comparison import Comparison, scarcest
from hccdata.models.target import Target
from hccdata.stats.discrimination import delong_test

MARGIN = 0.05


def holdout(random, events, new_auc, correlation=0.9):
    """Binormal scores, twice as many patients without the event as with it, and a current model with an AUC of 0.75."""
    event = np.arange(3 * events) < events
    noise = random.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], len(event))
    risks = noise + np.outer(event, np.sqrt(2) * special.ndtri([new_auc, 0.75]))
    return Target(event, np.zeros_like(event)), np.arange(len(event)), risks[:, :1], risks[:, 1:]


def shares(events, new_auc, trials=100, resamples=60, correlation=0.9):
    random = np.random.default_rng(0)
    found = (Comparison.of(*holdout(random, events, new_auc, correlation), resamples) for _ in range(trials))
    counts = Counter(
        "promoted" if one.is_not_inferior(MARGIN) else "rejected" if one.is_worse else "waits"
        for one in found
    )
    return {verdict: counts[verdict] / trials for verdict in ("promoted", "waits", "rejected")}


@pytest.mark.parametrize("events", [10, 40])
def test_worse_models_are_rarely_promoted_and_equal_ones_rarely_rejected(events):
    assert shares(events, 0.75 - MARGIN)["promoted"] <= 0.06
    assert shares(events, 0.75)["rejected"] <= 0.06


def test_a_better_model_is_usually_promoted_and_a_far_worse_one_rejected():
    assert shares(40, 0.80)["promoted"] >= 0.9
    assert shares(40, 0.60)["rejected"] >= 0.9


def test_the_interval_is_delongs_and_counts_patients_not_rows():
    target, patients, new, old = holdout(np.random.default_rng(1), 100, 0.72)
    difference, variance, _ = delong_test(target.label, new[:, 0], old[:, 0])
    for rows in (patients, np.repeat(patients, 3)):
        found = Comparison.of(target[rows], patients[rows], new[rows], old[rows])
        assert (found.ci_low + found.ci_high) / 2 == pytest.approx(difference)
        assert (found.ci_high - found.ci_low) / 2 == pytest.approx(1.96 * np.sqrt(variance), rel=0.08)
        assert scarcest(target[rows], patients[rows]) == 100
