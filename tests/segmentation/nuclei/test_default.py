import numpy as np
import pytest
from PIL import Image

import hccdata
from benchmarks import nuclei as benchmark
from hccdata.errors import DataError
from hccdata.segmentation.nuclei import segment
from hccdata.segmentation.nuclei.accuracy import agreement
from hccdata.segmentation.nuclei.stains import Stains
from tests.segmentation.nuclei.tissue import COLOURS, restained, tissue
from tests.support import needs_data

RGB, LABELS = tissue()


def test_finds_each_nucleus_once():
    found = hccdata.segmentation.nuclei.segment(RGB, 0.25)
    assert found.dtype == np.int32
    assert np.unique(found).tolist() == list(range(LABELS.max() + 1))
    assert agreement(LABELS, found)["aji"] > 0.85


def test_another_stain_gives_the_same_nuclei():
    assert agreement(segment(RGB, 0.25), segment(restained(), 0.25))["aji"] > 0.95


@pytest.mark.parametrize("side", [100, 200, 217, 700])
def test_labels_lie_on_the_pixels_given_at_any_resolution(side):
    rgb = np.array(Image.fromarray(RGB).resize((side, side), Image.Resampling.LANCZOS))
    labels = np.array(Image.fromarray(LABELS).resize((side, side), Image.Resampling.NEAREST))
    assert agreement(labels, segment(rgb, 100 / side))["f1"] > 0.95


def test_stains_are_recovered():
    stains = Stains.estimate(RGB)
    assert stains.white == pytest.approx((245, 242, 244), abs=2)
    for found, true in zip(stains[1:], COLOURS, strict=True):
        assert np.dot(found, true) / np.linalg.norm(found) / np.linalg.norm(true) > np.cos(np.radians(4))


def test_glass_and_unscanned_pixels_leave_the_stains_alone():
    pixels = RGB.reshape(-1, 3)
    padded = np.vstack([pixels, np.full_like(pixels, 255), np.zeros_like(pixels)])
    assert np.array(Stains.estimate(padded)) == pytest.approx(
        np.array(Stains.estimate(pixels)), rel=0.03, abs=0.03
    )


@pytest.mark.parametrize(
    "colour", [(255, 255, 255), (0, 0, 0), (240, 240, 240), (150, 150, 150), (230, 150, 200)]
)
@pytest.mark.parametrize("noise", [0, 4])
def test_a_picture_without_nuclei_has_none(colour, noise):
    rgb = np.random.default_rng(0).normal(colour, noise, (200, 300, 3)).clip(0, 255).astype(np.uint8)
    assert not segment(rgb, 0.5).any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (90, 2), (7, 7)])
def test_tiny_pictures(shape):
    assert segment(RGB[20:, 60:][: shape[0], : shape[1]], 0.25).shape == shape


def test_transparent_pixels_are_background():
    rgba = np.dstack([RGB, np.full(LABELS.shape, 255, np.uint8)])
    assert np.array_equal(segment(rgba, 0.25), segment(RGB, 0.25))
    rgba[200:, :, 3] = 0
    found = segment(rgba, 0.25)
    assert found[:200].any()
    assert not found[204:].any()


def test_grey_saved_as_rgb_is_read_by_its_darkness():
    grey = np.array(Image.fromarray(RGB).convert("L").convert("RGB"))
    assert agreement(LABELS, segment(grey, 0.25))["f1"] > 0.9


@pytest.mark.parametrize("picture", [RGB[..., 0], RGB / 255, RGB.astype(np.uint16), RGB[:0], RGB.T])
def test_other_pictures_are_refused(picture):
    with pytest.raises(DataError, match="give 8-bit RGB"):
        segment(picture, 0.25)


@pytest.mark.parametrize("microns", [0, -1, 40, 0.00025, float("nan")])
def test_an_incredible_pixel_size_is_refused(microns):
    with pytest.raises(DataError, match="pixel size"):
        segment(RGB, microns)


@needs_data
def test_real_tiles_are_segmented_as_well_as_by_watershed_under_any_stain_and_at_half_resolution():
    scores = benchmark.scores(segment, benchmark.tiles("test"))
    plain = scores.pop("as scanned")["aji"]
    assert plain > 0.558
    assert min(changed["aji"] for changed in scores.values()) > 0.9 * plain
