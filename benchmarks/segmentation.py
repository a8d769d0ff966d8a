"""Trains the `small` segmenter on each public set through the hccdata command, and measures it on test patients.

The network of liver_ct is also timed. The sets are not part of the project: they lie beside it, in shared/data.
"""

import sys
import tempfile
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

import polars as pl

import hccdata
from benchmarks.sliding_window import against_sliding_window
from benchmarks.timing import wall_seconds
from hccdata.segmentation.unet.weights import Weights
from hccdata.steps.context import Context
from hccdata.steps.segmenters import export_weights
from hccdata.workspace.folder import WorkspaceFolder

DATA = Path(__file__).parents[2] / "shared" / "data"
# Each set's folder, the manifest's columns that take its file of labels, and the other columns.
SETS: dict[str, tuple[str, list[str], dict[str, object]]] = {
    "liver_ct": ("liver_ct", ["mask", "liver_mask"], {"modality": "CT", "label": 2, "liver_label": 1}),
    "liver_mr": ("liver_mr", ["liver_mask"], {"modality": "MR", "liver_label": 1}),
    "sarcoma_mr": ("sarcoma/MR_T1", ["mask"], {"modality": "MR"}),
    "sarcoma_ct": ("sarcoma/CT", ["mask"], {"modality": "CT"}),
}
SEGMENTER = "train_on: outlined\nconfiguration: small\nsplit: {training: 7, validation: 1, test: 2}\n"
RESULTS = """
select structure, count(*) as patients, avg(dice) as dice, min(dice) as lowest_dice, avg(mean_iou) as mean_iou,
    avg(kappa) as kappa, avg(surface_distance_mm) as surface_distance_mm, sum(lesions) as lesions,
    sum(detected) as detected, sum(false_positives) as false_positives
from segmentation_metrics where split = 'test' group by structure order by structure
"""


def write_workspace(root: Path, name: str) -> None:
    folder, of_labels, constants = SETS[name]
    rows = [
        {"patient_id": image.name.partition(".")[0], "image": str(image)}
        | dict.fromkeys(of_labels, str(DATA / folder / "labels" / image.name))
        | constants
        for image in sorted((DATA / folder / "images").iterdir())
    ]
    WorkspaceFolder.create(root)
    pl.DataFrame(rows).write_csv(root / "images.csv")
    (root / "cohorts" / "outlined.yaml").write_text("images: [images.csv]\n")
    (root / "segmenters" / "unet.yaml").write_text(SEGMENTER)


def measure(root: Path, name: str) -> None:
    write_workspace(root, name)
    before = sum(getrusage(RUSAGE_CHILDREN)[:2])
    seconds = wall_seconds(root, "hccdata", "-w", ".", "run", "outlined")
    cpu_seconds = sum(getrusage(RUSAGE_CHILDREN)[:2]) - before
    print(f"{name}: {seconds / 60:.1f} minutes, or {cpu_seconds / 60:.1f} CPU-minutes, from files to report")
    for row in hccdata.open(root).sql(RESULTS).iter_rows(named=True):
        figures = [f"{key} {value:.3g}" for key, value in list(row.items())[1:] if value is not None]
        print(f"  {row['structure']}: {', '.join(figures)}", flush=True)


def compare_inference(root: Path) -> None:
    """On the test patients of liver_ct, enlarged to a scanner's matrix."""
    patients = hccdata.open(root).sql("select patient_id from segmenter_patients where split = 'test'")
    weights = export_weights(Context(WorkspaceFolder(root)), "unet", root / "weights")
    scans = [
        [DATA / "liver_ct" / kind / f"{one}.nii.gz" for kind in ("images", "labels")]
        for (one,) in patients.rows()
    ]
    against_sliding_window(Weights(weights.read_bytes()), scans)


def main() -> None:
    if not DATA.is_dir():
        print(f"Segmentation is not measured: there is no {DATA}.", file=sys.stderr)
        return
    for name in SETS:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), name)
            if name == "liver_ct":
                compare_inference(Path(scratch))
