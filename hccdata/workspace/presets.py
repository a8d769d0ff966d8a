"""A preset is a study's file, feature sets and segmenters, which a workspace's own files override key by key."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hccdata.errors import DefinitionError, suggestion
from hccdata.workspace import yaml_file
from hccdata.workspace.selection import EVERY_SET

FOLDER = Path(__file__).parents[1] / "studies"


def names() -> list[str]:
    return sorted(path.parent.name for path in FOLDER.glob("*/study.yaml"))


def study_with_preset(given: Any, label: str) -> Any:
    if not isinstance(given, dict) or "preset" not in given:
        return given
    if (name := str(given["preset"])) not in names():
        raise DefinitionError(f'{label}, key preset: "{name}" is not a preset. {suggestion(name, names())}')
    preset = yaml_file.read(FOLDER / name / "study.yaml", name)
    # What the preset says of a feature set or learner goes with it.
    used = {
        "selection": [EVERY_SET, *_features_of(preset | given)],
        "parameters": _listed((preset | given).get("learners")),
    }
    kept = {
        key: {name: one for name, one in preset.get(key, {}).items() if name in used[key]} for key in used
    }
    return overridden(preset | kept, given)


def feature_sets(study: Any) -> dict[str, Any]:
    """Those of the preset that a study uses, given what `study_with_preset` made of it."""
    return {name: one for name, one in _supplied(study, "features").items() if name in _features_of(study)}


def segmenters(study: Any, written_feature_sets: Iterable[Any]) -> dict[str, Any]:
    """Those of the preset that its feature sets name as readers. They train on the study's cohort."""
    if not (supplied := _supplied(study, "segmenters")):
        return {}
    filters = (one.get("images") for one in written_feature_sets if isinstance(one, dict))
    readers = [name for one in filters if isinstance(one, dict) for name in _listed(one.get("reader"))]
    return {
        name: {"train_on": study.get("train_on")} | one for name, one in supplied.items() if name in readers
    }


def overridden(preset: Any, given: Any) -> Any:
    """Mappings merge, anything else is replaced, and `false` in place of a whole entry removes it."""
    if not (isinstance(preset, dict) and isinstance(given, dict)):
        return given
    if given.get("scheme", preset.get("scheme")) != preset.get("scheme") or "method" in given:
        # Another scheme or method shares none of the preset's settings.
        return given
    removed = [
        key for key, value in given.items() if value is False and not isinstance(preset.get(key, False), bool)
    ]
    merged = preset | {key: overridden(preset.get(key), value) for key, value in given.items()}
    return {key: value for key, value in merged.items() if key not in removed}


def _supplied(study: Any, folder: str) -> dict[str, Any]:
    if not isinstance(study, dict) or "preset" not in study:
        return {}
    files = (FOLDER / study["preset"] / folder).glob("*.yaml")
    return {path.stem: yaml_file.read(path, path.name) for path in files}


def _features_of(study: dict[str, Any]) -> list[Any]:
    return _listed(study["features"])


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]
