"""XGBoost's histogram algorithm for few rows and many columns, where the library spends its time on empty histograms.

`bins` is rows by columns. A row's gradient and hessian are fixed-point halves of one integer, so that one addition
sums both, and exactly.
"""

import numpy as np

from hccdata.kernels.compile import kernel

# A hundred patients support no finer cuts, and the time to find a split grows with them.
BINS = 32
GAP = BINS
# So many columns' histograms stay in the fastest cache.
COLUMNS_AT_ONCE = 64
LEAST_GAIN = 1e-6
_HESSIAN = 2**32 - 1


@kernel
def boost(
    bins: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
    intercept: float,
    trees: int,
    learning_rate: float,
    depth: int,
    row_fraction: float,
    feature_fraction: float,
    min_child_weight: float,
    l2: float,
    seed: int,
) -> tuple[np.ndarray, ...]:
    """The roots; and each node's column, last bin sent left, side for gaps, left child (0 for a leaf) and score."""
    np.random.seed(seed)
    height, width = bins.shape
    most = trees * min(2 ** (depth + 1), 2 * height)
    column, last_bin, gap_goes_left, left = np.zeros((4, most), np.int64)
    roots, value = np.zeros(trees, np.int64), np.zeros(most)
    score, unit = np.full(height, intercept), weight.sum() / 2**30
    shuffled, node = np.arange(width), 0
    for tree in range(trees):
        risk = 1 / (1 + np.exp(-score))
        pairs = _packed((risk - label) * weight / unit, risk * (1 - risk) * weight / unit)
        pairs *= np.random.random(height) < row_fraction
        columns = _some_of(shuffled, max(int(width * feature_fraction), 1))
        roots[tree], waiting = node, [(np.arange(height), 0)]
        while node - roots[tree] < len(waiting):
            rows, level = waiting[node - roots[tree]]
            total, best = pairs[rows].sum(), -1
            gradient, hessian = (total >> 32) * unit, (total & _HESSIAN) * unit
            if level < depth and hessian >= 2 * min_child_weight:
                best, last_bin[node], gap_goes_left[node] = _best_split(
                    bins, rows[pairs[rows] != 0], columns, pairs, unit, min_child_weight, l2
                )
            if best >= 0:
                held = bins[:, best][rows]
                goes_left = np.where(held == GAP, gap_goes_left[node] > 0, held <= last_bin[node])
                column[node], left[node] = best, roots[tree] + len(waiting)
                waiting.extend([(rows[goes_left], level + 1), (rows[~goes_left], level + 1)])
            elif hessian > 0 and hessian >= min_child_weight:
                value[node] = -learning_rate * gradient / (hessian + l2)
                score[rows] += value[node]
            node += 1
    return roots, column[:node], last_bin[:node], gap_goes_left[:node], left[:node], value[:node]


@kernel
def _packed(gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    return (np.rint(gradient).astype(np.int64) << 32) + np.rint(hessian).astype(np.int64)


@kernel
def _some_of(shuffled: np.ndarray, count: int) -> np.ndarray:
    """A random choice in ascending order, from the first steps of a shuffle."""
    is_chosen = np.zeros(len(shuffled), np.bool_)
    for place in range(count):
        other = place + int(np.random.random() * (len(shuffled) - place))
        shuffled[place], shuffled[other] = shuffled[other], shuffled[place]
        is_chosen[shuffled[place]] = True
    return np.flatnonzero(is_chosen).astype(np.uint32)


@kernel
def _best_split(
    bins: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    pairs: np.ndarray,
    unit: float,
    min_child_weight: float,
    l2: float,
) -> tuple[int, int, int]:
    """The column, or -1 if no split gains; the last bin that goes left; and whether gaps do. The first wins a tie."""
    total, least, ridge = (
        pairs[rows].sum(),
        np.float32(max(min_child_weight / unit, 1)),
        np.float32(l2 / unit),
    )
    highest, column, cut, side = _fit_of(total, least, ridge) + LEAST_GAIN / unit, -1, 0, 0
    histograms = np.empty((BINS + 1, COLUMNS_AT_ONCE), np.int64)
    fits, cuts = np.empty(COLUMNS_AT_ONCE, np.float32), np.zeros(COLUMNS_AT_ONCE, np.int32)
    for start in range(0, len(columns), COLUMNS_AT_ONCE):
        block = columns[start : start + COLUMNS_AT_ONCE]
        histograms[:] = 0
        for row in rows:
            held, pair = bins[row], pairs[row]
            for place in range(len(block)):
                histograms[held[block[place]], place] += pair
        for gap_goes_left in range(2 if histograms[GAP].any() else 1):
            _scan(histograms, histograms[GAP] * gap_goes_left, total, least, ridge, fits, cuts)
            top = fits.argmax()
            if fits[top] > highest:
                highest, column, cut, side = fits[top], block[top], cuts[top], gap_goes_left
    return column, cut, side


@kernel
def _scan(
    histograms: np.ndarray,
    sent_left: np.ndarray,
    total: int,
    least: np.float32,
    ridge: np.float32,
    fits: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Each column's best cut. Columns are the inner loop, which has no branch, so that it is vectorised."""
    fits[:] = -np.inf
    for cut in range(BINS):
        in_bin = histograms[cut]
        for place in range(len(fits)):
            sent_left[place] += in_bin[place]
            fit = _fit_of(sent_left[place], least, ridge) + _fit_of(total - sent_left[place], least, ridge)
            is_better = fit > fits[place]
            cuts[place] = cut if is_better else cuts[place]
            fits[place] = fit if is_better else fits[place]


@kernel
def _fit_of(pair: int, least: np.float32, ridge: np.float32) -> np.float32:
    """How much a leaf with these sums lowers the loss."""
    gradient, hessian = np.float32(np.int32(pair >> 32)), np.float32(np.int32(pair))
    return gradient * gradient / (hessian + ridge) if hessian >= least else np.float32(-np.inf)
