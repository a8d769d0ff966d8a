"""What the UI shows of an asset: schemas, counts and aggregates, and never a patient."""

import base64
from pathlib import Path
from typing import Any

import dagster as dg

from hccdata.steps.context import Context
from hccdata.steps.preview import aggregate_metrics, columns_of
from hccdata.steps.promotion import Promotion, deciding_step
from hccdata.steps.reports import Report, files_of
from hccdata.steps.step import Result, Step
from hccdata.steps.training import Training
from hccdata.steps.verdicts import latest_decisions, verdicts_of

# The schema is stored with every materialisation, and `feature_catalog` has the rest.
MOST_COLUMNS = 150


def declared_columns(step: Step) -> dict[str, Any]:
    if step.table is None:
        return {}
    return _schema([(name, kind, meaning) for name, (kind, meaning) in step.table.columns.items()])


def metadata_of(step: Step, result: Result, run: Context, cohort: str) -> dict[str, Any]:
    if (snapshot := result.snapshot) is None:
        return {"not_applicable": result.not_applicable}
    metadata: dict[str, Any] = {
        "dagster/row_count": snapshot.row_count,
        "computed": result.computed,
        "reused": result.reused,
        "failed": result.failed,
        "snapshot_id": snapshot.id,
    }
    if snapshot.feature_version:
        metadata["feature_version"] = snapshot.feature_version
    if step.table is None and (columns := columns_of(run.store, snapshot)):
        metadata |= _schema(columns[:MOST_COLUMNS]) | {"columns": len(columns)}
    if metrics := aggregate_metrics(run.store, snapshot):
        metadata["metrics"] = dg.MetadataValue.table([dg.TableRecord(row) for row in metrics])
    if isinstance(step, Report) and (files := files_of(run.store, snapshot)):
        metadata["page"] = dg.MetadataValue.path(step.folder(run, cohort) / "index.html")
        for path in (path for path in files if path.endswith(".png")):
            picture = base64.b64encode(run.store.blobs.get(files[path])).decode()
            metadata[Path(path).stem] = dg.MetadataValue.md(f"![plot](data:image/png;base64,{picture})")
    if isinstance(step, Training) and not result.computed:
        metadata["skipped"] = "The training set is unchanged."
    if step.stage in (Training.stage, Promotion.stage) and step == deciding_step(run.workspace, step.name):
        metadata["decisions"] = dg.MetadataValue.table(
            list(map(dg.TableRecord, latest_decisions(run, step.name)))
        )
        if sentences := verdicts_of(run, step.name).sentences:
            metadata["verdict"] = " ".join(sentences)
    if cohort in run.workspace.synthetic_cohorts():
        metadata["synthetic"] = "Simulated patients: these figures support no clinical claim."
    return metadata


def _schema(columns: list[tuple[str, str, str | None]]) -> dict[str, Any]:
    return {"dagster/column_schema": dg.TableSchema([dg.TableColumn(*column) for column in columns])}
