"""A workspace folder: finds, names and loads the files that users write."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from hccdata.errors import DefinitionError, suggestion
from hccdata.workspace import presets, settings, yaml_file
from hccdata.workspace.cohort import Cohort
from hccdata.workspace.feature_set import FeatureSet
from hccdata.workspace.names import ALLOWED, identity_of, is_name
from hccdata.workspace.segmenter import ScanSegmenter, Segmenter, segmenter_of
from hccdata.workspace.study import Study

ENVIRONMENT_VARIABLE = "HCCDATA_WORKSPACE"
SETTINGS_FILE = "hccdata.yaml"
_NOUNS = {"cohorts": "cohort", "features": "feature set", "segmenters": "segmenter", "studies": "study"}


class WorkspaceFolder:
    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        self.root = Path(root or os.environ.get(ENVIRONMENT_VARIABLE) or ".").expanduser().resolve()
        if not (self.root / SETTINGS_FILE).is_file():
            raise DefinitionError(
                f"{self.root} is not a workspace: it has no {SETTINGS_FILE}. "
                "Name one with `hccdata -w DIR`, or create one with `hccdata init DIR`."
            )

    @classmethod
    def create(cls, root: Path) -> WorkspaceFolder:
        """Adds whatever a workspace needs and `root` lacks; nothing is overwritten."""
        for folder in _NOUNS:
            (root / folder).mkdir(parents=True, exist_ok=True)
        if not (root / SETTINGS_FILE).exists():
            (root / SETTINGS_FILE).write_text(settings.TEMPLATE)
        return cls(root)

    @cached_property
    def settings(self) -> settings.Settings:
        return yaml_file.load(self.root / SETTINGS_FILE, settings.Settings, SETTINGS_FILE)

    def cohort(self, name: str) -> Cohort:
        label = self.label("cohorts", name)
        return yaml_file.load(self.root / label, Cohort, label)

    def feature_set(self, name: str) -> FeatureSet:
        return yaml_file.validate(self._written("features", name), FeatureSet, self.label("features", name))

    def segmenter(self, name: str) -> Segmenter:
        return segmenter_of(self._written("segmenters", name), self.label("segmenters", name))

    def scan_segmenter(self, name: str) -> ScanSegmenter:
        definition = self.segmenter(name)
        assert isinstance(definition, ScanSegmenter)
        return definition

    def scan_segmenters(self) -> list[str]:
        return [name for name in self.names("segmenters") if isinstance(self.segmenter(name), ScanSegmenter)]

    def study(self, name: str) -> Study:
        return yaml_file.validate(self._written_study(name), Study, self.label("studies", name))

    def synthetic_cohorts(self) -> list[str]:
        """Those that say so, and those that are drawn from them."""
        cohorts = {name: self.cohort(name) for name in self.names("cohorts")}
        found = {name for name, cohort in cohorts.items() if cohort.synthetic}
        while more := {name for name, one in cohorts.items() if found.intersection(one.drawn_from)} - found:
            found |= more
        return sorted(found)

    def names(self, folder: str) -> list[str]:
        """The names defined in "cohorts", "features", "segmenters" or "studies"."""
        return list(self._files(folder) | self._supplied(folder))

    def label(self, folder: str, name: str) -> str:
        """The defining file, as messages name it."""
        files = self._files(folder)
        if name not in files and name not in (defined := self.names(folder)):
            raise DefinitionError(
                f'There is no {_NOUNS[folder]} "{name}" ({folder}/{name}.yaml). {suggestion(name, defined)}'
            )
        return f"{folder}/{files[name].name if name in files else f'{name}.yaml'}"

    def resolve(self, written: str, base: Path | None = None) -> Path:
        """A path as users write it: absolute, or relative to `base` or the workspace; with either slash."""
        return Path(os.path.normpath((base or self.root) / Path(written.replace("\\", "/")).expanduser()))

    def portable(self, path: Path | str) -> str:
        """A path as the store keeps it: relative if inside the workspace, so that the workspace can move."""
        return str(path).removeprefix(f"{self.root}{os.sep}")

    def _written_study(self, name: str) -> Any:
        label = self.label("studies", name)
        return presets.study_with_preset(yaml_file.read(self.root / label, label), label)

    def _written(self, folder: str, name: str) -> Any:
        """The workspace's own file, over the preset's of that name."""
        label, supplied = self.label(folder, name), self._supplied(folder).get(name)
        given = yaml_file.read(self.root / label, label) if name in self._files(folder) else None
        if supplied and isinstance(given, dict) and given.get("weights"):
            supplied = {key: value for key, value in supplied.items() if key != "train_on"}
        return presets.overridden(supplied, given or {}) if supplied else given or {}

    def _supplied(self, folder: str) -> dict[str, Any]:
        """The definitions that come with the studies' presets, as far as they are used."""
        if folder not in ("features", "segmenters"):
            return {}
        found: dict[str, Any] = {}
        for study in map(self._written_study, self._files("studies")):
            features = presets.feature_sets(study)
            written = (self._written("features", name) for name in features)
            found = (features if folder == "features" else presets.segmenters(study, written)) | found
        return dict(sorted(found.items()))

    def _files(self, folder: str) -> dict[str, Path]:
        by_identity: dict[str, Path] = {}
        for path in sorted((self.root / folder).glob("[!.]*")):
            if path.suffix.lower() not in (".yaml", ".yml"):
                continue
            if not is_name(path.stem):
                raise DefinitionError(f"{folder}/{path.name}: rename it, using only {ALLOWED}.")
            twin = by_identity.setdefault(identity_of(path.stem), path)
            if twin != path:
                raise DefinitionError(f"{folder}/{path.name} is named too like {twin.name}. Rename one.")
        return {path.stem: path for path in by_identity.values()}
