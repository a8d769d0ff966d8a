"""The radiomics engine against pyradiomics with preCrop, on one thread each, with scans in memory."""

import logging

import radiomics
import SimpleITK as sitk
from radiomics.featureextractor import RadiomicsFeatureExtractor
from threadpoolctl import threadpool_limits

from benchmarks import workloads
from benchmarks.timing import report, seconds
from hccdata.features.radiomics import extract


def compare(name: str, workload: workloads.Workload) -> None:
    peer = RadiomicsFeatureExtractor(workload.params, preCrop=True, additionalInfo=False)
    ours = seconds(lambda: [extract(workload.image, mask, workload.params) for mask in workload.masks], 15)
    theirs = seconds(lambda: [peer.execute(workload.image, mask) for mask in workload.masks], 3)
    report(f"Radiomics, {name}", ours, "pyradiomics with preCrop", theirs)


def main() -> None:
    radiomics.setVerbosity(logging.ERROR)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    with threadpool_limits(1):
        compare("CT", workloads.ct())
