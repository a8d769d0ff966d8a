"""The subsets of columns that a study compares."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import translate
from itertools import groupby

from hccdata.clinical.vocabulary import term_named
from hccdata.errors import DefinitionError, some_of
from hccdata.models.sample import Term
from hccdata.workspace.study import CLINICAL, Study


@dataclass(frozen=True)
class Block:
    """Columns of one feature set, which are prepared and selected together."""

    feature_set: str
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Representation:
    name: str
    blocks: tuple[Block, ...]
    is_comparator: bool = False
    """Whether it is there for comparison only, and cannot win."""
    parts: tuple[str, ...] = ()
    """In place of blocks: the study's parts, whose calls it pools per patient."""
    stands_for: tuple[str, ...] = ()
    """The study's other representations of which only these columns were left."""


def representations_of(terms: list[Term], study: Study) -> list[Representation]:
    """The study's own, or all its features; and the clinical variables and the treatment alone, to compare with."""
    sets = [feature_set_of(term.column, study) for term in terms]
    treatment = {index for index, term in enumerate(terms) if term.column == study.treatment}
    if study.treatment and not treatment and not study.skip_empty_representations:
        raise DefinitionError(
            f'key treatment: "{study.treatment}" is not among the features. Name a clinical variable that is '
            "known at the time of the prediction."
        )

    def matching(pattern: str, name: str) -> set[int]:
        matches, variable = re.compile(translate(pattern)).match, term_named(pattern)
        found = {
            index
            for index, (term, feature_set) in enumerate(zip(terms, sets, strict=True))
            if pattern in (feature_set, term.column)
            # A variable may be called tumor.size, but "*." stands for the name of a feature set.
            or (matches(term.column) and not (feature_set == CLINICAL and pattern.startswith("*.")))
            or (variable and feature_set == CLINICAL and term_named(term.column) is variable)
        }
        if not found and study.representations and not study.skip_empty_representations:
            prefixes = dict.fromkeys(re.sub(r"\.[^.]*$", ".*", term.column) for term in terms)
            raise DefinitionError(
                f'key representations.{name}: "{pattern}" matches no column. Name a feature set, or write '
                f"a pattern over these: {some_of(prefixes, 20)}."
            )
        return found if pattern == study.treatment else found - treatment

    def blocks(columns: set[int]) -> tuple[Block, ...]:
        ordered = sorted(columns, key=lambda index: (sets[index], index))
        return tuple(
            Block(name, tuple(terms[index] for index in group))
            for name, group in groupby(ordered, sets.__getitem__)
        )

    everything = {} if study.parts else {" + ".join(sorted(study.features)): study.features}
    defined = study.representations or everything
    found = [
        Representation(name, blocks(set().union(*(matching(pattern, name) for pattern in patterns))))
        for name, patterns in sorted(defined.items())
    ]
    found = [one for one in found if one.blocks or not study.skip_empty_representations]
    names = [*(one.name for one in found if one.blocks), *study.parts, *study.decisions]
    if not any(study.final_representation in (None, name) for name in names):
        raise DefinitionError("key representations: no column is left for the model. Check the patterns.")
    clinical = blocks({index for index, name in enumerate(sets) if name == CLINICAL} - treatment)
    if study.skip_empty_representations:
        found = _without_repeats(found, defined)
    for name, alone in ((CLINICAL, clinical), (study.treatment, blocks(treatment))):
        if name and alone and not any(one.blocks == alone or one.name == name for one in found):
            found.append(Representation(name, alone, is_comparator=True))
    return found


def _without_repeats(
    found: list[Representation], defined: Mapping[str, Sequence[str]]
) -> list[Representation]:
    """Where one part is all that is left of a combination, it would only repeat that model under a wrong name."""
    kept = []
    for one in found:
        alike = [other.name for other in found if other.blocks == one.blocks]
        alike.sort(key=lambda name: (name != CLINICAL, "*" in defined[name], len(defined[name])))
        if one.name == alike[0]:
            kept.append(replace(one, stands_for=tuple(alike[1:])))
    return kept


def feature_set_of(column: str, study: Study) -> str:
    prefix, dot, _ = column.partition(".")
    return prefix if dot and prefix in study.features else CLINICAL


def sharing_work(representations: list[Representation]) -> list[list[Representation]]:
    """Groups that have a costly block in common, which one worker then selects from once."""

    def costly(group: list[Representation]) -> set[Block | str]:
        blocks = [block for one in group for block in one.blocks if block.feature_set != CLINICAL]
        return {*blocks, *(part for one in group for part in one.parts)}

    groups: list[list[Representation]] = []
    for representation in representations:
        linked = [group for group in groups if costly(group) & costly([representation])]
        groups = [group for group in groups if group not in linked]
        groups.append([*(one for group in linked for one in group), representation])
    return groups
