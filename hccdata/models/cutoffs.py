"""Replaces clinical measurements by whether they exceed a study's cut-offs."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from hccdata.clinical.units import unit_key
from hccdata.clinical.variables import SIGNIFICANT_FIGURES
from hccdata.clinical.vocabulary import Measure, term_named
from hccdata.errors import DefinitionError
from hccdata.models.feature_rows import FeatureTable

ABOVE = " > "


def with_cutoffs(table: FeatureTable, cutoffs: Mapping[str, str]) -> FeatureTable:
    """`afp` becomes `afp > 25 ng/mL`. A cut-off for a variable that the cohort lacks has nothing to cut."""
    titles, limits = {}, {}
    for name, unit in table.catalog["feature", "unit"].iter_rows():
        for key, written in cutoffs.items():
            if key == name or (term_named(key) and term_named(key) == term_named(name)):
                titles[name] = f"{name}{ABOVE}{written}"
                limits[name] = _limit(key, written, unit, table.rows.schema[name].is_numeric())

    def cut(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(
            pl.col(name) > limits[name] for name in limits if name in rows.columns
        ).rename(titles, strict=False)

    return replace(
        table,
        rows=cut(table.rows),
        lesion_rows=None if table.lesion_rows is None else cut(table.lesion_rows),
        catalog=table.catalog.with_columns(pl.col("feature").replace(titles)),
        withheld=frozenset(titles.get(name, name) for name in table.withheld),
    )


def _limit(key: str, written: str, stored_unit: str | None, is_numeric: bool) -> float:
    """In the unit that the variable is stored in."""
    number, _, unit = written.partition(" ")
    term = term_named(key)
    factors = (
        term.factors
        if isinstance(term, Measure) and stored_unit == term.unit
        else {unit_key(stored_unit or ""): 1.0}
    )
    factor = factors.get(unit_key(unit), None if unit or stored_unit else 1.0)
    if factor is None or not is_numeric:
        found = f"in {stored_unit or 'no known unit'}" if is_numeric else "text"
        raise DefinitionError(
            f'key cutoffs.{key}: the cut-off is "{written}", and the variable is {found}. Give both a unit, '
            f"or remove the cut-off (a preset's with `cutoffs: {{{key}: false}}`)."
        )
    return float(f"{float(number) * factor:.{SIGNIFICANT_FIGURES}g}")
