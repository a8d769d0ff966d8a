"""Decides whose a DICOM file is, before anything of it is stored."""

import os
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from hccdata.ingest.id_map import IdMap

NO_ID = (
    "its Patient ID is blank or a placeholder. Give each patient a folder and set `patient_from: folder`, "
    "or list the series in a manifest."
)
FORGOTTEN = "it is a forgotten patient's."
# Anonymisers give these to everyone, so they would merge patients.
_PLACEHOLDER = (
    r"(?i)^(anon(ym(ous|i[sz]ed)?)?|unknown|none|null|removed|(patient)?\W?(id)?|no\W?id|0+|x+|\W+)$"
)


def named_by_folder(headers: pl.DataFrame, folders: Sequence[Path]) -> pl.DataFrame:
    """Each file belongs to the patient that the first folder below one of `folders` is named after."""
    roots = sorted((pl.escape_regex(f"{folder}{os.sep}") for folder in folders), key=len, reverse=True)
    return headers.with_columns(PatientID=pl.col("file").str.extract(f"^(?:{'|'.join(roots)})([^/]+)/"))


def with_study_ids(headers: pl.DataFrame, ids: IdMap | None) -> pl.DataFrame:
    """Replaces hospital numbers. Without `ids` they are dropped, since something else names the patient."""
    if ids is None:
        return headers.with_columns(PatientID=pl.lit(None, pl.String))
    headers = headers.with_columns(pl.when(~pl.col("PatientID").str.contains(_PLACEHOLDER)).then("PatientID"))
    study_ids = {written: ids.study_id(written) for written in headers["PatientID"].drop_nulls().unique()}
    written = pl.col("PatientID")
    is_forgotten = written.is_in(
        [one for one, found in study_ids.items() if found and ids.is_forgotten(found)]
    )
    study_ids = {one: found for one, found in study_ids.items() if found and not ids.is_forgotten(found)}
    headers = headers.with_columns(
        skipped=pl.when(is_forgotten).then(pl.lit(FORGOTTEN)).otherwise("skipped"),
        refused=pl.when(~is_forgotten.fill_null(False)).then("refused"),
    )
    study_id = written.replace_strict(study_ids, default=None, return_dtype=pl.String)
    is_nobodys = study_id.is_null() & pl.col("refused").is_null() & pl.col("skipped").is_null()
    reason = pl.when(written.is_null()).then(pl.lit(NO_ID)).otherwise(pl.lit(ids.advice))
    return headers.with_columns(
        # Nothing is kept of a patient who is not in the study.
        pl.when(study_id.is_not_null()).then(pl.exclude("file", "PatientID", "refused", "skipped")),
        PatientID=study_id,
        refused=pl.when(is_nobodys).then(reason).otherwise("refused"),
    )
