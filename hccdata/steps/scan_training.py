"""The step that trains a segmenter of liver and lesions."""

from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np
import polars as pl

from hccdata.errors import DataError, DefinitionError, some_of
from hccdata.imaging.grid import Reorientation
from hccdata.segmentation.scans.examples import example_of, with_window
from hccdata.segmentation.scans.outlines import LESION, LIVER
from hccdata.segmentation.scans.painted_lesions import painted_copies
from hccdata.segmentation.scans.preparation import Preparation
from hccdata.segmentation.unet.example import Example
from hccdata.segmentation.unet.weights import Design
from hccdata.steps.chosen_masks import choose
from hccdata.steps.context import Context
from hccdata.steps.drawn_scans import IS_DRAWN, stored_outlines, with_blobs
from hccdata.steps.image_sources import source_of
from hccdata.steps.images import Images
from hccdata.steps.review import unchanged_source
from hccdata.steps.segmenters import SegmenterTraining
from hccdata.steps.step import Step
from hccdata.workspace.feature_set import ImageFilter
from hccdata.workspace.folder import WorkspaceFolder


@dataclass(frozen=True)
class ScanTraining(SegmenterTraining):
    """A 3D U-Net's weights and curves, from a cohort's masks of liver and lesions, split by patient."""

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return [Images()]

    def outlined(self, context: Context, cohort: str) -> pl.DataFrame:
        wanted, label = (
            context.workspace.scan_segmenter(self.name).images,
            context.workspace.label("segmenters", self.name),
        )
        rows = with_blobs(*choose(context, cohort, wanted), wanted.reader).filter(IS_DRAWN)
        if rows.is_empty():
            raise DefinitionError(
                f'{label}: cohort "{cohort}" has no masks on the scans that the segmenter chooses. In that file, check '
                '"images", or give "train_on", a cohort with masks, or "weights", a folder.'
            )
        if len(modalities := rows["modality"].drop_nulls().unique().sort()) > 1:
            raise DefinitionError(
                f'{label}: cohort "{cohort}" has masks on {some_of(modalities)} images, and a segmenter learns one '
                f"modality. Choose it, as in `images: {{modality: {modalities[0]}}}`."
            )
        parts = ["image_digest", "modality", "liver_blob", pl.col("lesion_blobs").list.join(" ")]
        return rows.with_columns(content=pl.concat_str(parts, separator=" ", ignore_nulls=True))

    def examples(
        self, context: Context, cohort: str, training: pl.DataFrame, validation: pl.DataFrame
    ) -> tuple[Design, list[Example], list[Example]]:
        definition = context.workspace.scan_segmenter(self.name)
        grids = (source_of(context, row).geometry()[0] for row in training.iter_rows(named=True))
        spacings = [Reorientation.to_lps(grid).of_grid(grid).spacing for grid in grids]
        preparation = Preparation(
            modality=training["modality"].max(),
            spacing_mm=np.maximum(np.median(spacings, axis=0), definition.finest_mm).tolist(),
            size=definition.resize_to,
        )
        drawn = {LIVER: training["liver_blob"].count(), LESION: training["lesion_blobs"].list.len().sum()}
        structures = [name for name, count in drawn.items() if count]
        learnt, checked = (
            self._read(context, rows, preparation, structures) for rows in (training, validation)
        )
        preparation = with_window(preparation, learnt, [*learnt, *checked])
        lacking = definition.top_up_to - len(learnt)
        learnt += painted_copies(learnt, structures, preparation, lacking, definition.network.seed)
        scans = choose(context, cohort, ImageFilter()).images.join(training, "patient_id", "semi")
        design = Design(
            network=definition.network,
            inputs=1,
            structures=structures,
            preparation=preparation.model_dump(mode="json"),
            learnt_from=scans["image_digest"].unique().sort().to_list(),
        )
        return design, learnt, checked

    def _read(
        self, context: Context, rows: pl.DataFrame, preparation: Preparation, structures: list[str]
    ) -> list[Example]:
        scans = [
            (unchanged_source(context, row), stored_outlines(context, row))
            for row in rows.iter_rows(named=True)
        ]
        works = [partial(example_of, scan.read, drawn, preparation, structures) for scan, drawn in scans]
        found = {}
        for done in context.executor.map(call, works, f"{self.key} (reading)") if works else ():
            if done.error:
                raise DataError(f"{scans[done.index][0].path}: {done.error}")
            found[done.index] = done.value
        return [found[index] for index in range(len(works))]
