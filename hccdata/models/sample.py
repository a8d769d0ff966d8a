"""A training set as arrays, which is what folds slice and workers receive."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from hccdata.errors import HccdataError
from hccdata.models.target import Target
from hccdata.workspace.study import Study

GROUPING_COLUMNS = {"site": "cohort_site", "scanner": "image_scanner"}


class Term(NamedTuple):
    """One column of a matrix: a numeric variable, or the indicator of one category."""

    column: str
    category: str | None = None

    def __str__(self) -> str:
        return self.column if self.category is None else f"{self.column} = {self.category}"


@dataclass(frozen=True)
class Parts:
    """The ROIs or nuclei behind a sample's rows."""

    terms: list[Term]
    matrices: np.ndarray
    """For each row a matrix in single precision, which may be empty. Slices share them."""

    def __getitem__(self, rows: np.ndarray) -> Parts:
        return Parts(self.terms, self.matrices[rows])

    @property
    def counts(self) -> np.ndarray:
        return np.array([len(matrix) for matrix in self.matrices], int)

    def stacked(self, terms: Sequence[Term]) -> tuple[np.ndarray, np.ndarray]:
        """These columns of all the parts, and the row that each belongs to. A row with none gets one of gaps."""
        positions = {term: position for position, term in enumerate(self.terms)}
        columns, gaps = [positions[term] for term in terms], np.full((1, len(terms)), np.nan, np.float32)
        values = np.concatenate([matrix[:, columns] if len(matrix) else gaps for matrix in self.matrices])
        values[np.isinf(values)] = np.nan
        return values, np.repeat(np.arange(len(self.matrices)), self.counts.clip(1))


@dataclass(frozen=True)
class Sample:
    values: np.ndarray
    """A column per term, with NaN for gaps. Nothing has been learnt from it yet."""
    terms: list[Term]
    target: Target
    patients: np.ndarray
    """Each row's patient, numbered from 0."""
    batches: np.ndarray | None = None
    """Each row's site or scanner, where ComBat is on."""
    readings: np.ndarray | None = None
    """Rows x 2 x terms: each value beside its second reading, where a study measures their agreement."""
    parts: dict[str, Parts] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.patients)

    def __getitem__(self, rows: np.ndarray) -> Sample:
        return Sample(
            self.values[rows],
            self.terms,
            self.target[rows],
            np.unique(self.patients[rows], return_inverse=True)[1],
            None if self.batches is None else self.batches[rows],
            None if self.readings is None else self.readings[rows],
            {name: parts[rows] for name, parts in self.parts.items()},
        )

    def with_columns(self, columns: np.ndarray) -> Sample:
        terms = [self.terms[index] for index in columns]
        readings = None if self.readings is None else self.readings[:, :, columns]
        return replace(self, values=self.values[:, columns], terms=terms, readings=readings)


def terms_of(features: pl.DataFrame) -> list[Term]:
    """A category that occurs once can never be both learnt and tested, so a column of ids yields nothing."""
    terms = []
    for name, dtype in features.schema.items():
        if dtype == pl.String:
            given = features[name].drop_nulls()
            terms += [
                Term(name, category) for category in given.filter(given.is_duplicated()).unique().sort()
            ]
        else:
            terms.append(Term(name))
    return terms


def values_of(rows: pl.DataFrame, terms: Sequence[Term]) -> np.ndarray:
    columns = {column.name: column for column in rows}
    values = np.empty((rows.height, len(terms)), order="F")
    for position, (name, category) in enumerate(terms):
        if (column := columns.get(name)) is None:
            raise HccdataError(f'The model needs "{name}", which this cohort lacks. Add it to the cohort.')
        if category is not None:
            column = column.cast(pl.String) == category
        elif column.dtype == pl.String and column.is_not_null().any():
            raise HccdataError(f'The model needs numbers in "{name}", and this cohort has text. Recode it.')
        values[:, position] = column.cast(pl.Float64).to_numpy()
    values[np.isinf(values)] = np.nan
    return values


def readings_of(sample: Sample, second: pl.DataFrame) -> np.ndarray:
    """`second` has some of the sample's columns, row for row."""
    names = set(second.columns)
    read_twice = [position for position, term in enumerate(sample.terms) if term.column in names]
    again = np.full_like(sample.values, np.nan)
    again[:, read_twice] = values_of(second, [sample.terms[position] for position in read_twice])
    return np.stack([sample.values, again], axis=1)


def patients_of(rows: pl.DataFrame) -> np.ndarray:
    return rows["patient_id"].rank("dense").to_numpy().astype(int) - 1


def batches_of(rows: pl.DataFrame, study: Study) -> np.ndarray | None:
    if study.combat is None:
        return None
    return rows[GROUPING_COLUMNS[study.combat.by]].fill_null("unknown").to_numpy().astype(str)
