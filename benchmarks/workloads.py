"""Scans for the radiomics benchmarks. The synthetic ones are textured int16 volumes with an irregular lesion."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from hccdata.features.radiomics.catalog import FEATURES
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.segmentation.margins import ring, shell

SARCOMA = Path(__file__).parents[2] / "shared" / "data" / "sarcoma"


@dataclass(frozen=True)
class Workload:
    image: sitk.Image
    masks: list[sitk.Image]
    params: dict[str, Any]


def scan(grid: Grid, lesion_mm: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Intensities and the lesion in them."""
    random = np.random.default_rng(seed)
    z, y, x = np.meshgrid(
        *(
            (np.arange(n, dtype=np.float32) - n * 0.45) * mm
            for n, mm in zip(grid.shape, grid.spacing[::-1], strict=True)
        ),
        indexing="ij",
        sparse=True,
    )
    wave, phases = 6 / lesion_mm, random.uniform(0, 6, 3).tolist()
    lobes = np.sin(x * wave + phases[0]) * np.sin(y * wave + phases[1]) * np.sin(z * wave + phases[2])
    lesion = np.sqrt(x * x + y * y + z * z) < lesion_mm / 2 * (1 + 0.25 * lobes)
    noise = random.standard_normal(grid.shape, np.float32)
    texture = ndimage.gaussian_filter(noise, [2 / mm for mm in grid.spacing[::-1]])
    return (60 + 40 * lesion + 45 * texture / texture.std() + 15 * noise).astype(np.int16), lesion


def _wavelet_params() -> dict[str, Any]:
    classes: dict[str, list[str]] = {name: [] for name in ("shape", "firstorder", "glrlm", "glszm", "gldm")}
    classes["glcm"] = [name for name in FEATURES["glcm"] if name not in ("MCC", "SumAverage")]
    return {
        "setting": {"binWidth": 25},
        "imageType": {"Original": {}, "Wavelet": {}},
        "featureClass": classes,
    }


def ct(seed: int = 0) -> Workload:
    """788 features of a 5 cm lesion, from the original image and eight wavelet bands."""
    grid = Grid((512, 512, 48), (0.7, 0.7, 5.0))
    intensities, lesion = scan(grid, 50, seed)
    return Workload(grid.image_of(intensities), [grid.image_of(lesion.view(np.uint8))], _wavelet_params())


def _every_class(setting: dict[str, Any]) -> dict[str, Any]:
    """1,316 features: the original image, five Laplacians of Gaussian and eight wavelet bands."""
    classes: dict[str, list[str]] = {name: [] for name in FEATURES if name != "shape2D"}
    image_types = {"Original": {}, "LoG": {"sigma": [1.0, 2.0, 3.0, 4.0, 5.0]}, "Wavelet": {}}
    return {"setting": {"binWidth": 25} | setting, "imageType": image_types, "featureClass": classes}


def mri(seed: int = 0) -> Workload:
    """A 2.5 cm lesion, its 5 mm shell and its 5 + 5 mm ring, each resampled to 1 mm."""
    grid = Grid((320, 260, 72), (1.19, 1.19, 3.0))
    intensities, inside = scan(grid, 25, seed)
    lesion = Mask.of(inside, grid)
    regions = [lesion, shell(lesion, 5), ring(lesion, 5)]
    masks = [grid.image_of(region.to_array().view(np.uint8)) for region in regions]
    return Workload(grid.image_of(intensities), masks, _every_class({"resampledPixelSpacing": [1, 1, 1]}))


def large(seed: int = 0) -> Workload:
    """An 11 cm lesion at 1 mm."""
    grid = Grid((256, 256, 160), (1.0, 1.0, 1.0))
    intensities, lesion = scan(grid, 110, seed)
    return Workload(grid.image_of(intensities), [grid.image_of(lesion.view(np.uint8))], _every_class({}))


def sarcoma() -> list[Workload]:
    """Real CT and MR volumes with the CT workload's features, where the public test data is beside the repository."""
    return [
        Workload(
            sitk.ReadImage(path), [sitk.ReadImage(path.parents[1] / "labels" / path.name)], _wavelet_params()
        )
        for path in sorted(SARCOMA.glob("*/images/*.nii.gz"))
    ]


def with_precrop(params: dict[str, Any]) -> dict[str, Any]:
    """pyradiomics at its fastest: cropping first, and without diagnostic columns."""
    return params | {"setting": params["setting"] | {"preCrop": True, "additionalInfo": False}}
