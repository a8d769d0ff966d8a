"""The rule by which a retrained model is promoted, rejected, or left for a person."""

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from hccdata.errors import DataError, HccdataError
from hccdata.models.comparison import Comparison, scarcest
from hccdata.models.sample import patients_of
from hccdata.models.target import Target
from hccdata.steps.context import Context
from hccdata.steps.holdout import is_held_out
from hccdata.steps.model_record import ModelRecord
from hccdata.steps.scoring import Scoring
from hccdata.steps.training_sets import ROWS
from hccdata.store.current_models import FIRST, IS_PINNED, PROMOTED, REJECTED, WAITS, Standing, decision
from hccdata.store.schema import Decision, Model
from hccdata.store.tables.models import PREDICTIONS
from hccdata.workspace.retraining import Retraining

# Models that differ in one of these answer different questions, so neither can be the better one.
_QUESTION = ("outcome", "groups", "unit", "predict_at")
_ROW = ["patient_id", "lesion"]
_FORGOTTEN = "the current model learnt from a patient who has been forgotten"


def decisions_on(context: Context, candidates: list[Model], standing: Standing) -> list[Decision]:
    undecided = list(filter(standing.is_undecided, candidates))
    if changed := _changed_question(context, candidates[0], standing):
        reason = f"it differs from the current model in `{changed}`, so they cannot be compared"
        return [decision(model, WAITS, reason) for model in undecided]
    study = context.workspace.study(candidates[0].study)
    assert study.retraining
    decisions = [
        _judged(context, model, current, study.retraining)
        if (current := standing.current.get(model.horizon_days))
        else decision(model, PROMOTED, FIRST)
        for model in undecided
    ]
    for one in decisions:
        if one.verdict == PROMOTED and standing.is_pinned(one.horizon_days):
            one.verdict, one.reason = WAITS, f"{IS_PINNED}, though {one.reason}"
    return decisions + standing.returns(candidates) + standing.retirements(study.horizons or [None])


def _changed_question(context: Context, candidate: Model, standing: Standing) -> str | None:
    def question(model: Model) -> dict[str, Any]:
        record = ModelRecord.of(context.store, model)
        return record.settings().model_dump(include=set(_QUESTION)) | {"classes": record.classes}

    asked = question(candidate)
    earlier = map(question, standing.current.values())
    return next((key for one in earlier for key in asked if one[key] != asked[key]), None)


def _judged(context: Context, model: Model, current: Model, rule: Retraining) -> Decision:
    rows, risks = _scored(context, model, model.cohort)
    is_derived = bool(context.workspace.cohort(model.cohort).drawn_from)
    record = ModelRecord.of(context.store, model)
    rows = _with_outcome(rows.filter(is_held_out(rows["patient_id"], is_derived, rule.holdout)), record)
    try:
        _, previous = _scored(context, current, model.cohort)
    except HccdataError as error:
        # Its message may name a patient, and the catalog keeps the reason.
        why = f"see `hccdata score {model.study} {model.cohort}`" if isinstance(error, DataError) else error
        return _in_doubt(model, current, f"the current model cannot score the hold-out ({why})")
    seen = pl.concat([risks, previous]).filter("was_trained_on")["patient_id"]
    learnt = rows.filter(pl.col("patient_id").is_in(seen.implode()))["patient_id"].n_unique()
    rows = rows.join(seen.to_frame(), "patient_id", "anti").join(previous, _ROW, "semi", nulls_equal=True)
    rows = rows.sort(_ROW)

    target = Target.of(rows, model.horizon_days, record.settings().censoring, record.classes)
    patients = patients_of(rows)
    count = scarcest(target, patients)
    facts: dict[str, Any] = {"n": rows["patient_id"].n_unique(), "events": count, "margin": rule.margin}
    if count < rule.fewest_events:
        reason = (
            f"of {facts['n']} held-out patients, {count} have the {'event' if target.is_survival else 'rarest outcome'}, "
            f"and a comparison needs {rule.fewest_events}"
        ) + f"; {learnt} more were trained on earlier" * bool(learnt)
        return _in_doubt(model, current, reason, **facts)
    found = Comparison.of(target, patients, _matrix(rows, risks, target), _matrix(rows, previous, target))
    facts |= asdict(found) | {"metric": "c_index" if target.is_survival else "auc"}
    figures = (
        f"on {facts['n']} held-out patients its {'C-index' if target.is_survival else 'AUC'} is {found.value:.3f} "
        f"against {found.previous_value:.3f} (95% interval of the difference {found.ci_low:+.3f} to {found.ci_high:+.3f})"
    )
    if found.is_not_inferior(rule.margin):
        return decision(model, PROMOTED, f"{figures}, not inferior by the margin of {rule.margin:g}", **facts)
    if not found.is_worse:
        reason = f"{figures}, which may be inferior by more than {rule.margin:g}"
        return _in_doubt(model, current, reason, **facts)
    if current.needs_retraining:
        return decision(model, WAITS, f"{figures}, which is worse, but {_FORGOTTEN}", **facts)
    return decision(model, REJECTED, f"{figures}, which is worse", **facts)


def _in_doubt(model: Model, current: Model, reason: str, **facts: Any) -> Decision:
    """The current model has the benefit of the doubt, unless it has to go."""
    if current.needs_retraining:
        return decision(model, PROMOTED, f"{_FORGOTTEN}; {reason}", **facts)
    return decision(model, WAITS, reason, **facts)


def _scored(context: Context, model: Model, cohort: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The cohort's rows and their risks, from the model's own feature versions. Neither is stored."""
    tables = Scoring(model.study, on_request=True, model_id=model.id).build(context, cohort).tables
    return tables[ROWS], tables[PREDICTIONS.name].filter(model_id=model.id)


def _with_outcome(rows: pl.DataFrame, record: ModelRecord) -> pl.DataFrame:
    if record.classes:
        return rows.filter(pl.col("class").is_in(record.classes))
    known = rows.drop_nulls("event")
    if record.horizon_days or record.leading.evaluation_times:
        return known.drop_nulls("time_days")
    return known.with_columns(time_days=None)


def _matrix(rows: pl.DataFrame, risks: pl.DataFrame, target: Target) -> np.ndarray:
    """A row for each of `rows`, and a column per class."""
    of_classes = [risks.filter(pl.col("class") == name) for name in target.classes] or [risks]
    return np.column_stack(
        [
            rows.select(_ROW).join(one, _ROW, "left", nulls_equal=True, maintain_order="left")["risk"]
            for one in of_classes
        ]
    )
