"""Decides whose a DICOM file is, before anything of it is stored."""

import polars as pl

from hccdata.ingest.id_map import IdMap

NO_ID = "its Patient ID is blank. List its folder in a manifest, which names the patient."


def with_study_ids(headers: pl.DataFrame, ids: IdMap | None) -> pl.DataFrame:
    """Replaces hospital numbers. Without `ids` they are dropped, since a manifest names the patient."""
    if ids is None:
        return headers.with_columns(PatientID=pl.lit(None, pl.String))
    study_ids = {written: ids.study_id(written) for written in headers["PatientID"].drop_nulls().unique()}
    written = pl.col("PatientID")
    study_id = written.replace_strict(study_ids, default=None, return_dtype=pl.String)
    is_nobodys = study_id.is_null() & pl.col("refused").is_null() & pl.col("skipped").is_null()
    reason = pl.when(written.is_null()).then(pl.lit(NO_ID)).otherwise(pl.lit(ids.advice))
    return headers.with_columns(
        # Nothing is kept of a patient who is not in the study.
        pl.when(study_id.is_not_null()).then(pl.exclude("file", "PatientID", "refused", "skipped")),
        PatientID=study_id,
        refused=pl.when(is_nobodys).then(reason).otherwise("refused"),
    )
