"""Who a patient is in the store: under which cohorts and ids, and with which files."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import polars as pl

from hccdata.errors import DataError, suggestion
from hccdata.ingest.id_map import loose_spelling, scopes_of
from hccdata.steps.context import Context
from hccdata.steps.derived import SEPARATOR
from hccdata.store.references import scan
from hccdata.store.schema import Snapshot
from hccdata.store.tables.images import IMAGES
from hccdata.store.tables.patients import INCLUSION, PATIENTS
from hccdata.store.tables.provenance import FAILURES, SOURCES
from hccdata.store.tables.table import Table
from hccdata.workspace.forgotten import FILE, Forgotten


class Withdrawal:
    def __init__(self, context: Context, cohort: str, patient_id: str) -> None:
        """The patient of a cohort that is drawn from others is the source cohort's."""
        self._context = context
        self._snapshots = context.store.catalog.rows(Snapshot, stage="ingest")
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
        """Also those that have the id with one of the same scans, and those that the cohort was called before."""
        defined = self._context.workspace.names("cohorts")
        is_same = pl.col("digest").is_in(self._own["digest"].implode()) | ~pl.col("cohort").is_in(defined)
        return {self._cohort, *self._sharing_a_file.filter(is_same)["cohort"]}

    @property
    def namesakes(self) -> list[str]:
        """Cohorts that read the id from the same table. With `where`, it may be another hospital's patient."""
        return sorted(set(self._sharing_a_file["cohort"]) - self.cohorts)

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
        digests = self._context.store.sources.of(file for files in scans["files"] for file in files)
        yield from ((FILE, digest) for digest in {*digests.values(), *self._own["digest"]} if digest)

    @cached_property
    def _sources(self) -> pl.DataFrame:
        return self._history(SOURCES)

    @cached_property
    def _own(self) -> pl.DataFrame:
        """The files that were read for this patient and for no other."""
        rows = self._sources.filter(cohort=self._cohort)
        return rows.filter((pl.col("patient_id") == self.id).all().over("digest"))

    @cached_property
    def _sharing_a_file(self) -> pl.DataFrame:
        with_id = self._sources.filter(patient_id=self.id)
        return with_id.join(with_id.filter(cohort=self._cohort), "digest", "semi")

    def _history(self, *tables: Table) -> pl.DataFrame:
        """The rows that cohorts with files of their own have ever had."""
        snapshots: Sequence[Snapshot] = [one for one in self._snapshots if one.cohort not in self._derived]
        digests = {
            one.tables[table.name] for one in snapshots for table in tables if table.name in one.tables
        }
        files = (scan(self._context.store.tables.path(digest)) for digest in digests)
        return pl.concat([tables[0].frame().lazy(), *files], how="diagonal_relaxed").collect()
