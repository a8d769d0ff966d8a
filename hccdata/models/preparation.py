"""Turns a training set's columns into a standardised matrix without gaps."""

from __future__ import annotations

import numpy as np
import polars as pl
from pydantic import BaseModel


class Term(BaseModel):
    """One column of the matrix: a numeric variable, or the indicator of one category."""

    column: str
    category: str | None
    fill: float
    mean: float
    scale: float


def fit_terms(rows: pl.DataFrame) -> list[Term]:
    """Gaps take the median. What does not vary among these rows is left out."""
    sources: list[tuple[str, str | None]] = []
    for name, dtype in rows.schema.items():
        categories = rows[name].drop_nulls().unique().sort() if dtype == pl.String else [None]
        sources += [(name, category) for category in categories]
    raw = _raw(rows, sources)
    varies = np.fmax.reduce(raw) > np.fmin.reduce(raw)
    raw, kept = raw[:, varies], [source for source, keep in zip(sources, varies, strict=True) if keep]
    fills = np.nanmedian(raw, axis=0) if kept else np.empty(0)
    filled = np.where(np.isnan(raw), fills, raw)
    return [
        Term(column=column, category=category, fill=fill, mean=mean, scale=scale)
        for (column, category), fill, mean, scale in zip(
            kept, fills, filled.mean(axis=0), filled.std(axis=0), strict=True
        )
    ]


def matrix(rows: pl.DataFrame, terms: list[Term]) -> np.ndarray:
    raw = _raw(rows, [(term.column, term.category) for term in terms])
    fill, mean, scale = np.array([[term.fill, term.mean, term.scale] for term in terms]).reshape(-1, 3).T
    return (np.where(np.isnan(raw), fill, raw) - mean) / scale


def _raw(rows: pl.DataFrame, sources: list[tuple[str, str | None]]) -> np.ndarray:
    raw = np.empty((rows.height, len(sources)), order="F")
    for position, (column, category) in enumerate(sources):
        values = rows[column] if category is None else rows[column].cast(pl.String) == category
        raw[:, position] = values.cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(raw), raw, np.nan)
