from contextlib import suppress

import dagster as dg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hccdata.errors import DefinitionError
from hccdata.workspace import yaml_file
from hccdata.workspace.retraining import Retraining

FIELDS = [
    "*",
    "*",
    "1",
    "2",
    "7",
    "31",
    "1-5",
    "*/2",
    "1,3",
    "2-6/2",
    "mon",
    "feb",
    "mon-fri",
    "*,1",
    "1*",
    "0",
]


def read(**keys):
    return yaml_file.validate(keys, Retraining, "studies/s.yaml")


@settings(max_examples=500)
@given(st.lists(st.sampled_from(FIELDS), min_size=5, max_size=5).map(" ".join))
def test_dagster_takes_every_schedule_that_is_let_through(written):
    with suppress(DefinitionError):
        dg.ScheduleDefinition(job_name="job", cron_schedule=read(schedule=written).schedule)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Weekly", "0 0 * * 0"),
        ("@daily", "0 0 * * *"),
        (" */15  8-18 * JAN,jul mon-fri", "*/15 8-18 * jan,jul mon-fri"),
    ],
)
def test_schedules_as_people_write_them(written, meant):
    assert read(schedule=written).schedule == meant


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"schedule": "every night"}, "five fields"),
        ({"schedule": "0 24 * * *"}, '"24" is no hour'),
        ({"schedule": "*/90 * * * *"}, "no minute"),
        ({"schedule": "0 0 30 2 *"}, "day that its month does not have"),
        ({"time_zone": "Europe/Roma"}, 'Did you mean "Europe/Rome"'),
        ({"time_zone": "../x"}, "not a time zone"),
        ({"holdout": 20}, "key holdout"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(DefinitionError, match=message):
        read(**keys)
