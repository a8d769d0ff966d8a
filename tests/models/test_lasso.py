import numpy as np
import pytest
from sklearn.linear_model import Lasso, LassoCV

from hccdata.models.lasso import PENALTIES, SMALLEST_PENALTY, cross_validated_lasso, lasso_path
from hccdata.models.splits import Split


def correlated(seed):
    random = np.random.default_rng(seed)
    matrix = random.standard_normal((80, 10)) @ random.standard_normal((10, 200)) / 3
    matrix += random.standard_normal((80, 200)) + 1
    return matrix, matrix[:, :4].sum(axis=1) + 2 * random.standard_normal(80), random.uniform(0.5, 3, 80)


@pytest.mark.parametrize("seed", range(3))
def test_the_path_is_scikit_learns(seed):
    matrix, response, weight = correlated(seed)
    penalties = np.geomspace(3, 0.1, 6)
    for penalty, (columns, coefficients, intercept) in zip(
        penalties, lasso_path(matrix, response, weight, penalties), strict=True
    ):
        expected = Lasso(penalty, tol=1e-10, max_iter=100_000).fit(matrix, response, weight)
        assert np.bincount(columns, coefficients, 200) == pytest.approx(expected.coef_, abs=3e-3)
        assert intercept == pytest.approx(expected.intercept_, abs=1e-2)


@pytest.mark.parametrize("seed", range(5))
def test_the_selection_is_scikit_learns(seed):
    matrix, response, weight = correlated(seed)
    splits = [Split.testing(np.arange(80) % 5 == fold) for fold in range(5)]
    folds = [(split.train, split.test) for split in splits]
    expected = LassoCV(alphas=PENALTIES, eps=SMALLEST_PENALTY, cv=folds, tol=1e-7, max_iter=100_000)
    expected.fit(matrix, response, weight)
    columns, coefficients, penalty = cross_validated_lasso(matrix, response, weight, splits)
    assert columns.tolist() == np.flatnonzero(expected.coef_).tolist()
    assert coefficients == pytest.approx(expected.coef_[columns], abs=0.05)
    assert penalty == pytest.approx(expected.alpha_)


def test_copies_constants_and_a_constant_response_do_no_harm():
    matrix, response, weight = correlated(0)
    splits = [Split.testing(np.arange(80) % 2 == fold) for fold in range(2)]
    padded = np.column_stack([np.ones(80), matrix[:, :4], matrix[:, :4]])
    assert {(column - 1) % 4 for column in cross_validated_lasso(padded, response, weight, splits)[0]} == {
        0,
        1,
        2,
        3,
    }
    assert not cross_validated_lasso(padded, np.zeros(80), weight, splits)[0].size
