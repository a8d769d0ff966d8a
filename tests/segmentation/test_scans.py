from itertools import permutations

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from monai import metrics
from sklearn.metrics import accuracy_score, cohen_kappa_score, f1_score, jaccard_score

from hccdata.errors import DataError
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume
from hccdata.segmentation.scans.agreement import agreement
from hccdata.segmentation.scans.lesion_ids import Found, lesion_ids
from hccdata.segmentation.scans.outlines import Outlines
from hccdata.segmentation.scans.painted_lesions import painted_copies
from hccdata.segmentation.scans.preparation import Preparation
from hccdata.segmentation.scans.resampling import Resampling
from hccdata.segmentation.scans.segmenting import segment
from hccdata.segmentation.unet.example import Example
from hccdata.segmentation.unet.weights import Design
from hccdata.workspace.segmenter import segmenter_of

GRID = Grid((70, 60, 24), (1.5, 1.5, 3.0))
PAPER = segmenter_of({"train_on": "any", "configuration": "paper"}, "paper.yaml")
DESIGN = Design(
    network=PAPER.network,
    inputs=1,
    structures=["liver", "lesion"],
    preparation={"modality": "CT", "spacing_mm": [2.1, 2.4, 3], "window": [0, 100]},
)


def sphere(centre_mm, radius_mm):
    points = np.moveaxis(np.indices(GRID.shape)[::-1], 0, -1) * GRID.spacing
    return np.linalg.norm(points - centre_mm, axis=-1) <= radius_mm


def mask(centre_mm, radius_mm):
    return Mask.of(sphere(centre_mm, radius_mm), GRID)


def by_brightness(picture):
    """In place of a network: a liver is 100 and a lesion 200."""
    return np.concatenate([np.sinh(picture) - 0.5, np.sinh(picture) - 1.5]) * 8


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def test_the_papers_network_has_its_size():
    assert sum(one.numel() for one in DESIGN.build().parameters()) == pytest.approx(4_117_570, rel=0.005)


@pytest.mark.parametrize("shape", [(5, 9), (30, 41)])
def test_resampling_is_torchs(shape):
    values = np.random.default_rng(0).normal(size=(3, 17, 20))
    expected = torch.nn.functional.interpolate(
        torch.tensor(values)[None], shape, mode="bilinear", antialias=True
    )
    np.testing.assert_allclose(Resampling(values.shape, (3, *shape)).of(values), expected[0], atol=1e-5)


@pytest.mark.parametrize("orientation", ["".join(order) for order in permutations("RPI")] + ["LPS"])
def test_masks_return_on_the_scans_own_grid_split_and_without_specks(orientation):
    liver, large, small = sphere((45, 40, 33), 30), sphere((35, 35, 30), 11), sphere((60, 45, 39), 7)
    speck, elsewhere = sphere((45, 60, 33), 3.5), sphere((94, 78, 15), 7)

    def turned(array):
        return Volume.of(sitk.DICOMOrient(GRID.image_of(array.astype(np.int16)), orientation))

    scan = turned(100 * liver + 100 * (large | small | speck) + 200 * elsewhere)
    found = segment(scan, DESIGN, by_brightness, smallest_lesion_ml=0.5)
    assert found.liver.grid == scan.grid
    for one, expected in zip([found.liver, *found.lesions], [liver, large, small], strict=True):
        assert dice(one.to_array(), turned(expected).array > 0) > 0.93


def test_nothing_is_found_in_the_air():
    body = sphere((45, 40, 33), 30)
    scan = Volume(np.where(body, 100, -1000).astype(np.int16), GRID)
    found = segment(scan, DESIGN, lambda picture: np.full((2, *picture.shape[1:]), 9.0), 0.1)
    assert dice(found.liver.to_array(), body) > 0.93


def test_a_blank_scan_is_refused():
    with pytest.raises(DataError, match="same value"):
        segment(Volume(np.zeros(GRID.shape, np.int16), GRID), DESIGN, by_brightness, 0.1)


def test_agreement_is_scikit_learns_and_monais():
    manual = Outlines(None, [Mask.of(sphere((30, 30, 30), 14) | sphere((80, 70, 30), 6), GRID)])
    automatic = Outlines(None, [mask((33, 28, 30), 12), mask((80, 20, 50), 5)])
    measured = agreement(manual, automatic, "lesion")
    drawn, found = (one.whole("lesion").to_array() for one in (manual, automatic))
    flat, tensors = (drawn.ravel(), found.ravel()), [torch.tensor(one)[None, None] for one in (found, drawn)]
    shared = {"include_background": True, "spacing": GRID.spacing[::-1]}
    assert measured == pytest.approx(
        {
            "dice": f1_score(*flat),
            "mean_iou": jaccard_score(*flat, average="macro"),
            "accuracy": accuracy_score(*flat),
            "kappa": cohen_kappa_score(*flat),
            "surface_distance_mm": metrics.compute_average_surface_distance(
                *tensors, symmetric=True, **shared
            ).item(),
            "hausdorff_95_mm": metrics.compute_hausdorff_distance(*tensors, percentile=95, **shared).item(),
            "lesions": 2,
            "detected": 1,
            "false_positives": 1,
        },
        rel=1e-4,
    )
    missed = agreement(manual, Outlines(None, []), "lesion")
    assert (missed["dice"], missed["detected"], missed.get("surface_distance_mm")) == (0, 0, None)
    assert agreement(manual, automatic, "liver") is None


def test_a_lesion_keeps_its_id_across_phases_and_readers():
    found = [
        Found("arterial", mask((30, 30, 30), 12)),
        Found("arterial", mask((80, 60, 30), 4)),
        Found("arterial", mask((20, 75, 50), 8)),
        Found("portal", mask((80, 60, 39), 4)),  # Breathing has moved it clear of where it was.
        Found("portal", mask((31, 30, 33), 11)),
        Found("portal", mask((46, 30, 33), 3)),
    ]
    assert lesion_ids(found, {}, []) == ["auto1", "auto3", "auto2", "auto3", "auto1", "auto4"]
    manual = {"portal": [("S7", mask((33, 30, 33), 14))]}
    assert lesion_ids(found, manual, ["S7", "auto1"]) == ["S7", "auto3", "auto2", "auto3", "S7", "auto4"]


def test_painted_lesions_lie_in_the_liver_and_change_nothing_else():
    liver = sphere((45, 40, 33), 30)
    picture = np.random.default_rng(0).normal(size=(1, *GRID.shape))
    outlined, unknown = Example.of(picture, [liver, np.zeros_like(liver)]), Example.of(picture, [liver, None])
    ct, mr = (Preparation(modality=modality, spacing_mm=GRID.spacing) for modality in ("CT", "MR"))
    copy, of_unknown = painted_copies([outlined, unknown], ["liver", "lesion"], ct, 2, seed=0)
    is_changed = np.abs(copy.picture[0] - outlined.picture[0]) > 0.02
    assert is_changed.any()
    assert copy.targets[1][is_changed].all()
    assert not copy.targets[1][~liver].any()
    assert of_unknown.is_outlined.tolist() == [True, False]
    [dimmed] = painted_copies([outlined], ["liver", "lesion"], mr, 1, seed=0)
    is_changed = np.abs(dimmed.picture[0] - outlined.picture[0]) > 0.02
    assert is_changed[liver].mean() > 0.9
    assert not is_changed[~liver].any()
