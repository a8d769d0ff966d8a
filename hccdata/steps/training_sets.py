"""The step that joins a study's features and outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import polars as pl

from hccdata.digests import digest_of
from hccdata.errors import DefinitionError, HccdataError, suggestion
from hccdata.models.cutoffs import with_cutoffs
from hccdata.models.feature_rows import FeatureTable
from hccdata.models.outcome_groups import check_filled
from hccdata.models.part_rows import ROI, of_treatment, summed_up
from hccdata.models.second_reading import second_reading
from hccdata.models.training_set import TrainingSet as Joined
from hccdata.models.training_set import assemble
from hccdata.steps import feature_sets
from hccdata.steps.clinical import TELLERS, Clinical
from hccdata.steps.context import Context
from hccdata.steps.features import Features
from hccdata.steps.holdout import without_holdout
from hccdata.steps.images import Images
from hccdata.steps.imported import imported_steps
from hccdata.steps.patients import Patients, ingested
from hccdata.steps.roi_features import features_step
from hccdata.steps.step import Step
from hccdata.store.schema import Snapshot
from hccdata.store.store import Draft, Store
from hccdata.store.tables.images import IMAGES
from hccdata.store.tables.patients import LESION_VARIABLES, OUTCOMES, PATIENTS
from hccdata.store.tables.provenance import FEATURE_CATALOG, SOURCES
from hccdata.store.tables.training_sets import EXCLUSIONS, LINEAGE
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.selection import Icc
from hccdata.workspace.study import Study

Held = TypeVar("Held")

ROWS = "training_set"
LINEAGE_OF_ROWS = "training_lineage"
SECOND_READING, SECOND_READERS = "second_reading", "second_readers"
PARTS = "parts of "
"""Starts the name of a table of the ROIs or nuclei that learners see. That of their feature set ends it."""


def parts_in(tables: Mapping[str, Held]) -> dict[str, Held]:
    """By feature set."""
    return {name.removeprefix(PARTS): one for name, one in sorted(tables.items()) if name.startswith(PARTS)}


def feature_step(name: str) -> Step:
    """The step under whose key a feature set is stored, be it extracted or imported."""
    return Clinical() if name == Clinical().name else Features(name)


def _as_defined(workspace: WorkspaceFolder, step: Step) -> Step:
    step = features_step(workspace, step.name) if isinstance(step, Features) else step
    return next((one for one in imported_steps(workspace) if one.key == step.key), step)


@dataclass(frozen=True)
class TrainingSet(Step):
    """One row per patient or lesion: exactly what the learners see. The rest are in `exclusions`."""

    stage = "training_sets"

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        features = (
            _as_defined(workspace, feature_step(name)) for name in workspace.study(self.name).features
        )
        return list(dict.fromkeys([Patients(), Clinical(), *features]))

    def why_not(self, context: Context, cohort: str) -> str | None:
        return (
            None
            if cohort == context.workspace.study(self.name).train_on
            else "the study trains on another cohort"
        )

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        study, label = context.workspace.study(self.name), context.workspace.label("studies", self.name)
        steps = self.upstream(context.workspace)
        holdout = {"holdout": study.retraining.holdout} if study.retraining else {}
        return {label: digest_of(study.model_dump(mode="json", exclude={"retraining"}) | holdout)} | {
            step.key: needed(context, step, cohort, label).digest for step in steps
        }

    def build(self, context: Context, cohort: str) -> Draft:
        study, label = context.workspace.study(self.name), context.workspace.label("studies", self.name)
        defined = (
            context.store.read(context.require(Clinical(), cohort), OUTCOMES.name)["outcome"]
            .unique()
            .sort()
            .to_list()
        )
        if study.outcome not in defined:
            advice = suggestion(study.outcome, defined)
            raise DefinitionError(
                f'{label}, key outcome: no patient of "{cohort}" has "{study.outcome}". {advice}'
            )
        snapshots = {name: context.require(feature_step(name), cohort) for name in study.features}
        tables = study_tables(context, cohort, self.name, study, snapshots, needs_outcome=True)
        check_filled(tables[ROWS], study, label)
        return Draft(tables, computed=tables[ROWS].height)


def needed(context: Context, step: Step, cohort: str, label: str) -> Snapshot:
    if reason := _as_defined(context.workspace, step).why_not(context, cohort):
        raise DefinitionError(f'{label}: the study needs {step.key} of "{cohort}", but {reason}.')
    return context.require(step, cohort)


def study_tables(
    context: Context,
    cohort: str,
    name: str,
    study: Study,
    snapshots: Mapping[str, Snapshot],
    needs_outcome: bool,
) -> dict[str, pl.DataFrame]:
    """A cohort's rows for a study from these feature snapshots, its exclusions, and the files behind each row."""
    store = context.store
    clinical = context.upstream(Clinical(), cohort)
    outcomes = (store.read(clinical, OUTCOMES.name) if clinical else OUTCOMES.frame()).filter(
        outcome=study.outcome
    )
    patients = store.read(context.require(Patients(), cohort), PATIENTS.name).select(
        "patient_id", "index_date", cohort_site="site"
    )
    rois = {
        one: of_treatment(store.read(snapshot, "members"), patients)
        for one, snapshot in snapshots.items()
        if _has_rois(store, snapshot)
    }
    features = [
        _feature_table(context, cohort, snapshots[one], study, rois.get(one)) for one in sorted(snapshots)
    ]
    if study.skip_empty_representations:
        # A clinical table may hold nothing but the outcome.
        features = [table for table in features if table.catalog.height] or features
    variables = _clinical_table(context, clinical, study) if clinical and study.include else None
    label = context.workspace.label("studies", name)
    joined = assemble(study, patients, outcomes, features, needs_outcome, variables, label)
    if study.retraining and needs_outcome:
        is_derived = bool(context.workspace.cohort(cohort).drawn_from)
        joined = without_holdout(joined, is_derived, study.retraining.holdout)
    if joined.rows.is_empty():
        counts = joined.exclusions["reason"].value_counts().sort("reason").iter_rows()
        raise HccdataError(
            f'No patient of "{cohort}" is left: {", ".join(f"{count} with {reason}" for reason, count in counts)}. '
            "Check that the files spell patient ids alike."
        )
    used = joined.used | rois
    if clinical and clinical.name not in used and needs_outcome:
        # The outcome came from the clinical files, even if no feature did.
        snapshots, used = (
            {**snapshots, clinical.name: clinical},
            used | {clinical.name: store.read(clinical, "members")},
        )
    return {
        ROWS: joined.rows,
        **{
            PARTS + table.name: table.parts.join(
                joined.rows["patient_id",], "patient_id", "semi", maintain_order="left"
            )
            for table in features
            if table.parts is not None
        },
        **(_second_readings(features, joined, study) if needs_outcome else {}),
        EXCLUSIONS.name: EXCLUSIONS.frame(joined.exclusions, study=name, cohort=cohort),
        LINEAGE_OF_ROWS: _lineage(context, cohort, snapshots, used)
        .join(joined.rows["patient_id",], "patient_id", "semi")
        .sort(pl.all()),
    }


def _second_readings(features: list[FeatureTable], joined: Joined, study: Study) -> dict[str, pl.DataFrame]:
    """For the feature sets that are selected by their ICC."""
    found = {
        table.name: second_reading(table, joined.used[table.name], joined.rows, study)
        for table in features
        if any(isinstance(method, Icc) for method in study.selection_for(table.name))
    }
    if not found:
        return {}
    readers = [
        (
            name,
            source,
            int(pl.DataFrame(columns).select(pl.any_horizontal(pl.all().is_not_null()).sum()).item())
            if columns
            else 0,
        )
        for name, (source, columns) in found.items()
    ]
    schema = {"feature_set": pl.String, "source": pl.String, "rows": pl.Int64}
    return {
        SECOND_READING: joined.rows.select("patient_id").hstack(
            [one for _, columns in found.values() for one in columns]
        ),
        SECOND_READERS: pl.DataFrame(readers, schema, orient="row"),
    }


def _has_rois(store: Store, snapshot: Snapshot) -> bool:
    return ROI in store.schema(snapshot, "members")


def _feature_table(
    context: Context, cohort: str, snapshot: Snapshot, study: Study, rois: pl.DataFrame | None
) -> FeatureTable:
    store = context.store
    if rois is not None:
        catalog = store.read(snapshot, FEATURE_CATALOG.name)
        return summed_up(snapshot.name, feature_sets.scan(store, snapshot, rois), catalog, study)
    for name in (name for name, part in study.parts.items() if part.features == snapshot.name):
        raise DefinitionError(
            f'key parts.{name}: "{snapshot.name}" has no row per ROI or nucleus. Name a feature set of slides.'
        )
    if TELLERS in snapshot.tables:
        table = _clinical_table(context, snapshot, study)
        return with_cutoffs(table, study.cutoffs) if study.cutoffs else table
    table = feature_sets.read(store, snapshot).with_usual_phases()
    if "image_id" in table.keys:
        images = store.read(context.require(Images(), cohort), IMAGES.name)
        scanner = pl.concat_str("manufacturer", "scanner_model", separator=" ", ignore_nulls=True).replace(
            "", None
        )
        scanners = images.select("patient_id", "image_id", image_scanner=scanner)
        return replace(
            table, rows=table.rows.join(scanners, ["patient_id", "image_id"], "left", maintain_order="left")
        )
    return table


def _clinical_table(context: Context, snapshot: Snapshot, study: Study) -> FeatureTable:
    store = context.store
    table = feature_sets.read(store, snapshot)
    withheld = frozenset(store.read(snapshot, TELLERS).filter(outcome=study.outcome)["feature"])
    per_lesion = store.read(snapshot, LESION_VARIABLES.name)
    return replace(table, withheld=withheld, lesion_rows=_in_wide_form(per_lesion, table.rows.schema))


def _in_wide_form(per_lesion: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    keys = ["patient_id", "lesion"]
    rows = per_lesion.select(keys).unique()
    for (name,), part in per_lesion.partition_by("variable", as_dict=True).items():
        values = pl.col("category" if schema[name] == pl.String else "number").cast(schema[name]).alias(name)
        rows = rows.join(part.select(*keys, values), keys, "left")
    return rows


def _lineage(
    context: Context, cohort: str, snapshots: Mapping[str, Snapshot], used: Mapping[str, pl.DataFrame]
) -> pl.DataFrame:
    store = context.store
    sources = pl.concat(store.read(snapshot, SOURCES.name) for snapshot in ingested(context, cohort).values())
    return pl.concat(
        LINEAGE.frame(
            store.read(snapshot, "feature_inputs")
            .join(used[name], ["patient_id", "fingerprint"], "semi")
            .join(sources, ["patient_id", "digest"], "left"),
            cohort=cohort,
            feature_set=name,
            feature_version=snapshot.feature_version,
            snapshot_id=snapshot.id,
        )
        for name, snapshot in snapshots.items()
    ).unique()
