"""A feature set's masks: people's, and those of the segmenters that it names as readers."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import polars as pl

from hccdata.errors import HccdataError
from hccdata.segmentation.scans import ALGORITHM_VERSION
from hccdata.steps.automatic_masks import AutomaticMasks, corrections_of
from hccdata.steps.chosen_masks import Chosen, choose
from hccdata.steps.context import Context
from hccdata.steps.segmenter_splits import splits_of
from hccdata.steps.segmenters import TRAINING
from hccdata.store.schema import Snapshot
from hccdata.store.tables.images import LIVERS, MASKS
from hccdata.workspace.feature_set import FeatureSet, Segmenting
from hccdata.workspace.folder import WorkspaceFolder


def automatic_readers(workspace: WorkspaceFolder, definition: FeatureSet) -> list[AutomaticMasks]:
    if not (readers := definition.images.reader):
        return []
    return [AutomaticMasks(name) for name in workspace.scan_segmenters() if name in readers]


def with_segmenters(context: Context, definition: FeatureSet) -> FeatureSet:
    """With the present weights of its segmenters, unless it is a model's record and has its own."""
    steps = automatic_readers(context.workspace, definition)
    present = {step.name: step.present(context) for step in steps if step.name not in definition.segmenters}
    return definition.model_copy(update={"segmenters": present | definition.segmenters})


def segmenting_identity(definition: FeatureSet) -> list[Any]:
    """What the segmenters add to a feature version."""
    return [
        [name, ALGORITHM_VERSION, one.model_dump()] for name, one in sorted(definition.segmenters.items())
    ]


def masks_for(context: Context, cohort: str, definition: FeatureSet) -> Chosen:
    """Scans are segmented here only for a definition that has its weights, as when a model scores."""
    wanted = definition.images
    images, masks, livers = choose(context, cohort, wanted)
    steps = {*automatic_readers(context.workspace, definition), *map(AutomaticMasks, definition.segmenters)}
    for step in sorted(steps, key=lambda step: step.name) if images.height else ():
        settings = definition.segmenters.get(step.name)
        if (
            snapshot := _made_with(context, cohort, step, settings)
            if settings
            else context.upstream(step, cohort)
        ):
            found, of_liver = (
                context.store.read(snapshot, table.name).join(
                    images, ["patient_id", "image_id"], maintain_order="left"
                )
                for table in (MASKS, LIVERS)
            )
            if (corrector := corrections_of(step.name)) not in wanted.reader:
                corrections = choose(context, cohort, wanted.model_copy(update={"reader": [corrector]})).masks
                found = _corrected(found, corrections, of_liver, step.name)
            masks, livers = (pl.concat(both, how="diagonal") for both in ((masks, found), (livers, of_liver)))
    return Chosen(images, masks, livers)


def mask_was_trained_on(
    context: Context, cohort: str, definitions: Iterable[Mapping[str, Any] | None]
) -> pl.Expr:
    """Whether a patient's masks come from a network that trained on them; null without automatic masks."""
    weights = {
        one["weights"] for recorded in definitions for one in (recorded or {}).get("segmenters", {}).values()
    }
    if not weights:
        return pl.lit(None, pl.Boolean)
    seen = pl.concat(splits_of(context, cohort, one).filter(split=TRAINING) for one in weights)
    return pl.col("patient_id").is_in(seen["patient_id"].implode())


def _made_with(context: Context, cohort: str, step: AutomaticMasks, settings: Segmenting) -> Snapshot | None:
    """The view `masks` moves only to the present weights' masks. Those of earlier weights are kept beside them."""
    is_present = False
    with suppress(HccdataError):
        is_present = step.present(context) == settings
    if is_present:
        step.run(context, cohort)
        return context.upstream(step, cohort)
    return step.commit_aside(context, cohort, step.segment(context, cohort, settings))


def _corrected(
    found: pl.DataFrame, corrections: pl.DataFrame, livers: pl.DataFrame, reader: str
) -> pl.DataFrame:
    """A correction stands in for the mask that it corrects, within the same liver."""
    own_livers = livers.select("image_id", liver_blob="blob")
    corrections = corrections.drop("liver_blob").join(own_livers, "image_id", "left", maintain_order="left")
    kept = found.join(corrections, ["image_id", "lesion"], "anti", maintain_order="left")
    return pl.concat([kept, corrections.with_columns(reader=pl.lit(reader))], how="diagonal")
