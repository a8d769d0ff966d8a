"""Compares two definitions, two lists of files, or two tables of patients."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

# They differ between any two versions or cohorts, and say nothing of a patient.
_NAMING = {"cohort", "study", "model_id", "snapshot_id", "feature_version", "fingerprint"}
BECOMES = " -> "
_ROW = "the whole row"


class Change(NamedTuple):
    what: str
    items: list[str]


def changed_keys(old: Mapping[str, Any], new: Mapping[str, Any], *, within: str = "") -> Iterator[str]:
    for key in sorted(old.keys() | new.keys()):
        before, after = old.get(key), new.get(key)
        if key not in old.keys() & new.keys() and not (before or after) and {} not in (before, after):
            # pyradiomics turns a class on by naming it without a value.
            yield f"{within}{key} {'added' if key in new else 'removed'}"
        elif isinstance(before, dict) and isinstance(after, dict):
            yield from changed_keys(before, after, within=f"{within}{key}.")
        elif before != after:
            yield f"{within}{key}: {_shown(before)}{BECOMES}{_shown(after)}"


def _shown(value: Any) -> str:
    return (
        "none"
        if value is None
        else value
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False)
    )


def changed_files(old: pl.DataFrame, new: pl.DataFrame) -> Iterator[Change]:
    """Each has source and digest. A file that was only renamed is the same file."""
    before, after = (set(one["source", "digest"].drop_nulls().rows()) for one in (old, new))
    changed = {source for source, _ in before - after} & {source for source, _ in after - before}
    yield Change("files changed", sorted(changed))
    for what, own, other in (("files added", after, before), ("files removed", before, after)):
        digests = {digest for _, digest in other}
        yield Change(what, sorted({source for source, digest in own if digest not in digests} - changed))


def changed_rows(table: str, old: pl.LazyFrame, new: pl.LazyFrame) -> Iterator[Change]:
    before, after = (set(one.collect_schema()) - _NAMING for one in (old, new))
    if "patient_id" not in before & after:
        return
    yield Change(f"{table}: columns added", sorted(after - before))
    yield Change(f"{table}: columns removed", sorted(before - after))
    columns = sorted((before & after) - {"patient_id"})
    one, other = (_by_patient(rows, columns) for rows in (old, new))
    yield Change(
        f"{table}: patients added", other.join(one, "patient_id", "anti")["patient_id"].sort().to_list()
    )
    yield Change(
        f"{table}: patients removed", one.join(other, "patient_id", "anti")["patient_id"].sort().to_list()
    )
    one, other = (
        rows.join(rest, "patient_id", "semi").sort("patient_id")
        for rows, rest in ((one, other), (other, one))
    )
    differs = one != other
    yield Change(f"{table}: patients changed", one["patient_id"].filter(differs[_ROW]).to_list())
    yield Change(
        f"{table}: columns changed", [name for place, name in enumerate(columns) if differs[str(place)].any()]
    )


def _by_patient(rows: pl.LazyFrame, columns: list[str]) -> pl.DataFrame:
    """Sums of hashes, in which the rows' order leaves no trace. A table of nuclei is only streamed."""
    cells = [pl.selectors.by_name(name).as_expr().alias(str(place)) for place, name in enumerate(columns)]
    hashes = [pl.struct("patient_id", *cells).alias(_ROW).hash(), *(cell.hash() for cell in cells)]
    hashed = rows.drop_nulls("patient_id").select("patient_id", *hashes)
    return hashed.group_by("patient_id").sum().collect(engine="streaming")
