import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats.multitest import multipletests

from hccdata.stats import calibration, classification, comparisons
from hccdata.stats.icc import icc

RANDOM = np.random.default_rng(0)
ODDS = RANDOM.normal(0, 2, 200)
PROBABILITY, EVENT = special.expit(ODDS), RANDOM.random(200) < special.expit(0.6 * ODDS - 0.3)
WEIGHT = RANDOM.integers(0, 4, 200)


def test_the_confusion_matrix_of_the_invasion_study_gives_its_table():
    found = classification.confusion_metrics(15, 4, 6, 27)
    printed = {"recall": 0.79, "specificity": 0.82, "youden": 0.61, "npv": 0.87, "ppv": 0.71}
    assert {name: round(found[name], 2) for name in printed} == printed
    assert (round(found["npr"], 1), round(found["ppr"], 1)) == (0.3, 5.5)
    # The paper's 0.58 is the sum of its rounded predictive values; unrounded, it is 0.585.
    assert found["psi"] == pytest.approx(0.58, abs=0.006)


def test_calls_equal_scikit_learn():
    found = classification.call_metrics(EVENT, PROBABILITY >= 0.5, WEIGHT)
    for name in ("accuracy", "precision", "recall", "f1"):
        assert found[name] == pytest.approx(
            getattr(metrics, f"{name}_score")(EVENT, PROBABILITY >= 0.5, sample_weight=WEIGHT)
        )
    best = max(metrics.balanced_accuracy_score(EVENT, cut <= PROBABILITY) for cut in PROBABILITY)
    assert metrics.balanced_accuracy_score(
        EVENT, classification.youden_threshold(EVENT, PROBABILITY) <= PROBABILITY
    ) == pytest.approx(best)


def test_net_benefit_by_hand():
    event, risk = np.array([True, True, False, False, False]), np.array([0.9, 0.1, 0.6, 0.3, 0.1])
    assert classification.net_benefit(event, risk, np.array([0.2, 0.5])) == pytest.approx(
        [(1 - 2 / 4) / 5, 0]
    )


def test_calibration_equals_the_libraries():
    weighted = {"family": sm.families.Binomial(), "freq_weights": WEIGHT}
    slope = sm.GLM(EVENT, sm.add_constant(ODDS), **weighted).fit().params[1]
    intercept = sm.GLM(EVENT, np.ones(200), offset=ODDS, **weighted).fit().params[0]
    assert calibration.calibration_slope(EVENT, PROBABILITY, WEIGHT) == pytest.approx(slope)
    assert calibration.calibration_intercept(EVENT, PROBABILITY, WEIGHT) == pytest.approx(intercept)
    assert calibration.brier_score(EVENT, PROBABILITY) == pytest.approx(
        metrics.brier_score_loss(EVENT, PROBABILITY)
    )
    bins = calibration.calibration_bins(EVENT, PROBABILITY)
    assert np.array([bins.observed, bins.predicted]) == pytest.approx(
        np.array(calibration_curve(EVENT, PROBABILITY, n_bins=10, strategy="quantile"))
    )
    assert np.isnan(calibration.calibration_slope(PROBABILITY > 0.5, PROBABILITY))


def test_hosmer_lemeshow_equals_statsmodels():
    from statsmodels.stats.diagnostic_gen import test_chisquare_binning as binning

    theirs = binning(np.c_[~EVENT, EVENT], np.c_[1 - PROBABILITY, PROBABILITY], sort_var=PROBABILITY, df=8)
    ours = calibration.hosmer_lemeshow(
        calibration.calibration_bins(EVENT, PROBABILITY), fitted_on_these_rows=True
    )
    assert ours == pytest.approx((theirs.statistic, theirs.pvalue))


def test_icc_of_shrout_and_fleiss_example():
    ratings = np.array(
        [
            [9, 2, 5, 8],
            [6, 1, 3, 2],
            [8, 4, 6, 8],
            [7, 1, 2, 6],
            [10, 5, 6, 9],
            [6, 2, 4, 7],
            [1, np.nan, 3, 4],
        ]
    )
    found = icc(np.stack([ratings, ratings * 1e6 + 1e9, ratings * 0 + 0.1], axis=-1))
    assert found[:2] == pytest.approx(0.29, abs=0.001)
    assert np.isnan(found[2])


def test_the_data_choose_the_test():
    normal = [ODDS[:100], ODDS[100:]]
    assert comparisons.compare_numbers(normal) == (
        "Welch's t",
        pytest.approx(sm.stats.ttest_ind(*normal, usevar="unequal")[1]),
    )
    # Complete separation of four against four: 2 of the 70 possible orders.
    assert comparisons.compare_numbers([np.array([1, 2, 3, 90]), np.array([91, 92, 93, 900])]) == (
        "Mann-Whitney",
        pytest.approx(2 / 70),
    )
    assert comparisons.compare_counts(np.array([[3, 1], [1, 3]])) == (
        "Fisher's exact",
        pytest.approx(34 / 70),
    )
    large = np.array([[30, 10], [20, 25], [9, 12]])
    assert comparisons.compare_counts(large) == (
        "chi-square",
        pytest.approx(sm.stats.Table(large).test_nominal_association().pvalue),
    )
    assert comparisons.compare_counts(np.array([[9, 0], [0, 8], [1, 1]]))[1] < 0.001
    assert comparisons.signed_rank_p(np.arange(1, 7), np.zeros(6)) == pytest.approx(2 / 64)


@pytest.mark.parametrize("correction", ["holm", "bonferroni"])
def test_corrections_equal_statsmodels(correction):
    p_values = np.array([0.04, 0.001, np.nan, 0.03, 0.6])
    assert np.delete(comparisons.adjust(p_values, correction), 2) == pytest.approx(
        multipletests(np.delete(p_values, 2), method=correction)[1]
    )
