"""Gathers the rows of `images` and `masks`: as listed, then as corrected, then as carried between phases."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from hccdata.digests import digest_of, short_id
from hccdata.errors import DataError
from hccdata.ingest.carrying import carry
from hccdata.ingest.corrections import MaskKey
from hccdata.ingest.entries import Entry
from hccdata.ingest.inspection import inspect
from hccdata.ingest.listing import Listing
from hccdata.ingest.masks.source import MaskSource
from hccdata.ingest.notices import Notice
from hccdata.steps.context import Context
from hccdata.steps.dicom_headers import UNREADABLE
from hccdata.steps.fan_out import Item, compute_missing
from hccdata.steps.image_files import ImageFiles
from hccdata.workspace.images import CarryMasks

# Inspections and registrations are kept like features, so that each is done once. A new name has them done afresh.
INSPECTION = "inspection-5"
CARRIED = "carried-2"


@dataclass(frozen=True)
class Row:
    entry: Entry
    cells: Mapping[str, Any]
    """What was found in its files."""


@dataclass(frozen=True)
class _Task:
    entry: Entry
    fingerprint: str
    work: Callable[[], dict[str, Any]]
    files: Sequence[Path]


class ImageRows:
    def __init__(self, context: Context, files: ImageFiles, listing: Listing) -> None:
        self._context, self._files, self._listing = context, files, listing
        self.images: dict[str, Row] = {}
        self.masks: dict[MaskKey, Row] = {}
        self.livers: dict[tuple[str, str | None], Row] = {}
        """By image and reader."""
        self.computed = self.reused = 0

    def add_listed(self) -> None:
        # Of two copies of a scan, the first by name stands for both.
        entries = sorted(self._listing.entries, key=lambda entry: entry.image.path)
        for listed, found in self._done(
            INSPECTION, list(map(self._inspection, entries)), "Reading scans and masks"
        ):
            try:
                parts = listed.split(found["parts"])
            except DataError as error:
                self._listing.refuse(listed.patient_id, listed.image.path, str(error))
                continue
            for entry in parts:
                self._add(entry, found)

    def add_corrections(self) -> None:
        keys: dict[Entry, MaskKey] = {}
        files_by_key: dict[MaskKey | None, list[Path]] = defaultdict(list)
        for file in map(Path, self._files.corrections):
            files_by_key[MaskKey.in_name(file.name)].append(file)
        readers = {None, *(key.reader for key in self.masks)}
        for key, files in files_by_key.items():
            if key is None:
                message = (
                    "it is not named as an exported mask is. Keep the name that `hccdata export` gave it."
                )
                self._listing.notices += [Notice("skipped", None, file, message) for file in files]
            elif key.image_id not in self.images:
                message = (
                    "its image has changed or left the cohort. Export the mask again, or remove this file."
                )
                self._listing.refuse(None, files[0], message)
            else:
                # An automatic mask stays as it is, beside its correction.
                key = key if key.reader in readers else key._replace(reader=f"{key.reader} corrected")
                mask = MaskSource(files[0], (files[0],))
                scan = self.images[key.image_id].entry
                entry = replace(scan, mask=mask, liver=None, lesion=key.lesion, reader=key.reader)
                if len(files) == 1:
                    keys[entry] = key
                else:
                    self.masks.pop(key, None)
                    message = f"{files[1].name} corrects the same mask. Keep one."
                    self._listing.refuse(entry.patient_id, files[0], message)
        # A mask that is known to be wrong is not used, even if its correction is refused.
        replaced = {key: self.masks.pop(key) for key in keys.values() if key in self.masks}
        for entry, found in self._done(INSPECTION, list(map(self._inspection, keys)), "Reading corrections"):
            key = keys[entry]
            if old := replaced.get(key):
                entry, found = (
                    replace(entry, liver=old.entry.liver),
                    found | {"liver_blob": old.cells.get("liver_blob")},
                )
            self.masks[key] = Row(entry, found | {"is_corrected": True})

    def add_carried(self, asked: CarryMasks) -> None:
        targets: dict[tuple[object, ...], list[str]] = defaultdict(list)
        for image_id, image in self.images.items():
            if image.entry.phase in [phase.lower() for phase in asked.to]:
                targets[_examination(image.entry)].append(image_id)
        tasks: dict[MaskKey, _Task] = {}
        drawn_on: dict[Entry, tuple[MaskKey, str]] = {}
        for key, drawn in self.masks.items():
            is_source = drawn.entry.phase == asked.source.lower()
            for image_id in targets[_examination(drawn.entry)] if is_source else ():
                if (wanted := key._replace(image_id=image_id)) not in self.masks and wanted not in tasks:
                    tasks[wanted] = self._carrying(drawn, self.images[image_id].entry)
                    drawn_on[tasks[wanted].entry] = (wanted, key.image_id)
        for entry, found in self._done(CARRIED, list(tasks.values()), "Carrying masks between phases"):
            key, source = drawn_on[entry]
            self.masks[key] = Row(entry, found | {"carried_from": source})
            self._add_liver(key.image_id, self.masks[key])

    def _add(self, entry: Entry, found: dict[str, Any]) -> None:
        image, notices = entry.image, self._listing.notices
        digest = self._files.digest_of(image.files, image.part)
        # A DICOM series keeps its id, and so its corrections, when a rule renames its phase.
        said = () if image.stack else (entry.modality, entry.phase, str(entry.date))
        image_id = short_id(entry.patient_id, digest, *said)
        kept = self.images.get(image_id)
        if kept is None or (entry.phase and not kept.entry.phase):
            self.images[image_id] = Row(entry, found | {"digest": digest})
        elif entry.phase not in (None, kept.entry.phase):
            message = (
                f"it is the very scan that is listed as {kept.entry.phase}. List each phase's own files."
            )
            self._listing.refuse(entry.patient_id, image.path, message)
            return
        if image.part and not (image.stack or entry.phase):
            message = (
                f'volume {image.part} of a 4D file has no phase. Name each in order in a "phase" column.'
            )
            notices.append(Notice("unknown phase", entry.patient_id, image.path, message))
        self._add_liver(image_id, Row(entry, found))
        if entry.mask is None:
            return
        first = self.masks.setdefault(MaskKey(image_id, str(entry.lesion), entry.reader), Row(entry, found))
        if first.cells["blob"] != found["blob"]:
            message = 'another file draws the same lesion on this scan. Tell them apart by a "reader" column.'
            self._listing.refuse(entry.patient_id, entry.mask.path, message)
        if found["doubt"]:
            notices.append(Notice("doubtful mask", entry.patient_id, entry.mask.path, found["doubt"]))

    def _add_liver(self, image_id: str, row: Row) -> None:
        if row.entry.liver:
            self.livers.setdefault((image_id, row.entry.reader), row)

    def _inspection(self, entry: Entry) -> _Task:
        image, masks = entry.image, [entry.mask, entry.liver]
        fingerprint = digest_of(
            self._files.digest_of(image.files, image.part),
            [
                one and (self._files.digest_of(one.files), one.label, one.slice_number, one.besides)
                for one in masks
            ],
        )
        files = [*image.files, *(file for one in masks if one for file in one.files)]
        return _Task(entry, fingerprint, partial(inspect, image, *masks), files)

    def _carrying(self, drawn: Row, target: Entry) -> _Task:
        source, lesion, liver = drawn.entry, drawn.cells["blob"], drawn.cells.get("liver_blob")
        digests = [self._files.digest_of(one.files, one.part) for one in (source.image, target.image)]
        path_of = self._context.store.blobs.path
        return _Task(
            replace(target, mask=source.mask, liver=source.liver, lesion=source.lesion, reader=source.reader),
            digest_of(digests, lesion, liver),
            partial(carry, source.image, path_of(lesion), path_of(liver) if liver else None, target.image),
            [*target.image.files, *source.image.files],
        )

    def _done(self, name: str, tasks: Sequence[_Task], label: str) -> Iterator[tuple[Entry, dict[str, Any]]]:
        """What each task finds or found before. Those that fail are refused."""
        items, ready = {}, []
        for task in tasks:
            digests = self._files.digests_of(task.files)
            if unreadable := [file for file, digest in digests.items() if digest is None]:
                self._listing.refuse(task.entry.patient_id, unreadable[0], UNREADABLE)
            else:
                items[task.fingerprint] = Item(task.work, {file: str(digests[file]) for file in digests})
                ready.append(task)
        if not ready:
            return
        values = self._context.store.values(name)
        computed = compute_missing(self._context, values, items, self._with_blobs_stored, label)
        found = values.read(pl.Series(list(items))).rows_by_key("fingerprint", named=True, unique=True)
        for task in ready:
            if failure := computed.failures.get(task.fingerprint):
                self._listing.refuse(task.entry.patient_id, str(failure["source"]), str(failure["message"]))
                continue
            is_fresh = task.fingerprint in computed.fresh
            self.computed, self.reused = self.computed + is_fresh, self.reused + (not is_fresh)
            yield task.entry, found[task.fingerprint]

    def _with_blobs_stored(self, results: dict[str, dict[str, Any]]) -> pl.DataFrame:
        put = self._context.store.blobs.put
        rows = [
            {"fingerprint": fingerprint}
            | {name: put(cell) if isinstance(cell, bytes) else cell for name, cell in found.items()}
            for fingerprint, found in results.items()
        ]
        return pl.DataFrame(rows, infer_schema_length=None)


def _examination(entry: Entry) -> tuple[object, ...]:
    return entry.patient_id, entry.modality, entry.date
