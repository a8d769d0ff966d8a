"""Crawling 20,000 DICOM files against a plain pydicom loop, on one core and on all, with files in the page cache."""

import io
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import pydicom
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

from benchmarks.timing import report
from hccdata.ingest.dicom.crawl import crawl
from hccdata.ingest.dicom.series import survey
from hccdata.ingest.folders import files_under
from hccdata.parallel.executor import Executor, Inline
from hccdata.steps.context import Context
from hccdata.steps.images import Images
from hccdata.workspace.folder import WorkspaceFolder

FILES, SLICES_PER_SERIES, SIDE = 20_000, 200, 128
PEER = "pydicom with stop_before_pixels"


def write_series(folder: Path, patient: str) -> None:
    """With the header of pydicom's sample from a GE scanner, private tags included."""
    dataset = pydicom.examples.ct
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.set_pixel_data(np.zeros((SIDE, SIDE), np.int16), "MONOCHROME2", 16)
    dataset.SOPClassUID, dataset.PatientID, dataset.SeriesInstanceUID = (
        CTImageStorage,
        patient,
        generate_uid(),
    )
    dataset.ImageOrientationPatient, dataset.SeriesDescription = [1, 0, 0, 0, 1, 0], "Portal venous"
    folder.mkdir(parents=True)
    for number in range(SLICES_PER_SERIES):
        dataset.SOPInstanceUID, dataset.InstanceNumber = generate_uid(), number
        dataset.ImagePositionPatient = [0, 0, 2.5 * number]
        dataset.save_as(content := io.BytesIO())
        (folder / f"IM{number}").write_bytes(content.getvalue())


def plain_loop(folder: Path) -> None:
    for parent, _, names in os.walk(folder):
        for name in names:
            pydicom.dcmread(f"{parent}/{name}", stop_before_pixels=True)


def our_crawl(folder: Path, executor: Executor) -> None:
    """It also sorts the headers into checked volumes, which the plain loop does not."""
    files = files_under(folder)
    assert len(survey(crawl(files, executor)).volumes) == len(files) // SLICES_PER_SERIES


def timed(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    work()
    return clock() - started


def ingest(workspace: WorkspaceFolder) -> None:
    with closing(Context(workspace)) as context:
        Images().run(context, "pacs")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        workspace = WorkspaceFolder.create(Path(scratch))
        pacs = workspace.root / "pacs"
        (workspace.root / "cohorts/pacs.yaml").write_text("dicom: pacs")
        for number in range(FILES // SLICES_PER_SERIES):
            write_series(pacs / f"quarter{number % 4}" / f"P{number}", f"P{number}")
        our_crawl(pacs / "quarter0/P0", Inline())
        theirs = timed(lambda: plain_loop(pacs), time.process_time)
        report("Crawl, CPU time", timed(lambda: our_crawl(pacs, Inline()), time.process_time), PEER, theirs)
        quarter = timed(lambda: our_crawl(pacs / "quarter0", Inline()), time.process_time)
        print(f"Crawl of a quarter of the files, CPU time: {quarter:.3f} s")
        theirs = timed(lambda: plain_loop(pacs))
        with closing(Context(workspace)) as context:
            report("Crawl, all cores", timed(lambda: our_crawl(pacs, context.executor)), PEER, theirs)
        report("First ingest, with every file's SHA-256", timed(lambda: ingest(workspace)), PEER, theirs)
        report("Second ingest", timed(lambda: ingest(workspace)), PEER, theirs)
