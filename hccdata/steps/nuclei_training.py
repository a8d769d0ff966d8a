"""The step that trains a segmenter of nuclei."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from hccdata.digests import digest_of
from hccdata.errors import DataError, DefinitionError, about, some_of
from hccdata.features.nuclei.catalog import MICRONS_PER_PIXEL
from hccdata.imaging.box import Box
from hccdata.ingest.slides.nuclei_files import nuclei_in
from hccdata.segmentation.nuclei import segment
from hccdata.segmentation.unet.example import Example
from hccdata.segmentation.unet.weights import Design, Weights
from hccdata.steps.chosen_rois import Row, SlideSource, box_of
from hccdata.steps.context import Context
from hccdata.steps.segmenters import TRAINING, SegmenterTraining
from hccdata.steps.slides import Slides
from hccdata.steps.step import Step
from hccdata.store.store import Draft
from hccdata.store.tables.nuclei_accuracy import NUCLEI_ACCURACY
from hccdata.store.tables.segmenters import SEGMENTER_PATIENTS, SEGMENTERS
from hccdata.store.tables.slides import ROIS, SLIDES
from hccdata.workspace.folder import WorkspaceFolder

# A few tiles are each learnt under many mixtures of their stains, and many tiles as they are.
FEWEST_EXAMPLES = 64


@dataclass(frozen=True)
class NucleiTraining(SegmenterTraining):
    """A 2D U-Net's weights and curves, from the pictures and drawn ROIs of a cohort whose manifest lists `nuclei`."""

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return [Slides()]

    def outlined(self, context: Context, cohort: str) -> pl.DataFrame:
        """Nobody has outlined the nuclei of a sampled ROI. A drawn one teaches something even if it was rejected."""
        label, snapshot = context.workspace.label("segmenters", self.name), context.upstream(Slides(), cohort)
        slides, rois = (
            context.store.read(snapshot, one.name) if snapshot else one.frame() for one in (SLIDES, ROIS)
        )
        slides, rois = (
            slides.drop_nulls("nuclei_source").drop("width_um", "height_um"),
            rois.filter("is_given"),
        )
        if slides.is_empty():
            raise DefinitionError(
                f'{label}: cohort "{cohort}" has no labelled tiles. List them in a manifest of slides, with their '
                'labels in the column "nuclei".'
            )
        if len(whole := slides.join(rois, "slide_id", "anti")):
            raise DataError(
                f"{some_of(whole['source'])}: it is not known which part is labelled. Draw a rectangle called ROI "
                "round each such part, or cut the picture into tiles of at most 1 mm²."
            )
        rows = rois.join(slides, ["cohort", "patient_id", "slide_id"])
        parts = rows["digest", "nuclei_digest", "microns_per_pixel", *Box._fields]
        return rows.with_columns(content=pl.Series([digest_of(*row) for row in parts.iter_rows()]))

    def examples(
        self, context: Context, cohort: str, training: pl.DataFrame, validation: pl.DataFrame
    ) -> tuple[Design, list[Example], list[Example]]:
        from hccdata.segmentation.nuclei import network
        from hccdata.segmentation.nuclei.pictures import Picture

        settings = context.workspace.segmenter(self.name).network
        random = np.random.default_rng(settings.seed)
        learnt, checked = (
            [
                example
                for _, rgb, labels in _tiles(context, rows)
                for example in network.examples(Picture.of(rgb, MICRONS_PER_PIXEL), labels, mixtures, random)
            ]
            for rows, mixtures in ((training, (FEWEST_EXAMPLES - 1) // len(training)), (validation, 0))
        )
        if not any(one.landmarks for one in learnt):
            raise DataError(
                f"{some_of(training['nuclei_source'])}: there is no nucleus in these labels. Outline some."
            )
        return Design(network=settings, inputs=network.INPUTS, structures=network.STRUCTURES), learnt, checked

    def build(self, context: Context, cohort: str) -> Draft:
        from hccdata.segmentation.nuclei.accuracy import agreement
        from hccdata.segmentation.nuclei.network import NucleiNetwork

        draft = super().build(context, cohort)
        weights = Weights(context.store.blobs.get(draft.tables[SEGMENTERS.name]["weights_blob"].item()))
        unseen = draft.tables[SEGMENTER_PATIENTS.name].filter(pl.col("split") != TRAINING)
        methods = {"network": NucleiNetwork(weights).segment, "default": segment}
        rows = [
            row | {"method": name} | agreement(labels, method(rgb, MICRONS_PER_PIXEL))
            for row, rgb, labels in _tiles(context, self.outlined(context, cohort).join(unseen, "patient_id"))
            for name, method in methods.items()
        ]
        draft.tables[NUCLEI_ACCURACY.name] = NUCLEI_ACCURACY.frame(rows).sort(pl.all())
        return draft


def _tiles(context: Context, rows: pl.DataFrame) -> Iterator[tuple[Row, np.ndarray, np.ndarray]]:
    """Each row with its pixels and labels."""
    from hccdata.segmentation.nuclei.labels import instances

    for row in rows.iter_rows(named=True):
        box, file = box_of(row), context.workspace.root / row["nuclei_source"]
        with SlideSource.of(context, row).open() as slide:
            rgb = slide.read(box, MICRONS_PER_PIXEL)
        with about(row["nuclei_source"]):
            labels = instances(
                next(nuclei_in(file, slide.size, [box], slide.microns_per_pixel.tolist(), MICRONS_PER_PIXEL))
            )
        yield row, rgb, labels
