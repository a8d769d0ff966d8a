import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from hccdata.features.radiomics import extract
from hccdata.imaging.grid import Grid
from tests.features.radiomics.oracle import WITH_WAVELETS, disagreements, pyradiomics, quietly
from tests.support import DATA, needs_data

SCANS = [
    (path, path.parents[1] / "labels" / path.name) for path in sorted(DATA.glob("sarcoma/*/images/*"))
] + [
    (DATA / "pyradiomics" / f"{name}_image.nrrd", DATA / "pyradiomics" / f"{name}_label.nrrd")
    for name in ("brain1", "breast1")
]


def textured(seed, shape=(13, 21, 18), centre=(6, 10, 9), dtype=np.int16):
    random = np.random.default_rng(seed)
    grid = Grid(shape[::-1], (0.8, 0.9, 2.5))
    intensities = ndimage.gaussian_filter(random.normal(20, 400, shape), 0.8).astype(dtype)
    inside = (((np.indices(shape).T - centre) / (4, 7, 6)) ** 2).sum(axis=-1).T < 1
    return grid.image_of(intensities), grid.image_of(inside.astype(np.uint8))


@needs_data
@pytest.mark.parametrize(
    ("image", "mask"), SCANS, ids=[f"{image.parents[1].name}-{image.name}" for image, _ in SCANS]
)
def test_real_scans(image, mask):
    assert not disagreements(
        extract(image, mask, WITH_WAVELETS), pyradiomics(str(image), str(mask), WITH_WAVELETS)
    )


@needs_data
def test_real_scan_as_float32():
    image, mask = (sitk.ReadImage(path) for path in SCANS[-2])
    image = sitk.Cast(image, sitk.sitkFloat32) * 0.37
    assert not disagreements(
        extract(image, mask, WITH_WAVELETS), pyradiomics(image, mask, WITH_WAVELETS), 1e-4
    )


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64])
@pytest.mark.parametrize(
    "centre", [(6, 10, 9), (0, 1, 17), (12, 20, 0)], ids=["inside", "corner", "other corner"]
)
@pytest.mark.parametrize(
    "setting",
    [
        {"binWidth": 7.5},
        {"symmetricalGLCM": False},
        {"binCount": 16, "voxelArrayShift": 1000},
        {"preCrop": True, "wavelet": "db4"},
    ],
    ids=str,
)
def test_generated_scans(dtype, centre, setting):
    image, mask = textured(1, centre=centre, dtype=dtype)
    params = WITH_WAVELETS | {"setting": setting}
    relative = 1e-4 if dtype == np.float32 else 1e-6
    assert not disagreements(extract(image, mask, params), pyradiomics(image, mask, params), relative)


def test_a_flat_region():
    image, mask = textured(0)
    image = image * 0 + 40
    with pytest.warns(UserWarning, match="every intensity is 40"):
        ours = extract(image, mask)
    assert not disagreements(ours, pyradiomics(image, mask, {"setting": {"binWidth": 25}}), absolute=1e-9)
    assert ours["original_ngtdm_Coarseness"] == 1e6


def test_the_pyradiomics_engine_gives_pyradiomics_values():
    image, mask = textured(2)
    params = {
        "setting": {"normalize": True, "normalizeScale": 100},
        "imageType": {"LoG": {"sigma": [1.5]}, "Square": {}},
    }
    assert extract(image, mask, params | {"engine": "pyradiomics"}) == pyradiomics(image, mask, params)


@needs_data
@pytest.mark.parametrize(("image", "mask"), SCANS[5::20], ids=lambda path: path.name)
@pytest.mark.parametrize(
    "setting", [{}, {"normalize": True, "normalizeScale": 100, "binWidth": 10}], ids=["raw", "normalised"]
)
def test_real_scans_resampled_and_filtered(image, mask, setting):
    images = {"Original": {}, "LoG": {"sigma": [2.0, 5.0]}, "SquareRoot": {}, "Gradient": {}}
    params = {"setting": setting | {"resampledPixelSpacing": [3, 3, 3]}, "imageType": images}
    assert not disagreements(quietly(image, mask, params), pyradiomics(str(image), str(mask), params))


@pytest.mark.parametrize("is_symmetric", [True, False])
def test_hundreds_of_grey_levels(is_symmetric):
    image, mask = textured(3)
    params = {
        "setting": {"binWidth": 1, "symmetricalGLCM": is_symmetric, "force2D": True},
        "featureClass": {"glcm": ["MCC"]},
    }
    assert len(np.unique(sitk.GetArrayFromImage(image * sitk.Cast(mask, sitk.sitkInt16)))) > 250
    assert not disagreements(extract(image, mask, params), pyradiomics(image, mask, params))


def test_the_pyradiomics_engine_takes_pictures():
    image, mask = (one[:, :, 6] for one in textured(2))
    params = {"setting": {"resampledPixelSpacing": [1, 1]}, "imageType": {"Wavelet": {}}}
    assert extract(image, mask, params | {"engine": "pyradiomics"}) == pyradiomics(image, mask, params)
