"""Takes in models from a file that nobody vouches for. Everything is checked before anything is written."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import polars as pl
import yaml

from hccdata.clinical.expressions import Expressions
from hccdata.digests import short_id
from hccdata.errors import DataError, DefinitionError, about, some_of
from hccdata.features.extractor import BUILT_IN
from hccdata.models.soundness import check_sound
from hccdata.segmentation.unet.weights import Weights
from hccdata.steps.context import Context
from hccdata.steps.model_file import AGGREGATES, Contents, read_contents, read_weights
from hccdata.steps.model_record import ModelRecord
from hccdata.steps.recipe import Recipe
from hccdata.steps.training import Training
from hccdata.store.files import atomically
from hccdata.store.publish import publish
from hccdata.store.schema import Attempt, Model
from hccdata.store.store import Draft
from hccdata.workspace import yaml_file
from hccdata.workspace.durations import describe
from hccdata.workspace.feature_set import FeatureSet
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.names import ALLOWED, identity_of, is_name
from hccdata.workspace.study import CLINICAL, ELSEWHERE, LearnerName, Study

MOST_LETTERS = 100
_HEADER = """\
# Written by `hccdata import-model`. The model and its feature definitions are in the store.
# Change `outcome` to your cohorts' name for it. List under `external` the cohorts that share no patient with
# its training cohort. You may also add reader, subgroups, acknowledge and report.
"""


def import_models(context: Context, file: Path, name: str | None) -> tuple[str, list[tuple[str, str]]]:
    """Returns the study's name, and what its models are and need."""
    workspace, store = context.workspace, context.store
    with about(file):
        contents = _checked(workspace, read_contents(file))
        weights = read_weights(file, contents.segmenters())
        for content in weights:
            Weights(content).model()
        name = name or contents.study
        is_new = _is_new(workspace, name)
        records = [one.record.model_dump_json().encode() for one in contents.models]
        ids = [short_id(ELSEWHERE, name, record.decode()) for record in records]
        tables = _aggregates(contents, name, ids)
    with store.in_use(), store.lock(ELSEWHERE, Training.stage, name):
        models = [
            Model(
                id=model_id,
                study=name,
                cohort=ELSEWHERE,
                is_current=True,
                blob=store.blobs.put(record),
                **one.record.model_dump(include={"learner", "representation", "horizon_days"}),
            )
            for model_id, record, one in zip(ids, records, contents.models, strict=True)
        ]
        tables["imported"] = pl.DataFrame({"model_id": ids})
        tables["weights"] = pl.DataFrame({"blob": sorted(map(store.blobs.put, weights))}, {"blob": pl.String})
        # The file comes first, since any run retires the models of a study that has none.
        if is_new:
            _write_study(workspace, name, contents.models[0].record.settings())
        attempt = Attempt(cohort=ELSEWHERE, stage=Training.stage, name=name, inputs={})
        store.commit(attempt, Draft(tables, models=models, computed=len(models)))
        publish(store)
    facts = (
        fact for one, model in zip(contents.models, models, strict=True) for fact in _facts(model, one.record)
    )
    return name, list(dict.fromkeys(facts))


def with_portable_backbone(name: str, definition: dict[str, Any]) -> dict[str, Any]:
    """A file chooses no path, and no download but of timm's own networks. The feature version checks the content."""
    params = definition.get("params") or {}
    is_published = re.fullmatch(r"(timm/)?\w[\w.-]*", str(params.get("backbone", "default")))
    if definition["extractor"] != "cnn" or (is_published and not params.get("weights")):
        return definition
    rest = {key: value for key, value in params.items() if key != "backbone"}
    return definition | {"params": rest | {"weights": f"backbones/{name}"}}


def _checked(workspace: WorkspaceFolder, contents: Contents) -> Contents:
    try:
        models = [
            one.model_copy(update={"record": _checked_record(workspace, one.record)})
            for one in contents.models
        ]
        if len({one.record.horizon_days for one in models}) < len(models):
            raise ValueError("two models have one horizon")
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, MemoryError) as error:
        raise DataError(f"the model is damaged ({str(error)!r:.200}). Ask for the file again.") from None
    except DefinitionError as error:
        # It quotes the file, whose control characters must not reach the terminal.
        raise DataError(
            "".join(letter if letter.isprintable() else " " for letter in str(error)[:2000])
        ) from None
    return contents.model_copy(update={"models": models})


def _checked_record(workspace: WorkspaceFolder, record: ModelRecord) -> ModelRecord:
    study = record.settings()
    if not (record.origin and study.is_imported and record.learner in get_args(LearnerName)):
        raise ValueError("it was not exported")
    if (record.horizon_days or 0) not in (study.horizons or [0]) or not record.features.keys() <= set(
        study.features
    ):
        raise ValueError("it does not belong to its study")
    if len(str([study.outcome, study.features, study.reader])) > MOST_LETTERS**2:
        raise ValueError("its names would not fit in a study's file")
    check_sound(record.pipeline, record.classes, study, record.origin.summary)
    for sql in _expressions(record).values():
        Expressions().names_in(sql)
    features = {}
    for name, one in record.features.items():
        _check_name(name, "feature set")
        definition = one.definition and _checked_definition(workspace, name, one.definition)
        features[name] = one.model_copy(update={"definition": definition or None})
    return record.without_patients().model_copy(update={"features": features})


def _checked_definition(workspace: WorkspaceFolder, name: str, given: dict[str, Any]) -> dict[str, Any]:
    label, given = f'the feature set "{name}"', with_portable_backbone(name, given)
    definition = yaml_file.validate(given, FeatureSet, label)
    if identity_of(name) == CLINICAL:
        raise ValueError("it extracts the clinical variables")
    for segmenter in definition.segmenters:
        _check_name(segmenter, "segmenter")
    if definition.extractor in BUILT_IN:
        Recipe.of(definition, label, workspace.resolve)
        return given
    # There is no knowing what a plug-in does with its parameters, so they must be some that it is given here anyway.
    defined = (
        name
        for name in workspace.names("features")
        if workspace.feature_set(name).extractor == definition.extractor
    )
    if not any(Recipe.load(workspace, name).definition.params == definition.params for name in defined):
        raise DefinitionError(
            f'{label} needs the plug-in "{definition.extractor}" with the parameters {definition.params}. If you '
            "trust them, install it, write them in a file in features/, and import again."
        )
    return given


def _check_name(name: str, noun: str) -> None:
    if not is_name(name) or len(name) > MOST_LETTERS:
        raise DefinitionError(
            f"A {noun} cannot be called {name!r:.100}. Use up to {MOST_LETTERS} of {ALLOWED}."
        )


def _expressions(record: ModelRecord) -> dict[str, str]:
    """All the SQL that scoring would run."""
    rules = {f'rule "{name}"': rule for name, rule in record.settings().include.items()}
    return rules | (
        {"decision": decision.sql} if (decision := getattr(record.pipeline, "decision", None)) else {}
    )


def _is_new(workspace: WorkspaceFolder, name: str) -> bool:
    """A later file may replace the models of an imported study."""
    _check_name(name, "study")
    twin = next((one for one in workspace.names("studies") if identity_of(one) == identity_of(name)), None)
    if twin and not (twin == name and workspace.study(twin).is_imported):
        raise DefinitionError(f'This workspace has its own study "{twin}". Choose another name with --as.')
    return twin is None


def _aggregates(contents: Contents, study: str, ids: list[str]) -> dict[str, pl.DataFrame]:
    try:
        return {
            name: pl.concat(
                table.frame(one.aggregates.get(name, ()), study=study, cohort=ELSEWHERE, model_id=model_id)
                for one, model_id in zip(contents.models, ids, strict=True)
            )
            for name, table in AGGREGATES.items()
        }
    except (pl.exceptions.PolarsError, TypeError, ValueError, OverflowError):
        raise DataError("the model's metrics are damaged. Ask for the file again.") from None


def _write_study(workspace: WorkspaceFolder, name: str, study: Study) -> None:
    keys = study.model_dump(include={"outcome", "features"} | ({"reader"} if study.reader else set()))
    written = yaml.safe_dump(
        {"train_on": ELSEWHERE} | keys | {"external": []}, sort_keys=False, default_flow_style=None
    )
    with atomically(workspace.root / "studies" / f"{name}.yaml") as scratch:
        scratch.write_text(_HEADER + written, "utf-8")


def _facts(model: Model, record: ModelRecord) -> Iterator[tuple[str, str]]:
    assert record.origin
    summary, study = record.origin.summary, record.settings()
    when = f" at {describe(model.horizon_days)}" if model.horizon_days else ""
    whom = f"{summary.patients} {'synthetic ' * record.origin.is_synthetic}patients"
    yield (
        f"model {model.id}",
        f"{study.outcome}{when}, by {model.learner} on {model.representation}, from {whom}",
    )
    for name in (
        name for name in summary.distributions if name in summary.kinds and "." not in name.partition(" ")[0]
    ):
        categories = summary.distributions[name].categories if summary.kinds[name] == "text" else ()
        yield f"needs {name}", some_of(categories) or str(summary.kinds[name])
    for name, one in record.features.items():
        if definition := one.definition:
            scans = f" of {one.modality}" if one.modality else ""
            yield (
                f"computes {name}",
                f"{definition['extractor']}{scans}, with {definition.get('params') or 'its defaults'}",
            )
        elif name != CLINICAL:
            yield f"needs {name}", "under `feature_tables` in the cohort's file"
    yield from ((title, " ".join(sql.split())) for title, sql in _expressions(record).items())
