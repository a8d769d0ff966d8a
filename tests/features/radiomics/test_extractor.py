import subprocess
import sys
from typing import get_args

import numpy as np
import pytest

import hccdata
from hccdata.digests import short_id
from hccdata.errors import DataError, DefinitionError
from hccdata.features.radiomics import extract
from hccdata.features.radiomics.extractor import Radiomics
from hccdata.features.radiomics.params import ImageType, Params
from tests.features.radiomics.oracle import WITH_WAVELETS
from tests.support import GRID, REPOSITORY, ball

INTENSITIES = (np.arange(np.prod(GRID.shape)) ** 2 % 397).reshape(GRID.shape).astype(np.int16)
IMAGE, MASK = GRID.image_of(INTENSITIES), GRID.image_of(ball())


def test_output_is_pinned_to_the_algorithm_version():
    """If the numbers change on purpose, raise `algorithm_version` with the digest."""
    images = {name: {"sigma": [2.0]} for name in get_args(ImageType) if not name.startswith("LBP")}
    params = {"setting": {"resampledPixelSpacing": [0.9, 0.9, 0.9]}, "imageType": images}
    values = hccdata.features.radiomics.extract(IMAGE, MASK, params)
    digest = short_id({name: f"{value:.5g}" for name, value in values.items()})
    assert (Radiomics.algorithm_version, digest) == (1, "4064ef9eeccb")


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
        ({"setting": {"distances": [40]}}, "distances over 10. Add .engine: pyradiomics"),
        ({"imageType": {"Wavelet": {"wavelet": "db20", "level": 9}}}, "engine: pyradiomics"),
        ({"imageType": {"Original": {"normalize": True}}}, 'Move it under "setting"'),
        ({"setting": {"interpolator": "sitkBspline"}}, 'Did you mean "sitkBSpline"'),
        ({"setting": {"resegmentRange": [1, 2, 3]}}, "at most 2"),
        ({"featureClass": {"glcm": ["Homogeneity1"]}}, "equals Id"),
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


def test_sigmas_name_their_columns_as_they_were_typed(tmp_path):
    file = tmp_path / "params.yaml"
    file.write_text("imageType: {LoG: {sigma: [1, 2.0, 2.50, 3.00, 1]}}\nfeatureClass: {firstorder: [Mean]}")
    names = [f"log-sigma-{sigma}-mm-3D_firstorder_Mean" for sigma in ("1", "2-0", "2-5", "3-0")]
    assert list(extract(IMAGE, MASK, file)) == names
    whole, decimal = (
        Radiomics(Params.model_validate({"imageType": {"LoG": {"sigma": [one]}}})) for one in (1, 1.0)
    )
    assert short_id(whole.identity()) != short_id(decimal.identity())


def test_an_interpolator_may_be_a_number():
    by_number, by_name = (
        extract(IMAGE, MASK, {"setting": {"resampledPixelSpacing": [1, 1, 1], "interpolator": one}})
        for one in (2, "sitkLinear")
    )
    assert by_number == by_name


def test_a_mask_may_fill_the_image():
    values = extract(IMAGE, GRID.image_of(np.ones(GRID.shape, np.uint8)))
    assert values["original_firstorder_Mean"] == pytest.approx(INTENSITIES.mean())


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"setting": {"binWidth": 300}}, "one or two grey levels .* about 6.2 would give 64"),
        ({"imageType": {"LoG": {"sigma": [30]}}}, "log-sigma-30-mm-3D is left out"),
        ({"imageType": {"LoG": {}}}, "it has no sigma"),
        ({"setting": {"resampledPixelSpacing": [2, 2, 2], "interpolator": None}}, "nothing is resampled"),
        ({"featureClass": {"shape2D": None}}, "single slice"),
    ],
)
def test_what_is_doubtful_or_left_out_is_said(params, message):
    with pytest.warns(UserWarning, match=message):
        extract(IMAGE, MASK, params)


def test_preparing_compiles_every_kernel_that_extracting_needs():
    """Otherwise every worker would compile the rest, each at the same time."""
    images = {"Original": {}, "Wavelet": {}, "LoG": {"sigma": [1]}, "Gradient": {}}
    script = f"""
import sys, numpy as np
from numba.extending import is_jitted
from hccdata.features.radiomics.extractor import Radiomics, Params
from tests.support import GRID, ball
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume

def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("hccdata.")]
    return {{(repr(one), *one.signatures) for module in modules for one in vars(module).values() if is_jitted(one)}}

radiomics = Radiomics(Params.model_validate({{"imageType": {images}, "setting": {{"binWidth": 1}}}}))
radiomics.prepare()
prepared = signatures()
for pixel_type in (np.uint8, np.int16, np.int32, np.float32, np.float64):
    array = np.random.default_rng(0).uniform(0, 250, GRID.shape).astype(pixel_type)
    for volume in (Volume.of(GRID.image_of(array)), Volume(array[::-1], GRID)):
        radiomics.extract(volume, Mask.of(ball() > 0, GRID))
assert signatures() == prepared, signatures() - prepared
"""
    subprocess.run([sys.executable, "-c", script], cwd=REPOSITORY, check=True)


def test_an_empty_parameter_file_is_refused(tmp_path):
    (tmp_path / "params.yaml").write_text("# cut short\n")
    with pytest.raises(DefinitionError, match="is empty"):
        extract(IMAGE, MASK, tmp_path / "params.yaml")
