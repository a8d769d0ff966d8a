"""A study's parts as arrays, and the models that the study makes of them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from hccdata.clinical.expressions import Expressions
from hccdata.errors import DefinitionError, suggestion
from hccdata.models.learners.registry import learners_for
from hccdata.models.part_rows import rows_of
from hccdata.models.representations import Representation
from hccdata.models.sample import Parts, Sample, Term
from hccdata.models.search import Space
from hccdata.models.target import Target
from hccdata.workspace.study import Study


def parts_of(rows: pl.DataFrame, tables: Mapping[str, pl.DataFrame], study: Study) -> dict[str, Parts]:
    """Each of the study's parts, row for row with `rows`. `tables` are by feature set, and sorted by patient."""
    found = {}
    for name, part in study.parts.items():
        own = rows_of(part, tables[part.features])
        features = own.select(pl.selectors.starts_with(f"{part.features}."))
        values, matrices = features.to_numpy(order="c"), np.empty(rows.height, object)
        starts, ends = (own["patient_id"].search_sorted(rows["patient_id"], end) for end in ("left", "right"))
        for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
            matrices[row] = values[start:end]
        found[name] = Parts([Term(column) for column in features.columns], matrices)
    return found


def pooled_representations(sample: Sample, study: Study) -> list[Representation]:
    """One for each part that some patient has, and one for each decision."""
    _check_classes(sample.target.classes, study)
    _check_decisions(study)
    present = [name for name, parts in sample.parts.items() if parts.counts.any()]
    if study.final_representation in study.parts.keys() - present:
        raise DefinitionError(f"key final_representation: no patient has {study.final_representation}.")
    parts = {name: (name,) for name in present} | {name: one.parts for name, one in study.decisions.items()}
    return [Representation(name, (), parts=parts[name]) for name in sorted(parts)]


def study_of_part(study: Study, name: str) -> Study:
    """The settings by which a part is fitted."""
    parameters: dict[str, dict[str, Any]] = dict(study.parameters.items())
    for learner, given in study.parts[name].parameters.items():
        parameters[learner] = parameters.get(learner, {}) | given
    return study.model_copy(update={"parameters": parameters})


def check_parameters(study: Study, target: Target, label: str) -> None:
    learners = learners_for(study, target)
    for name, part in study.parts.items():
        for unused in sorted(part.parameters.keys() - set(learners)):
            raise DefinitionError(
                f'{label}, key parts.{name}.parameters: "{unused}" is not among the learners. Add it to '
                f'"learners", or remove the part (a preset\'s with `parts: {{{name}: false}}`).'
            )
        for learner in learners:
            Space.of(learner, study_of_part(study, name), f'{label}, part "{name}"')


def _check_classes(classes: tuple[str, ...], study: Study) -> None:
    named = {f"parts.{name}.classes": part.classes for name, part in study.parts.items()} | {
        f"decisions.{name}.values": [value.of_class for value in decision.values.values()]
        for name, decision in study.decisions.items()
    }
    for key, names in named.items():
        for name in sorted(set(names) - set(classes)):
            raise DefinitionError(f'key {key}: no patient is of class "{name}". {suggestion(name, classes)}')


def _check_decisions(study: Study) -> None:
    for name, decision in study.decisions.items():
        try:
            read = Expressions().names_in(decision.sql)
            for unknown in sorted(read - {value.lower() for value in decision.values}):
                raise DefinitionError(
                    f"\"{unknown}\" is not among the values. A class needs 'single quotes'."
                )
        except DefinitionError as error:
            raise DefinitionError(f"key decisions.{name}.sql: {error}") from None
