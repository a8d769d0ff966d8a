"""The step that segments a cohort's scans."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from hccdata.digests import digest_of
from hccdata.errors import DefinitionError
from hccdata.imaging.mask import Mask
from hccdata.segmentation.scans import ALGORITHM_VERSION
from hccdata.segmentation.scans.lesion_ids import Found, lesion_ids
from hccdata.segmentation.scans.outlines import LESION, LIVER
from hccdata.segmentation.unet.weights import Design
from hccdata.steps.chosen_masks import choose
from hccdata.steps.context import Context
from hccdata.steps.images import Images
from hccdata.steps.segmented import segmented
from hccdata.steps.segmenter_splits import splits_of
from hccdata.steps.segmenters import TRAINING, stored_weights, trainings, weights_digest
from hccdata.steps.step import Step
from hccdata.store.store import Draft
from hccdata.store.tables.images import LIVERS, MASKS, NOTICES
from hccdata.store.tables.provenance import FAILURES, SOURCES
from hccdata.store.tables.segmenters import SEGMENTATIONS
from hccdata.workspace.feature_set import ImageFilter, Segmenting
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.phases import usual_phase


def corrections_of(segmenter: str) -> str:
    """The reader that ingest gives to corrections of its masks."""
    return f"{segmenter} corrected"


@dataclass(frozen=True)
class AutomaticMasks(Step):
    """One row per scan and lesion that a segmenter finds, as the reader of its name. No manual mask guides it."""

    stage = "masks"
    table = MASKS
    fans_out = True

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return [Images(), *trainings(workspace, [self.name])]

    def why_not(self, context: Context, cohort: str) -> str | None:
        wanted = context.workspace.scan_segmenter(self.name).images
        return (
            "the cohort has no scan that the segmenter chooses"
            if choose(context, cohort, wanted).images.is_empty()
            else None
        )

    def present(self, context: Context) -> Segmenting:
        definition = context.workspace.scan_segmenter(self.name)
        return Segmenting(
            weights=weights_digest(context, self.name),
            smallest_lesion_ml=definition.smallest_lesion_ml,
            phase=sorted(set(map(usual_phase, definition.images.phase))),
        )

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        settings = self.present(context).model_dump()
        return {
            "the weights": settings.pop("weights"),
            context.workspace.label("segmenters", self.name): digest_of(ALGORITHM_VERSION, settings),
            Images().key: context.require(Images(), cohort).digest,
        }

    def build(self, context: Context, cohort: str) -> Draft:
        return self.segment(context, cohort, self.present(context))

    def segment(self, context: Context, cohort: str, settings: Segmenting) -> Draft:
        design = stored_weights(context, self.name, settings.weights).design
        images, manual, _ = choose(context, cohort, ImageFilter(phase=settings.phase))
        self._check(cohort, design, manual)
        if modality := design.preparation["modality"]:
            images = images.filter(pl.col("modality").fill_null(modality) == modality)
        found, failures, fresh = segmented(context, images, settings, self.key)
        scans = (
            found.group_by("patient_id", "image_id", "phase", "liver_blob", maintain_order=True)
            .agg(lesions=pl.col("blob").count())
            .with_columns(has_liver=pl.col("liver_blob").is_not_null())
            .join(splits_of(context, cohort, settings.weights), "patient_id", maintain_order="left")
        )
        # Lineage shows the weights where it would show a manual mask's file.
        source = context.workspace.portable(context.store.blobs.path(settings.weights))
        keys = {"cohort": cohort, "reader": self.name, "source": source, "digest": settings.weights}
        lesions = [
            row
            for _, examination in found.drop_nulls("blob").group_by("patient_id", "date")
            for row in self._named(context, examination, manual.join(examination, "patient_id", "semi"))
        ]
        livers = scans.filter("has_liver").rename({"liver_blob": "blob"})
        tables = {
            MASKS.name: MASKS.frame(lesions, **keys, is_corrected=False).sort(
                "patient_id", "image_id", "lesion"
            ),
            LIVERS.name: LIVERS.frame(livers, **keys),
            SEGMENTATIONS.name: SEGMENTATIONS.frame(
                scans, **keys, segmenter=self.name, weights_blob=settings.weights
            ),
            SOURCES.name: SOURCES.frame(scans, **keys).unique(maintain_order=True),
            FAILURES.name: FAILURES.frame(failures, cohort=cohort, step=self.key),
            NOTICES.name: NOTICES.frame(self._notices(scans, design), cohort=cohort).unique(
                maintain_order=True
            ),
        }
        return Draft(tables, computed=fresh, reused=scans.height - fresh, failed=len(failures))

    def _check(self, cohort: str, design: Design, manual: pl.DataFrame) -> None:
        label = f"segmenters/{self.name}.yaml"
        if "spacing_mm" not in design.preparation:
            raise DefinitionError(f'{label}: these weights do not segment scans. Give the file their "kind".')
        if self.name in manual["reader"]:
            raise DefinitionError(
                f'{label}: cohort "{cohort}" already has a reader "{self.name}". Rename one of them.'
            )

    def _named(self, context: Context, lesions: pl.DataFrame, manual: pl.DataFrame) -> list[dict[str, Any]]:
        """One examination's lesions with their ids, given the patient's manual masks."""

        def stored(blob: str) -> Mask:
            return Mask.from_bytes(context.store.blobs.get(blob))

        drawn = defaultdict(list)
        for image_id, lesion, blob in manual["image_id", "lesion", "blob"].iter_rows():
            drawn[image_id].append((lesion, stored(blob)))
        # A correction keeps the id of the lesion that it corrects, even where it was drawn anew elsewhere.
        taken = set(manual.filter(pl.col("reader").ne_missing(corrections_of(self.name)))["lesion"])
        found = [Found(image_id, stored(blob)) for image_id, blob in lesions["image_id", "blob"].iter_rows()]
        return lesions.with_columns(lesion=pl.Series(lesion_ids(found, drawn, taken))).to_dicts()

    def _notices(self, scans: pl.DataFrame, design: Design) -> Iterator[dict[str, Any]]:
        if scans.is_empty():
            modality = design.preparation["modality"]
            yield {
                "kind": "skipped",
                "message": f"{self.name} segmented nothing. It takes {modality or 'any'} scans.",
            }
        for scan in scans.iter_rows(named=True):
            for structure, is_found in ((LIVER, scan["has_liver"]), (LESION, scan["lesions"])):
                if structure in design.structures and not is_found:
                    where = " ".join(filter(None, [scan["phase"], "scan"]))
                    yield scan | {
                        "kind": f"no {structure}",
                        "message": f"{self.name} found no {structure} in the {where}.",
                    }
            if scan["split"] == TRAINING:
                message = f"{self.name} was trained on these patients, so their masks are better than a new patient's."
                yield scan | {"kind": "in-sample mask", "message": message}
