"""The steps from many features to a small signature: combinations, density oversampling and the search by runs."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.nonparametric.kernel_density import KDEMultivariate
from statsmodels.stats.multitest import multipletests

from benchmarks.signature import REDUCED, aucs, plain_p
from benchmarks.study_rows import simulated, study_of
from hccdata.errors import DefinitionError
from hccdata.models import runs
from hccdata.models.combinations import most_searched, search_combinations
from hccdata.models.densities import Density, best_pairing
from hccdata.models.fold import Fold
from hccdata.models.oversampling import oversample
from hccdata.models.plan import plans_of
from hccdata.models.target import Target, balanced
from hccdata.models.validation import train
from hccdata.parallel.executor import Inline
from hccdata.workspace.oversampling import Oversampling
from hccdata.workspace.selection import Combinations

LABEL = np.arange(89) < 32
TARGET = Target(LABEL, np.zeros(89, bool))
PAPER = {
    "selection": [{"method": "lasso", "folds": 3, "balanced": True}, "combinations"],
    "oversampling": {"method": "kde", "draws": 200},
    "learners": "svm",
    "tuning": {"search": "runs", "trials": 4},
    "validation": {"scheme": "holdout", "bootstraps": 20},
}


def columns(count, effect=0.0, shared=0.0):
    random = np.random.default_rng(0)
    matrix = random.standard_normal((89, count)) + shared * random.standard_normal((89, 1))
    return matrix + effect * LABEL[:, None]


def test_the_search_equals_a_plain_loop():
    matrix = columns(9, effect=0.7, shared=0.45)
    correlated = np.abs(np.corrcoef(matrix.T) - np.eye(9)) > 0.3
    tested = [one for one in combinations(range(9), 4) if not correlated[np.ix_(one, one)].any()]
    p = [plain_p(matrix[:, one], LABEL) for one in tested]
    is_significant, adjusted, *_ = multipletests(p, 0.001, "holm")
    found = search_combinations(matrix, LABEL, Combinations())
    assert 0 < is_significant.sum() < len(tested) < 126
    assert (found.combinations, found.uncorrelated, found.significant) == (
        126,
        len(tested),
        is_significant.sum(),
    )
    assert tuple(found.columns) == tested[np.argmin(p)]
    assert (found.p, found.adjusted_p) == pytest.approx((min(p), adjusted.min()))


def test_smaller_combinations_stand_in():
    assert search_combinations(columns(2, effect=0.5), LABEL, Combinations()).columns.tolist() == [0, 1]
    assert len(search_combinations(columns(6, shared=3), LABEL, Combinations()).columns) == 1
    telling = np.column_stack([np.ones(89), LABEL])
    assert search_combinations(telling, LABEL, Combinations(size=1)).columns.tolist() == [1]


@pytest.mark.parametrize(("otherwise", "terms"), [("best", 4), ("nothing", 3)])
def test_when_no_combination_is_significant(otherwise, terms):
    study = study_of(**PAPER | {"selection": {"method": "combinations", "otherwise": otherwise}})
    [model] = train(simulated(0, 90, 8), study, Inline())
    design = model.pipeline.design
    assert (design.searches[0].significant, len(design.terms), design.is_fallback) == (
        0,
        terms,
        otherwise == "nothing",
    )


def test_a_wide_table_is_narrowed_first_and_time_to_event_is_refused():
    assert most_searched(4) == 51
    with pytest.raises(DefinitionError, match="combinations does not apply"):
        train(simulated(0, 60, 5, is_timed=True), study_of(selection="combinations"), Inline())


def test_balanced_weights_give_each_outcome_half():
    weight = np.linspace(1, 3, 89)
    assert np.bincount(LABEL, balanced(LABEL, weight)) == pytest.approx([weight.sum() / 2] * 2)


def test_densities_agree_with_scipy_and_statsmodels():
    values = columns(1, effect=3)[:, 0]
    density = Density.fit(values, "cross_validation")
    theirs = KDEMultivariate(values, "c", "cv_ls", rng=0).bw[0]
    assert density.bandwidth == pytest.approx(theirs, rel=0.08)
    estimate, shares = (
        stats.gaussian_kde(values, density.bandwidth / values.std(ddof=1)),
        np.linspace(0.01, 0.99, 9),
    )
    assert [estimate.integrate_box_1d(-np.inf, one) for one in density.quantiles(shares)] == pytest.approx(
        shares, abs=1e-3
    )
    heights, edges = np.histogram(values, density=True)
    assert density.error(values) == pytest.approx(
        np.mean((heights - estimate((edges[1:] + edges[:-1]) / 2)) ** 2)
    )


def test_added_rows_are_a_latin_hypercube_in_the_papers_proportion():
    matrix = columns(4, effect=2, shared=1.5)
    added = oversample(matrix, TARGET, Oversampling(method="kde", draws=3000), 0)
    for fit, outcome, count in zip(added.fits, (False, True), (50, 30), strict=True):
        real, new = matrix[outcome == LABEL], added.matrix[LABEL[added.origins] == outcome]
        assert len(new) == fit.added == count
        for own, drawn in zip(real.T, new.T, strict=True):
            bounds = Density.fit(own, "cross_validation").quantiles(np.arange(1, count) / count)
            assert sorted(np.searchsorted(bounds, drawn)) == list(range(count))
        worst = np.abs(np.corrcoef(new.T) - np.corrcoef(real.T)).max()
        assert worst == pytest.approx(fit.worst_correlation_error)
        assert worst < 0.05


def test_the_papers_product_is_won_by_a_worse_draw():
    strata, pairs = np.sort(columns(4)[:30].T), np.triu_indices(4, 1)
    worst, product = (
        np.abs(
            np.corrcoef(best_pairing(strata, np.eye(4), 20_000, criterion, np.random.default_rng(0)))[pairs]
        )
        for criterion in ("worst", "product")
    )
    assert product.prod() < worst.prod()
    assert product.max() > 1.5 * worst.max()


def test_odd_columns_and_tiny_groups_are_oversampled_too():
    matrix = np.column_stack(
        [np.arange(89) % 2, np.ones(89), np.where(np.arange(89) % 3, columns(1)[:, 0], np.nan)]
    )
    added = oversample(
        matrix, Target(np.arange(89) < 1, TARGET.competing), Oversampling(method="kde", draws=10), 0
    )
    assert [set(column) for column in added.matrix.T[:2]] == [{0, 1}, {1}]
    assert np.isfinite(added.matrix).all()


def test_held_out_patients_change_nothing_and_only_the_papers_order_tests_synthetic_rows():
    rows, study = simulated(0, 90, 30, effect=1.0), study_of(**PAPER, paper_order=True)
    [model] = train(rows, study, Inline())
    is_held_out = pl.col("patient_id").is_in(model.predictions["patient_id"].implode())
    scrambled = rows.with_columns(
        pl.when(is_held_out).then(-pl.col("^wide.*$")).otherwise(pl.col("^wide.*$"))
    )
    assert train(scrambled, study, Inline())[0].pipeline.model_dump_json() == model.pipeline.model_dump_json()
    assert sum(fit.rows for fit in model.pipeline.density_fits) == 63
    tested = {row["estimate"]: row["n"] for row in model.metrics if row["metric"] == "auc"}
    assert tested == {"holdout": 27, "paper_order": pytest.approx(0.3 * 90 * 169 / 89, abs=3)}


def test_runs_discard_models_that_do_better_on_unseen_rows(monkeypatch):
    study = study_of(learners="svm", selection="none", tuning={"search": "runs", "trials": 1})
    [plan] = plans_of(simulated(0, 60, 3, effect=1.0), study, "the study")
    [candidate] = plan.candidates
    # Of each fold's model, on its own rows and on unseen ones; then of the winner on all.
    scores = iter([0.7, 0.95, 0.9, 0.8, 0.9, 0.6, 0.9])
    monkeypatch.setattr(runs, "discrimination", lambda *_: next(scores))
    best = runs.best_of_runs(candidate.space, Fold(plan.sample, study, []), candidate.representation)
    assert best == candidate.space.draws(3, 0)[1]


def test_the_preset_stays_at_chance_on_noise_where_the_papers_order_does_not():
    budget = REDUCED | {"oversampling": {"draws": 50}, "tuning": {"trials": 2}}
    honest, optimistic = np.mean([aucs(simulated(seed, 89, 654), seed, budget) for seed in range(16)], axis=0)
    assert honest == pytest.approx(0.5, abs=0.07)
    assert optimistic > 0.68
