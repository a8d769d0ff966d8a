"""Features that were computed elsewhere, such as in pyradiomics' own CSV."""

import re
from collections.abc import Collection

import polars as pl

from hccdata.clinical.cells import without_gaps
from hccdata.clinical.numbers import plain_numbers, read_quantities
from hccdata.clinical.records import RESERVED
from hccdata.clinical.source import Source
from hccdata.errors import DataError, some_of
from hccdata.workspace.tables import FeatureTableFile

KEYS = ("lesion", "phase", "region", "reader", "date")
_BOOKKEEPING = re.compile(
    r"(.*_)?(diagnostics|general_info)_.*|column \d+|unnamed: \d+|image|mask|index|modality|volume_ml|__.*__"
)
_OUTCOME_OR_ID = re.compile(
    r"target|labels?|outcome|status|y|split|fold|(patient|case|study|subject)?[ _]?id|mrn"
)
_INFINITIES = ("inf", "-inf", "+inf", "infinity", "-infinity")


def read_features(
    source: Source, definition: FeatureTableFile, outcome_columns: Collection[str]
) -> tuple[pl.DataFrame, list[str]]:
    """Keys and features, and the features' names. `outcome_columns` are never features, whatever is excluded."""
    table = source.table
    key_columns = {
        key: column for key in KEYS if (column := getattr(definition, key) or (table.has(key) and key))
    }
    named = [definition.patient_id, *key_columns.values(), *definition.exclude, *definition.where]
    taken = set(map(table.header, named))
    candidates = [
        name for name in table.cells.columns if name not in taken and not _BOOKKEEPING.fullmatch(name.lower())
    ]
    outcomes = {table.header(name) for name in outcome_columns if table.has(name)}
    outcomes |= {
        name for name in candidates if _OUTCOME_OR_ID.fullmatch(name.lower()) or name.lower() in RESERVED
    }
    features = _numbers(source, [table.header(name) for name in candidates if name not in outcomes])
    if passed_over := [name for name in candidates if name not in features]:
        message = f"Not imported, as text, ids or outcomes: {some_of(passed_over)}."
        source.note("not a feature", f"{message} List them under `exclude:` to confirm.")
    if not features:
        raise DataError(f"{table.label}: has no column of numbers to import.")
    keys = pl.DataFrame([source.patients, *(_key(source, *pair) for pair in key_columns.items())])
    advice = f"Choose rows with `where:`, or name the column that tells them apart as {some_of(KEYS)}."
    return source.distinct(keys, features, advice), list(features)


def _key(source: Source, key: str, column: str) -> pl.Series:
    if key == "lesion":
        return source.lesions(column)
    cells = source.dates(column) if key == "date" else source.text(column)
    return (cells.str.to_lowercase() if key == "phase" else cells).alias(key)


def _numbers(source: Source, names: list[str]) -> dict[str, pl.Series]:
    """The columns that hold numbers. Only those with a cell of another kind are read with care."""
    cells, missing = source.table.cells[:, names], source.definition.missing
    if not names:
        return {}
    # A listed gap may be a number, such as -999.
    spelled = pl.Series(missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    features = {}
    for text, numbers in zip(cells, plain_numbers(cells, source.marks), strict=True):
        if numbers.null_count() > text.null_count():
            written = without_gaps(text, [*missing, *_INFINITIES])
            found = read_quantities(written, source.marks)
            if 2 * (found["value"].count() + found["is_ambiguous"].sum()) < written.count():
                continue
            source.require_numbers(text.name, written, found)
            numbers = found["value"]
        features[text.name] = numbers
    is_usable = (
        pl.all().is_finite() & ~pl.all().is_in(spelled.implode()) if len(spelled) else pl.all().is_finite()
    )
    return pl.DataFrame(features).select(pl.when(is_usable).then(pl.all())).to_dict() if features else {}
