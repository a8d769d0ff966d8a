import numpy as np
import pytest

import hccdata
from hccdata.digests import short_id
from hccdata.errors import DataError, DefinitionError
from hccdata.features.radiomics import extract
from hccdata.features.radiomics.extractor import Radiomics
from hccdata.features.radiomics.params import Params
from tests.features.radiomics.oracle import WITH_WAVELETS
from tests.support import GRID, ball

INTENSITIES = (np.arange(np.prod(GRID.shape)) ** 2 % 397).reshape(GRID.shape).astype(np.int16)
IMAGE, MASK = GRID.image_of(INTENSITIES), GRID.image_of(ball())


def test_output_is_pinned_to_the_algorithm_version():
    """If the numbers change on purpose, raise `algorithm_version` with the digest."""
    values = hccdata.features.radiomics.extract(IMAGE, MASK, WITH_WAVELETS)
    digest = short_id({name: f"{value:.5g}" for name, value in values.items()})
    assert (Radiomics.algorithm_version, digest) == (1, "ab336f76b7e1")


def test_declared_columns_are_the_computed_ones():
    columns = Radiomics(Params.model_validate(WITH_WAVELETS)).columns()
    assert {column.name for column in columns} == extract(IMAGE, MASK, WITH_WAVELETS).keys()
    assert len(columns) == 851
    assert {column.name: column.unit for column in columns}["original_shape_SurfaceArea"] == "mm²"


def test_a_parameter_file_chooses_features(tmp_path):
    file = tmp_path / "params.yaml"
    file.write_text("imageType:\n  Original:\nfeatureClass:\n  firstorder: [Mean, StandardDeviation]\n")
    inside = INTENSITIES[ball() > 0]
    assert extract(IMAGE, MASK, file) == pytest.approx(
        {"original_firstorder_Mean": inside.mean(), "original_firstorder_StandardDeviation": inside.std()}
    )


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"setting": {"binwidth": 5}}, 'setting.binwidth: unknown key. Did you mean "binWidth"'),
        ({"featureClass": {"glcm": ["Contrst"]}}, 'Did you mean "Contrast"'),
        ({"imageType": {"LBP3D": {}}}, "engine: pyradiomics"),
        ({"setting": {"binWidth": 0}}, "greater than 0"),
    ],
)
def test_wrong_parameters_are_refused(params, message):
    with pytest.raises(DefinitionError, match=message):
        extract(IMAGE, MASK, params)


def test_unusable_regions_are_refused():
    with pytest.raises(DataError, match="single voxel"):
        extract(IMAGE, GRID.image_of(ball(0.5)))
    with pytest.raises(DataError, match="NaN"):
        extract(GRID.image_of(np.where(INTENSITIES > 300, np.nan, INTENSITIES)), MASK)
    with pytest.raises(DataError, match="binWidth"):
        extract(IMAGE, MASK, {"setting": {"binWidth": 1e-6}})
