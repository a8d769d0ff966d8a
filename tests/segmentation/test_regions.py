import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hccdata.errors import DataError, DefinitionError
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.segmentation.perturbation import perturbed
from hccdata.segmentation.regions import Region

GRID = Grid((24, 20, 9), (0.9, 1.3, 2.5))
POINTS = np.argwhere(np.ones(GRID.shape)) * GRID.spacing[::-1]


def sphere(centre_mm, radius_mm):
    return (np.linalg.norm(POINTS - centre_mm, axis=1) <= radius_mm).reshape(GRID.shape)


def within(target, width_mm):
    """By measuring every pair of voxels."""
    return (cdist(POINTS, POINTS[target.ravel()]).min(axis=1) <= width_mm + 1e-9).reshape(GRID.shape)


@pytest.mark.parametrize("centre", [(10, 13, 10), (0, 2, 20)], ids=["inside", "at the corner"])
@pytest.mark.parametrize("width", [2.5, 5])
@pytest.mark.parametrize("has_liver", [False, True])
def test_margins_are_in_millimetres_and_stay_in_the_liver(centre, width, has_liver):
    tumor = sphere(centre, 6.5)
    organ = (sphere((8, 8, 12), 11) if has_liver else True) & ~tumor
    lesion, liver = Mask.of(tumor, GRID), Mask.of(organ, GRID) if has_liver else None
    shell = within(tumor, width) & organ
    expected = {"shell": shell, "dilated": shell | tumor, "ring": shell | (tumor & within(~tumor, width))}
    for kind, voxels in expected.items():
        assert np.array_equal(Region.named(f"{kind}_{width}mm").of(lesion, liver).to_array(), voxels), kind


def test_a_margin_reaches_a_slice_whose_thickness_was_rounded_up():
    inside = np.zeros((3, 3, 3), bool)
    inside[1, 1, 1] = True
    lesion = Mask.of(inside, Grid((3, 3, 3), (9.0, 9.0, 5.0000005)))
    assert Region.named("shell_5mm").of(lesion).voxels == 2
    with pytest.raises(DataError, match="no voxel lies within 4 mm"):
        Region.named("shell_4mm").of(lesion)


def test_the_rest_of_the_liver_leaves_out_every_lesion():
    organ, one, other = sphere((10, 13, 10), 11), sphere((10, 8, 8), 4), sphere((10, 18, 14), 3)
    liver, lesion, satellite = (Mask.of(part, GRID) for part in (organ, one, other))
    assert np.array_equal(Region("liver").of(lesion, liver, [satellite]).to_array(), organ & ~one & ~other)
    assert np.array_equal(Mask.of(one | other, GRID).largest_part().to_array(), one)
    with pytest.raises(DataError, match="liver_mask"):
        Region("liver").of(lesion)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tumour", '"tumor"'),
        ("shell 3 mm", '"shell_3mm"'),
        ("ring_0mm", "above 0"),
        ("ring_5000mm", "at most 100"),
    ],
)
def test_a_wrong_name_is_refused(name, message):
    with pytest.raises(DefinitionError, match=message):
        Region.named(name)


def test_a_perturbed_mask_is_repeatable_and_about_as_close_as_a_second_reader():
    tumor = sphere((10, 13, 10), 8)
    lesion = Mask.of(tumor, GRID)
    others = [perturbed(lesion, seed).to_array() for seed in range(8)]
    assert np.array_equal(others[0], perturbed(lesion).to_array())
    assert len({other.tobytes() for other in others}) == 8
    assert all(0.75 < 2 * (other & tumor).sum() / (other.sum() + tumor.sum()) < 0.98 for other in others)


@pytest.mark.parametrize("radius", [0.5, 1.5, 99])
def test_perturbing_erases_no_lesion(radius):
    tumor = sphere((10, 13, 9), radius)
    assert all((perturbed(Mask.of(tumor, GRID), seed).to_array() & tumor).any() for seed in range(10))


def test_the_diameter_of_several_nodules_is_that_of_the_largest():
    inside = np.zeros(GRID.shape, bool)
    inside[2:5, 2, 2:9] = inside[3, -3, -5:] = True
    assert Mask.of(inside, GRID).diameter_mm == pytest.approx(6 * GRID.spacing[0])
