"""Checks that stop a study whose result could not be believed, until the user acknowledges the cause by name."""

from __future__ import annotations

import json
from collections.abc import Collection

import numpy as np
import polars as pl

from hccdata.errors import DataError, some_of
from hccdata.models.sample import Sample
from hccdata.models.splits import Split
from hccdata.workspace.durations import describe
from hccdata.workspace.study import Study

FEW_EVENTS, SHARED_PATIENTS = "few_events", "shared_patients"
FEWEST_EVENTS, FEWEST_TESTED_EVENTS = 5, 3


class SharedPatientsError(DataError):
    """A failed check, whose message names patients."""

    exit_status = 1


def to_acknowledge(names: Collection[str], label: str) -> str:
    listed = ", ".join(name if name.isidentifier() else json.dumps(name) for name in names)
    return f"To go on regardless, add `acknowledge: [{listed}]` to {label}."


def lack_of_events(sample: Sample, splits: list[Split], study: Study, label: str) -> str | None:
    """What is wrong, if anything. Each outcome needs a patient for every fold, and some on both sides of a hold-out."""
    target, validation = sample.target, study.validation
    if target.horizon_days and not target.is_followed:
        return f"No patient was followed for {describe(target.horizon_days)}. Choose shorter horizons."
    counts = _patients_by_outcome(sample, np.arange(len(sample)))
    fewest = min(counts.values())
    if validation.scheme == "k_fold":
        is_few, need = fewest < validation.folds, f"{validation.folds} folds"
    else:
        is_few, need = fewest < FEWEST_EVENTS, validation.scheme
    if validation.is_held_out:
        trained, tested = (
            min(_patients_by_outcome(sample, rows).values()) for rows in (splits[0].train, splits[0].test)
        )
        is_few |= min(trained, tested) < FEWEST_TESTED_EVENTS
        need, fewest = (
            f"{need}, which leaves {trained} to train on and {tested} to test",
            min(trained, tested) * 2,
        )
    is_possible = fewest >= 2
    if not is_possible or (is_few and FEW_EVENTS not in study.acknowledge):
        when = f" by {describe(target.horizon_days)}" if target.horizon_days else ""
        found = " and ".join(f"{count} {outcome}" for outcome, count in counts.items())
        return (
            f"Patients{when}: {found}, too few for {need}. Add patients, or change the horizon or the validation."
            + f" {to_acknowledge([FEW_EVENTS], label)}" * is_possible
        )
    return None


def _patients_by_outcome(sample: Sample, rows: np.ndarray) -> dict[str, int]:
    target, strata = sample.target, sample.target.strata[rows]
    named = {1: "with the event"} if target.is_survival else {1: "with the event", 0: "without"}
    if target.classes:
        named = {index: f'of class "{name}"' for index, name in enumerate(target.classes)}
    return {name: len(np.unique(sample.patients[rows][strata == stratum])) for stratum, name in named.items()}


def check_shared(pairs: pl.DataFrame, sides: str, study: Study, label: str) -> None:
    """`pairs` has patient_id, twin and the evidence that they are one person."""
    if pairs.height and SHARED_PATIENTS not in study.acknowledge:
        first = pairs.sort(pl.all()).unique(["patient_id", "twin"], keep="first", maintain_order=True)
        listed = some_of((f"{one} and {twin} ({why})" for one, twin, why in first.iter_rows()), 5)
        raise SharedPatientsError(
            f"The same patient seems to be {sides}: {listed}. Remove one of each pair. "
            + to_acknowledge([SHARED_PATIENTS], label)
        )
