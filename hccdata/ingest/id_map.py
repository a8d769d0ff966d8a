"""Replaces hospital numbers with study ids. Messages are stored too, so none of them quotes a number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from hccdata.digests import digest_of
from hccdata.ingest.tables import TextTable, read_table
from hccdata.workspace.cohort import Cohort
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.forgotten import Forgotten
from hccdata.workspace.id_map import IdMapFile

_NO_ID = r"^(NA|#?N/A|NaN|nan|NULL|null|[-.?]+)$"
_ROUNDED = r"^\d[.,]\d+[eE]\+\d+$"


@dataclass(frozen=True)
class IdMap:
    label: str | None = None
    """The file, as messages name it. Without one, every id stays as it is."""
    study_ids: dict[str, str] | None = None
    """By hospital number. A study id stands for itself, so files may use either."""
    forgotten: Forgotten = field(default_factory=Forgotten)
    scopes: Sequence[str] = ()
    """What the cohort is known by among the forgotten."""

    def is_forgotten(self, study_id: str) -> bool:
        has = self.forgotten.has
        return any(has(scope, study_id) or has(scope, "", loose_spelling(study_id)) for scope in self.scopes)

    def admitted(self, table: TextTable, column: str) -> tuple[TextTable, pl.Series]:
        """The table without the rows of forgotten patients, and the study id of each row."""
        ids = self.patient_ids(table, column)
        stays = ~ids.is_in(
            [one for one in ids.unique() if self.is_forgotten(one)] if self.forgotten.marks else []
        )
        return table.filter(stays), ids.filter(stays)

    def study_id(self, written: str) -> str | None:
        """None for an id that the map lacks, which must then stay out of the store and of messages."""
        if self.study_ids is None:
            return written
        return self.study_ids.get(written.strip()) or self._by_loose_spelling.get(loose_spelling(written))

    def has_number_in(self, path: str) -> bool:
        """Whether a word or a run of digits in it is a hospital number. Short ones would be there by chance."""
        words = {*re.findall(r"[^\W_]+", path), *re.findall(r"\d+", path), *re.split(r"[/_ .]", path)}
        return any(len(word) > 4 and loose_spelling(word) in self._numbers for word in words)

    @property
    def advice(self) -> str:
        """What to tell the user when `study_id` finds none."""
        return f"the patient's id is not in {self.label}. Add it there."

    def patient_ids(self, table: TextTable, column: str) -> pl.Series:
        ids = table.column(column).alias("patient_id")
        is_missing = ids.is_null() | ids.str.contains(_NO_ID)
        table.refuse(is_missing, column, "the id is missing. Add it, or remove the row.")
        table.refuse(
            ids.str.contains(_ROUNDED),
            column,
            "a spreadsheet has rounded this id, as in 1.23E+11. Format the column as text, and export it again.",
        )
        # macOS writes an accent as a character of its own.
        ids = ids.str.normalize("NFC")
        # Exports write ="007" so that a spreadsheet keeps the zeros.
        ids = ids.str.replace(r'^="(.+)"$', "$1")
        # A program that took the ids for numbers has written 12 as 12.0.
        if ids.str.contains(r"^\d+[.,]0$").all():
            ids = ids.str.head(-2)
        if self.study_ids is not None:
            ids = ids.replace_strict(
                {one: self.study_id(one) for one in ids.unique()}, return_dtype=pl.String
            )
            table.refuse(ids.is_null(), column, self.advice)
        return ids

    @cached_property
    def _numbers(self) -> set[str]:
        numbers = (number for number, study_id in (self.study_ids or {}).items() if number != study_id)
        return {spelling for spelling in map(loose_spelling, numbers) if len(spelling) > 3}

    @cached_property
    def _by_loose_spelling(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for written, study_id in (self.study_ids or {}).items():
            key = loose_spelling(written)
            found[key] = study_id if found.get(key, study_id) == study_id else None
        return found


def loose_spelling(patient_id: str) -> str:
    """What is left of an id once a spreadsheet has dropped its leading zeros, or a typist changed its case."""
    return patient_id.strip().casefold().lstrip("0")


def scopes_of(name: str, cohort: Cohort) -> list[str]:
    """Its name and its definition, so that changing either one brings no forgotten patient back."""
    return [name, digest_of(cohort.model_dump(mode="json", exclude_defaults=True))]


def ids_of(workspace: WorkspaceFolder, name: str, cohort: Cohort) -> IdMap:
    forgotten = Forgotten.in_workspace(workspace.root)
    return replace(read_id_map(workspace, cohort.id_map), forgotten=forgotten, scopes=scopes_of(name, cohort))


def read_id_map(workspace: WorkspaceFolder, definition: IdMapFile | None) -> IdMap:
    if definition is None:
        return IdMap()
    table = read_table(workspace.resolve(definition.file), definition.file, definition.study_id)
    for column in (definition.hospital_id, definition.study_id):
        table.refuse(table.column(column).is_null(), column, "the cell is empty. Fill it, or remove the row.")
    numbers, study_ids = table.column(definition.hospital_id), table.column(definition.study_id)
    is_new_pair = pl.select(pl.struct(number=numbers, study_id=study_ids).is_first_distinct()).to_series()
    table.refuse(
        is_new_pair & ~numbers.is_first_distinct(),
        definition.hospital_id,
        "an earlier row gives this number another study id. Keep one.",
    )
    table.refuse(
        numbers.is_in(study_ids.implode()) & (numbers != study_ids),
        definition.hospital_id,
        "this number is also another patient's study id. Give the study ids a prefix, such as S001.",
    )
    return IdMap(
        definition.file, {one: one for one in study_ids} | dict(zip(numbers, study_ids, strict=True))
    )
