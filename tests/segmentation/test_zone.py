from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from benchmarks.edge_phantoms import dice, edge_phantom
from benchmarks.zone import accuracy, fails_unseen
from hccdata.digests import short_id
from hccdata.errors import DataError
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume
from hccdata.segmentation.regions import ZONE_VERSION, Region
from hccdata.segmentation.zone import zone_of_transition
from hccdata.workspace.zone import ZoneSettings
from tests.support import DATA, needs_data

GRID = Grid((100, 90, 7), (0.8, 0.8, 3.0))
Z, Y, X = np.indices(GRID.shape) * np.reshape(GRID.spacing[::-1], (3, 1, 1, 1))


def ball(radius_mm, x=40, y=36):
    return np.sqrt((Z - 9) ** 2 + (Y - y) ** 2 + (X - x) ** 2) < radius_mm


def scan(tissue, noise=5):
    blurred = ndimage.gaussian_filter(tissue.astype(float), (0, 1.2, 1.2))
    return Volume(blurred + np.random.default_rng(0).normal(0, noise, GRID.shape), GRID)


def zone_of(inside, **options):
    return zone_of_transition(scan(100 - 50 * inside), Mask.of(inside, GRID), **options)


def sides(zone):
    """How many parts the zone cuts its slice into."""
    return ndimage.label(~zone.to_array()[zone.largest_slice], np.ones((3, 3)))[1]


def test_the_zone_is_pinned_to_its_version():
    """If it changes on purpose, raise `ZONE_VERSION` with the digest."""
    phantom = edge_phantom(0)
    zone = zone_of_transition(phantom.volume, phantom.drawn())
    assert (ZONE_VERSION, short_id(np.argwhere(zone.to_array()).tolist())) == (1, "ef50a549e42a")


def test_width_follows_the_blur_wherever_the_contour_was_drawn():
    correlation, overlap = np.transpose([accuracy(seed, contrast=50, noise=10) for seed in range(500, 516)])
    assert correlation.mean() > 0.9
    assert overlap.min() > 0.8


def test_the_minima_alone_follow_a_clean_edge():
    assert accuracy(1, contrast=200, noise=1, settings=ZoneSettings(fit_bells=False))[0] > 0.9


def test_a_lesion_that_does_not_show_fails():
    assert np.mean([fails_unseen(seed) for seed in range(20)]) >= 0.9
    with pytest.raises(DataError, match=r"minima on 0% of the rays.*needs 40%"):
        zone_of_transition(Volume(np.full(GRID.shape, 80), GRID), Mask.of(ball(10), GRID))


def test_the_band_is_closed_and_lies_on_the_largest_slice_or_on_all():
    lesion = Mask.of(ball(8), GRID)
    one, every = (
        Region.named(name).of(lesion, volume=scan(100 - 50 * ball(8))) for name in ("zot", "zot_all_slices")
    )
    assert (one.box[0], every.box[0]) == (slice(3, 4), lesion.box[0])
    assert np.array_equal(one.to_array()[3], every.to_array()[3])
    assert sides(one) == 2
    assert one.ray_share > 0.9


def test_brightness_and_its_sign_do_not_matter():
    volume, lesion = scan(100 - 50 * ball(12)), Mask.of(ball(12), GRID)
    inverted = replace(volume, array=500 - 4 * volume.array)
    assert dice(zone_of_transition(volume, lesion), zone_of_transition(inverted, lesion)) > 0.99


@pytest.mark.parametrize("spacing", [(0.4, 0.4), (0.5, 1.2), (1.2, 0.5)])
def test_it_works_in_millimetres(spacing):
    def area_mm2(steps):
        phantom = edge_phantom(3, noise=0, spacing=steps, radius_mm=14)
        return zone_of_transition(phantom.volume, phantom.drawn()).voxels * np.prod(steps)

    assert area_mm2(spacing) == pytest.approx(area_mm2((0.8, 0.8)), rel=0.06)


@pytest.mark.parametrize(("lesion_hu", "beyond_hu"), [(50, -100), (150, -100), (50, -900)])
def test_the_livers_capsule_does_not_pull_the_zone_away(lesion_hu, beyond_hu):
    lesion, liver = Mask.of(ball(10), GRID), X < 53.5
    alone = np.where(ball(10), lesion_hu, 100)
    beside = zone_of_transition(scan(np.where(liver, alone, beyond_hu)), lesion, Mask.of(liver, GRID))
    assert dice(beside, zone_of_transition(scan(alone), lesion)) > 0.85
    assert sides(beside) == 2
    assert not (beside.to_array() & ~liver).any()


def test_each_piece_gets_a_band_and_a_hole_gets_none():
    assert sides(zone_of(ball(9, x=20) | ball(9, x=58))) == 3
    assert not (zone_of(ball(18) & ~ball(5)).to_array() & ball(9)).any()


def test_the_scans_edge_is_no_missing_border():
    zone = zone_of(ball(14, x=0))
    assert zone.ray_share > 0.85
    assert not (zone.to_array() & ball(8, x=0)).any()


@pytest.mark.parametrize("radius_mm", [0.5, 2.5])
def test_a_tiny_lesion_has_a_tiny_zone(radius_mm):
    inside = ball(radius_mm)
    zone = zone_of_transition(scan(100 - 50 * inside, noise=0), Mask.of(inside, GRID))
    assert not (zone.to_array() & ~ball(radius_mm + 4.5)).any()


def test_a_scan_with_gaps_is_refused():
    with pytest.raises(DataError, match="not numbers"):
        zone_of_transition(scan(np.where(ball(3), np.nan, 0)), Mask.of(ball(10), GRID))


@needs_data
@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("liver_ct/{}/lits_00", 2),
        ("liver_ct/{}/lits_04", 2),
        ("liver_ct/{}/lits_06", 2),
        ("sarcoma/CT/{}/STS_041", 1),
    ],
)
def test_real_zones_cover_the_drawn_border(name, label):
    volume, labels = (
        Volume.of(sitk.ReadImage(DATA / f"{name.format(folder)}.nii.gz")).canonical()
        for folder in ("images", "labels")
    )
    lesion = Mask.of(labels.array == label, volume.grid).largest_part()
    zone, drawn = (
        zone_of_transition(volume, lesion),
        ndimage.binary_fill_holes(lesion.to_array()[lesion.largest_slice]),
    )
    assert zone.to_array()[lesion.largest_slice][drawn & ~ndimage.binary_erosion(drawn)].mean() > 0.75
