"""Removes a patient from everything that hccdata wrote.

The caller has the store to itself. After a crash, doing it again finishes it.
"""

import json
import secrets
import shutil
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple

import polars as pl
from sqlmodel import select, update

from hccdata.digests import digest_of
from hccdata.ingest.id_map import ids_of
from hccdata.ingest.tables import read_table
from hccdata.steps.context import Context
from hccdata.steps.dicom_headers import HEADERS
from hccdata.steps.reports import FILES
from hccdata.steps.segmenters import TEST
from hccdata.steps.withdrawal import Withdrawal
from hccdata.store.current_models import RETIRED, decide, decision
from hccdata.store.files import atomically
from hccdata.store.garbage import find_garbage
from hccdata.store.references import BLOB_COLUMNS, scan
from hccdata.store.schema import Attempt, FeatureVersion, Model, Snapshot, ValueFile, now
from hccdata.store.store import Store
from hccdata.store.tables.images import NOTICES
from hccdata.store.tables.provenance import FAILURES
from hccdata.store.tables.segmenters import SEGMENTER_PATIENTS
from hccdata.store.tables.table import TABLES
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.forgotten import KEY, MARKS, Forgotten

HELD_ROWS = "its support vectors may have held rows of a patient who has been forgotten"
_RADIAL_KERNEL = '"support_vectors"'
_KEYS = ("image_id", "slide_id")
ERASED = "Its message may have named a patient who has been forgotten. Run it again."
# The store's other folders hold the checkpoints of interrupted work, which cannot be told apart by patient.
_LASTING = {"blobs", "features", "locks", "published", "tables"}


class Affected(NamedTuple):
    """Those that learnt from the patient."""

    studies: list[str]
    segmenters: list[str]


def forget(context: Context, patient: Withdrawal) -> Affected:
    store, root = context.store, context.workspace.root
    _bar_from_ingest(root, patient)
    tables = _Tables(store, patient)
    snapshots = [one for one in store.catalog.rows(Snapshot) if one.tables]
    cohorts = patient.cohorts | {one.cohort for one in snapshots if tables.without(one) != one.tables}
    changed = [one for one in snapshots if tables.cleanse(one, drop_report=one.cohort in cohorts)]
    models = [one for one in store.catalog.rows(Model) if _cleanse_model(store, one, tables)]
    _remove_copies(root, patient, cohorts, tables.keys)
    _record(store, patient, changed, models)
    _empty_caches(store, patient)
    garbage = find_garbage(store, datetime.min, keep_checkpoints=False)
    garbage.remove(store, grace=timedelta(0))
    for folder in (one for one in store.folder.iterdir() if one.is_dir() and one.name not in _LASTING):
        shutil.rmtree(folder)
    store.catalog.erase_deleted_rows()
    _clean_drafted_manifests(context.workspace, patient.cohorts)
    return Affected(sorted({one.study for one in models if one.needs_retraining}), sorted(tables.segmenters))


def _bar_from_ingest(root: Path, patient: Withdrawal) -> None:
    if not Forgotten.in_workspace(root).key:
        with atomically(root / KEY) as scratch:
            scratch.write_text(secrets.token_hex())
    marks = Forgotten.in_workspace(root).text_with(patient.subjects())
    with atomically(root / MARKS) as scratch:
        scratch.write_text(marks)


class _Tables:
    """Writes each table anew without the patient, once however many snapshots have it."""

    def __init__(self, store: Store, patient: Withdrawal) -> None:
        self._store, self._patient = store, patient
        self.rewritten: dict[tuple[str, str], tuple[str, pl.Series]] = {}
        """By cohort and digest: the new digest, and which rows went."""
        self.keys: set[str] = set()
        """The ids of the patient's scans and slides."""
        self.segmenters: set[str] = set()

    def without(self, snapshot: Snapshot) -> dict[str, str]:
        for name, digest in snapshot.tables.items():
            if (snapshot.cohort, digest) not in self.rewritten:
                self.rewritten[snapshot.cohort, digest] = self._rewrite(snapshot.cohort, name, digest)
        return {name: self.rewritten[snapshot.cohort, digest][0] for name, digest in snapshot.tables.items()}

    def cleanse(self, snapshot: Snapshot, drop_report: bool) -> bool:
        """Changes the object, and says whether it did. A report's pictures cannot be edited, so it goes whole."""
        tables = {
            name: one for name, one in self.without(snapshot).items() if name != FILES or not drop_report
        }
        if tables == snapshot.tables:
            return False
        gone = self.rewritten[snapshot.cohort, next(iter(snapshot.tables.values()))][1]
        snapshot.row_count -= round(snapshot.row_count * gone.sum() / (len(gone) or 1))
        snapshot.tables, snapshot.digest = tables, digest_of(snapshot.feature_version, tables)
        return True

    def _rewrite(self, cohort: str, name: str, digest: str) -> tuple[str, pl.Series]:
        rows, patient = scan(self._store.tables.path(digest)), self._patient
        if "patient_id" not in (columns := rows.collect_schema()):
            return digest, pl.Series([], dtype=pl.Boolean)
        # In a table that is not declared, a column called "cohort" may be a clinical variable.
        goes = patient.is_theirs(
            pl.col("cohort") if name in TABLES and "cohort" in columns else pl.lit(cohort)
        )
        is_touched, kept = goes, rows
        if name in (NOTICES.name, FAILURES.name) and cohort in patient.cohorts:
            goes |= pl.col("patient_id").is_null() & patient.is_mentioned_in(pl.col("source"))
            # An id such as 1 is in many messages by chance, so another patient's row stays.
            is_named = patient.is_mentioned_in(pl.col("message"))
            kept = rows.with_columns(message=pl.when(is_named).then(pl.lit(ERASED)).otherwise("message"))
            is_touched = goes | is_named
        gone, touched = rows.select(gone=goes, touched=is_touched).collect()
        if not touched.any():
            return digest, gone
        if name in TABLES:
            theirs = rows.filter(goes).collect()
            self.keys.update(key for one in _KEYS if one in columns for key in theirs[one].drop_nulls())
            if name == SEGMENTER_PATIENTS.name:
                self.segmenters.update(theirs.remove(split=TEST)["segmenter"])
        return self._store.write_table(kept.filter(~goes).collect()), gone


def _cleanse_model(store: Store, model: Model, tables: _Tables) -> bool:
    """Its record comes to name the tables without the patient. What it learnt stays until it is retrained."""
    text = store.blobs.get(model.blob).decode()
    record = json.loads(text)
    _, gone = tables.rewritten.get(
        (model.cohort, record["training_set"]), (None, pl.Series([], dtype=pl.Boolean))
    )
    if not gone.any():
        return False
    held_out, gone_before = record["held_out_rows"], gone.cum_sum()
    model.needs_retraining |= not set(gone.arg_true()) <= set(held_out)
    text = json.dumps(
        record | {"held_out_rows": [row - gone_before[row] for row in held_out if not gone[row]]}
    )
    for (cohort, old), (new, _) in tables.rewritten.items():
        text = text.replace(old, new) if cohort == model.cohort and old != new else text
    model.blob = store.blobs.put(text.encode())
    return True


def _remove_copies(root: Path, patient: Withdrawal, cohorts: Iterable[str], keys: set[str]) -> None:
    """The next run writes the reports again."""
    for cohort, place in product(cohorts, ("*", "segmenters/*")):
        for folder in filter(Path.is_dir, list((root / "reports").glob(f"{place}/{cohort}"))):
            shutil.rmtree(folder)
    for file in list((root / "exports").rglob("*")):
        if file.is_file() and (patient.is_exported_as(file) or any(key in file.name for key in keys)):
            file.unlink()


def _clean_drafted_manifests(workspace: WorkspaceFolder, cohorts: set[str]) -> None:
    """Those that `hccdata add` and `train-nuclei` write."""
    for name in cohorts.intersection(workspace.names("cohorts")):
        ids = ids_of(workspace, name, cohort := workspace.cohort(name))
        for listed in (*cohort.images, *cohort.slides):
            if (file := workspace.resolve(listed)) in (workspace.root / "manifests").glob("*.csv"):
                table = read_table(file, listed, "patient_id")
                if (kept := ids.admitted(table, "patient_id")[0].cells).height < table.cells.height:
                    with atomically(file) as scratch:
                        kept.write_csv(scratch, separator=table.separator or ",")


def _record(
    store: Store, patient: Withdrawal, snapshots: Sequence[Snapshot], models: Sequence[Model]
) -> None:
    with store.catalog.writing() as session:
        for snapshot in snapshots:
            if snapshot.replaced_at is None:
                step = snapshot.model_dump(include={"cohort", "stage", "name"})
                session.exec(update(Attempt).filter_by(**step).values(inputs={}))
                snapshot.replaced_at = None if snapshot.tables else now()
            session.merge(snapshot)
        for model in map(session.merge, models):
            if model.needs_retraining and _RADIAL_KERNEL in store.blobs.get(model.blob).decode():
                decide(session, [decision(model, RETIRED, HELD_ROWS)] * model.is_current, now())
                session.delete(model)
        for attempt in session.exec(select(Attempt)).all():
            if pl.select(patient.is_mentioned_in(pl.lit(attempt.error, pl.String))).item():
                attempt.error = ERASED


def _empty_caches(store: Store, patient: Withdrawal) -> None:
    """Their rows name no patient, so only those stay that are known to be another's: by its id, or by a kept blob."""
    versions = {version.id for version in store.catalog.rows(FeatureVersion)}
    for file in store.catalog.rows(ValueFile, superseded_at=None):
        if file.feature_version not in versions:
            is_header = file.feature_version.startswith(HEADERS.partition("-")[0])
            stays = (
                pl.col("PatientID") != patient.id
                if is_header
                else pl.any_horizontal(False, BLOB_COLUMNS.as_expr().is_not_null())
            )
            rows = scan(store.folder / file.path).filter(~stays.fill_null(False))
            store.values(file.feature_version).remove(set(rows.select("fingerprint").collect().to_series()))
