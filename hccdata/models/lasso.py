"""The Lasso with its penalty chosen by cross-validation, which runs hundreds of times in a nested search.

It solves scikit-learn's `LassoCV` problem, but descends only on the few columns that could enter, and stops
once the error is clearly rising: the small penalties beyond are the slow ones, on correlated features above all.
"""

from collections.abc import Iterator

import numpy as np

from hccdata.kernels.compile import kernel
from hccdata.models.plain import Plain
from hccdata.models.splits import Split

PENALTIES, SMALLEST_PENALTY = 20, 0.05
PATIENCE = 5
TOLERANCE, MOST_SWEEPS = 1e-3, 1000
ENTERING_AT_ONCE = 20

# The columns in the model, their coefficients, and the intercept.
Solution = tuple[np.ndarray, np.ndarray, float]


class LassoFit(Plain):
    penalty: float
    coefficients: dict[str, float]
    """Of the terms that have one, on the standardised scale."""


def cross_validated_lasso(
    matrix: np.ndarray, response: np.ndarray, weight: np.ndarray, splits: list[Split]
) -> tuple[np.ndarray, np.ndarray, float]:
    """The columns that have a coefficient, those coefficients, and the penalty of least held-out error."""
    centred = weight * (response - np.average(response, weights=weight))
    largest = np.abs(centred @ matrix).max() / weight.sum()
    penalties = largest * np.geomspace(1, SMALLEST_PENALTY, PENALTIES)
    paths = [
        lasso_path(matrix[one.train], response[one.train], weight[one.train], penalties) for one in splits
    ]

    def error(rows: np.ndarray, solution: Solution) -> float:
        columns, coefficients, intercept = solution
        missed = response[rows] - matrix[np.ix_(rows, columns)] @ coefficients - intercept
        return weight[rows] @ missed**2 / weight[rows].sum()

    errors: list[float] = []
    for solutions in zip(*paths, strict=True):
        errors.append(sum(map(error, (split.test for split in splits), solutions)))
        if len(errors) > np.argmin(errors) + PATIENCE:
            break
    *_, (columns, coefficients, _) = lasso_path(matrix, response, weight, penalties[: np.argmin(errors) + 1])
    return np.sort(columns), coefficients[np.argsort(columns)], float(penalties[np.argmin(errors)])


def lasso_path(
    matrix: np.ndarray, response: np.ndarray, weight: np.ndarray, penalties: np.ndarray
) -> Iterator[Solution]:
    """Minimises half the weighted mean squared error plus the penalty times the L1 norm, for falling penalties."""
    share = weight / weight.sum()
    means, mean = share @ matrix, share @ response
    by_column, response = (
        np.ascontiguousarray((matrix - means).T * np.sqrt(share)),
        (response - mean) * np.sqrt(share),
    )
    columns, coefficients, gradient = np.empty(0, int), np.empty(0), by_column @ response
    for penalty in penalties:
        entering = _entering(gradient, columns, penalty)
        while True:
            columns, coefficients = (
                np.append(columns, entering),
                np.append(coefficients, np.zeros(len(entering))),
            )
            working = by_column[columns]
            _descend(coefficients, gradient[columns], working @ working.T, penalty)
            gradient = by_column @ (response - coefficients @ working)
            if not (entering := _entering(gradient, columns, penalty)).size:
                break
        # A copy of a column in the model can be left with a rounding error for a coefficient.
        is_in = np.abs(coefficients) > 1e-10
        columns, coefficients = columns[is_in], coefficients[is_in]
        yield columns, coefficients, mean - means[columns] @ coefficients


def _entering(gradient: np.ndarray, columns: np.ndarray, penalty: float) -> np.ndarray:
    """The other columns that pull hardest against the penalty."""
    pull = np.abs(gradient)
    pull[columns] = 0
    beyond = np.flatnonzero(pull > penalty * (1 + TOLERANCE))
    return beyond[np.argsort(-pull[beyond], kind="stable")[:ENTERING_AT_ONCE]]


@kernel
def _descend(coefficients: np.ndarray, gradient: np.ndarray, gram: np.ndarray, penalty: float) -> None:
    """Coordinate descent, in place. With the Gram matrix, a step does not touch the rows."""
    for _ in range(MOST_SWEEPS):
        largest_step = 0.0
        for column in range(len(coefficients)):
            curvature = gram[column, column]
            pull = gradient[column] + curvature * coefficients[column]
            moved = (pull - min(max(pull, -penalty), penalty)) / curvature
            step = moved - coefficients[column]
            if step != 0:
                coefficients[column] = moved
                for other in range(len(gradient)):
                    gradient[other] -= step * gram[column, other]
                largest_step = max(largest_step, abs(step) * curvature)
        if largest_step <= TOLERANCE * penalty / 10:
            break
