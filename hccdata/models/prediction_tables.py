"""Predictions as rows of `predictions` and `event_probabilities`."""

import numpy as np
import polars as pl

from hccdata.models.pipeline import Predicted


def risk_rows(keys: pl.DataFrame, predicted: Predicted, classes: tuple[str, ...]) -> pl.DataFrame:
    """`keys` has a row for each predicted row."""
    columns = {
        "risk": predicted.risks,
        "is_high_risk": predicted.is_high_risk > 0,
        "is_above_typical": predicted.is_above_typical > 0,
    }
    return _long(keys, pl.Series("class", classes or [None], pl.String), columns)


def probability_rows(keys: pl.DataFrame, predicted: Predicted, times: list[float]) -> pl.DataFrame:
    return _long(
        keys, pl.Series("time_days", times, pl.Float64), {"probability": predicted.event_probabilities}
    )


def _long(keys: pl.DataFrame, across: pl.Series, wide: dict[str, np.ndarray]) -> pl.DataFrame:
    rows = keys.join(across.to_frame(), how="cross", maintain_order="left_right")
    return rows.with_columns(pl.Series(name, values.ravel()) for name, values in wide.items())
