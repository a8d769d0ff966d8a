import numpy as np
import polars as pl
import pytest
from cp_measure.core import measureobjectintensity, measureobjectsizeshape, measuretexture

from benchmarks import nuclei as benchmark
from hccdata.features.nuclei import catalog
from hccdata.features.nuclei.measurements import measure
from hccdata.features.nuclei.roi import summarise
from hccdata.segmentation.nuclei import segment
from hccdata.segmentation.nuclei.labels import instances, whole_nuclei
from hccdata.segmentation.nuclei.stains import Stains
from tests.segmentation.nuclei.tissue import restained, tissue
from tests.support import needs_data

RGB, LABELS = tissue()
NAMES = [column.name for column in catalog.NUCLEUS_COLUMNS]


def measured(rgb, labels):
    return measure(rgb, labels, Stains.estimate(rgb))


def test_there_are_81_described_measurements_and_a_position():
    assert len(set(NAMES)) == 81
    assert measured(RGB, LABELS).columns == ["nucleus", "x_um", "y_um", *NAMES]
    assert measured(RGB, 0 * LABELS).schema == measured(RGB, LABELS).schema


def test_lengths_are_in_microns():
    labels = np.zeros_like(LABELS)
    labels[40:60, 100:140] = 1
    row = measured(RGB, labels).row(0, named=True)
    assert (row["x_um"], row["y_um"], row["AreaShape_Area"], row["AreaShape_MaximumRadius"]) == (
        30,
        12.5,
        50,
        2.5,
    )


def test_values_equal_those_of_cp_measures_numpy_back_end():
    # Bites out of the nuclei make them concave.
    labels = whole_nuclei(instances(LABELS * (np.roll(LABELS, (13, 9), (0, 1)) == 0)))
    stain = Stains.estimate(RGB).amount(RGB, haematoxylin=1).clip(0).astype(float)
    shape = measureobjectsizeshape.get_sizeshape(labels, None)
    shape |= measureobjectsizeshape.get_feret(labels, None) | measureobjectsizeshape.get_zernike(labels, None)
    expected = {f"AreaShape_{name}": values for name, values in shape.items()}
    expected |= measureobjectintensity.get_intensity(labels, stain)
    for step in (2, 4):
        levels = (1 + np.minimum(stain * 20, 31)).astype(np.uint8)
        texture = measuretexture.get_texture(labels, levels, step, empty_pair_policy="zero")
        for name in catalog.HARALICK:
            directions = [texture[f"{name}_{step}_0{direction}_256"] for direction in range(4)]
            expected[f"Texture_{name}_{step}"] = np.mean(directions, axis=0)
    table = measured(RGB, labels)
    assert table["AreaShape_Solidity"].min() < 0.9
    for name, _, unit, _ in catalog.NUCLEUS_COLUMNS:
        in_pixels = table[name].to_numpy() * {"µm": 4, "µm²": 16}.get(unit, 1)
        assert in_pixels == pytest.approx(expected[name], rel=1e-4, abs=1e-6), name


def shifts(first, second):
    """How far each measurement's mean moves, in its standard deviations over nuclei."""
    return np.abs(((first[NAMES].mean() - second[NAMES].mean()) / first[NAMES].std()).to_numpy())


def test_staining_does_not_drive_the_measurements():
    own = measured(RGB, LABELS)
    assert shifts(own, measured(restained(), LABELS)).max() < 0.3
    assert shifts(own, measure(restained(), LABELS, Stains.estimate(RGB))).max() > 2


@needs_data
def test_staining_does_not_drive_the_measurements_of_real_tiles():
    for rgb, labels in benchmark.tiles("train")[::2]:
        kept = whole_nuclei(instances(labels))
        assert shifts(measured(rgb, kept), measured(benchmark.faded(rgb), kept)).max() < 0.3


def test_output_is_pinned_to_the_algorithm_version():
    """If the numbers change on purpose, raise `ALGORITHM_VERSION` with them."""
    table = measured(RGB, whole_nuclei(segment(RGB, 0.25)))
    sizes = [
        np.log1p(np.abs(values.to_numpy())).sum() for values in (table, pl.DataFrame(summarise(table, 0.01)))
    ]
    assert (catalog.ALGORITHM_VERSION, len(table), sizes) == (
        1,
        56,
        pytest.approx([4652.55, 849.26], rel=2e-4),
    )
