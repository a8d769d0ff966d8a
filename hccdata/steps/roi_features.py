"""The step that extracts a feature set from the ROIs of a cohort's slides."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from hccdata.digests import digest_of
from hccdata.errors import DefinitionError
from hccdata.features.extractor import Extractor
from hccdata.features.nuclei.extractors import Nuclei, NucleiRoi
from hccdata.imaging.box import Box
from hccdata.parallel.batches import Batching
from hccdata.steps import feature_sets
from hccdata.steps.chosen_rois import SLIDE_COLUMNS, Row, SlideSource, box_of, chosen_rois, unchanged_files
from hccdata.steps.context import Context
from hccdata.steps.fan_out import Computed, Item, compute_missing
from hccdata.steps.features import Features, rows_of
from hccdata.steps.nuclei_values import OUTLINES_BLOB, compute_nuclei, summary_of
from hccdata.steps.nuclei_weights import networks_of
from hccdata.steps.patients import Patients
from hccdata.steps.recipe import Extracted, Recipe
from hccdata.steps.segmenters import trainings
from hccdata.steps.slides import Slides
from hccdata.steps.step import Step
from hccdata.store.item_numbers import ITEM, NUMBERED_MEMBERS
from hccdata.store.store import Draft
from hccdata.store.tables.provenance import FAILURES
from hccdata.workspace.folder import WorkspaceFolder

KEYS = ("patient_id", "slide_id", "roi", "tissue")
OUTLINES = "outlines"
"""A table with a row per ROI: its keys, place and slide, how many `nuclei` it has, and the blob of their outlines."""
# The nuclei of this many ROIs are in memory at once while they are summed up: about 150 MB.
ROIS_AT_ONCE = 300


def features_step(workspace: WorkspaceFolder, name: str) -> Features:
    # A fault in its file stops that step alone, when it runs.
    with suppress(DefinitionError):
        if workspace.feature_set(name).is_of_slides:
            return RoiFeatures(name)
    return Features(name)


@dataclass(frozen=True)
class RoiFeatures(Features):
    """One row per accepted ROI, or per nucleus in one. Only fingerprints that no cohort has had are computed."""

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        networks = []
        # A fault in the parameters is reported when the step runs.
        with suppress(DefinitionError):
            networks = networks_of(workspace, Recipe.load(workspace, self.name).extractor)
        return [Slides(), Patients(), *trainings(workspace, networks)]

    def why_not(self, context: Context, cohort: str) -> str | None:
        if chosen_rois(context, cohort, context.workspace.feature_set(self.name).slides).is_empty():
            return "the cohort has no ROI that the feature set chooses"
        return None

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        recipe = Recipe.load(context.workspace, self.name).with_weights(context)
        kind = type(recipe.extractor)
        if kind.extract_roi is Extractor.extract_roi and not issubclass(kind, Nuclei):
            raise DefinitionError(f'{self.label}: this extractor measures scans. Remove "slides:".')
        return {
            context.workspace.label("features", self.name): digest_of(recipe.version, _filter(recipe)),
            Slides().key: context.require(Slides(), cohort).digest,
        }

    def check_fit(self, context: Context, cohort: str, recipe: Recipe, modality: str | None) -> None:
        if chosen_rois(context, cohort, recipe.definition.slides).is_empty():
            raise DefinitionError(
                f'The model needs "{self.name}" from slides, and "{cohort}" has no ROI that the feature set '
                'chooses. Check "slides:" and the view `rois`.'
            )

    def extract(self, context: Context, cohort: str, recipe: Recipe) -> Draft:
        extractor, rois = recipe.extractor, chosen_rois(context, cohort, recipe.definition.slides)
        if not (isinstance(extractor, Nuclei) and extractor.is_imported):
            rois = rois.with_columns(nuclei_digest=pl.lit(None, pl.String))
        rois = rois.with_columns(fingerprint=_fingerprints(recipe, rois))
        if isinstance(extractor, Nuclei):
            rois, computed = self._from_nuclei(context, recipe, rois)
        else:
            computed = self._from_pixels(context, recipe, _by("fingerprint", rois))
        failures = [
            {"patient_id": patient} | computed.failures[key]
            for patient, key in rois["patient_id", "fingerprint"].iter_rows()
            if key in computed.failures
        ]
        rois = rois.filter(~pl.col("fingerprint").is_in(list(computed.failures)))
        digests = pl.concat_list("digest", "annotation_digests", "nuclei_digest")
        files = rois.with_columns(digest=digests).explode("digest")
        columns = [column._replace(known="after_treatment") for column in extractor.columns()]
        members = rois[*KEYS, "date", "fingerprint"]
        tables = feature_sets.tables_of(cohort, self.name, recipe.version, members, files, columns)
        tables[FAILURES.name] = FAILURES.frame(failures, cohort=cohort, step=self.key).unique(
            maintain_order=True
        )
        tables["slide_filter"] = pl.DataFrame({"json": [_filter(recipe)]})
        rows = rois.height
        if isinstance(extractor, Nuclei):
            tables[OUTLINES] = rois[*KEYS, *Box._fields, *SLIDE_COLUMNS, "nuclei", OUTLINES_BLOB]
        if type(extractor) is Nuclei:
            numbers = rois["fingerprint", ITEM].unique()
            tables[NUMBERED_MEMBERS] = (
                tables["members"].join(numbers, "fingerprint", maintain_order="left").drop("fingerprint")
            )
            rows = int(rois["nuclei"].sum())
        fresh = sum(key in computed.fresh for key in rois["fingerprint"])
        return Draft(
            tables,
            recipe.stored_version(),
            row_count=rows,
            computed=fresh,
            reused=rois.height - fresh,
            failed=len(failures),
        )

    def _from_pixels(self, context: Context, recipe: Recipe, rois: Mapping[str, Row]) -> Computed:
        known = context.store.values(recipe.version).fingerprints()
        files, stale = unchanged_files(context, {key: roi for key, roi in rois.items() if key not in known})
        items = {}
        for key, read in files.items():
            work = partial(
                _of_pixels, recipe.extractor, SlideSource.of(context, rois[key]), box_of(rois[key])
            )
            items[key] = Item(work, read | dict(recipe.weights))
        computed = self._compute(context, recipe, items, recipe.extractor.prepare)
        return replace(computed, failures=computed.failures | stale)

    def _from_nuclei(
        self, context: Context, recipe: Recipe, rois: pl.DataFrame
    ) -> tuple[pl.DataFrame, Computed]:
        """The ROIs gain what is stored of their nuclei."""
        of_nuclei = replace(recipe, definition=recipe.definition.model_copy(update={"extractor": "nuclei"}))
        rois = rois.with_columns(of_nuclei=_fingerprints(of_nuclei, rois))
        segmented = compute_nuclei(context, of_nuclei, _by("of_nuclei", rois), self.key)
        nuclei = context.store.values(of_nuclei.version)
        found = nuclei.scan(rois["of_nuclei"]).match_to_schema(
            {"fingerprint": pl.String, ITEM: pl.Int32, OUTLINES_BLOB: pl.String},
            missing_columns="insert",
            extra_columns="ignore",
        )
        found = found.group_by(pl.all()).len("nuclei").rename({"fingerprint": "of_nuclei"})
        rois = rois.join(found.collect(), "of_nuclei", "left", maintain_order="left")
        if not isinstance(recipe.extractor, NucleiRoi):
            return rois, segmented
        computed, known = Computed(), context.store.values(recipe.version).fingerprints()
        for own, theirs in rois["fingerprint", "of_nuclei"].iter_rows():
            if theirs in segmented.failures:
                computed.failures[own] = segmented.failures[theirs]
        missing = rois.filter(~pl.col("fingerprint").is_in([*known, *computed.failures]))
        for batch in missing.iter_slices(ROIS_AT_ONCE):
            of_roi = nuclei.read(batch["of_nuclei"]).partition_by("fingerprint", as_dict=True)
            items = {
                key: Item(partial(_of_nuclei, of_roi[roi["of_nuclei"],], _tissue_mm2(roi)), {})
                for key, roi in _by("fingerprint", batch).items()
            }
            done = self._compute(context, recipe, items)
            computed = Computed(computed.fresh | done.fresh, computed.failures | done.failures)
        return rois, computed

    def _compute(
        self,
        context: Context,
        recipe: Recipe,
        items: Mapping[str, Item],
        prepare: Callable[[], None] | None = None,
    ) -> Computed:
        def rows(results: dict[str, Any]) -> pl.DataFrame:
            return rows_of(recipe, results).drop("region", "remark")

        batching = Batching(recipe.finish, recipe.extractor.most_items)
        return compute_missing(
            context, context.store.values(recipe.version), items, rows, self.key, prepare, batching
        )


def _filter(recipe: Recipe) -> str:
    return recipe.definition.model_dump_json(include={"slides"})


def _fingerprints(recipe: Recipe, rois: pl.DataFrame) -> pl.Series:
    """Neither its tissue nor its number is part of an ROI's content."""
    columns = ["digest", "listed_microns_per_pixel", "nuclei_digest", *Box._fields]
    contents = rois.select(
        columns + ["tissue_share"] * (recipe.definition.extractor == "nuclei_roi")
    ).iter_rows()
    return pl.Series([digest_of(recipe.version, *content) for content in contents], dtype=pl.String)


def _tissue_mm2(roi: Row) -> float:
    """Glass in an ROI does not thin its nuclei."""
    return box_of(roi).area_mm2 * (roi["tissue_share"] or 1)


def _by(key: str, rois: pl.DataFrame) -> dict[str, Row]:
    return {roi[key]: roi for roi in rois.iter_rows(named=True)}


def _of_pixels(extractor: Extractor, source: SlideSource, box: Box) -> Extracted:
    return Extracted([extractor.extract_roi(partial(source.read, box))], [None])


def _of_nuclei(nuclei: pl.DataFrame, area_mm2: float) -> Extracted:
    return Extracted([summary_of(nuclei, area_mm2)], [None])
