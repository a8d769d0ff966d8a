import math

import pytest

from hccdata.errors import DefinitionError, HccdataError

UNITS = {"bilirubin": "mg/dL", "creatinine": "mg/dL", "albumin": "g/dL", "afp": "ng/mL", "tumor_size": "mm",
         "viable_tumor_size": "cm", "platelets": "10^9/L", "neutrophils": "/µL", "lymphocytes": "G/L"}  # fmt: skip
MELD = {"bilirubin": 2, "inr": 1.5, "creatinine": 1.2}
HEALTHY = {"bilirubin": 1, "albumin": 4, "inr": 1.1, "ascites": "none", "encephalopathy": "no"}
CONFINED = {"macrovascular_invasion": 0, "extrahepatic_spread": "No"}
EXPLANT = {"afp": 20, "mvi": "M0", "viable_tumor_size": 0, "viable_tumor_count": 0}


def patient(records, values, cohort=""):
    listed = ", ".join(f"{name}: {{column: {name}, unit: {UNITS.get(name, '~')}}}" for name in values)
    table = f"ID,{','.join(values)}\n1,{','.join(map(str, values.values()))}\n"
    return records(table, f"variables: {{{listed}}}", cohort)


@pytest.mark.parametrize(
    ("score", "values", "expected"),
    [
        ("albi", {"bilirubin": 1, "albumin": 4}, pytest.approx(0.66 * math.log10(17.104) - 3.4)),
        ("albi_grade", {"bilirubin": 1, "albumin": 4}, 2),
        ("albi_grade", {"bilirubin": 1, "albumin": 4.1}, 1),
        ("albi_grade", {"bilirubin": 5, "albumin": 2.5}, 3),
        ("meld", MELD, 15),
        ("meld", {"bilirubin": 0.5, "inr": 0.9, "creatinine": 0.6}, 6),
        ("meld", MELD | {"dialysis": "yes"}, 27),
        ("meld", {"bilirubin": 40, "inr": 5, "creatinine": 9}, 40),
        ("meld", MELD | {"inr": ""}, None),
        ("meld_na", MELD | {"sodium": 135}, 17),
        ("meld_na", MELD | {"sodium": 110}, 25),
        ("child_pugh_score", HEALTHY, 5),
        ("child_pugh_score", HEALTHY | {"bilirubin": 2, "albumin": 3.5, "inr": 1.7}, 8),
        ("child_pugh_score", HEALTHY | {"bilirubin": 3, "albumin": 2.8, "inr": 2.3}, 8),
        ("child_pugh", HEALTHY | {"ascites": "Mild"}, "A"),
        ("child_pugh", HEALTHY | {"ascites": "moderate", "encephalopathy": "Grade 3-4", "inr": 2}, "C"),
        ("fib4", {"age": 30, "ast": 25, "alt": 25, "platelets": 250}, 0.6),
        ("nlr", {"neutrophils": 4500, "lymphocytes": 1.5}, 3),
        ("plr", {"platelets": 150, "lymphocytes": 1.5}, 100),
        ("milan", CONFINED | {"tumor_size": 50, "tumor_count": 1}, True),
        ("milan", CONFINED | {"tumor_size": ">50", "tumor_count": 1}, False),
        ("milan", CONFINED | {"tumor_size": 30, "tumor_count": 3}, True),
        ("milan", CONFINED | {"tumor_size": 31, "tumor_count": 2}, False),
        ("milan", CONFINED | {"tumor_size": 20, "tumor_count": 1, "macrovascular_invasion": 1}, False),
        ("milan", CONFINED | {"tumor_size": 20, "tumor_count": ""}, None),
        ("up_to_seven", {"tumor_size": 40, "tumor_count": 3}, True),
        ("afp_model", {"tumor_size": 60, "tumor_count": 4, "afp": 1000}, 5),
        ("afp_model", {"tumor_size": 61, "tumor_count": 3, "afp": ">1000"}, 7),
        ("retreat", EXPLANT, 0),
        ("retreat", {"afp": 100, "mvi": "M2", "viable_tumor_size": 4, "viable_tumor_count": 1}, 6),
    ],
)
def test_scores(records, score, values, expected):
    assert patient(records, values).variables[score].item() == expected


def test_a_coded_grading_is_not_guessed(records):
    found = patient(records, HEALTHY | {"ascites": 1})
    assert "child_pugh" not in found.variables.columns
    assert any('ascites has the value "1". Give it `values:`' in one.message for one in found.notices)


def test_scores_can_be_chosen_and_then_must_be_computable(records):
    assert "albi" not in patient(records, HEALTHY, "scores: []").variables.columns
    with pytest.raises(DefinitionError, match="the score meld needs creatinine"):
        patient(records, HEALTHY, "scores: meld")


def test_expressions_read_each_other_and_scores_in_any_order(records):
    found = records(
        "ID,N,L\n1,6,2\n2,,2\n",
        "variables: {high: {sql: twice > 5}, twice: {sql: 2 * NLR -- doubled}, "
        "neutrophils: {column: N, unit: G/L}, lymphocytes: {column: L, unit: G/L}}",
    )
    assert found.variables["twice", "high"].rows() == [(6, True), (None, None)]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("aeg > 1", 'no variable "aeg".*Did you mean "age"'),
        ("age >", "not an SQL expression"),
        ("x + 1", "defined by itself"),
        ("age - avg(age) over ()", "without subqueries or windows"),
        ("avg(age)", "other patients"),
        ("(select count(*) from read_text('t.csv'))", "without subqueries"),
        ("1) from patients; select (1", "one expression"),
        ("1) from read_csv('t.csv') union select (1", "one expression"),
        ("unnest([1, 2])", "one number"),
        ("('a' || age)::int", "Could not convert"),
    ],
)
def test_faulty_expressions_name_their_key(records, sql, message):
    with pytest.raises(HccdataError, match=f"key variables.x.*{message}"):
        records("ID,Age\n1,60\n", f'variables: {{age: Age, x: {{sql: "{sql}"}}}}')
