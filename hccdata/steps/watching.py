"""Notices that a cohort's files or definitions have changed, by sizes and times. No scan or slide is read."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hccdata.digests import digest_of
from hccdata.errors import HccdataError
from hccdata.ingest.folders import files_under, users_files
from hccdata.ingest.id_map import ids_of
from hccdata.ingest.manifests import read_manifests
from hccdata.ingest.slides.files import SlideFiles
from hccdata.ingest.slides.manifest import read_slide_manifests
from hccdata.steps import graph
from hccdata.steps.context import Context
from hccdata.steps.image_files import corrections_folder
from hccdata.steps.reports import Report
from hccdata.steps.scoring import Scoring
from hccdata.steps.segmenters import trainings
from hccdata.steps.step import Step
from hccdata.steps.training_sets import TrainingSet
from hccdata.store.schema import Model
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.forgotten import MARKS

# What copying programs call a file until it is whole. rsync starts its name with a dot.
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp")

Signs = dict[str, tuple[int, int, int]]
"""The size, mtime and ctime of each file that exists."""


class Watch:
    """One look at a workspace."""

    def __init__(self, context: Context) -> None:
        self._context, self._workspace = context, context.workspace
        self._signs: dict[str, Signs] = {}

    def steps(self, cohort: str) -> list[Step]:
        """All that the cohort's files feed, short of training."""
        studies, scored = self._workspace.names("studies"), self._scoring_studies(cohort)
        left_out = {kind(name) for kind in (TrainingSet, Scoring, Report) for name in studies}
        left_out -= {Scoring(name) for name in scored}
        left_out -= {Report(name) for name in scored if self._workspace.study(name).train_on != cohort}
        steps = graph.all_steps(self._workspace)
        return [step for step in steps if step not in left_out and not step.only_cohort(self._workspace)]

    def stamp(self, cohort: str) -> str:
        """It changes with whatever those steps read, and tells nothing of any path."""
        context, workspace = self._context, self._workspace
        cohorts = [*graph.source_cohorts(workspace, cohort), cohort]
        definitions = [workspace.cohort(name) for name in cohorts]
        has_pixels = any(one.has_images or one.slides for one in definitions)
        features, segmenters = (workspace.names(kind) * has_pixels for kind in ("features", "segmenters"))
        extracting = [*map(workspace.feature_set, features), *map(workspace.segmenter, segmenters)]
        written = [one.model_dump(mode="json") for one in extracting]
        networks = (
            context.current(one, str(one.only_cohort(workspace))) for one in trainings(workspace, segmenters)
        )
        scoring = {
            name: [workspace.study(name).model_dump(mode="json"), self._current_models(name)]
            for name in self._scoring_studies(cohort)
        }
        return digest_of(
            [one.model_dump(mode="json") for one in definitions],
            [features, segmenters, written, _signs_of(_named_in(workspace, written))],
            [one and one.digest for one in networks],
            scoring,
            [self.signs(name) for name in cohorts],
        )

    def signs(self, cohort: str) -> Signs:
        if cohort not in self._signs:
            self._signs[cohort] = _signs_of(self._files(cohort))
        return self._signs[cohort]

    def _scoring_studies(self, cohort: str) -> list[str]:
        """Those with a model that list the cohort as external, or have scored it before."""
        return [
            name
            for name in self._workspace.names("studies")
            if cohort in self._workspace.study(name).external or self._context.current(Scoring(name), cohort)
            if self._current_models(name)
        ]

    def _current_models(self, study: str) -> list[str]:
        return sorted(one.id for one in self._context.store.catalog.rows(Model, study=study, is_current=True))

    def _files(self, cohort: str) -> Iterator[Path | str]:
        workspace, definition = self._workspace, self._workspace.cohort(cohort)
        yield workspace.root / MARKS
        yield from _named_in(workspace, definition.model_dump(mode="json"))
        yield from files_under(corrections_folder(self._context, cohort))
        for folder in definition.dicom:
            yield from users_files(workspace, workspace.resolve(folder))
        # A table that cannot be read is watched itself, and the run says what is wrong with it.
        with suppress(HccdataError, OSError):
            ids, slide_files = ids_of(workspace, cohort, definition), SlideFiles()
            listed = {path for row in read_manifests(workspace, definition, ids) for path in row.paths}
            yield from (file for path in listed for file in users_files(workspace, path))
            for slide in read_slide_manifests(workspace, definition, ids):
                listed |= {slide.path, *slide.attached}
                yield from slide.attached
                yield from files_under(slide.path) if slide.path.is_dir() else slide_files.of(slide.path)
            for parent in {path.parent for path in listed if not path.exists()}:
                yield from (
                    one for one in parent.glob("*") if one.name[0] == "." or one.suffix in _UNFINISHED
                )


def wait_until_quiet(context: Context, cohort: str, say: Callable[[str], None]) -> None:
    """Returns once no file of the cohort, or of those that it is drawn from, has changed for `quiet_seconds`."""
    workspace, quiet = context.workspace, context.workspace.settings.quiet_seconds

    def look() -> Signs:
        watch, cohorts = Watch(context), [*graph.source_cohorts(workspace, cohort), cohort]
        return {file: sign for name in cohorts for file, sign in watch.signs(name).items()}

    earlier, signs = None, look()
    # A file server's clock may be ahead of this one, so files that stay the same count as quiet too.
    while signs != earlier:
        age = time.time() - max((ctime for _, _, ctime in signs.values()), default=0) / 1e9
        if age >= quiet:
            return
        if earlier is None:
            say(f"A file of {cohort} has just changed. Waiting until none has for {quiet:g} s.")
        time.sleep(quiet - max(age, 0))
        earlier, signs = signs, look()


def _named_in(workspace: WorkspaceFolder, written: Any) -> Iterator[Path]:
    """Each text in a definition as a path, which finds its tables, manifests, parameter files and weights."""
    if isinstance(written, dict | list):
        for part in written.values() if isinstance(written, dict) else written:
            yield from _named_in(workspace, part)
    elif isinstance(written, str):
        with suppress(OSError, ValueError, RuntimeError):
            if (path := workspace.resolve(written)).is_file():
                yield path


def _signs_of(files: Iterator[Path | str]) -> Signs:
    signs = {}
    for file in map(str, files):
        with suppress(OSError, ValueError):
            status = os.stat(file)  # noqa: PTH116  (a Path would double the time, for a million files)
            signs[file] = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return signs
