"""The radiomics engine against pyradiomics with preCrop, on one thread each, with scans in memory.

To time pictologics too, install it in an environment of its own and name that Python in HCCDATA_PICTOLOGICS_PYTHON.
"""

import json
import logging
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import radiomics
import SimpleITK as sitk
from radiomics.featureextractor import RadiomicsFeatureExtractor
from threadpoolctl import threadpool_limits

from benchmarks import workloads
from benchmarks.timing import report, seconds
from benchmarks.workloads import Workload
from hccdata.features.radiomics import extract

ONE_THREAD = dict.fromkeys(["PICTOLOGICS_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
# Through a small parent, because a child's peak counts the memory of the process that started it.
PEAK_OF_COMMAND = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def compare(name: str, scans: Sequence[Workload], repeats: int, peer_repeats: int) -> float:
    """Both engines get preCrop, so that they compute the same values. Returns our time without it."""

    def of_all(measure: Callable[[sitk.Image, sitk.Image], Any]) -> Callable[[], object]:
        return lambda: [measure(scan.image, mask) for scan in scans for mask in scan.masks]

    plain, cropped = scans[0].params, workloads.with_precrop(scans[0].params)
    theirs = seconds(of_all(RadiomicsFeatureExtractor(cropped).execute), peer_repeats)
    for params, variant in ((cropped, "with"), (plain, "without")):
        ours = seconds(of_all(lambda image, mask: extract(image, mask, params)), repeats)  # noqa: B023
        report(f"Radiomics, {name}, {variant} preCrop", ours, "pyradiomics with preCrop", theirs)
    return ours


def save(workload: Workload, folder: Path) -> None:
    sitk.WriteImage(workload.image, folder / "image.nii.gz", True, 1)
    for number, mask in enumerate(workload.masks):
        sitk.WriteImage(mask, folder / f"mask-{number}.nii.gz")
    (folder / "params.json").write_text(json.dumps(workloads.with_precrop(workload.params)))


def printed(command: Sequence[str | Path]) -> float:
    done = subprocess.check_output(
        command, cwd=Path(__file__).parents[1], env=os.environ | ONE_THREAD, text=True
    )
    return float(done.split()[-1])


def peak_mb(program: Sequence[str], folder: Path) -> float:
    files = [folder / "image.nii.gz", folder / "mask-0.nii.gz", "--param", folder / "params.json"]
    command = [Path(sys.executable).with_name(program[0]), *program[1:], *map(str, files)]
    return printed([sys.executable, "-c", PEAK_OF_COMMAND, *map(str, command)]) / 1024


def main() -> None:
    radiomics.setVerbosity(logging.ERROR)
    warnings.simplefilter("ignore")
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    for name, workload, peer_repeats in (
        ("CT", workloads.ct(), 3),
        ("MRI", workloads.mri(), 3),
        ("Large", workloads.large(), 1),
    ):
        with threadpool_limits(1):
            ours = compare(name, [workload], 9, peer_repeats)
        with tempfile.TemporaryDirectory() as scratch:
            save(workload, folder := Path(scratch))
            if python := os.environ.get("HCCDATA_PICTOLOGICS_PYTHON"):
                theirs = printed([python, "-m", "benchmarks.pictologics_peer", folder])
                report(f"Radiomics, {name}, without preCrop", ours, "pictologics", theirs)
            memory = f"Radiomics, {name}: `hccdata extract` peaks at {peak_mb(['hccdata', 'extract'], folder):.0f} MB"
            print(
                memory
                + (f"; pyradiomics at {peak_mb(['pyradiomics'], folder):.0f} MB" if name == "CT" else "")
            )
    if scans := workloads.sarcoma():
        with threadpool_limits(1):
            compare(f"{len(scans)} sarcoma scans", scans, 3, 1)
