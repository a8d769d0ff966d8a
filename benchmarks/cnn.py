"""The preset's VGG-16 features through `hccdata run`, from .nii.gz files, against the bare network on the same cores."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import polars as pl
import psutil
import SimpleITK as sitk
from isal import igzip
from scipy.ndimage import gaussian_filter

from benchmarks.timing import seconds, wall_seconds
from hccdata.features.cnn import weights
from hccdata.imaging.grid import Grid
from hccdata.workspace import presets
from hccdata.workspace.folder import WorkspaceFolder

BACKBONE = "timm/vgg16.tv_in1k"
GRID = Grid((320, 260, 72), (1.2, 1.2, 3.0))
SLICES = 16


def write_cohort(root: Path, patients: int) -> None:
    """Synthetic scans of a liver MRI's size, shifted so that no two files are alike."""
    voxels = gaussian_filter(np.random.default_rng(0).normal(300, 400, GRID.shape), 1).astype(np.int16)
    liver = np.zeros(GRID.shape, np.uint8)
    liver[8:62, 50:200, 40:220] = 1
    sitk.WriteImage(GRID.image_of(liver), root / "liver.nii.gz")
    sitk.WriteImage(GRID.image_of(voxels), root / "template.nii")
    header = (root / "template.nii").read_bytes()[: -voxels.nbytes]
    rows = [
        {"patient_id": f"P{n}", "image": f"P{n}_{phase}.nii.gz", "phase": phase}
        for n in range(patients)
        for phase in ("arterial", "portal", "delayed")
    ]
    for number, row in enumerate(rows):
        (root / row["image"]).write_bytes(igzip.compress(header + np.roll(voxels, number).tobytes(), 1))
    liver_mask = pl.when(phase="arterial").then(pl.lit("liver.nii.gz"))
    pl.DataFrame(rows).with_columns(modality=pl.lit("MR"), liver_mask=liver_mask).write_csv(
        root / "images.csv"
    )
    (root / "cohorts" / "main.yaml").write_text("images: [images.csv]\n")
    shutil.copy(presets.FOLDER / "mri-cnn/features/liver_cnn.yaml", root / "features")


def ours(patients: int) -> float:
    """Slices a second over the whole command: its start, the ingest and the loading of the network count."""
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as thread:
        root = WorkspaceFolder.create(Path(scratch)).root
        write_cohort(root, patients)
        running, peak = thread.submit(wall_seconds, root, "hccdata", "-w", ".", "run", "main"), 0
        while not wait([running], 0.2).done:
            with suppress(psutil.Error):
                peak = max(peak, *(one.memory_info().rss for one in psutil.Process().children(True)))
    rate = patients * SLICES / running.result()
    print(
        f"VGG-16, {patients} patients: {rate:.1f} slices/s; largest process {peak / 2**30:.2f} GB", flush=True
    )
    return rate


def bare(is_tuned: bool) -> float:
    """Slices a second on one core, with the network loaded and the slices in memory."""
    import timm
    import torch

    torch.set_num_threads(1)
    layout = torch.channels_last if is_tuned else torch.contiguous_format
    network = timm.create_model(f"local-dir:{weights.downloaded(BACKBONE)[0].parent}", True, num_classes=0)
    network, batch = (
        network.eval().to(memory_format=layout),
        torch.rand(SLICES, 3, 224, 224).to(memory_format=layout),
    )
    with torch.inference_mode():
        return SLICES / seconds(lambda: network(batch), 5)


def main(patients: int = 120) -> None:
    if not weights.downloaded(BACKBONE):
        weights.download(BACKBONE)
    ours(patients // 8)
    rate, cores = ours(patients), joblib.cpu_count()
    for name, is_tuned in {"as timm gives it": False, "in its fastest memory layout": True}.items():
        theirs = sum(joblib.Parallel(cores)(joblib.delayed(bare)(is_tuned) for _ in range(cores)))
        print(f"The bare network {name}: {theirs:.1f} slices/s; ours reaches {rate / theirs:.0%}", flush=True)
