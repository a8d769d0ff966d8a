"""The step that writes a study's report on a cohort."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from hccdata.digests import digest_of
from hccdata.errors import HccdataError
from hccdata.steps.clinical import Clinical
from hccdata.steps.context import Context
from hccdata.steps.images import Images
from hccdata.steps.patients import Patients
from hccdata.steps.promotion import deciding_step
from hccdata.steps.scoring import Scoring
from hccdata.steps.step import Step
from hccdata.steps.training import Training
from hccdata.steps.training_sets import TrainingSet
from hccdata.steps.verdicts import verdicts_of
from hccdata.store.files import atomically
from hccdata.store.schema import Model, Snapshot
from hccdata.store.store import Draft, Store
from hccdata.store.tables.models import PREDICTIONS
from hccdata.workspace.folder import WorkspaceFolder

REPORT_VERSION = 3
FILES = "report_files"


@dataclass(frozen=True)
class Report(Step):
    """One page per study and cohort, at reports/STUDY/COHORT/index.html, with figures as SVG and tables as CSV."""

    stage = "reports"

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        trained = [] if workspace.study(self.name).is_imported else [deciding_step(workspace, self.name)]
        return [*trained, Scoring(self.name)]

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
        read: dict[Step, Snapshot] = {own: context.require(own, cohort)}
        if cohort == study.train_on:
            read[Training(self.name)] = context.require(Training(self.name), cohort)
        current = sorted(
            one.id for one in context.store.catalog.rows(Model, study=self.name, is_current=True)
        )
        decided = verdicts_of(context, self.name).sentences if cohort == study.train_on else []
        ingested = {step: context.upstream(step, cohort) for step in (Clinical(), Images(), Patients())}
        settings = digest_of(
            REPORT_VERSION, study.report.model_dump(), cohort in context.workspace.synthetic_cohorts()
        )
        return {
            context.workspace.label("studies", self.name): settings,
            "the current models": " ".join([*current, *decided]),
        } | {step.key: snapshot.digest for step, snapshot in (read | ingested).items() if snapshot}

    def build(self, context: Context, cohort: str) -> Draft:
        from hccdata.report.page import render
        from hccdata.steps.report_results import results_of

        files = render(results_of(context, self.name, cohort))
        listed = pl.DataFrame(
            {"path": list(files), "blob": [context.store.blobs.put(content) for content in files.values()]}
        )
        return Draft({FILES: listed}, computed=1)

    def deliver(self, context: Context, cohort: str) -> None:
        """The store keeps the report. Its folder is a copy, which is restored if it has gone or differs."""
        store, folder = context.store, self.folder(context, cohort)
        files = files_of(store, context.current(self, cohort))
        history = store.catalog.rows(Snapshot, cohort=cohort, stage=self.stage, name=self.name)
        try:
            for path in {path for snapshot in history for path in files_of(store, snapshot)} - files.keys():
                (folder / path).unlink(missing_ok=True)
            for path, blob in files.items():
                content = store.blobs.get(blob)
                if not (folder / path).exists() or (folder / path).read_bytes() != content:
                    with atomically(folder / path) as scratch:
                        scratch.write_bytes(content)
        except OSError as error:
            raise HccdataError(
                f"The report cannot be written to {folder}: {error.strerror}. Make that a folder that you may "
                "write to, close any program that holds its files open, and run again."
            ) from None

    def folder(self, context: Context, cohort: str) -> Path:
        return context.workspace.root / "reports" / self.name / cohort


def files_of(store: Store, snapshot: Snapshot | None) -> dict[str, str]:
    """The blob of each of a report's files. Any other snapshot has none."""
    return dict(store.read(snapshot, FILES).iter_rows()) if snapshot and FILES in snapshot.tables else {}
