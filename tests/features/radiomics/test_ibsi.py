import pytest

from tests.features.radiomics import ibsi
from tests.support import REPOSITORY, needs_data

pytestmark = needs_data


@pytest.mark.parametrize("space", [{}, {"force2D": True}], ids=["3D", "2.5D"])
@pytest.mark.parametrize("merging", [{}, {"weightingNorm": "no_weighting"}], ids=["averaged", "merged"])
def test_the_digital_phantom(space, merging):
    expected = ibsi.references("digital_phantom")
    ours = dict(ibsi.measured(*ibsi.phantom("digital"), {"binWidth": 1} | space | merging).values())
    assert len(ours) == 105
    assert not {
        tag: (value, expected[tag]) for tag, value in ours.items() if not ibsi.complies(value, *expected[tag])
    }


def test_the_documented_differences_on_the_ct_phantom_are_the_present_ones_and_each_has_its_reason():
    table = ibsi.table()
    assert "unexplained" not in table
    assert table in (REPOSITORY / "docs" / "ibsi.md").read_text("utf-8")
