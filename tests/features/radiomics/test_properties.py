"""Seeded cases that vary the settings, the geometry, the pixel type and the mask, each against pyradiomics."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from hccdata.errors import DataError
from hccdata.imaging.grid import Grid
from tests.features.radiomics.oracle import disagreements, pyradiomics, quietly

MASKS = ("blob", "ragged", "scattered", "hollow", "slice", "line", "few", "whole")
IMAGE_TYPES = ("Original", "Wavelet", "LoG", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient")


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def a_mask(random, kind, shape):
    centre = random.uniform(0, 1, 3) * shape
    radii = (((np.indices(shape).T - centre) / random.uniform(2.5, 7, 3)) ** 2).sum(axis=-1).T
    inside = {
        "ragged": (radii < 1) & (random.random(shape) < 0.6),
        "scattered": random.random(shape) < 0.02,
        "hollow": (radii < 1.2) & (radii > 0.4),
        "few": radii <= np.sort(radii, axis=None)[random.integers(0, 6)],
        "whole": radii < radii.max(),
    }.get(kind, radii < 1)
    for axis in random.permutation(3)[: {"slice": 1, "line": 2}.get(kind, 0)]:
        inside &= np.indices(shape)[axis] == int(centre[axis])
    return inside.astype(np.uint8)


def a_scan(random, kind):
    shape = tuple(random.integers(6, 17, 3).tolist())
    spacing = pick(
        random, (1.0, 1.0, 1.0), (1.0, 1.0, 3.0), (0.7, 0.7, 2.5), tuple(random.uniform(0.6, 2.5, 3))
    )
    turn = pick(random, np.eye(3), np.diag([-1.0, -1, 1]), Rotation.random(random_state=random).as_matrix())
    grid = Grid(shape[::-1], spacing, tuple(random.normal(0, 100, 3)), tuple(turn.ravel()))
    pixel_type = pick(random, np.int16, np.int16, np.uint16, np.int32, np.float32, np.float64)
    intensities = ndimage.gaussian_filter(random.normal(30, 300, shape), 0.7)
    intensities = np.abs(intensities) if pixel_type == np.uint16 else intensities
    return grid.image_of(intensities.astype(pixel_type)), grid.image_of(a_mask(random, kind, shape))


def some_params(random):
    options = [
        {"binWidth": pick(random, 7.5, 10.0, 60.0)},
        {"binCount": pick(random, 1, 8, 30)},
        {"normalize": True, "normalizeScale": 100} | pick(random, {}, {"removeOutliers": 2.0}),
        {
            "resampledPixelSpacing": pick(random, [1, 1, 1], [2, 2, 2], [1.3, 1.3, 0]),
            "interpolator": pick(
                random, "sitkBSpline", "sitkGaussian", "sitkLinear", 1, "sitkLanczosWindowedSinc", None
            ),
        },
        {"resampledPixelSpacing": pick(random, [1, 1, 1], [0.9, 1.1, 1.7])},
        {"preCrop": True, "padDistance": pick(random, 0, 2, 10)},
        {"resegmentShape": pick(random, True, False)}
        | pick(
            random,
            {"resegmentRange": [-50, 150]},
            {"resegmentRange": [0.1], "resegmentMode": "relative"},
            {"resegmentRange": [1.5, -1.5], "resegmentMode": "sigma"},
        ),
        {"force2D": True, "force2Ddimension": pick(random, 0, 0, 1, 2)},
        {"distances": pick(random, [2], [1, 2], [1, 3])},
        {"weightingNorm": pick(random, "euclidean", "manhattan", "infinity", "no_weighting")},
        {"symmetricalGLCM": False},
        {"gldm_a": pick(random, 1, 3)},
        {"voxelArrayShift": 300, "gradientUseSpacing": False},
        {
            "wavelet": pick(random, "haar", "db2", "bior1.3"),
            "level": pick(random, 1, 2),
            "start_level": pick(random, 0, 1),
        },
        {"minimumROISize": 4},
    ]
    setting = {"minimumROIDimensions": pick(random, 1, 1, 2)}
    for option in options:
        setting |= option if random.random() < 0.25 else {}
    image_types = {name: {} for name in random.choice(IMAGE_TYPES, 2, replace=False).tolist()}
    if "LoG" in image_types:
        image_types["LoG"] = {"sigma": pick(random, [1, 2], [0.5, 3.0], [9.5]), "binWidth": 10.0}
    classes = dict.fromkeys(["shape", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm"])
    return {"setting": setting, "imageType": image_types, "featureClass": classes}


def is_undefined(name, theirs, params):
    """Where pyradiomics' number is an accident, as docs/radiomics.md lists."""
    image, family, feature = name.split("_")
    probe = {"glcm": "Contrast", "glrlm": "RunPercentage"}.get(family)
    is_lopsided = not params["setting"].get("symmetricalGLCM", True) and feature in ("Correlation", "Imc2")
    return is_lopsided or (probe and np.isnan(theirs[f"{image}_{family}_{probe}"]))


def compare(image, mask, params):
    try:
        theirs = pyradiomics(image, mask, params)
    except ValueError:
        with pytest.raises(DataError):
            quietly(image, mask, params)
    except RuntimeError:  # It fails on a region too small to have a neighbour at the chosen distance.
        assert all(np.isnan(value) for name, value in quietly(image, mask, params).items() if "glcm" in name)
    else:
        differing = disagreements(quietly(image, mask, params), theirs, 1e-5, 1e-7)
        assert not {name: pair for name, pair in differing.items() if not is_undefined(name, theirs, params)}


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("kind", MASKS)
def test_volumes(kind, seed):
    random = np.random.default_rng([MASKS.index(kind), seed])
    compare(*a_scan(random, kind), some_params(random))


@pytest.mark.parametrize("seed", range(30))
def test_pictures(seed):
    random = np.random.default_rng(seed)
    image, _ = a_scan(random, "whole")
    inside = a_mask(random, pick(random, "blob", "ragged", "hollow"), image.GetSize()[::-1])
    layer = int(inside.sum(axis=(1, 2)).argmax())
    grid = Grid(image.GetSize(), image.GetSpacing())
    image.SetDirection(grid.direction)
    image.SetOrigin(grid.origin)
    params = some_params(random)
    params["featureClass"]["shape2D"] = None
    params["setting"].pop("force2D", None)
    if "resampledPixelSpacing" in params["setting"]:
        params["setting"]["resampledPixelSpacing"].pop()
    compare(image[:, :, layer], grid.image_of(inside)[:, :, layer], params)


@pytest.mark.parametrize("axis", range(3))
def test_the_outline_of_one_slice(axis):
    random = np.random.default_rng(axis)
    grid = Grid((9, 10, 11), (0.7, 1.1, 2.5))
    inside = (random.random(grid.shape) < 0.6) & (np.indices(grid.shape)[axis] == 4)
    image, mask = grid.image_of(random.normal(0, 99, grid.shape)), grid.image_of(inside.astype(np.uint8))
    params = {"setting": {"force2D": True, "force2Ddimension": axis}}
    plane = tuple(4 if other == axis else slice(None) for other in (2, 1, 0))
    theirs = pyradiomics(image[plane], mask[plane], {"featureClass": {"shape2D": None}})
    ours = quietly(image, mask, params)
    assert not disagreements({name: ours[name] for name in ours if "shape2D" in name}, theirs)
