import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score
from sksurv import metrics
from sksurv.util import Surv

from hccdata.stats.discrimination import auc, bootstrap, c_index, delong_test, delong_variance, uno_c_index
from hccdata.stats.survival import censoring_weights


def patients(seed, count=60, ties=True):
    random = np.random.default_rng(seed)
    risk = random.standard_normal(count)
    time = random.exponential(10 * np.exp(-risk))
    return np.ceil(time) if ties else time, random.random(count) < 0.6, risk.round(1)


def delong_covariance(event, *risks):
    """DeLong's definition, pair by pair."""
    wins = np.array([(np.sign(risk[event, None] - risk[~event]) + 1) / 2 for risk in risks])
    return np.cov(wins.mean(axis=2)) / event.sum() + np.cov(wins.mean(axis=1)) / (~event).sum()


@given(st.integers(0, 10_000))
def test_auc_and_harrells_c_equal_the_libraries(seed):
    time, event, risk = patients(seed)
    assert auc(event, risk, time) == pytest.approx(roc_auc_score(event, risk, sample_weight=time))
    assert c_index(time, event, risk) == pytest.approx(
        metrics.concordance_index_censored(event, time, risk)[0]
    )


def test_unos_c_and_time_dependent_auc_equal_scikit_survival():
    time, event, risk = patients(0, ties=False)
    outcome = Surv.from_arrays(event, time)
    assert uno_c_index(time, event, risk, 20) == pytest.approx(
        metrics.concordance_index_ipcw(outcome, outcome, risk, 20)[0]
    )
    by_horizon = auc(event & (time <= 8), risk, censoring_weights(time, event, 8))
    assert by_horizon == pytest.approx(metrics.cumulative_dynamic_auc(outcome, outcome, risk, [8])[0][0])


def test_delong_equals_its_definition():
    time, event, risk = patients(1)
    covariance = delong_covariance(event, risk, time)
    assert delong_variance(event, risk) == pytest.approx(covariance[0, 0])
    difference, variance, p = delong_test(event, risk, time)
    assert variance == pytest.approx(np.array([1, -1]) @ covariance @ [1, -1])
    assert p == pytest.approx(stats.chi2.sf(difference**2 / variance, 1))


def test_repeating_a_patients_row_adds_no_information():
    _, event, risk = patients(2)
    rows = np.repeat(np.arange(60), 4)
    alone = delong_variance(event, risk)
    assert delong_variance(event[rows], risk[rows], patient=rows) == pytest.approx(alone, rel=0.05)
    resampled = bootstrap(lambda drawn: auc(event[rows][drawn], risk[rows][drawn]), rows, 1000)
    assert resampled.var() == pytest.approx(alone, rel=0.15)


def test_without_pairs_there_is_no_value():
    time, _, risk = patients(3)
    assert np.isnan([auc(time < 0, risk), c_index(time, time < 0, risk)]).all()
