"""Applies a stored pipeline to a cohort, and measures it on the patients who are new to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hccdata.models.contributions import contribution_rows, prepared
from hccdata.models.drift import drift_rows, out_of_range_rows
from hccdata.models.evaluation import Evaluation
from hccdata.models.guards import FEWEST_TESTED_EVENTS
from hccdata.models.part_tables import vote_rows
from hccdata.models.parts import parts_of
from hccdata.models.pipeline import Pipeline, Predicted
from hccdata.models.pooled import PooledPipeline
from hccdata.models.prediction_tables import probability_rows, risk_rows
from hccdata.models.sample import Parts, batches_of, patients_of, values_of
from hccdata.models.target import UNKNOWN, Target
from hccdata.models.training_summary import TrainingSummary, inputs_of
from hccdata.workspace.study import Study

ESTIMATE = "external"
FEWEST_MEASURED = 10


@dataclass(frozen=True)
class Scored:
    predictions: pl.DataFrame
    event_probabilities: pl.DataFrame
    part_votes: pl.DataFrame
    metrics: list[dict[str, Any]]


class Explained(NamedTuple):
    drift: list[dict[str, Any]]
    out_of_range: pl.DataFrame
    contributions: pl.DataFrame


def parts_for(
    rows: pl.DataFrame, tables: Mapping[str, pl.DataFrame], pipeline: Pipeline | PooledPipeline, study: Study
) -> dict[str, Parts]:
    return parts_of(rows, tables, study) if isinstance(pipeline, PooledPipeline) else {}


def predicted_for(
    rows: pl.DataFrame, parts: Mapping[str, pl.DataFrame], pipeline: Pipeline | PooledPipeline, study: Study
) -> Predicted:
    batches = batches_of(rows, study)
    if isinstance(pipeline, PooledPipeline):
        return pipeline.predict(parts_of(rows, parts, study), batches)
    return pipeline.predict(pipeline.design.matrix(values_of(rows, pipeline.design.terms), batches))


def score(
    rows: pl.DataFrame,
    parts: Mapping[str, pl.DataFrame],
    pipeline: Pipeline | PooledPipeline,
    study: Study,
    horizon_days: float | None,
    classes: tuple[str, ...],
    is_external: np.ndarray,
    subgroups: Mapping[str, np.ndarray],
) -> Scored:
    predicted = predicted_for(rows, parts, pipeline, study)
    times = (pipeline.leading if isinstance(pipeline, PooledPipeline) else pipeline).evaluation_times
    keys = rows.select(
        "patient_id", "lesion", estimate=pl.when(pl.Series(is_external)).then(pl.lit(ESTIMATE))
    )
    has_outcome = rows["class"].is_in(classes) if classes else rows["event"].is_not_null()
    if horizon_days or times:
        has_outcome &= rows["time_days"].is_not_null()
    metrics = []
    measured = is_external & has_outcome.fill_null(False).to_numpy()
    known = rows.filter(measured)
    if not (horizon_days or times):
        known = known.with_columns(time_days=None)
    if known["patient_id"].n_unique() >= FEWEST_MEASURED and _has_contrast(
        target := Target.of(known, horizon_days, study.censoring, classes), patients_of(known)
    ):
        metrics = Evaluation(
            target,
            patients_of(known),
            [predicted[measured]],
            times,
            study.validation,
            is_refitted=False,
            subgroups={name: members[measured] for name, members in subgroups.items()},
        ).metrics()
    return Scored(
        risk_rows(keys, predicted, classes),
        probability_rows(keys, predicted, times),
        vote_rows(keys, predicted, pipeline),
        [row | {"estimate": ESTIMATE} for row in metrics],
    )


def explain(
    rows: pl.DataFrame,
    tables_of_parts: Mapping[str, pl.DataFrame],
    pipeline: Pipeline | PooledPipeline,
    study: Study,
    classes: tuple[str, ...],
    summary: TrainingSummary,
    is_new: pl.Series,
) -> Explained:
    """Training patients would hide the others' drift, and lie in the range by definition."""
    parts = parts_for(rows, tables_of_parts, pipeline, study)
    if not (inputs := inputs_of(rows, parts, pipeline)).width:
        return Explained([], rows.clear(), rows.clear())
    return Explained(
        drift_rows(summary, inputs.filter(is_new & rows["patient_id"].is_first_distinct())),
        out_of_range_rows(summary, rows.select("patient_id", "lesion").filter(is_new), inputs.filter(is_new)),
        contribution_rows(rows, inputs, prepared(rows, parts, batches_of(rows, study), pipeline, classes)),
    )


def _has_contrast(target: Target, patients: np.ndarray) -> bool:
    """Whether as many patients have the event, or each of two outcomes, as a hold-out would need."""
    strata = target.strata
    outcomes = [1] if target.is_survival else np.unique(strata[strata != UNKNOWN])
    enough = sum(len(np.unique(patients[strata == one])) >= FEWEST_TESTED_EVENTS for one in outcomes)
    return enough >= (1 if target.is_survival else 2)
