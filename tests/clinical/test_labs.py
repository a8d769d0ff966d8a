import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hccdata.errors import DataError

PATIENTS = "ID,Surgery\n1,2019-04-10\n2,2019-04-10\n3,\n"
LABS = "labs: {file: labs.csv, patient_id: ID, date: Day, test: Test, value: Result, unit: Unit, variables: {albumin: ALB}}"
RESULTS = """\
ID,Day,Test,Result,Unit
1,2019-03-01,ALB,30,g/L
1,2019-04-08 2:00 PM,alb,4.1,g/dL
1,2019-04-08 9:00 AM,ALB,39,g/L
1,2019-04-09,ALB,NA,
1,2019-04-09,AFP,55,ng/mL
2,2018-04-01,ALB,35,g/L
3,2019-04-01,ALB,35,g/L
"""


def read(project, records, results, labs=LABS):
    project.write("labs.csv", results)
    return records(PATIENTS, "index_date: Surgery", labs)


def test_the_last_value_in_the_window_is_taken(project, records):
    assert read(project, records, RESULTS).variables["albumin"].to_list() == [41, None, None]
    wider = LABS.replace("date:", "window: 2 years, date:")
    assert read(project, records, RESULTS, wider).variables["albumin"].to_list() == [41, 35, None]


def test_a_column_per_test(project, records):
    labs = "labs: {file: labs.csv, patient_id: ID, date: Day, variables: {inr: INR}}"
    results = "ID,Day,INR\n1,2019-04-01,1.1\n1,2019-04-02,1.3\n1,2019-04-11,2\n"
    assert read(project, records, results, labs).variables["inr"].to_list() == [1.3, None, None]


def test_an_unknown_test_or_unit_is_refused(project, records):
    with pytest.raises(DataError, match=r'no test "ALBU". Did you mean'):
        read(project, records, RESULTS, LABS.replace("ALB", "ALBU"))
    with pytest.raises(DataError, match=r"row 2.*no unit of albumin"):
        read(project, records, RESULTS.replace("30,g/L", "30,%"))


LATER = st.tuples(
    st.sampled_from("123"),
    st.integers(10, 30),
    st.sampled_from(["20", "3.3", ">50", "clotted"]),
    st.sampled_from(["g/L", "g/dL", "%"]),
)


@settings(
    derandomize=True, max_examples=15, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(LATER, min_size=1))
def test_nothing_dated_on_or_after_treatment_changes_any_variable(project, records, later):
    rows = "".join(f"{patient},2019-04-{day},ALB,{result},{unit}\n" for patient, day, result, unit in later)
    before, after = read(project, records, RESULTS), read(project, records, RESULTS + rows)
    assert after.variables.equals(before.variables)
    assert after.columns == before.columns
