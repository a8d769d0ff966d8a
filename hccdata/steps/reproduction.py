"""Trains a model again from its record alone, and compares the result with the stored one."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from hccdata.errors import DefinitionError, HccdataError
from hccdata.models.guards import FEW_EVENTS
from hccdata.models.pipeline import Pipeline
from hccdata.models.pooled import PooledPipeline
from hccdata.models.scoring import predicted_for
from hccdata.models.validation import Trained, train
from hccdata.steps.context import Context
from hccdata.steps.model_record import ModelRecord
from hccdata.steps.stored_models import made_in, model_with_id
from hccdata.store.tables.models import METRICS

TOLERANCE = 1e-6
"""Another machine adds numbers up in another order."""
_METRIC = ["estimate", "metric", "time_days", "censoring"]


@dataclass(frozen=True)
class Reproduced:
    is_same: bool
    findings: list[tuple[str, str]]
    verdict: str


def reproduced(context: Context, model_id: str) -> Reproduced:
    """It runs the whole study, since the folds also choose among its candidates, and stores nothing."""
    store = context.store
    with store.in_use():
        model = model_with_id(store, model_id)
        if (record := ModelRecord.of(store, model)).origin:
            raise DefinitionError(
                f"Model {model.id} was imported without its training patients. Reproduce it where it was "
                f"trained, as {record.origin.model_id}."
            )
        rows, parts = record.rows(store), record.part_tables(store)
        second = store.read_table(record.second_reading) if record.second_reading else None
        stored = store.read(made_in(store, model), METRICS.name).filter(model_id=model.id)
    # Any warning was acknowledged when it was first trained.
    study = record.settings().model_copy(update={"acknowledge": [FEW_EVENTS]})
    candidates: dict[tuple[float | None, str, str], Trained] = {
        (
            one.plan.sample.target.horizon_days,
            one.candidate.space.learner,
            one.candidate.representation.name,
        ): one
        for one in train(rows, study, context.executor, None, None, f"model {model.id}", second, parts)
    }
    if not (again := candidates.get((record.horizon_days, record.learner, record.representation))):
        raise HccdataError(
            f"The record of model {model.id} no longer gives {record.learner} on {record.representation}."
        )

    def risks(pipeline: Pipeline | PooledPipeline) -> np.ndarray:
        return predicted_for(rows, parts, pipeline, study).risks

    before, after = risks(record.pipeline), risks(again.pipeline)
    measured = stored.filter(pl.col("subgroup").is_null()).join(
        METRICS.frame(again.metrics).filter(pl.col("subgroup").is_null()), _METRIC, nulls_equal=True
    )
    gaps = {
        f"risks of its {rows.height} rows": np.abs(before - after)
        if before.shape == after.shape
        else np.ones(1),
        f"{measured.height} metrics": (measured["value"] - measured["value_right"]).abs().to_numpy(),
    }
    largest = {what: float(np.nanmax(gap, initial=0)) for what, gap in gaps.items()}
    is_identical = again.pipeline.model_dump_json() == record.pipeline.model_dump_json()
    findings = [
        ("fitted parameters", "identical" if is_identical else "not identical"),
        *((what, f"differ by up to {gap:.2g}" if gap else "identical") for what, gap in largest.items()),
    ]
    if max(largest.values()) <= TOLERANCE:
        return Reproduced(True, findings, f"Model {model.id} is reproduced.")
    cause = (
        "It learnt from a patient who has been forgotten since."
        if model.needs_retraining
        else "Either a test patient has been forgotten, or hccdata or a learner's library has changed."
    )
    return Reproduced(False, findings, f"Model {model.id} is not reproduced. {cause}")
