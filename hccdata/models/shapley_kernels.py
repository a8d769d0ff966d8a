"""Exact Shapley values of a sum of trees, against one reference row (Lundberg et al. 2020)."""

import numpy as np

from hccdata.kernels.compile import kernel


@kernel
def tree_shares(
    matrix: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    value: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    gap_goes_left: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """A leaf is reached by taking some columns from the row and some from the reference, which is all zeros.

    Its value is credited to the former and debited to the latter. `weights[p, q]` is (p - 1)! q! / (p + q)!.
    """
    shares = np.zeros(matrix.shape)
    # The columns at which the row and the reference have parted, and whether the path then followed the row.
    parted, follows_row = np.zeros(len(weights), np.int64), np.zeros(len(weights), np.bool_)
    for row in range(len(matrix)):
        for root in roots:
            waiting = [(root, 0, 0)]
            while waiting:
                node, partings, taken_from_row = waiting.pop()
                if partings:
                    follows_row[partings - 1] = False
                while feature[node] >= 0:
                    column = feature[node]
                    cell = matrix[row, column]
                    goes_left = cell <= value[node] or (np.isnan(cell) and gap_goes_left[node] != 0)
                    own = left[node] if goes_left else right[node]
                    typical = left[node] if value[node] >= 0 else right[node]
                    place = 0
                    while place < partings and parted[place] != column:
                        place += 1
                    if own != typical and place == partings:
                        parted[place], follows_row[place] = column, True
                        waiting.append((typical, partings + 1, taken_from_row))
                        partings, taken_from_row = partings + 1, taken_from_row + 1
                    node = own if follows_row[place] else typical
                others = partings - taken_from_row
                for place in range(partings):
                    share = (
                        weights[taken_from_row, others]
                        if follows_row[place]
                        else -weights[others, taken_from_row]
                    )
                    shares[row, parted[place]] += share * value[node]
    return shares
