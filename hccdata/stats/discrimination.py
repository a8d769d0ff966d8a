"""How well risks rank patients."""

from collections.abc import Callable

import numpy as np
from scipy import special

from hccdata.kernels.compile import kernel
from hccdata.stats.survival import uncensored_before


def auc(event: np.ndarray, risk: np.ndarray, weight: np.ndarray | None = None) -> float:
    """The weighted chance that a row with the event has the higher risk; ties count half.

    With `censoring_weights` and the event by a horizon, this is the time-dependent AUC.
    """
    _, cases, controls = _shares(event, risk, weight)
    return float(cases @ _below(controls))


def delong_variance(
    event: np.ndarray, risk: np.ndarray, weight: np.ndarray | None = None, patient: np.ndarray | None = None
) -> float:
    """The variance of `auc`. Rows that share a `patient` count as one cluster, after Obuchowski."""
    return _variance(_influence(event, risk, weight)[1], patient)


def delong_test(
    event: np.ndarray,
    risk: np.ndarray,
    other_risk: np.ndarray,
    weight: np.ndarray | None = None,
    patient: np.ndarray | None = None,
) -> tuple[float, float, float]:
    """The AUC of `risk` less that of `other_risk` on the same rows, its variance, and the two-sided p."""
    (first, of_first), (second, of_second) = (_influence(event, one, weight) for one in (risk, other_risk))
    variance = _variance(of_first - of_second, patient)
    if variance == 0:
        return first - second, variance, float(first == second)
    return first - second, variance, float(2 * special.ndtr(-abs(first - second) / np.sqrt(variance)))


def _shares(event: np.ndarray, risk: np.ndarray, weight: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """Each row's rank, and the share of the cases and of the controls at each rank: NaN if there are none."""
    weight = np.ones(len(risk)) if weight is None else weight
    _, rank = np.unique(risk, return_inverse=True)
    sides = (np.bincount(rank, weight * side, minlength=1) for side in (event, ~event))
    return rank, *(counts / (counts.sum() or np.nan) for counts in sides)


def _below(shares: np.ndarray) -> np.ndarray:
    return np.cumsum(shares) - shares / 2


def _influence(event: np.ndarray, risk: np.ndarray, weight: np.ndarray | None) -> tuple[float, np.ndarray]:
    """The AUC, and each row's share of its error, from DeLong's placement values."""
    weight = np.ones(len(risk)) if weight is None else weight
    rank, cases, controls = _shares(event, risk, weight)
    if np.isnan(value := float(cases @ _below(controls))):
        return np.nan, np.full(len(risk), np.nan)
    influence = weight * (np.where(event, _below(controls)[rank], 1 - _below(cases)[rank]) - value)
    for side in (event, ~event):
        count = int(np.count_nonzero(weight[side]))
        influence[side] *= np.sqrt(count / max(count - 1, 1)) / weight[side].sum()
    return value, influence


def tying_alike(statistic: Callable[[np.ndarray], float], risk: np.ndarray, profile: np.ndarray) -> float:
    """An AUC or C-index of `risk` in which pairs of rows with the same `profile`, a whole number, count half.

    Ranked by profile first, and by risk forwards and then backwards, only those pairs change their order.
    """
    rank = np.unique(risk, return_inverse=True)[1]
    forwards, backwards = (statistic(profile * len(risk) + sign * rank) for sign in (1, -1))
    return statistic(risk) - (forwards - backwards) / 2


def _variance(influence: np.ndarray, patient: np.ndarray | None) -> float:
    if patient is not None:
        influence = np.bincount(np.unique(patient, return_inverse=True)[1], influence)
    return float(influence @ influence)


def c_index(time: np.ndarray, event: np.ndarray, risk: np.ndarray) -> float:
    """Harrell's C: of the pairs whose order is known, the share in which the earlier event has the higher risk."""
    return _concordance(time, event, risk, event.astype(float))


def uno_c_index(time: np.ndarray, event: np.ndarray, risk: np.ndarray, until: float = np.inf) -> float:
    """Uno's C over events before `until`: Harrell's, weighted so that it does not depend on the censoring."""
    counted = event & (time < until)
    weight = np.divide(1, uncensored_before(time, event, time) ** 2, out=np.zeros(len(time)), where=counted)
    return _concordance(time, event, risk, weight)


def _concordance(time: np.ndarray, event: np.ndarray, risk: np.ndarray, weight: np.ndarray) -> float:
    order = latest_first(time, event)
    rank = np.unique(risk, return_inverse=True)[1] + 1
    return ordered_concordance(time[order].astype(np.float64), event[order], rank[order], weight[order])


def latest_first(time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """The order from the last time to the first. Whoever is censored at an event's time outlived it."""
    return np.lexsort([event, -time])


@kernel
def ordered_concordance(time: np.ndarray, event: np.ndarray, rank: np.ndarray, weight: np.ndarray) -> float:
    """Of rows in the order of `latest_first`, with risks as ranks from 1 and a weight for each event.

    A Fenwick tree holds the ranks of those who outlived each event, so this is n log n rather than n².
    """
    tree = np.zeros(rank.max() + 1 if len(rank) else 1, np.int64)
    agreeing = pairs = 0.0
    outlived = 0
    for row in range(len(time)):
        while outlived < row and (time[outlived] > time[row] or not event[outlived]):
            node = rank[outlived]
            while node < len(tree):
                tree[node] += 1
                node += node & -node
            outlived += 1
        # Those below plus those at or below, halved, counts ties as half.
        for node in (rank[row] - 1, rank[row]):
            while node:
                agreeing += weight[row] * tree[node] / 2
                node -= node & -node
        pairs += weight[row] * outlived
    return agreeing / pairs


def bootstrap(
    statistic: Callable[[np.ndarray], float | np.ndarray], patient: np.ndarray, resamples: int, seed: int = 0
) -> np.ndarray:
    """`statistic` of the row indices of each resample. A patient is drawn with all their rows."""
    _, cluster, sizes = np.unique(patient, return_inverse=True, return_counts=True)
    random, rows = np.random.default_rng(seed), np.arange(len(patient))
    draws = (
        np.bincount(random.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
        for _ in range(resamples)
    )
    return np.array([statistic(np.repeat(rows, times_drawn[cluster])) for times_drawn in draws])
