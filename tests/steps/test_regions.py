import numpy as np
import pytest

from tests.support import FIRST_ORDER, GRID, write_image


def block(*spans):
    inside = np.zeros(GRID.shape, np.uint8)
    inside[tuple(slice(*span) for span in spans)] = 1
    return inside


LARGE, SPECK, SMALL = (
    block((2, 6), (2, 8), (2, 8)),
    block((8, 10), (0, 2), (0, 2)),
    block((3, 5), (9, 12), (10, 14)),
)
LIVER = block((1, 8), (1, 13), (1, 15))


@pytest.fixture
def project(project):
    """Patient A has two lesions, the larger in two parts, and a liver mask. B has neither."""
    scan = np.random.default_rng(0).normal(100, 40, GRID.shape).astype(np.int16)
    for name, array in {
        "scan": scan,
        "other": scan + 1,
        "two": LARGE | SPECK,
        "one": SMALL,
        "liver": LIVER,
    }.items():
        write_image(project.root / f"{name}.nii.gz", array)
    project.write(
        "images.csv",
        """\
        patient_id,image,mask,lesion,liver_mask
        A,scan.nii.gz,one.nii.gz,1,liver.nii.gz
        A,scan.nii.gz,two.nii.gz,2,liver.nii.gz
        B,other.nii.gz,one.nii.gz,1,
        """,
    )
    project.write("cohorts/main.yaml", "images: [images.csv]")
    return project


def voxels(project, keys):
    found = project.rows(f"select {keys}, original_shape_VoxelVolume from features.set order by all")
    return [(*row, volume and round(volume / GRID.voxel_mm3)) for *row, volume in found]


def test_a_region_that_is_empty_loses_no_other(project):
    project.write("features/set.yaml", FIRST_ORDER + "regions: [tumor, liver]")
    project.run()
    rest = (LIVER & ~LARGE & ~SMALL).sum()
    assert voxels(project, "patient_id, lesion, region") == [
        ("A", "1", "liver", rest),
        ("A", "1", "tumor", SMALL.sum()),
        ("A", "2", "liver", rest),
        ("A", "2", "tumor", LARGE.sum() + SPECK.sum()),
        ("B", "1", "liver", None),
        ("B", "1", "tumor", SMALL.sum()),
    ]
    [(patient, message)] = project.rows(
        "select patient_id, message from notices where kind = 'doubtful features'"
    )
    assert patient == "B" and "liver of lesion 1: it has no values, because there is no liver mask" in message


def test_a_lesion_without_any_region_is_a_failure(project):
    project.write("features/set.yaml", FIRST_ORDER + "regions: [liver]")
    project.run()
    assert project.rows("select patient_id from failures where message like '%no liver mask%'") == [("B",)]


def test_the_largest_lesion_alone(project):
    project.write("features/set.yaml", FIRST_ORDER + "lesions: largest")
    project.run()
    assert voxels(project, "patient_id, lesion") == [("A", "2", LARGE.sum()), ("B", "1", SMALL.sum())]


def test_the_perturbed_reader_adds_rows_and_recomputes_none(project):
    project.write("features/set.yaml", FIRST_ORDER)
    project.run()
    drawn = voxels(project, "patient_id, lesion")
    project.write("features/set.yaml", FIRST_ORDER + "perturbed_reader: true")
    project.run()
    assert project.rows("select computed, reused from snapshots where name = 'set' order by created_at")[
        -1
    ] == (3, 3)
    both = voxels(project, "reader, patient_id, lesion")
    assert [row[1:] for row in both if row[0] is None] == drawn
    moved = [row[1:] for row in both if row[0] == "perturbed"]
    assert [row[:2] for row in moved] == [row[:2] for row in drawn] and moved != drawn


def test_run_reports_an_unsuitable_bin_width_each_time_and_keeps_the_values(project):
    project.write("features/set.yaml", "extractor: radiomics\nparams: {setting: {binWidth: 2000}}")
    for _ in range(2):
        done = project.cli("run", "main")
        assert done.status == 0 and "binWidth 2000 leaves one or two grey levels" in done.out
    assert project.one("select count(original_glcm_Contrast) from features.set") == 3
