"""The ROIs that a feature set measures, and how a worker gets their pixels."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from hccdata.imaging.box import Box
from hccdata.steps.context import Context
from hccdata.steps.fan_out import CHANGED
from hccdata.steps.image_sources import combined_digest
from hccdata.steps.slide_files import Row
from hccdata.steps.slides import Slides
from hccdata.store.tables.slides import ROIS, SLIDES
from hccdata.workspace.slides import SlideFilter

if TYPE_CHECKING:
    import numpy as np

    from hccdata.ingest.slides.slide import Slide

Failures = dict[str, dict[str, str | None]]
SLIDE_COLUMNS = ("source", "digest", "files", "listed_microns_per_pixel")


def chosen_rois(context: Context, cohort: str, wanted: SlideFilter | None) -> pl.DataFrame:
    """The accepted ROIs that the filter chooses, each with its slide's files."""
    snapshot = context.upstream(Slides(), cohort)
    slides, rois = (
        context.store.read(snapshot, one.name) if snapshot else one.frame() for one in (SLIDES, ROIS)
    )
    rois = rois.filter(pl.col("rejected").is_null())
    if wanted and wanted.tissue:
        rois = rois.filter(pl.col("tissue").is_in(wanted.tissue))
    slides = slides.drop("cohort", "width_um", "height_um")
    return rois.join(slides, ["patient_id", "slide_id"], maintain_order="left")


def box_of(roi: Mapping[str, Any]) -> Box:
    return Box(*(roi[name] for name in Box._fields))


@dataclass(frozen=True)
class SlideSource:
    """It can be sent to a worker."""

    path: Path
    listed_microns_per_pixel: float | None

    @classmethod
    def of(cls, context: Context, row: Row) -> SlideSource:
        return cls(context.workspace.root / row["files"][0], row["listed_microns_per_pixel"])

    def open(self) -> AbstractContextManager[Slide]:
        from hccdata.ingest.slides.slide import open_slide

        return open_slide(self.path, self.listed_microns_per_pixel)

    def read(self, box: Box, microns_per_pixel: float) -> np.ndarray:
        with self.open() as slide:
            return slide.read(box, microns_per_pixel)


def unchanged_files(context: Context, rows: Mapping[str, Row]) -> tuple[dict[str, dict[str, str]], Failures]:
    """By key, the digests of a row's files where the slide is still the one ingested, and otherwise a failure."""
    present = context.store.sources.of(file for row in rows.values() for file in row["files"])
    unchanged, failures = {}, {}
    for key, row in rows.items():
        digests = {file: str(present[file]) for file in row["files"]}
        if combined_digest(list(digests.values())) == row["digest"]:
            unchanged[key] = digests
        else:
            failures[key] = {"source": row["source"], "message": CHANGED}
    return unchanged, failures
