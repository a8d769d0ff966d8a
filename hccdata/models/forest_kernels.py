"""Grows and scores one survival tree. Rows come in the order of `latest_first`; `columns` is features by rows."""

import numpy as np

from hccdata.kernels.compile import kernel
from hccdata.stats.discrimination import ordered_concordance

# Each candidate feature is cut at this many random rows, all scored in one vectorised pass.
CUTS = 16


@kernel
def grow_tree(
    columns: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    knots: np.ndarray,
    features_per_split: int,
    min_leaf_rows: int,
    min_leaf_events: int,
    max_depth: int,
    seed: int,
) -> tuple[np.ndarray, ...]:
    """On a bootstrap sample: each node's feature, threshold and child, each leaf's hazard, and the rows left out."""
    np.random.seed(seed)
    sample = np.sort(np.random.randint(0, len(time), len(time)))
    out_of_bag = np.flatnonzero(np.bincount(sample, minlength=len(time)) == 0)
    most_leaves = len(time) // min_leaf_rows + 1
    feature, threshold = np.full(2 * most_leaves, -1), np.zeros(2 * most_leaves)
    child, hazard = np.zeros(2 * most_leaves, np.int64), np.zeros((most_leaves, len(knots)))
    nodes, leaves = [(sample, 0)], 0
    node = 0
    while node < len(nodes):
        rows, depth = nodes[node]
        if (
            depth < max_depth
            and len(rows) >= 2 * min_leaf_rows
            and event[rows].sum() >= max(2 * min_leaf_events, 1)
        ):
            feature[node], threshold[node] = _best_split(
                columns, rows, time[rows], event[rows], features_per_split, min_leaf_rows, min_leaf_events
            )
        if feature[node] >= 0:
            goes_left = columns[feature[node]][rows] <= threshold[node]
            child[node] = len(nodes)
            nodes.append((rows[goes_left], depth + 1))
            nodes.append((rows[~goes_left], depth + 1))
        else:
            steps = _risk_sets(time[rows], event[rows])[0]
            for position in np.flatnonzero(steps):
                hazard[leaves, np.searchsorted(knots, time[rows[position]]) :] += steps[position]
            child[node] = leaves
            leaves += 1
        node += 1
    return feature[:node], threshold[:node], child[:node], hazard[:leaves], out_of_bag


@kernel
def _risk_sets(time: np.ndarray, event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At the last row of each time, whose risk set is every row so far: the Nelson-Aalen step, and the
    variance of the number of events."""
    steps, variance = np.zeros(len(time)), np.zeros(len(time))
    events = 0
    for row in range(len(time)):
        events += event[row]
        if row + 1 == len(time) or time[row + 1] != time[row]:
            steps[row] = events / (row + 1)
            variance[row] = events * (row + 1 - events) / max(row, 1)
            events = 0
    return steps, variance


@kernel
def log_rank_of_cuts(
    values: np.ndarray,
    cuts: np.ndarray,
    event: np.ndarray,
    residual: np.ndarray,
    variance: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fills `sums` with, for the rows at or below each cut: their number, their events, their events observed
    less expected, and the variance of that."""
    sums[:] = 0
    size, events, excess, spread = sums[0], sums[1], sums[2], sums[3]
    for row in range(len(values)):
        value, per_row, of_time = values[row], np.float32(1 / (row + 1)), np.float32(variance[row])
        had_event, of_row = np.float32(event[row]), np.float32(residual[row])
        for cut in range(len(cuts)):
            is_left = np.float32(value <= cuts[cut])
            size[cut] += is_left
            events[cut] += is_left * had_event
            excess[cut] += is_left * of_row
            share = size[cut] * per_row
            spread[cut] += of_time * share * (np.float32(1) - share)


@kernel
def _best_split(
    columns: np.ndarray,
    rows: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    features_per_split: int,
    min_leaf_rows: int,
    min_leaf_events: int,
) -> tuple[int, float]:
    """The feature and threshold with the greatest log-rank statistic; the feature is -1 if no cut is allowed."""
    steps, variance = _risk_sets(time, event)
    residual = event - np.cumsum(steps[::-1])[::-1]
    values, cuts, sums = (
        np.empty(len(rows), np.float32),
        np.empty(CUTS, np.float32),
        np.empty((4, CUTS), np.float32),
    )
    cut_rows = np.random.randint(0, len(rows), CUTS)
    best_statistic, best_feature, best_cut, events = 0.0, -1, 0.0, event.sum()
    for feature in _some_features(len(columns), features_per_split):
        for position in range(len(rows)):
            values[position] = columns[feature, rows[position]]
        for cut in range(CUTS):
            cuts[cut] = values[cut_rows[cut]]
        log_rank_of_cuts(values, cuts, event, residual, variance, sums)
        for cut in range(CUTS):
            size, left_events, excess, spread = sums[0, cut], sums[1, cut], sums[2, cut], sums[3, cut]
            is_allowed = (
                min(size, len(rows) - size) >= min_leaf_rows
                and min(left_events, events - left_events) >= min_leaf_events
            )
            if is_allowed and spread > 1e-4 and excess * excess > best_statistic * spread:
                best_statistic, best_feature, best_cut = excess * excess / spread, feature, cuts[cut]
    if best_feature < 0:
        return -1, 0.0
    chosen = columns[best_feature][rows]
    return best_feature, (np.float64(best_cut) + chosen[chosen > best_cut].min()) / 2


@kernel
def _some_features(count: int, wanted: int) -> np.ndarray:
    """Without repeats and in random order, at a cost that does not grow with the thousands passed over."""
    drawn, is_drawn = np.empty(wanted, np.int64), np.zeros(count, np.bool_)
    for position in range(wanted):
        feature = int(np.random.random() * count)
        while is_drawn[feature]:
            feature = int(np.random.random() * count)
        drawn[position], is_drawn[feature] = feature, True
    return drawn


@kernel
def leaves_of(
    columns: np.ndarray,
    rows: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    shuffled_feature: int,
    donors: np.ndarray,
) -> np.ndarray:
    """The leaf of each row, whose value of `shuffled_feature` comes from its entry in `donors`."""
    leaves = np.empty(len(rows), np.int64)
    for position in range(len(rows)):
        node = 0
        while feature[node] >= 0:
            row = donors[position] if feature[node] == shuffled_feature else rows[position]
            node = child[node] + (columns[feature[node], row] > threshold[node])
        leaves[position] = child[node]
    return leaves


@kernel
def add_importance(
    total: np.ndarray,
    columns: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    hazard: np.ndarray,
    out_of_bag: np.ndarray,
) -> None:
    """Adds to `total` how far the tree's out-of-bag C-index falls with each of its features shuffled."""
    risk = hazard.sum(axis=1)
    rank = np.searchsorted(np.sort(risk), risk) + 1
    time, event = time[out_of_bag], event[out_of_bag]
    weight = event.astype(np.float64)
    intact = ordered_concordance(
        time, event, rank[leaves_of(columns, out_of_bag, feature, threshold, child, -1, out_of_bag)], weight
    )
    if np.isnan(intact):
        return
    for used in np.unique(feature[feature >= 0]):
        leaves = leaves_of(
            columns, out_of_bag, feature, threshold, child, used, np.random.permutation(out_of_bag)
        )
        total[used] += intact - ordered_concordance(time, event, rank[leaves], weight)
