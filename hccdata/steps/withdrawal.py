"""Who a patient is in the store: under which cohorts and ids, and with which files."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path

import polars as pl

from hccdata.errors import DataError, suggestion
from hccdata.ingest.corrections import image_stem
from hccdata.ingest.folders import files_under
from hccdata.ingest.id_map import loose_spelling, scopes_of
from hccdata.steps.context import Context
from hccdata.steps.derived import SEPARATOR
from hccdata.steps.image_files import corrections_folder
from hccdata.store.references import scan
from hccdata.store.schema import Snapshot
from hccdata.store.tables.images import IMAGES, NOTICES
from hccdata.store.tables.patients import INCLUSION, PATIENTS
from hccdata.store.tables.provenance import FAILURES, SOURCES
from hccdata.store.tables.slides import SLIDES
from hccdata.store.tables.table import Table
from hccdata.workspace.forgotten import FILE, Forgotten


class Withdrawal:
    def __init__(self, context: Context, cohort: str, patient_id: str) -> None:
        """The patient of a cohort that is drawn from others is the source cohort's."""
        self._context = context
        patient_id = unicodedata.normalize("NFC", patient_id)
        self._snapshots = [
            one for one in context.store.catalog.rows(Snapshot) if one.stage in ("ingest", "features")
        ]
        self._derived = {one.cohort for one in self._snapshots if INCLUSION.name in one.tables}
        if cohort in self._derived and SEPARATOR in patient_id:
            cohort, _, patient_id = patient_id.partition(SEPARATOR)
        self._cohort, self.id = cohort, patient_id
        everyone = self._history(PATIENTS, SOURCES, FAILURES)
        self._fellows = set(everyone.filter(cohort=cohort)["patient_id"].drop_nulls())
        if patient_id not in self._fellows and not Forgotten.in_workspace(context.workspace.root).has(
            cohort, patient_id
        ):
            known = {one.cohort for one in self._snapshots}
            advice = "See the view `patients`." if cohort in known else suggestion(cohort, known)
            raise DataError(f'The store has no patient "{patient_id}" in cohort "{cohort}". {advice}')

    @cached_property
    def cohorts(self) -> set[str]:
        """Also those that have the id with one of the same scans or rows, and the cohort's earlier names."""
        defined = self._context.workspace.names("cohorts")
        with_scan = self._scan_files.filter(patient_id=self.id).join(self._own, "digest", "semi")
        return {self._cohort, *with_scan["cohort"]} | {
            one for one in self._sharing_a_file if one not in defined or self._reads_the_same_rows(one)
        }

    @property
    def namesakes(self) -> list[str]:
        """Cohorts that read the id from the same table. With `where`, it may be another hospital's patient."""
        return sorted(self._sharing_a_file - self.cohorts)

    def is_theirs(self, cohort: pl.Expr) -> pl.Expr:
        prefixed = [f"{source}{SEPARATOR}{self.id}" for source in self.cohorts]
        patient = pl.col("patient_id")
        return (
            (cohort.is_in(list(self.cohorts)) & (patient == self.id)) | patient.is_in(prefixed)
        ).fill_null(False)

    def is_mentioned_in(self, text: pl.Expr) -> pl.Expr:
        pattern = rf"(?i)(^|[^\p{{L}}\p{{N}}]){pl.escape_regex(self.id)}($|[^\p{{L}}\p{{N}}])"
        return text.str.contains(pattern).fill_null(False)

    def subjects(self) -> Iterator[tuple[str, ...]]:
        """What an ingest will know them by: their id, also as a spreadsheet respells it, and their own files."""
        workspace, loose = self._context.workspace, loose_spelling(self.id)
        is_unlike_others = all(loose_spelling(other) != loose for other in self._fellows - {self.id})
        for cohort in self.cohorts:
            is_defined = cohort in workspace.names("cohorts")
            for scope in scopes_of(cohort, workspace.cohort(cohort)) if is_defined else [cohort]:
                yield scope, self.id
                if is_unlike_others:
                    yield scope, "", loose
        scans = self._history(IMAGES).join(self._own, "digest", "semi")
        files = [*(file for files in scans["files"] for file in files), *self._unread_files()]
        digests = self._context.store.sources.of(files)
        yield from ((FILE, digest) for digest in {*digests.values(), *self._own["digest"]} if digest)

    def is_exported_as(self, file: Path) -> bool:
        """A name starts with its patient's id. P1_2_arterial is not P1's where there is a P1_2."""
        own = image_stem(self.id, None, "") + "_"
        if file.parent.name not in self.cohorts or not file.name.startswith(own):
            return False
        others = (image_stem(other, None, "") + "_" for other in self._fellows - {self.id})
        return not any(len(other) >= len(own) and file.name.startswith(other) for other in others)

    def _unread_files(self) -> Iterator[str]:
        """Their corrections, and stray files in a folder of their name. An ingest would list these by path."""
        for cohort in self.cohorts:
            corrections = files_under(corrections_folder(self._context, cohort))
            yield from (file for file in corrections if self.is_exported_as(Path(file)))
        is_own = pl.col("cohort").is_in(list(self.cohorts)) & (pl.col("patient_id") == self.id)
        own, others = (
            {folder for source in self._scan_files.filter(side)["source"] for folder in _folders(source)}
            for side in (is_own, ~is_own)
        )
        named = {one for one in own - others if pl.select(self.is_mentioned_in(pl.lit(one.name))).item()}
        strays = self._history(NOTICES, FAILURES).filter(pl.col("patient_id").is_null())["source"]
        yield from (file for file in strays.drop_nulls().unique() if named & _folders(file))

    def _reads_the_same_rows(self, other: str) -> bool:
        """Only two different `where` can keep two patients of one id apart."""
        workspace = self._context.workspace
        if self._cohort not in workspace.names("cohorts"):
            return False
        ours, theirs = (
            [
                ((workspace.resolve(table.file), table.sheet, table.patient_id, one.id_map), table.where)
                for table in (*one.clinical, *one.feature_tables.values())
            ]
            for one in map(workspace.cohort, (self._cohort, other))
        )
        return any(
            table == same and (where == also or not (where and also))
            for (table, where), (same, also) in product(ours, theirs)
        )

    @cached_property
    def _scan_files(self) -> pl.DataFrame:
        """The sources of scans, masks and slides. A table is nobody's own, even where a cohort has one patient."""
        return self._history(SOURCES, having=(IMAGES, SLIDES))

    @cached_property
    def _own(self) -> pl.DataFrame:
        """Those that were read for this patient and for no other."""
        rows = self._scan_files.filter(cohort=self._cohort)
        return rows.filter((pl.col("patient_id") == self.id).all().over("digest"))

    @cached_property
    def _sharing_a_file(self) -> set[str]:
        """Also by its path, since a table changes."""
        with_id = self._history(SOURCES).filter(patient_id=self.id)
        ours = with_id.filter(cohort=self._cohort)
        return {one for key in ("digest", "source") for one in with_id.join(ours, key, "semi")["cohort"]}

    def _history(self, *tables: Table, having: Sequence[Table] = ()) -> pl.DataFrame:
        """The rows that cohorts have ever had, in snapshots `having` one of those tables.

        A derived cohort's count as its sources', since `gc` may have kept only these, for a model.
        """
        is_derived = {
            one.tables[table.name]: one.cohort in self._derived
            for one in self._snapshots
            if not having or any(table.name in one.tables for table in having)
            for table in tables
            if table.name in one.tables
        }
        parts = pl.col("patient_id").str.splitn(SEPARATOR, 2).struct
        files = (
            scan(self._context.store.tables.path(digest)).with_columns(
                **{"cohort": parts[0], "patient_id": parts[1]} if is_drawn else {}
            )
            for digest, is_drawn in is_derived.items()
        )
        return pl.concat([tables[0].frame().lazy(), *files], how="diagonal_relaxed").collect()


def _folders(source: str) -> set[Path]:
    return {Path(source), *Path(source).parents}
