"""Nuclei on MoNuSeg's test tiles: the default and a trained network, against scikit-image and plain cp-measure."""

import io
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cp_measure.bulk import get_core_measurements
from PIL import Image
from scipy import ndimage
from skimage import color, feature, filters, morphology, segmentation

from benchmarks.timing import report, seconds
from benchmarks.workloads import SARCOMA
from hccdata.features.nuclei.measurements import measure
from hccdata.features.nuclei.roi import summarise
from hccdata.segmentation.nuclei import segment
from hccdata.segmentation.nuclei.accuracy import agreement
from hccdata.segmentation.nuclei.labels import whole_nuclei
from hccdata.segmentation.nuclei.stains import Stains
from hccdata.segmentation.unet.weights import Weights
from hccdata.steps.segmenters import WEIGHTS_FILE
from hccdata.workspace.folder import WorkspaceFolder

TILES = SARCOMA.with_name("nuclei")
MUCH_EOSIN = TILES / "train" / "TCGA-B0-5698-01Z-00-DX1.png"
Tile = tuple[np.ndarray, np.ndarray]
Segment = Callable[[np.ndarray, float], np.ndarray]


def tiles(part: str) -> list[Tile]:
    return [
        (np.array(Image.open(path.with_name(path.name.replace("_labels", "")))), np.array(Image.open(path)))
        for path in sorted((TILES / part).glob("*_labels.png"))
    ]


def watershed(rgb: np.ndarray, microns_per_pixel: float) -> np.ndarray:
    """The baseline: colour deconvolution, Otsu's threshold, and a watershed of the distance transform."""
    scale = 0.25 / microns_per_pixel
    stain = filters.gaussian(color.rgb2hed(rgb)[..., 0], scale)
    inside = ndimage.binary_fill_holes(stain > filters.threshold_otsu(stain))
    inside = morphology.opening(inside, morphology.disk(round(3 * scale)))
    depth = filters.gaussian(ndimage.distance_transform_edt(inside), 2 * scale)
    peaks = feature.peak_local_max(depth, round(7 * scale), labels=inside, exclude_border=False)
    seeds = np.zeros(inside.shape, int)
    seeds[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = segmentation.watershed(-depth, seeds, mask=inside)
    return morphology.remove_small_objects(labels, max_size=int(79 * scale**2))


def faded(rgb: np.ndarray) -> np.ndarray:
    """Three fifths of the haematoxylin and a third more eosin, by fixed colours that are not the slide's own."""
    amounts = np.log((rgb / 255).clip(1e-3)) @ color.hed_from_rgb
    return _as_bytes(np.exp(amounts * (0.6, 1.33, 1) @ color.rgb_from_hed))


def other_scanner(rgb: np.ndarray) -> np.ndarray:
    """A turn of hue, less saturation, another gamma, a warmer lamp and JPEG: no mixture of stains does that."""
    hsv = color.rgb2hsv(rgb) * (1, 0.75, 1) + (-0.05, 0, 0)
    hsv[..., 0] %= 1
    jpeg = io.BytesIO()
    Image.fromarray(_as_bytes(color.hsv2rgb(hsv) ** 0.75 * (1, 0.97, 0.92))).save(jpeg, "JPEG", quality=80)
    return np.array(Image.open(jpeg))


def other_laboratory(rgb: np.ndarray) -> np.ndarray:
    """Reinhard's transfer, to the colours of a training tile with much eosin."""
    own, other = color.rgb2lab(rgb), color.rgb2lab(np.array(Image.open(MUCH_EOSIN))[::4, ::4])
    moved = (own - own.mean((0, 1))) / own.std((0, 1)) * other.std((0, 1)) + other.mean((0, 1))
    return _as_bytes(color.lab2rgb(moved.clip((0, -128, -128), (100, 127, 30))))


def _as_bytes(shares: np.ndarray) -> np.ndarray:
    return (255 * shares).round().clip(0, 255).astype(np.uint8)


def scores(method: Segment, labelled: list[Tile]) -> dict[str, dict[str, float]]:
    """Means over tiles, as scanned and under each change."""
    changes: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "as scanned": lambda rgb: method(rgb, 0.25),
        "faded": lambda rgb: method(faded(rgb), 0.25),
        "other scanner": lambda rgb: method(other_scanner(rgb), 0.25),
        "other laboratory": lambda rgb: method(other_laboratory(rgb), 0.25),
        "at 0.5 µm": lambda rgb: method(_halved(rgb), 0.5).repeat(2, axis=0).repeat(2, axis=1),
    }
    means = {}
    for name, found in changes.items():
        each = [agreement(labels, found(rgb)) for rgb, labels in labelled]
        means[name] = {metric: float(np.mean([one[metric] for one in each])) for metric in each[0]}
    return means


def _halved(rgb: np.ndarray) -> np.ndarray:
    """Softer than a mere reduction, as a x20 objective is."""
    return np.array(Image.fromarray(ndimage.gaussian_filter(rgb, (0.7, 0.7, 0))).reduce(2))


def show(name: str, method: Segment, labelled: list[Tile]) -> None:
    means = scores(method, labelled)
    for change, of in means.items():
        kept = of["aji"] / means["as scanned"]["aji"]
        print(f"{name}, {change}: AJI {of['aji']:.3f} ({kept:.0%}), F1 {of['f1']:.3f}, Dice {of['dice']:.3f}")


def trained(folder: Path) -> Segment:
    """By the command, with its defaults."""
    from hccdata.segmentation.nuclei.network import NucleiNetwork

    command: list[str | Path] = [
        Path(sys.executable).with_name("hccdata"),
        "-w",
        WorkspaceFolder.create(folder).root,
    ]
    started, used = time.perf_counter(), os.times().children_user
    subprocess.run([*command, "train-nuclei", TILES / "train", "--microns-per-pixel", "0.25"], check=True)
    print(
        f"Training: {time.perf_counter() - started:.0f} s, {os.times().children_user - used:.0f} CPU-seconds"
    )
    subprocess.run([*command, "weights", "nuclei", folder], check=True, capture_output=True)
    return NucleiNetwork(Weights((folder / WEIGHTS_FILE).read_bytes())).segment


def plain_measurements(rgb: np.ndarray, labels: np.ndarray) -> None:
    stain, families = color.rgb2hed(rgb)[..., 0].clip(0, 1), get_core_measurements()
    for family in ("sizeshape", "zernike", "feret", "intensity", "texture"):
        families[family](labels, stain)


def main() -> None:
    labelled = tiles("test")

    def per_megapixel(method: Segment) -> float:
        return seconds(lambda: [method(rgb, 0.25) for rgb, _ in labelled], 3) / len(labelled)

    report(
        "Default segmentation, per megapixel", per_megapixel(segment), "watershed", per_megapixel(watershed)
    )
    roi = np.vstack([np.hstack([rgb for rgb, _ in pair]) for pair in (labelled[:2], labelled[2:4])])
    stains, labels = Stains.estimate(roi), whole_nuclei(segment(roi, 0.25))
    ours = seconds(lambda: summarise(measure(roi, labels, stains), 0.25), 5)
    peer = seconds(lambda: plain_measurements(roi, labels), 3)
    report(f"Measuring {labels.max()} nuclei, with ROI features", ours, "cp-measure's own calls", peer)
    show("Watershed", watershed, labelled)
    show("Default", segment, labelled)
    with TemporaryDirectory() as folder:
        network = trained(Path(folder))
    show("Network", network, labelled)
    print(f"Network, per megapixel: {per_megapixel(network):.3f} s")
