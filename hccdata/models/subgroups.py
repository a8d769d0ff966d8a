"""The groups of patients in which a model is also measured."""

import json

import numpy as np
import polars as pl

from hccdata.models.cutoffs import ABOVE
from hccdata.models.sample import GROUPING_COLUMNS

MOST_CODES = 6


def subgroups_of(rows: pl.DataFrame, variables: pl.DataFrame) -> dict[str, np.ndarray]:
    """Masks over `rows`, by name: for cut-offs, sites and scanners, and for each column of `variables`, row for row."""
    grouping = [rows[column].alias(name) for name, column in GROUPING_COLUMNS.items()]
    masks: dict[str, pl.Series] = {}
    for column in (one for one in rows if ABOVE in one.name and one.dtype == pl.Boolean):
        masks |= {column.name.replace(ABOVE, " <= "): ~column, column.name: column}
    for column in [*(one for one in grouping if one.drop_nulls().n_unique() > 1), *variables]:
        values = column.drop_nulls().unique().sort()
        if column.dtype.is_numeric() and len(values) > MOST_CODES:
            median = float(np.median(column.drop_nulls().to_numpy()))
            masks[f"{column.name} <= {median:g}"] = column <= median
            masks[f"{column.name} > {median:g}"] = column > median
        else:
            for value in values:
                written = (
                    value if isinstance(value, str) else json.dumps(value, default=str).removesuffix(".0")
                )
                masks[f"{column.name} = {written}"] = column == value
    return {name: mask.fill_null(False).to_numpy() for name, mask in masks.items()}
