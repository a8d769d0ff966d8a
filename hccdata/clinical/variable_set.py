"""A cohort's variables side by side, per patient and per lesion."""

from dataclasses import dataclass, field

import polars as pl

from hccdata.clinical.variables import SIGNIFICANT_FIGURES, Reading
from hccdata.clinical.vocabulary import term_named

LESION_KEYS = ["patient_id", "lesion"]

Origin = tuple[str, str]
"""A file, and a column of it."""


@dataclass
class VariableSet:
    patients: pl.DataFrame
    """patient_id and every variable."""
    lesions: pl.DataFrame
    """patient_id, lesion and the variables that were given per lesion."""
    readings: dict[str, Reading] = field(default_factory=dict)
    origins: dict[str, set[Origin]] = field(default_factory=dict)

    @classmethod
    def of(cls, keys: list[pl.DataFrame]) -> "VariableSet":
        """The patients and lesions of these tables, as yet without variables."""
        rows = pl.concat([pl.DataFrame(schema=dict.fromkeys(LESION_KEYS, pl.String)), *keys], how="diagonal")
        rows = rows.unique().sort(LESION_KEYS)
        return cls(rows.select("patient_id").unique(maintain_order=True), rows.drop_nulls())

    def add(self, keys: pl.DataFrame, reading: Reading, origins: set[Origin]) -> None:
        """`keys` has a row for each of the reading's values, with a lesion or without."""
        name = reading.column.name
        self.readings[name], self.origins[name] = reading, origins
        rows = keys.with_columns(reading.values.alias(name))
        if "lesion" in keys.columns:
            self.lesions = self.lesions.join(rows, LESION_KEYS, "left", maintain_order="left")
            rows = self._summed_up(name)
        self.patients = self.patients.join(rows, "patient_id", "left", maintain_order="left")

    def named(self, wanted: str) -> str | None:
        """The variable of that name in any letter case, or else the one that is the same term."""
        term = term_named(wanted)
        same = (name for name in self.readings if name.lower() == wanted.lower())
        synonyms = (name for name in sorted(self.readings) if term and term_named(name) is term)
        return next(same, None) or next(synonyms, None)

    def rounded(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(
            rows[name].round_sig_figs(SIGNIFICANT_FIGURES)
            for name, dtype in rows.schema.items()
            if dtype == pl.Float64 and self.readings[name].is_inexact
        )

    def _summed_up(self, name: str) -> pl.DataFrame:
        """A patient gets the highest number among their lesions, and the category of the largest."""
        size = [one for one in [self.named("tumor_size")] if one in self.lesions.columns]
        ordered = self.lesions.sort([*size, "lesion"], descending=[*map(bool, size), False], nulls_last=True)
        values = pl.nth(ordered.get_column_index(name))
        return ordered.group_by("patient_id").agg(
            values.first() if ordered[name].dtype == pl.String else values.max()
        )
