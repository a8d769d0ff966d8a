"""The values that pyradiomics' own test suite stores."""

import ast
import csv

import pytest
import SimpleITK as sitk

from tests.features.radiomics.oracle import disagreements, quietly
from tests.support import DATA, needs_data

FOLDER = DATA / "pyradiomics"


def baselines():
    for path in sorted(FOLDER.glob("baseline_*.csv")):
        names, *columns = zip(*csv.reader(path.read_text().splitlines()), strict=True)
        for column in columns:
            case = dict(zip(names, column, strict=True))
            if (FOLDER / f"{column[0].split('_')[0]}_image.nrrd").exists():
                family = path.stem.removeprefix("baseline_")
                yield pytest.param(family, case, id=f"{family}-{column[0]}")


@needs_data
@pytest.mark.parametrize(("family", "case"), list(baselines()))
def test_baseline(family, case):
    scan = case["featureName"].split("_")[0]
    image, mask = (sitk.ReadImage(FOLDER / f"{scan}_{part}.nrrd") for part in ("image", "label"))
    if family == "shape2D":
        # The stored values are those of one slice of the mask, which the stored box names.
        layer = ast.literal_eval(case["diagnostics_Mask-corrected_BoundingBox"])[2]
        mask = mask[:, :, layer : layer + 1]
    stored = {name: float(value) for name, value in case.items() if name.startswith("original_")}
    params = {
        "setting": ast.literal_eval(case["diagnostics_Configuration_Settings"]),
        "featureClass": {family: [name.split("_")[2] for name in stored]},
    }
    # The stored mesh of brain1 is an older pyradiomics', and 3.0.1 itself is 0.09% away from it.
    relative = 1e-3 if (family, case["featureName"]) == ("shape", "brain1") else 1e-6
    assert not disagreements(quietly(image, mask, params), stored, relative, 1e-9)
