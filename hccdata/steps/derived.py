"""Who is in a cohort that is drawn from others, and what it inherits from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from hccdata.clinical.pooling import Features, apply_rules, pool
from hccdata.digests import digest_of
from hccdata.errors import HccdataError, some_of
from hccdata.steps import feature_sets
from hccdata.steps.context import Context
from hccdata.steps.step import Step
from hccdata.store.schema import Snapshot
from hccdata.store.tables.patients import PATIENTS

SEPARATOR = "/"
"""Stands between a source cohort's name and its patient's id."""


def own_id(patient_id: pl.Expr, is_derived: bool) -> pl.Expr:
    """The id by which a patient's own cohort knows them."""
    return patient_id.str.splitn(SEPARATOR, 2).struct[1] if is_derived else patient_id


@dataclass(frozen=True)
class DerivedCohort:
    context: Context
    name: str

    @property
    def label(self) -> str:
        return self.context.workspace.label("cohorts", self.name)

    @cached_property
    def sources(self) -> list[str]:
        return sorted(set(self.context.workspace.cohort(self.name).drawn_from))

    def snapshots(self, step: Step) -> dict[str, Snapshot]:
        """Those of the sources that the step applies to."""
        return {source: found for source in self.sources if (found := self.context.upstream(step, source))}

    def inputs(self, *steps: Step) -> dict[str, str]:
        """The digests of the rules, of what they read, and of the sources' snapshots of `steps`."""
        rules = list(self.context.workspace.cohort(self.name).include.items())
        return {self.label: digest_of(self.sources, rules)} | {
            f"{step.key} of {source}": snapshot.digest
            for step in (*_read_by_rules(), *steps)
            for source, snapshot in self.snapshots(step).items()
        }

    @cached_property
    def candidates(self) -> pl.DataFrame:
        """The sources' rows of `patients`, with the first `rule` that each does not meet."""
        patients_step, clinical_step = _read_by_rules()
        patients = self._stacked(self._tables(self.snapshots(patients_step), PATIENTS.name))
        known = patients
        if clinical := self.snapshots(clinical_step):
            variables = self._features(clinical).rows
            # A variable that shares a name with a column of `patients` hides it.
            known = patients.drop(set(variables.columns) - {"patient_id"}, strict=False)
            known = known.join(variables, "patient_id", "left")
        verdicts = apply_rules(known, self.context.workspace.cohort(self.name).include, self.label)
        if verdicts.height and not verdicts["rule"].has_nulls():
            counts = some_of(
                f'"{rule}" excludes {count}'
                for rule, count in verdicts["rule"].value_counts(sort=True).rows()
            )
            raise HccdataError(f"{self.label}: no patient meets every rule: {counts}.")
        return patients.join(verdicts, "patient_id", maintain_order="left")

    def table(self, snapshots: Mapping[str, Snapshot], name: str) -> pl.DataFrame:
        """The members' rows of one of the sources' tables."""
        rows = self._of_members(self._stacked(self._tables(snapshots, name)))
        return rows.with_columns(cohort=pl.lit(self.name)) if "cohort" in rows.columns else rows

    def features(self, snapshots: Mapping[str, Snapshot]) -> Features:
        """The members' rows of a feature set that was read from tables."""
        pooled = self._features(snapshots)
        return Features(self._of_members(pooled.rows), pooled.columns)

    def _of_members(self, rows: pl.DataFrame) -> pl.DataFrame:
        members = self.candidates.filter(pl.col("rule").is_null())["patient_id"]
        return rows.filter(pl.col("patient_id").is_in(members.implode()))

    def _features(self, snapshots: Mapping[str, Snapshot]) -> Features:
        store = self.context.store
        rows = {
            source: feature_sets.read(store, snapshot).rows.drop("cohort", "feature_version", "fingerprint")
            for source, snapshot in snapshots.items()
        }
        parts = {
            source: Features(own, feature_sets.columns_of(store, snapshots[source]))
            for source, own in zip(rows, self._prefixed(rows), strict=True)
        }
        return pool(parts, self.label)

    def _tables(self, snapshots: Mapping[str, Snapshot], name: str) -> dict[str, pl.DataFrame]:
        return {
            source: self.context.store.read(one, name)
            for source, one in snapshots.items()
            if name in one.tables
        }

    def _stacked(self, tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(self._prefixed(tables), how="diagonal_relaxed")

    def _prefixed(self, tables: Mapping[str, pl.DataFrame]) -> Iterable[pl.DataFrame]:
        """A patient keeps the prefix of the cohort that has their files, so two sources cannot bring them twice."""
        seen: set[str] = set()
        for source, rows in tables.items():
            if not self.context.workspace.cohort(source).drawn_from:
                rows = rows.with_columns(patient_id=pl.lit(source + SEPARATOR) + pl.col("patient_id"))
            yield rows.filter(~pl.col("patient_id").is_in(list(seen)))
            seen |= set(rows["patient_id"].drop_nulls())


def _read_by_rules() -> tuple[Step, Step]:
    # These steps are themselves inherited through this module.
    from hccdata.steps.clinical import Clinical
    from hccdata.steps.patients import Patients

    return Patients(), Clinical()
