from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

from hccdata.models.learners.registry import LEARNERS
from hccdata.models.scoring import explain, parts_for, predicted_for
from hccdata.models.shapley import shapley_values
from hccdata.models.target import Target
from hccdata.models.training_summary import TrainingSummary, inputs_of
from tests.models import tissue

WIDTH = 4


def fitted(learner, has_gaps=False, **parameters):
    """On columns that interact."""
    random = np.random.default_rng(0)
    matrix = random.standard_normal((120, WIDTH))
    signal = matrix[:, 0] * matrix[:, 1] + matrix[:, 2] + 0.3 * random.standard_normal(120)
    if has_gaps:
        matrix[random.random(matrix.shape) < 0.15] = np.nan
    target = Target(signal > 0, np.zeros(120, bool))
    return LEARNERS[learner](**parameters).fit(matrix, target, 0), matrix[:12]


def by_definition(score, matrix):
    """The mean, over every order of the columns, of what each adds when it takes its value."""
    orders, shares = list(permutations(range(WIDTH))), np.zeros_like(matrix)
    for order in orders:
        partly = np.zeros_like(matrix)
        for column in order:
            before = score(partly)
            partly[:, column] = matrix[:, column]
            shares[:, column] += score(partly) - before
    return shares / len(orders)


@pytest.mark.parametrize(
    ("learner", "parameters"),
    [
        ("logistic", {}),
        ("lightgbm", {"trees": 15, "has_gaps": True}),
        ("catboost", {"trees": 15}),
        ("rsf", {"trees": 8}),
    ],
)
def test_contributions_are_shapley_values(learner, parameters):
    scorer, matrix = fitted(learner, **parameters)
    expected = by_definition(scorer.score, matrix)
    assert np.abs(expected).max() > 0.01
    assert shapley_values(scorer, matrix) == pytest.approx(expected, abs=1e-10)


def test_a_forest_with_a_horizon_is_explained_at_it():
    scorer, matrix = fitted("rsf", trees=4)
    scorer.forest.knots[:] = [2.0]
    expected = by_definition(
        lambda rows: scorer.forest.cumulative_hazard(rows, np.array([0.5]))[:, 0], matrix
    )
    assert shapley_values(scorer, matrix, 0.5) == pytest.approx(expected, abs=1e-10)


def test_a_radial_kernels_are_its_integrated_gradient():
    scorer, matrix = fitted("svm", kernel="rbf")
    along, nudges = (np.arange(400) + 0.5) / 400, 1e-5 * np.eye(WIDTH)
    slopes = [
        [
            np.mean(scorer.score(np.outer(along, row) + nudge) - scorer.score(np.outer(along, row) - nudge))
            for nudge in nudges
        ]
        for row in matrix
    ]
    shares = shapley_values(scorer, matrix)
    assert shares == pytest.approx(matrix * slopes / 2e-5, abs=1e-4)
    assert shares.sum(axis=1) == pytest.approx(scorer.score(matrix) - scorer.score(0 * matrix))


def test_a_model_of_parts_is_explained_by_their_means():
    study = tissue.preset(
        parts=tissue.WITHOUT_RBF, learners=["logistic"], representations={"tumor markers": False}
    )
    outcomes, sets = tissue.simulated(0, patients=45, effect=3, width=3)
    models = tissue.trained(outcomes, sets, study)
    found, parts = tissue.joined(outcomes, sets, study)
    rows, everyone = found.rows, pl.repeat(True, 45, eager=True)

    def explained(name, parts):
        pipeline = models[name].pipeline
        summary = TrainingSummary.of(
            rows, inputs_of(rows, parts_for(rows, learnt, pipeline, study), pipeline), {}
        )
        return explain(rows, parts, pipeline, study, pipeline.classes, summary, everyone)

    learnt = parts
    leading = explained("A to G", parts).contributions.filter(rank=1).join(rows, ["patient_id", "class"])
    # Each group shifts the feature of its own number.
    assert leading.select(pl.col("feature").str.tail(1), "class").unique().sort("class").rows()[:2] == [
        ("0", "I"),
        ("1", "II"),
    ]
    one_each = {
        name: table.unique(["patient_id", "tissue"], keep="first", maintain_order=True)
        for name, table in parts.items()
    }
    sums = (
        explained("tumor nuclei", one_each)
        .contributions.group_by("patient_id", "class")
        .agg(pl.sum("contribution"))
    )
    odds = logit(predicted_for(rows, one_each, models["tumor nuclei"].pipeline, study).pooled[:, 0, 0, 2])
    for name, sign in (("I", 1), ("III", -1)):
        assert (
            np.ptp(
                sums.filter(pl.col("class") == name).sort("patient_id")["contribution"].to_numpy()
                - sign * odds
            )
            < 1e-5
        )

    stained = parts | {"nuclei": parts["nuclei"].with_columns(pl.col("nuclei.f2") + 9)}
    shifted = explained("A to G", stained)
    assert [row["feature"] for row in shifted.drift if row["has_drifted"]] == ["tumor nuclei: nuclei.f2"]
    assert set(shifted.out_of_range["feature"]) == {"tumor nuclei: nuclei.f2"}
