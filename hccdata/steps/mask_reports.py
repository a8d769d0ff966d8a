"""The step that compares a segmenter's masks with manual ones, and writes its report."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from operator import call
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from hccdata.digests import digest_of
from hccdata.errors import DataError
from hccdata.parallel.executor import map_all
from hccdata.segmentation.scans.outlines import LESION, LIVER, StoredOutlines
from hccdata.segmentation.unet.weights import Weights
from hccdata.steps.automatic_masks import AutomaticMasks, corrections_of
from hccdata.steps.chosen_masks import choose
from hccdata.steps.context import Context
from hccdata.steps.drawn_scans import IS_DRAWN, stored_outlines, with_blobs
from hccdata.steps.images import Images
from hccdata.steps.reports import FILES, Report
from hccdata.steps.review import unchanged_source
from hccdata.steps.segmenters import TEST, TRAINING, trainings
from hccdata.steps.step import Step
from hccdata.store.store import Draft
from hccdata.store.tables.images import LIVERS, MASKS
from hccdata.store.tables.segmenters import SEGMENTATION_METRICS, SEGMENTATIONS, TRAINING_CURVES
from hccdata.workspace.feature_set import ImageFilter
from hccdata.workspace.folder import WorkspaceFolder

if TYPE_CHECKING:
    from hccdata.report.mask_views import Case

REPORT_VERSION = 1
SHOWN = {"Worst": 0.0, "Median": 0.5, "Best": 1.0}


@dataclass(frozen=True)
class MaskReport(Report):
    """Agreement with manual masks, on patients that the network was not trained on, with a page of pictures."""

    stage = "mask_reports"
    table = SEGMENTATION_METRICS

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return [AutomaticMasks(self.name)]

    def why_not(self, context: Context, cohort: str) -> str | None:
        return AutomaticMasks(self.name).why_not(context, cohort)

    def folder(self, context: Context, cohort: str) -> Path:
        return context.workspace.root / "reports" / "segmenters" / self.name / cohort

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        readers, is_synthetic = self._readers(context), cohort in context.workspace.synthetic_cohorts()
        return {
            context.workspace.label("segmenters", self.name): digest_of(REPORT_VERSION, readers, is_synthetic)
        } | {step.key: context.require(step, cohort).digest for step in (Images(), AutomaticMasks(self.name))}

    def build(self, context: Context, cohort: str) -> Draft:
        from hccdata.report.masks import MaskResults, render

        store, snapshot = context.store, context.require(AutomaticMasks(self.name), cohort)
        scans = store.read(snapshot, SEGMENTATIONS.name)
        if scans.is_empty():
            return Draft({SEGMENTATION_METRICS.name: SEGMENTATION_METRICS.frame()})
        images, masks, livers = choose(context, cohort, ImageFilter())
        images = images.join(
            scans.filter(pl.col("split") != TRAINING).drop("lesions"),
            ["patient_id", "image_id"],
            maintain_order="left",
        )
        # A correction starts from the automatic mask, so it would flatter it.
        masks = masks.filter(pl.col("reader").ne_missing(corrections_of(self.name)))
        manual = with_blobs(images, masks, livers, self._readers(context)).filter(IS_DRAWN).to_dicts()
        found = with_blobs(images, store.read(snapshot, MASKS.name), store.read(snapshot, LIVERS.name))
        automatic = {row["image_id"]: stored_outlines(context, row) for row in found.iter_rows(named=True)}
        design = Weights(store.blobs.get(scans["weights_blob"][0])).design
        works = [
            partial(_measured, stored_outlines(context, row), automatic[row["image_id"]], design.structures)
            for row in manual
        ]
        measured = map_all(context.executor, call, works, self.key) if works else []
        metrics = SEGMENTATION_METRICS.frame(
            row | one for row, own in zip(manual, measured, strict=True) for one in own
        )
        curves = [
            store.read(context.require(step, str(step.only_cohort(context.workspace))), TRAINING_CURVES.name)
            for step in trainings(context.workspace, [self.name])
        ]
        results = MaskResults(
            title=f"Segmenter {self.name} on {cohort}",
            is_synthetic=cohort in context.workspace.synthetic_cohorts(),
            design=design,
            scans=scans,
            metrics=metrics,
            curves=pl.concat([TRAINING_CURVES.frame(), *curves]),
            cases=_cases(context, metrics, {row["image_id"]: row for row in manual}, automatic),
        )
        files = {path: store.blobs.put(content) for path, content in render(results).items()}
        listed = pl.DataFrame({"path": list(files), "blob": list(files.values())})
        return Draft({SEGMENTATION_METRICS.name: metrics, FILES: listed}, computed=len(manual))

    def _readers(self, context: Context) -> list[str]:
        return context.workspace.scan_segmenter(self.name).images.reader


def _measured(
    manual: StoredOutlines, automatic: StoredOutlines, structures: list[str]
) -> list[dict[str, Any]]:
    """Runs in a worker."""
    from hccdata.segmentation.scans.agreement import agreement

    pair = manual.read(), automatic.read()
    return [{"structure": name} | found for name in structures if (found := agreement(*pair, name))]


def _cases(
    context: Context,
    metrics: pl.DataFrame,
    manual: dict[str, dict[str, Any]],
    automatic: dict[str, StoredOutlines],
) -> list[Case]:
    """Chosen by their Dice, so that the pictures are no kinder than the figures."""
    from hccdata.report.mask_views import Case

    tested = metrics.filter(split=TEST)
    structure = LESION if LESION in tested["structure"] else LIVER
    ranked = tested.filter(structure=structure).sort("dice", "image_id")
    titles = {round(place * (ranked.height - 1)): title for title, place in sorted(SHOWN.items())}
    cases = []
    for index in sorted(titles) if ranked.height else ():
        row = manual[ranked["image_id"][index]]
        title = f"{titles[index] if ranked.height > 1 else 'Only scan'}: {structure} Dice {ranked['dice'][index]:.2f}"
        try:
            volume = unchanged_source(context, row).read()
        except DataError:
            continue  # The next ingest reports it, and the figures need no scan.
        cases.append(
            Case.of(title, volume, stored_outlines(context, row).read(), automatic[row["image_id"]].read())
        )
    return cases
