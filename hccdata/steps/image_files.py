"""Every file that a cohort's scans and masks may come from, with its digest. No header is read."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from hccdata.errors import DataError
from hccdata.ingest.folders import files_under, users_files
from hccdata.ingest.id_map import ids_of
from hccdata.ingest.manifests import read_manifests
from hccdata.ingest.volumes import is_volume_file
from hccdata.steps.context import Context
from hccdata.steps.image_sources import combined_digest
from hccdata.workspace.forgotten import FILE


def corrections_folder(context: Context, cohort: str) -> Path:
    return context.workspace.root / "corrections" / cohort


class ImageFiles:
    def __init__(self, context: Context, cohort: str) -> None:
        workspace = context.workspace
        self._context = context
        self.cohort = workspace.cohort(cohort)
        self.ids = ids_of(workspace, cohort, self.cohort)
        self.rows = read_manifests(workspace, self.cohort, self.ids)
        self.of_path = {
            path: users_files(workspace, path) for path in {path for row in self.rows for path in row.paths}
        }
        """For each path in a manifest."""
        folders = {written: workspace.resolve(written) for written in self.cohort.dicom}
        for missing in (written for written, folder in folders.items() if not folder.exists()):
            raise DataError(f"{missing}: there is no such folder. Paths are relative to the workspace.")
        self.in_dicom_folders = self._not_forgotten(
            sorted({file for folder in folders.values() for file in users_files(workspace, folder)})
        )
        corrections = corrections_folder(context, cohort)
        self.corrections = self._not_forgotten(list(filter(is_volume_file, files_under(corrections))))

    def _not_forgotten(self, files: list[str]) -> list[str]:
        if not self.ids.forgotten.marks:
            return files
        digests = self._context.store.sources.of(map(self._context.workspace.portable, files)).values()
        return [
            file
            for file, digest in zip(files, digests, strict=True)
            if not self.ids.forgotten.has(FILE, str(digest))
        ]

    @cached_property
    def digests(self) -> dict[str, str | None]:
        """By the path that the store keeps."""
        listed = (file for files in self.of_path.values() for file in files)
        files = (*listed, *self.in_dicom_folders, *self.corrections)
        return self._context.store.sources.of(map(self._context.workspace.portable, files))

    def digests_of(self, files: Iterable[Path | str]) -> dict[str, str | None]:
        return {file: self.digests[file] for file in map(self._context.workspace.portable, files)}

    def digest_of(self, files: Iterable[Path], part: int | None = None) -> str:
        return combined_digest(list(self.digests_of(files).values()), part)
