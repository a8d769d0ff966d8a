"""The step that extracts a feature set from a cohort's scans."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from hccdata.digests import digest_of
from hccdata.errors import DefinitionError, some_of
from hccdata.ingest.manifests import modality_name
from hccdata.steps import feature_sets
from hccdata.steps.context import Context
from hccdata.steps.fan_out import CHANGED, Item, compute_missing
from hccdata.steps.image_sources import SOURCE_COLUMNS, is_unchanged, source_of
from hccdata.steps.images import Images
from hccdata.steps.outlines import outlines_of
from hccdata.steps.patients import Patients
from hccdata.steps.recipe import Extracted, Outline, Recipe
from hccdata.steps.step import Step
from hccdata.store.schema import FeatureVersion
from hccdata.store.store import Draft
from hccdata.store.tables.images import IMAGES, MASKS, NOTICES
from hccdata.store.tables.provenance import FAILURES
from hccdata.store.values import FeatureValues
from hccdata.workspace.feature_set import ImageFilter
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.phases import usual_phase

KEYS = ("patient_id", "image_id", "modality", "phase", "date", "lesion", "reader", "volume_ml")


@dataclass(frozen=True)
class Features(Step):
    """One row per image, lesion, reader and region. Only fingerprints that no cohort has had are computed."""

    stage = "features"
    fans_out = True

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return [Images(), Patients()]

    def why_not(self, context: Context, cohort: str) -> str | None:
        if chosen_masks(context, cohort, context.workspace.feature_set(self.name).images).is_empty():
            return "the cohort has no image with a mask that the feature set chooses"
        return None

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        recipe = Recipe.load(context.workspace, self.name)
        return {
            context.workspace.label("features", self.name): digest_of(
                recipe.version, recipe.definition.images.model_dump(), recipe.definition.perturbed_reader
            ),
            Images().key: context.require(Images(), cohort).digest,
        }

    def build(self, context: Context, cohort: str) -> Draft:
        return self.extract(context, cohort, Recipe.load(context.workspace, self.name))

    def extract(self, context: Context, cohort: str, recipe: Recipe) -> Draft:
        # A stored model's recipe may have outlived its file.
        label = f"features/{self.name}.yaml"
        masks = chosen_masks(context, cohort, recipe.definition.images)
        if len(modalities := masks["modality"].drop_nulls().unique().sort()) > 1:
            raise DefinitionError(
                f'{label}: cohort "{cohort}" has {some_of(modalities)} images, and a feature '
                f"set never mixes modalities. Choose one, as in `images: {{modality: {modalities[0]}}}`."
            )
        masks = outlines_of(masks, recipe.definition, label)
        inputs = masks.select("image_digest", "blob", "liver_blob", "other_blobs", "is_perturbed").iter_rows()
        masks = masks.with_columns(
            fingerprint=pl.Series([digest_of(recipe.version, *row) for row in inputs], dtype=pl.String)
        )
        values = context.store.values(recipe.version)
        items, stale = _items(
            context, recipe, masks.filter(~pl.col("fingerprint").is_in(list(values.fingerprints())))
        )
        computed = compute_missing(
            context, values, items, partial(_rows, recipe), self.key, recipe.extractor.prepare
        )
        failed = stale | computed.failures
        failures = [
            {"patient_id": patient} | failed[fingerprint]
            for patient, fingerprint in masks["patient_id", "fingerprint"].iter_rows()
            if fingerprint in failed
        ]
        masks = masks.filter(~pl.col("fingerprint").is_in(list(failed)))
        files = masks.unpivot(
            ["image_digest", "digest", "liver_digest"], index=["fingerprint", "patient_id"], value_name="file"
        )
        tables = feature_sets.tables_of(
            cohort,
            self.name,
            recipe.version,
            masks[*KEYS, "fingerprint"],
            files.rename({"file": "digest"}),
            recipe.extractor.columns(),
        )
        tables[FAILURES.name] = FAILURES.frame(failures, cohort=cohort, step=self.key)
        tables[NOTICES.name] = NOTICES.frame(self._notices(context, masks, values), cohort=cohort)
        tables["image_filter"] = pl.DataFrame({"json": [recipe.definition.images.model_dump_json()]})
        version = FeatureVersion(
            id=recipe.version,
            extractor=recipe.definition.extractor,
            algorithm_version=recipe.extractor.algorithm_version,
            definition=recipe.recorded(),
        )
        fresh = sum(fingerprint in computed.fresh for fingerprint in masks["fingerprint"])
        rows = masks.height * len(recipe.regions)
        return Draft(
            tables, version, row_count=rows, computed=fresh, reused=masks.height - fresh, failed=len(failures)
        )

    def _notices(self, context: Context, masks: pl.DataFrame, values: FeatureValues) -> list[dict[str, Any]]:
        """Remarks are kept with the values, so a run that reuses the values repeats them."""
        if masks.is_empty():
            return []
        stored = values.read(masks["fingerprint"], ["fingerprint", "region", "remark"]).drop_nulls()
        remarked = masks.filter(is_perturbed=False).join(stored, "fingerprint", maintain_order="left_right")
        return [
            {
                "patient_id": row["patient_id"],
                "kind": "doubtful features",
                "source": context.workspace.portable(source_of(context, row).path),
                "message": f"{self.name}, {row['region']} of lesion {row['lesion']}: {row['remark']}",
            }
            for row in remarked.iter_rows(named=True)
        ]


def chosen_masks(context: Context, cohort: str, chosen: ImageFilter) -> pl.DataFrame:
    """The cohort's masks that the filter chooses, each with the columns of its image."""
    snapshot = context.upstream(Images(), cohort)
    images, masks = (
        context.store.read(snapshot, one.name) if snapshot else one.frame() for one in (IMAGES, MASKS)
    )
    images = images.select("image_id", "modality", "phase", "date", *SOURCE_COLUMNS, image_digest="digest")
    masks = masks.join(images, "image_id", maintain_order="left")
    if chosen.modality:
        masks = masks.filter(modality=modality_name(chosen.modality))
    if chosen.phase:
        wanted = set(map(usual_phase, chosen.phase))
        spellings = [phase for phase in masks["phase"].drop_nulls().unique() if usual_phase(phase) in wanted]
        masks = masks.filter(pl.col("phase").is_in(spellings))
    return masks.filter(pl.col("reader").is_in(chosen.reader)) if chosen.reader else masks


def _items(
    context: Context, recipe: Recipe, masks: pl.DataFrame
) -> tuple[dict[str, Item], dict[str, dict[str, str | None]]]:
    """The work for each fingerprint, and the failures of those whose scan is no longer the one ingested."""
    present = context.store.sources.of(file for files in masks["files"] for file in files)
    blobs, items, stale = context.store.blobs, {}, {}
    for row in masks.iter_rows(named=True):
        image = source_of(context, row)
        if not is_unchanged(row, present):
            stale[row["fingerprint"]] = {"source": context.workspace.portable(image.path), "message": CHANGED}
            continue
        liver = row["liver_blob"] and blobs.path(row["liver_blob"])
        others = [blobs.path(blob) for blob in row["other_blobs"]]
        work = partial(
            recipe.extract, image.read, Outline(blobs.path(row["blob"]), liver, others, row["is_perturbed"])
        )
        items[row["fingerprint"]] = Item(work, {file: str(present[file]) for file in row["files"]})
    return items, dict(stale)


def _rows(recipe: Recipe, results: dict[str, Extracted]) -> pl.DataFrame:
    import numpy as np

    keys = [
        (fingerprint, region, remark)
        for fingerprint, result in results.items()
        for region, remark in zip(recipe.regions, result.remarks, strict=True)
    ]
    numbers = np.concatenate([result.values for result in results.values()])
    # SQL's aggregates skip a null, where a NaN would spoil them.
    features = pl.from_numpy(
        np.where(np.isfinite(numbers), numbers, np.nan), recipe.feature_names, orient="row"
    )
    return pl.DataFrame(
        keys, dict.fromkeys(["fingerprint", "region", "remark"], pl.String), orient="row"
    ).hstack(features.fill_nan(None))
