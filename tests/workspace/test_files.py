import re

import pytest

from hccdata.errors import DefinitionError
from hccdata.workspace.durations import describe
from hccdata.workspace.folder import WorkspaceFolder

STUDY = "train_on: main\noutcome: recurrence\nfeatures: clinical\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STUDY + "horizon: 3 years", 'studies/one.yaml, key horizon: unknown key. Did you mean "horizons"?'),
        (STUDY + "horizons: [3]", 'key horizons.1: "3" is not a span of time. Write it like "3 years"'),
        (STUDY + "predict_at: after", 'key predict_at: "after" is not a choice.'),
        (STUDY + "outcome: death", 'line 4: "outcome" is repeated'),
        (STUDY + "validation: {scheme: by_date, test_from: 03/04/2019}", "not a date like 2019-04-03"),
        (STUDY + "external: main", "cannot also be external"),
        (STUDY + "validation:\n\tfolds: 3", "line 5"),
        ("train_on: main\nfeatures: clinical", '"outcome" is missing'),
        ("- a list", 'expected lines of "key: value"'),
    ],
)
def test_errors_name_file_key_and_remedy(project, text, message):
    project.write("studies/one.yaml", text)
    with pytest.raises(DefinitionError, match=re.escape(message)):
        WorkspaceFolder(project.root).study("one")


def test_text_stays_as_typed(project):
    project.write(
        "cohorts/one.yml",
        """
        site: NO
        images:
        clinical:
          file: a.csv
          patient_id: 2019
          outcomes: {mvi: {event: 1.10, event_values: [Yes, 007, 1:30, true], no_event_values: [No, 0, None]}}
        """,
    )
    cohort = WorkspaceFolder(project.root).cohort("one")
    outcome = cohort.clinical[0].outcomes["mvi"]
    assert (cohort.site, cohort.images, cohort.clinical[0].patient_id, outcome.event) == (
        "NO",
        [],
        "2019",
        "1.10",
    )
    assert outcome.event_values + outcome.no_event_values == ["Yes", "007", "1:30", "true", "No", "0", "None"]


def test_horizons_are_days(project):
    project.write("studies/one.yaml", STUDY + "horizons: [1 year, 18 Months, 2 weeks]")
    horizons = WorkspaceFolder(project.root).study("one").horizons
    assert horizons == [365.25, 547.875, 14]
    assert [describe(days) for days in horizons] == ["1 year", "18 months", "2 weeks"]


def test_names_that_would_collide_are_refused(project):
    project.write("features/a-b.yaml", "")
    project.write("features/A_b.yaml", "")
    with pytest.raises(DefinitionError, match="too like"):
        WorkspaceFolder(project.root).names("features")
