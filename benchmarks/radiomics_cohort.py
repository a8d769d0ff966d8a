"""`hccdata run`, store included, against pyradiomics' batch command with preCrop: from .nii.gz files, on all cores."""

import json
import tempfile
from pathlib import Path

import joblib
import numpy as np
import polars as pl
import SimpleITK as sitk
from isal import igzip

import hccdata
from benchmarks import workloads
from benchmarks.timing import report, wall_seconds
from hccdata.features.radiomics import extract
from hccdata.workspace.folder import WorkspaceFolder


def write_cohort(root: Path, patients: int) -> None:
    """The CT workload, shifted for each patient so that no two files or masks are alike."""
    workload = workloads.ct()
    rows = [
        {"patient_id": f"P{n}", "Image": f"P{n}.nii.gz", "Mask": f"P{n}_mask.nii.gz"} for n in range(patients)
    ]
    for column, image in (("Image", workload.image), ("Mask", workload.masks[0])):
        sitk.WriteImage(image, root / "template.nii")
        voxels = sitk.GetArrayViewFromImage(image)
        header = (root / "template.nii").read_bytes()[: -voxels.nbytes]
        for number, row in enumerate(rows):
            shifted = np.roll(voxels, divmod(number, 15), axis=(1, 2))
            (root / row[column]).write_bytes(igzip.compress(header + shifted.tobytes(), 1))
    pl.DataFrame(rows).write_csv(root / "batch.csv")
    (root / "params.json").write_text(json.dumps(workloads.with_precrop(workload.params)))
    (root / "cohorts" / "main.yaml").write_text("images: [batch.csv]\n")
    (root / "features" / "tumor.yaml").write_text("extractor: radiomics\nparams: params.json\n")
    extract(workload.image, workload.masks[0], workload.params)  # Kernels compile once per installation.


def main(patients: int = 200) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = WorkspaceFolder.create(Path(scratch)).root
        write_cohort(root, patients)
        ours = wall_seconds(root, "hccdata", "-w", ".", "run", "main")
        options = f"batch.csv --param params.json --jobs {joblib.cpu_count()} --format csv --out theirs.csv"
        theirs = wall_seconds(root, "pyradiomics", *options.split())
        stored = hccdata.open(root).sql("select * from features.tumor order by patient_id")
        written = pl.read_csv(root / "theirs.csv").sort("patient_id").select("^(original|wavelet).*$")
        np.testing.assert_allclose(stored[written.columns], written, 1e-6, 1e-12)
        report(
            f"Radiomics of {patients} CT patients", ours, "pyradiomics' batch command with preCrop", theirs
        )
