import io

import numpy as np
import pytest
from PIL import Image

from hccdata.errors import DataError
from hccdata.segmentation.nuclei.accuracy import agreement
from hccdata.segmentation.nuclei.labels import instances, whole_nuclei
from hccdata.segmentation.nuclei.overlay import overlay
from tests.segmentation.nuclei.tissue import tissue

RGB, LABELS = tissue()


def test_small_and_cut_nuclei_are_dropped_and_the_rest_renumbered():
    labels = np.zeros((60, 60), np.uint16)
    labels[2:10, 2:12], labels[20:28, 2:12], labels[40:50, 40:50] = 7, 3, 900
    labels[20, 2] = 0
    labels[:10, 30:40], labels[25:35, 50:] = 1, 2
    kept = whole_nuclei(labels)
    assert np.array_equal(kept, (labels == 7) + 2 * (labels == 900))


@pytest.mark.parametrize("mask", [LABELS > 0, (LABELS > 0) * 255.0, LABELS.astype(np.uint32) * 70_000_001])
def test_any_mask_becomes_the_same_instances(mask):
    assert agreement(LABELS, instances(mask))["aji"] == 1
    assert instances(mask).max() == LABELS.max()


@pytest.mark.parametrize("mask", [RGB, LABELS / 7, -LABELS])
def test_what_is_no_mask_is_refused(mask):
    with pytest.raises(DataError, match="whole numbers"):
        instances(mask)


def test_agreement_equals_its_definitions():
    found = np.roll(LABELS, (3, 5), (0, 1))
    found[found == 2], found[found == 5], found[:20, :20] = 1, 0, 99
    found[(found == 9) & (np.indices(found.shape)[0] % 2 == 0)] = 77
    others = {label: found == label for label in np.unique(found)[1:]}
    shared = union = matches = 0
    unused = set(others)
    for label in range(1, LABELS.max() + 1):
        own = label == LABELS
        jaccard = {
            other: (own & others[other]).sum() / (own | others[other]).sum()
            for other in set(found[own]) - {0}
        }
        best = max(jaccard, key=jaccard.get, default=None)
        shared, union = (
            shared + (own & others.get(best, False)).sum(),
            union + (own | others.get(best, False)).sum(),
        )
        matches += jaccard.get(best, 0) > 0.5
        unused.discard(best)
    assert agreement(LABELS, found) == pytest.approx(
        {
            "dice": 2 * np.logical_and(LABELS, found).sum() / ((LABELS > 0).sum() + (found > 0).sum()),
            "aji": shared / (union + sum(others[label].sum() for label in unused)),
            "f1": 2 * matches / (LABELS.max() + len(others)),
        }
    )
    assert agreement(LABELS, 0 * found)["aji"] == agreement(0 * LABELS, found)["aji"] == 0


def test_the_overlay_is_green_on_outlines_alone():
    def is_green(labels):
        picture = np.array(Image.open(io.BytesIO(overlay(RGB, labels))), int)
        return picture[..., 1] > picture[..., 0] + 60

    assert not is_green(0 * LABELS).any()
    rows, columns = np.nonzero(is_green(LABELS == 1)[:, :600])
    assert np.array([rows.mean(), columns.mean()]) / 1.5 == pytest.approx(
        np.argwhere(LABELS == 1).mean(0), abs=1.5
    )
