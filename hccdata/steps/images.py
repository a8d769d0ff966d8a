"""The step that ingests scans and their masks."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from hccdata.digests import digest_of, short_id
from hccdata.ingest.manifests import ManifestRow, read_manifests
from hccdata.ingest.scans import inspect
from hccdata.ingest.volumes import files_of
from hccdata.steps.context import Context
from hccdata.steps.fan_out import Item, compute_missing
from hccdata.steps.step import Step
from hccdata.store.store import Draft
from hccdata.store.tables.images import IMAGES, MASKS
from hccdata.store.tables.provenance import FAILURES, SOURCES

# Inspections are kept like features, so that a file is opened once. A new name has them done afresh.
INSPECTION = "inspection-1"


@dataclass(frozen=True)
class Source:
    """An image or a mask as the store knows it."""

    files: dict[str, str | None]
    """The digest of each of its files, the one that the user named first."""

    @property
    def path(self) -> str:
        return next(iter(self.files))

    @property
    def digest(self) -> str:
        return combined_digest(list(self.files.values()))


def combined_digest(digests: list[str | None]) -> str:
    """For a single file its own SHA-256, which users can check with `sha256sum`."""
    return str(digests[0]) if len(digests) == 1 else digest_of(digests)


@dataclass(frozen=True)
class Images(Step):
    """One row per scan in the cohort's manifests. Each mask is matched to its scan in physical space."""

    name: str = "images"
    stage = "ingest"
    table = IMAGES
    fans_out = True

    def why_not(self, context: Context, cohort: str) -> str | None:
        return None if context.workspace.cohort(cohort).has_images else "the cohort has no images"

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        rows, sources = _listed(context, cohort)
        described = sorted(
            repr([sources[cell].path if isinstance(cell, Path) else cell for cell in vars(row).values()])
            for row in rows
        )
        return {
            "the manifests": digest_of(INSPECTION, described),
            "scans or masks": digest_of({source.path: source.digest for source in sources.values()}),
        }

    def build(self, context: Context, cohort: str) -> Draft:
        rows, sources = _listed(context, cohort)
        fingerprints, items = {}, {}
        failures: list[dict[str, str | None]] = []
        for row in rows:
            files = {path: digest for one in _paths(row) for path, digest in sources[one].files.items()}
            if unreadable := [path for path, digest in files.items() if digest is None]:
                message = "there is no such file, or it cannot be read. Paths are relative to the manifest."
                failures.append({"patient_id": row.patient_id, "source": unreadable[0], "message": message})
                continue
            arguments = (row.image, row.mask, row.label, row.liver_mask, row.liver_label)
            fingerprints[row] = digest_of(
                [sources[one].digest if isinstance(one, Path) else one for one in arguments]
            )
            items[fingerprints[row]] = Item(
                partial(inspect, *arguments), {path: str(files[path]) for path in files}
            )
        values = context.store.values(INSPECTION)
        computed = compute_missing(
            context, values, items, partial(_store_masks, context), "Reading scans and masks"
        )
        found = {
            one["fingerprint"]: one for one in values.read(pl.Series(list(items), dtype=pl.String)).to_dicts()
        }
        read = {row: found[key] for row, key in fingerprints.items() if key in found}
        failures += [
            {"patient_id": row.patient_id} | computed.failures[key]
            for row, key in fingerprints.items()
            if key not in found
        ]
        fresh = sum(fingerprints[row] in computed.fresh for row in read)
        tables = _tables(cohort, read, sources)
        tables[FAILURES.name] = FAILURES.frame(failures, cohort=cohort, step=self.key).unique().sort(pl.all())
        return Draft(tables, computed=fresh, reused=len(read) - fresh, failed=len(failures))


def _paths(row: ManifestRow) -> Iterable[Path]:
    return filter(None, (row.image, row.mask, row.liver_mask))


def _listed(context: Context, cohort: str) -> tuple[list[ManifestRow], dict[Path, Source]]:
    workspace = context.workspace
    rows = read_manifests(workspace, workspace.cohort(cohort).images)
    files = {
        path: [workspace.portable(file) for file in files_of(path)] for row in rows for path in _paths(row)
    }
    digests = context.store.sources.of(file for group in files.values() for file in group)
    return rows, {path: Source({file: digests[file] for file in group}) for path, group in files.items()}


def _store_masks(context: Context, inspections: dict[str, dict[str, Any]]) -> pl.DataFrame:
    rows = [
        {"fingerprint": fingerprint}
        | {
            name: context.store.blobs.put(cell) if isinstance(cell, bytes) else cell
            for name, cell in found.items()
        }
        for fingerprint, found in inspections.items()
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _tables(
    cohort: str, read: dict[ManifestRow, dict[str, Any]], sources: dict[Path, Source]
) -> dict[str, pl.DataFrame]:
    images, masks, files = [], [], []
    for row, found in read.items():
        image = sources[row.image]
        image_id = short_id(row.patient_id, image.digest, row.modality, row.phase, str(row.date))
        cells = vars(row) | found | {"image_id": image_id}
        images.append(cells | {"source": image.path, "digest": image.digest, "files": list(image.files)})
        if row.mask:
            liver_digest = row.liver_mask and sources[row.liver_mask].digest
            masks.append(
                cells
                | {
                    "source": sources[row.mask].path,
                    "digest": sources[row.mask].digest,
                    "liver_digest": liver_digest,
                }
            )
        files += [
            {"patient_id": row.patient_id, "source": sources[one].path, "digest": sources[one].digest}
            for one in _paths(row)
        ]
    by_image = ["patient_id", "image_id"]
    return {
        IMAGES.name: IMAGES.frame(images, cohort=cohort)
        .sort(*by_image, "source")
        .unique(by_image, keep="first", maintain_order=True),
        MASKS.name: MASKS.frame(masks, cohort=cohort).sort(*by_image, "lesion", "reader", "source"),
        SOURCES.name: SOURCES.frame(files, cohort=cohort).unique().sort(pl.all()),
    }
