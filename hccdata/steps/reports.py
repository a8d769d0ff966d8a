"""The step that writes a study's report on a cohort."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from hccdata.digests import digest_of
from hccdata.steps.clinical import Clinical
from hccdata.steps.context import Context
from hccdata.steps.images import Images
from hccdata.steps.scoring import Scoring
from hccdata.steps.step import Result, Step
from hccdata.steps.training import Training
from hccdata.steps.training_sets import TrainingSet
from hccdata.store.files import atomically
from hccdata.store.schema import Model, Snapshot
from hccdata.store.store import Draft, Store
from hccdata.store.tables.models import PREDICTIONS
from hccdata.workspace.folder import WorkspaceFolder

REPORT_VERSION = 1
FILES = "report_files"


@dataclass(frozen=True)
class Report(Step):
    """One page per study and cohort, at reports/STUDY/COHORT/index.html, with figures as SVG and tables as CSV."""

    stage = "reports"

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return [Training(self.name), Scoring(self.name)]

    def why_not(self, context: Context, cohort: str) -> str | None:
        if cohort == context.workspace.study(self.name).train_on:
            return None
        if scored := context.current(Scoring(self.name), cohort):
            current = [
                model.id for model in context.store.catalog.rows(Model, study=self.name, is_current=True)
            ]
            if context.store.read(scored, PREDICTIONS.name)["model_id"].is_in(current).any():
                return None
        return "the study's current models have not scored the cohort"

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        study = context.workspace.study(self.name)
        own = TrainingSet(self.name) if cohort == study.train_on else Scoring(self.name)
        read = {
            own: context.require(own, cohort),
            Training(self.name): context.require(Training(self.name), study.train_on),
        }
        ingested = {step: context.upstream(step, cohort) for step in (Clinical(), Images())}
        settings = digest_of(
            REPORT_VERSION, study.report.model_dump(), context.workspace.cohort(cohort).synthetic
        )
        return {context.workspace.label("studies", self.name): settings} | {
            step.key: snapshot.digest for step, snapshot in (read | ingested).items() if snapshot
        }

    def build(self, context: Context, cohort: str) -> Draft:
        from hccdata.report.page import render
        from hccdata.steps.report_results import results_of

        files = render(results_of(context, self.name, cohort))
        listed = pl.DataFrame(
            {"path": list(files), "blob": [context.store.blobs.put(content) for content in files.values()]}
        )
        return Draft({FILES: listed}, computed=1)

    def run(self, context: Context, cohort: str) -> Result:
        """The store keeps the report. Its folder is a copy, which is restored if it has gone."""
        before = files_of(context.store, context.current(self, cohort))
        result = super().run(context, cohort)
        folder, files = self.folder(context, cohort), files_of(context.store, result.snapshot)
        for path in before.keys() - files.keys():
            (folder / path).unlink(missing_ok=True)
        for path, blob in files.items():
            if before.get(path) != blob or not (folder / path).exists():
                with atomically(folder / path) as scratch:
                    scratch.write_bytes(context.store.blobs.get(blob))
        return result

    def folder(self, context: Context, cohort: str) -> Path:
        return context.workspace.root / "reports" / self.name / cohort


def files_of(store: Store, snapshot: Snapshot | None) -> dict[str, str]:
    """The blob of each of a report's files. Any other snapshot has none."""
    return dict(store.read(snapshot, FILES).iter_rows()) if snapshot and FILES in snapshot.tables else {}
