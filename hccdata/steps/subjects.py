"""What a feature set measures: a lesion, liver or scan, in one phase or in several phases of one examination."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from hccdata.digests import digest_of
from hccdata.workspace.phases import usual_phase

Row = dict[str, Any]

_EXAMINATION = ("patient_id", "modality", "date")
_CONTENT = ("image_digest", "blob", "liver_blob", "other_blobs", "is_perturbed")


@dataclass(frozen=True)
class Subject:
    keys: Row
    scans: list[Row]
    """For each phase a row of the outlines, or of the images where the reader drew only on other phases."""

    def fingerprint(self, version: str) -> str:
        return digest_of(version, [[scan.get(name) for name in _CONTENT] for scan in self.scans])

    def file_digests(self) -> set[str]:
        """For lineage."""
        return {
            digest
            for scan in self.scans
            for digest in (
                *map(scan.get, ("image_digest", "digest", "liver_digest")),
                *scan.get("other_digests", ()),
            )
            if digest
        }


def subjects_of(
    outlines: pl.DataFrame, images: pl.DataFrame, phases: Sequence[str]
) -> tuple[list[Subject], list[tuple[Row, str]]]:
    """The subjects, and an outline of each examination that lacks a phase or has it twice, with the reason."""
    if not phases:
        return [Subject(row, [row]) for row in outlines.iter_rows(named=True)], []
    scans = _grouped(images, phases, _EXAMINATION)
    of_patient = images.rows_by_key(_EXAMINATION[:2], named=True)
    subjects, skipped = [], []
    for key, drawn in _grouped(outlines, phases, (*_EXAMINATION, "lesion", "reader")).items():
        # Of two scans of one phase, the one that was drawn on is meant.
        found = {phase: drawn.get(phase) or scans[key[: len(_EXAMINATION)]][phase] for phase in phases}
        first = next(drawn[phase][0] for phase in phases if phase in drawn)
        if odd := [f"{len(rows) or 'no'} {phase} scans" for phase, rows in found.items() if len(rows) != 1]:
            skipped.append((first, f"{' and '.join(odd)}. {_listing(of_patient[key[:2]])}"))
        else:
            subjects.append(Subject(first | {"phase": "+".join(phases)}, [found[one][0] for one in phases]))
    return subjects, skipped


def _listing(scans: Sequence[Row]) -> str:
    """The cause is often a phase under another name, or a date that only some rows have."""
    by_date = defaultdict(list)
    for scan in scans:
        by_date[str(scan["date"] or "no date")].append(scan["phase"] or "no phase")
    listed = "; ".join(f"{', '.join(sorted(by_date[date]))} ({date})" for date in sorted(by_date))
    return f"It needs one of each, with one date, and the patient has {listed}"


def _grouped(
    rows: pl.DataFrame, phases: Sequence[str], keys: Sequence[str]
) -> dict[tuple[Any, ...], dict[str, list[Row]]]:
    groups: dict[tuple[Any, ...], dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows.iter_rows(named=True):
        if (phase := usual_phase(row["phase"] or "")) in phases:
            groups[tuple(row.get(key) for key in keys)][phase].append(row)
    return groups
