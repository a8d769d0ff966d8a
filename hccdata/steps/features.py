"""The step that extracts a feature set from a cohort's scans."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from hccdata.digests import digest_of
from hccdata.errors import DefinitionError, HccdataError, some_of
from hccdata.parallel.batches import Batching
from hccdata.steps import feature_sets
from hccdata.steps.context import Context
from hccdata.steps.fan_out import CHANGED, Item, compute_missing
from hccdata.steps.image_sources import is_unchanged, source_of
from hccdata.steps.images import Images
from hccdata.steps.outlines import outlines_of
from hccdata.steps.patients import Patients
from hccdata.steps.readers import automatic_readers, masks_for
from hccdata.steps.recipe import Extracted, Outline, Recipe
from hccdata.steps.step import Step
from hccdata.steps.subjects import Row, Subject, subjects_of
from hccdata.store.schema import Snapshot
from hccdata.store.store import Draft
from hccdata.store.tables.images import NOTICES
from hccdata.store.tables.provenance import FAILURES
from hccdata.store.values import FeatureValues
from hccdata.workspace.feature_set import FeatureSet
from hccdata.workspace.folder import WorkspaceFolder

KEYS = ("patient_id", "image_id", "modality", "phase", "date", "lesion", "reader", "volume_ml", "diameter_mm")


@dataclass(frozen=True)
class Features(Step):
    """One row per image, lesion, reader and region. Only fingerprints that no cohort has had are computed."""

    stage = "features"
    fans_out = True

    @property
    def label(self) -> str:
        """A stored model's recipe may have outlived its file."""
        return f"features/{self.name}.yaml"

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return [Images(), Patients(), *automatic_readers(workspace, workspace.feature_set(self.name))]

    def why_not(self, context: Context, cohort: str) -> str | None:
        recipe = Recipe.load(context.workspace, self.name)
        chosen = masks_for(context, cohort, recipe.definition)
        if (outlines := outlines_of(chosen, recipe.definition, self.label)).is_empty():
            return "the cohort has no image with a mask that the feature set chooses"
        if (phases := recipe.extractor.phases) and not subjects_of(outlines, chosen.images, phases)[0]:
            named = some_of(chosen.images["phase"].fill_null("none").unique().sort())
            return (
                f"the cohort has no examination with one scan of each of the phases {some_of(phases)}. Its scans "
                f"have the phases {named}, and those of an examination must share their date"
            )
        return None

    def fetch(self, context: Context) -> None:
        Recipe.load(context.workspace, self.name).extractor.fetch()

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        recipe = Recipe.load(context.workspace, self.name).with_weights(context)
        return {
            context.workspace.label("features", self.name): digest_of(
                recipe.version, recipe.definition.images.model_dump(), recipe.definition.perturbed_reader
            ),
        } | {
            step.key: snapshot.digest
            for step in (Images(), *automatic_readers(context.workspace, recipe.definition))
            if (snapshot := context.upstream(step, cohort))
        }

    def build(self, context: Context, cohort: str) -> Draft:
        return self.extract(context, cohort, Recipe.load(context.workspace, self.name).with_weights(context))

    def as_recorded(
        self, context: Context, cohort: str, definition: FeatureSet, version: str, modality: str | None
    ) -> Snapshot:
        """The cohort's snapshot of a model's own feature version. `features.NAME` moves only to the defined one."""
        workspace = context.workspace
        recipe = Recipe.of(definition, "the model's record", workspace.resolve)
        recipe.extractor.fetch()
        if (recipe := recipe.with_weights(context)).version != version:
            raise HccdataError(
                f'The algorithm or the weights that made "{self.name}" for this model are no longer installed. Retrain it.'
            )
        self.check_fit(context, cohort, recipe, modality)
        defined = None
        # The file may be gone, or wait for a segmenter that is yet to be trained.
        with suppress(HccdataError):
            defined = Recipe.load(workspace, self.name).with_weights(context)
        if defined and defined.version == version and defined.definition.chosen == definition.chosen:
            self.run(context, cohort)
            return context.require(self, cohort)
        return self.commit_aside(context, cohort, self.extract(context, cohort, recipe))

    def check_fit(self, context: Context, cohort: str, recipe: Recipe, modality: str | None) -> None:
        """Refuses a cohort that lacks what a model's features are made from."""
        chosen = masks_for(context, cohort, recipe.definition)
        outlines = outlines_of(chosen, recipe.definition, self.label)
        modalities = {
            one.keys["modality"] for one in subjects_of(outlines, chosen.images, recipe.extractor.phases)[0]
        }
        if not modalities or (modality and modalities - {modality, None}):
            raise DefinitionError(
                f'The model needs "{self.name}" from {modality or "masked"} images, which the feature '
                f'set does not find in "{cohort}", or finds among others. Check "images:" and the manifest.'
            )

    def extract(self, context: Context, cohort: str, recipe: Recipe) -> Draft:
        chosen = masks_for(context, cohort, recipe.definition)
        outlines = outlines_of(chosen, recipe.definition, self.label)
        if len(modalities := outlines["modality"].drop_nulls().unique().sort()) > 1:
            raise DefinitionError(
                f'{self.label}: cohort "{cohort}" has {some_of(modalities)} images, and a feature '
                f"set never mixes modalities. Choose one, as in `images: {{modality: {modalities[0]}}}`."
            )
        found, skipped = subjects_of(outlines, chosen.images, recipe.extractor.phases)
        subjects = [(subject.fingerprint(recipe.version), subject) for subject in found]
        values = context.store.values(recipe.version)
        known = values.fingerprints()
        items, stale = _items(context, recipe, {key: one for key, one in subjects if key not in known})
        batching = Batching(recipe.finish, recipe.extractor.most_items)
        computed = compute_missing(
            context, values, items, partial(rows_of, recipe), self.key, recipe.extractor.prepare, batching
        )
        failed = stale | computed.failures
        failures = [
            {"patient_id": one.keys["patient_id"]} | failed[key] for key, one in subjects if key in failed
        ]
        subjects = [(key, one) for key, one in subjects if key not in failed]
        schema = {key: outlines.schema[key] for key in KEYS if key in outlines.columns} | {
            "fingerprint": pl.String()
        }
        members = pl.DataFrame([one.keys | {"fingerprint": key} for key, one in subjects], schema)
        files = pl.DataFrame(
            [(key, one.keys["patient_id"], digest) for key, one in subjects for digest in one.file_digests()],
            dict.fromkeys(["fingerprint", "patient_id", "digest"], pl.String),
            orient="row",
        )
        tables = feature_sets.tables_of(
            cohort, self.name, recipe.version, members, files, recipe.extractor.columns()
        )
        tables[FAILURES.name] = FAILURES.frame(failures, cohort=cohort, step=self.key)
        notices = [
            *(self._notice(context, row, "skipped", f"its examination has {why}.") for row, why in skipped),
            *(
                self._notice(context, row, "doubtful features", text)
                for row, text in _remarks(subjects, values)
            ),
        ]
        tables[NOTICES.name] = NOTICES.frame(notices, cohort=cohort).unique(maintain_order=True)
        tables["image_filter"] = pl.DataFrame({"json": [recipe.definition.images.model_dump_json()]})
        fresh = sum(key in computed.fresh for key, _ in subjects)
        rows = members.height * len(recipe.regions)
        return Draft(
            tables,
            recipe.stored_version(),
            row_count=rows,
            computed=fresh,
            reused=members.height - fresh,
            failed=len(failures),
        )

    def _notice(self, context: Context, row: Row, kind: str, text: str) -> dict[str, Any]:
        source = context.workspace.portable(source_of(context, row).path)
        return {
            "patient_id": row["patient_id"],
            "kind": kind,
            "source": source,
            "message": f"{self.name}, {text}",
        }


def _remarks(subjects: Sequence[tuple[str, Subject]], values: FeatureValues) -> list[tuple[Row, str]]:
    """They are kept with the values, so a run that reuses the values repeats them."""
    if not subjects:
        return []
    stored = values.read(pl.Series([key for key, _ in subjects]), ["fingerprint", "region", "remark"])
    remarks = stored.drop_nulls().rows_by_key("fingerprint")
    return [
        (
            one.keys,
            f"{region} of lesion {one.keys['lesion']}: {remark}"
            if "lesion" in one.keys
            else f"{region}: {remark}",
        )
        for key, one in subjects
        if not one.keys.get("is_perturbed")
        for region, remark in remarks.get(key, ())
    ]


def _items(
    context: Context, recipe: Recipe, subjects: Mapping[str, Subject]
) -> tuple[dict[str, Item], dict[str, dict[str, str | None]]]:
    """The work for each fingerprint, and the failures of those with a scan that is no longer the one ingested."""
    files = {key: [file for scan in one.scans for file in scan["files"]] for key, one in subjects.items()}
    present = context.store.sources.of(file for own in files.values() for file in own)
    items: dict[str, Item] = {}
    stale: dict[str, dict[str, str | None]] = {}
    for key, subject in subjects.items():
        if changed := [scan for scan in subject.scans if not is_unchanged(scan, present)]:
            source = context.workspace.portable(source_of(context, changed[0]).path)
            stale[key] = {"source": source, "message": CHANGED}
            continue
        scans = [(source_of(context, scan).read, outline_of(context, scan)) for scan in subject.scans]
        read = {file: str(present[file]) for file in files[key]} | dict(recipe.weights)
        items[key] = Item(partial(recipe.extract, scans), read)
    return items, stale


def outline_of(context: Context, row: Row) -> Outline:
    path = context.store.blobs.path
    lesion, liver = (path(row[name]) if row.get(name) else None for name in ("blob", "liver_blob"))
    return Outline(lesion, liver, list(map(path, row.get("other_blobs", ()))), row.get("is_perturbed", False))


def rows_of(recipe: Recipe, results: Mapping[str, Extracted]) -> pl.DataFrame:
    """Gaps are null: SQL's aggregates skip a null, where a NaN would spoil them."""
    import numpy as np

    keys = [
        (fingerprint, region, remark)
        for fingerprint, result in results.items()
        for region, remark in zip(recipe.regions, result.remarks, strict=True)
    ]
    numbers = np.concatenate([result.values for result in results.values()])
    if numbers.ndim == 2:
        finite = np.where(np.isfinite(numbers), numbers, np.nan)
        features = pl.from_numpy(finite, recipe.feature_names, orient="row").fill_nan(None)
    else:
        vectors = pl.DataFrame(
            dict(zip(recipe.feature_names, numbers.astype(np.float32).swapaxes(0, 1), strict=True))
        )
        features = vectors.select(
            pl.when(pl.col(name).arr.sum().is_finite()).then(name) for name in vectors.columns
        )
    names = dict.fromkeys(["fingerprint", "region", "remark"], pl.String)
    rows = pl.DataFrame(keys, names, orient="row")
    if recipe.has_zone:
        shares = [share for result in results.values() for share in result.ray_shares]
        rows = rows.with_columns(pl.Series("ray_share", shares, pl.Float64))
    return rows.hstack(features)
