import numpy as np
import polars as pl
import pytest
from scipy import stats
from sksurv import nonparametric
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import survdiff

from hccdata.stats import cox, survival
from hccdata.stats.discrimination import c_index
from tests.support import DATA, needs_data

RANDOM = np.random.default_rng(0)
MATRIX = RANDOM.standard_normal((150, 4)) * [1, 1000, 0.01, 1]
TIME = np.ceil(RANDOM.exponential(10 * np.exp(-MATRIX @ [0.8, 0.0005, 0, 0])))
EVENT = RANDOM.random(150) < 0.7


def tcga():
    rows = pl.read_csv(
        DATA / "tables/tcga-lihc-cbioportal/data_clinical_patient.txt",
        separator="\t",
        comment_prefix="#",
        infer_schema=False,
    )
    stage, invasion = pl.col("AJCC_PATHOLOGIC_TUMOR_STAGE"), pl.col("VASCULAR_INVASION")
    return 12, rows.select(
        pl.col("DFS_MONTHS").cast(float, strict=False),
        pl.col("DFS_STATUS").str.starts_with("1"),
        pl.col("AGE").cast(float, strict=False),
        pl.col("SEX").str.to_lowercase() == "male",
        pl.when(stage.str.starts_with("Stage")).then(stage.str.contains("III|IV")),
        pl.when(~invasion.str.starts_with("[")).then(invasion != "None"),
    )


def asaur():
    rows = pl.read_csv(DATA / "tables/asaur-hepatocellular/hepatoCellular.csv", infer_schema_length=None)
    return 12, rows["RFS", "Recurrence", "Age", "AFP", "Tumorsize", "Vascularinvasion", "Tumormultiplicity"]


def tace():
    rows = pl.read_excel(DATA / "tables/hcc-tace-seg/HCC-TACE-Seg_clinical_data-V2.xlsx")
    return 365.25 / 7, rows.select(
        "OS",
        pl.col("^Death.*$"),
        "age",
        pl.col("AFP") >= 400,
        pl.col("tumor_nodul") == "multinodular",
        "Vascular invasion",
    )


@needs_data
@pytest.mark.parametrize(
    ("table", "counts", "median", "at_years", "hazard_ratios", "concordance"),
    [
        (tcga, (325, 179), 20.93, [0.6430, 0.4630, 0.3867], [0.9940, 0.8025, 1.6973, 1.6100], 0.6427),
        (asaur, (227, 143), 19, [0.5991, 0.4499, 0.3918], [0.9949, 1.4909, 1.3111, 1.4370, 1.8946], 0.6591),
        (tace, (105, 93), 108.29, [0.7796, 0.5101, 0.2506], [1.0320, 1.6707, 1.5320, 1.7919], 0.6509),
    ],
)
def test_real_cohorts_give_the_values_of_lifelines(
    table, counts, median, at_years, hazard_ratios, concordance
):
    year, rows = table()
    values = rows.cast(pl.Float64).to_numpy()
    values = values[~np.isnan(values[:, 0])]
    time, event = values[:, 0], values[:, 1] == 1
    assert (len(time), event.sum()) == counts
    assert survival.median_time(time, event) == pytest.approx(median, abs=0.005)
    assert survival.kaplan_meier(time, event).at(year * np.arange(1, 4)) == pytest.approx(at_years, abs=0.001)
    complete = ~np.isnan(values).any(axis=1)
    matrix, time, event = values[complete, 2:], time[complete], event[complete]
    fit = cox.fit_cox(matrix, time, event)
    assert np.exp(fit.coefficients) == pytest.approx(hazard_ratios, abs=0.001)
    assert c_index(time, event, matrix @ fit.coefficients) == pytest.approx(concordance, abs=0.001)


def test_curves_equal_scikit_survival():
    _, values, limits = nonparametric.kaplan_meier_estimator(EVENT, TIME, conf_type="log-log")
    assert survival.kaplan_meier(TIME, EVENT).values == pytest.approx(values)
    assert np.array([curve.values for curve in survival.kaplan_meier_band(TIME, EVENT)]) == pytest.approx(
        limits, abs=1e-6
    )
    competing = ~EVENT & (MATRIX[:, 3] > 0)
    times, incidence = nonparametric.cumulative_incidence_competing_risks(EVENT + 2 * competing, TIME)
    assert survival.cumulative_incidence(TIME, EVENT, competing).at(times) == pytest.approx(incidence[1])
    weights = survival.censoring_weights(TIME, EVENT | competing, 9.5)
    assert np.average(EVENT & (TIME <= 9.5), weights=weights) == pytest.approx(incidence[1][times <= 9.5][-1])


@pytest.mark.parametrize("cuts", [[0], [-0.5, 0.5]])
def test_log_rank_equals_statsmodels(cuts):
    group = np.digitize(MATRIX[:, 3], cuts)
    assert survival.log_rank(TIME, EVENT, group) == pytest.approx(survdiff(TIME, EVENT, group))


def test_cox_equals_the_libraries():
    fit, theirs = cox.fit_cox(MATRIX, TIME, EVENT), PHReg(TIME, MATRIX, EVENT, ties="efron").fit()
    assert fit.coefficients == pytest.approx(theirs.params, rel=1e-4)
    assert fit.p_values == pytest.approx(theirs.pvalues, rel=1e-4)
    assert fit.log_likelihood == pytest.approx(theirs.llf)
    ridge = CoxPHSurvivalAnalysis(alpha=7, ties="efron").fit(MATRIX, Surv.from_arrays(EVENT, TIME))
    assert cox.fit_cox(MATRIX, TIME, EVENT, ridge=7).coefficients == pytest.approx(ridge.coef_, rel=1e-4)
    hazard = cox.baseline_hazard(MATRIX @ ridge.coef_, TIME, EVENT)
    assert hazard.at(ridge.cum_baseline_hazard_.x) == pytest.approx(ridge.cum_baseline_hazard_.y)


def test_degenerate_columns_give_finite_fits():
    matrix = np.column_stack([-TIME, np.ones(150), MATRIX[:, 0], MATRIX[:, 0]])
    assert np.isfinite(cox.fit_cox(matrix, TIME, EVENT).coefficients).all()
    assert cox.univariable_p_values(matrix, TIME, EVENT)[1] == 1


def test_backward_selection_ends_at_the_lowest_aic():
    subsets = [[column for column in range(4) if bits >> column & 1] for bits in range(1, 16)]
    aic = [
        2 * len(columns) - 2 * PHReg(TIME, MATRIX[:, columns], EVENT, ties="efron").fit().llf
        for columns in subsets
    ]
    assert cox.backward_aic(MATRIX, TIME, EVENT).tolist() == subsets[np.argmin(aic)]
    assert cox.backward_aic(np.ones((150, 1)), TIME, EVENT).size == 0


def test_the_proportional_hazards_check_keeps_its_level_and_sees_crossing_hazards():
    def p_value(seed, shape):
        random = np.random.default_rng(seed)
        treated = random.random((200, 1)) < 0.5
        time, event = (
            random.weibull(np.where(treated[:, 0], shape, 1)) / (1 + treated[:, 0]),
            random.random(200) < 0.8,
        )
        return cox.proportional_hazards_p(
            cox.fit_cox(treated * 1.0, time, event), treated * 1.0, time, event
        )[0]

    assert stats.kstest([p_value(seed, 1) for seed in range(200)], "uniform").pvalue > 0.01
    assert p_value(0, 3) < 0.001


def test_a_category_that_is_censored_before_any_event_has_no_estimate():
    is_first = np.arange(150) == 0
    fit = cox.fit_cox(np.column_stack([MATRIX, is_first]), np.where(is_first, 0, TIME), EVENT & ~is_first)
    assert (fit.coefficients[-1], fit.standard_errors[-1], fit.p_values[-1]) == (0, 0, 1)
    assert fit.coefficients[:-1] == pytest.approx(
        cox.fit_cox(MATRIX[1:], TIME[1:], EVENT[1:]).coefficients, rel=1e-5
    )
