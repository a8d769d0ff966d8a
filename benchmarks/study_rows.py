"""Simulated training sets."""

from typing import Any

import numpy as np
import polars as pl

from hccdata.models.training_set import KEY_COLUMNS
from hccdata.workspace.study import Study


def simulated(
    seed: int, patients: int, features: int, effect: float = 0.0, is_timed: bool = False
) -> pl.DataFrame:
    """Independent normal features `wide.f0`..., of which the first three each add `effect` to the log hazard."""
    random = np.random.default_rng(seed)
    values = random.standard_normal((patients, features))
    time = np.ceil(random.exponential(700 * np.exp(-effect * values[:, :3].sum(axis=1))))
    follow_up = np.ceil(random.uniform(300, 2500, patients))
    columns = {
        "patient_id": [f"P{number:05}" for number in range(patients)],
        "time_days": np.minimum(time, follow_up)
        if is_timed
        else pl.Series([None] * patients, dtype=pl.Float64),
        "event": time <= (follow_up if is_timed else 450),
        "competing": False,
        "class": pl.Series([None] * patients, dtype=pl.String),
    }
    rows = pl.concat([pl.DataFrame(schema=KEY_COLUMNS), pl.DataFrame(columns)], how="diagonal")
    return rows.hstack(pl.DataFrame(values, [f"wide.f{number}" for number in range(features)], orient="row"))


def study_of(**settings: Any) -> Study:
    return Study.model_validate(
        {"train_on": "simulated", "outcome": "event", "features": ["wide"]} | settings
    )
