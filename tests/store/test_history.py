from datetime import UTC, date, datetime, timedelta, timezone

import duckdb
import polars as pl
import pytest

import hccdata
from hccdata.errors import DefinitionError, HccdataError
from hccdata.store.schema import now
from tests.steps.hospitals import CURRENT, STUDY, add_hospital, change, run

STATE = f"select (select max(age) from clinical), ({CURRENT}), (select count(*) from models)"


@pytest.fixture
def past(project):
    """The state that is tagged "submitted", and a time when it held. Everyone has aged since."""
    project.write("studies/s.yaml", STUDY)
    table = add_hospital(project)
    run(project)
    assert project.cli("tag", "submitted").status == 0
    state, then = project.rows(STATE), now()
    change(table, Age=pl.col("Age") + 1)
    run(project)
    return state, then


def test_the_store_is_queried_as_of_a_tag_time_or_day(project, past):
    state, then = past
    sql, present = hccdata.open(project.root).sql, project.rows(STATE)
    assert not set(state[0]) & set(present[0])
    in_tokyo = then.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=9)))
    for as_of in ("submitted", then, then.isoformat(" "), in_tokyo, in_tokyo.isoformat()):
        assert sql(STATE, as_of=as_of).rows() == state
    for end_of_today in (now().date(), now().date().isoformat(), datetime.max):
        assert sql(STATE, as_of=end_of_today).rows() == present
    assert sql("from patients", as_of=date(2001, 1, 1)).is_empty()
    assert (
        sql("select distinct model_id from metrics where is_current", as_of="submitted").item() == state[0][1]
    )
    assert state[0][1] in project.cli("sql", CURRENT, "--as-of", "submitted").out
    with pytest.raises(DefinitionError, match='Did you mean "submitted"'):
        sql(STATE, as_of="submited")


def test_a_model_that_returns_was_not_current_in_between(project, past):
    state, then = past
    between, second = now(), project.one(CURRENT)
    change(project.root / "main.csv", Age=pl.col("Age") - 1)
    assert run(project) == state[0][1]
    current = [hccdata.open(project.root).sql(CURRENT, as_of=at).item() for at in (then, between, now())]
    assert current == [state[0][1], second, state[0][1]]


def test_only_a_tag_keeps_a_state_from_gc(project):
    table = add_hospital(project, patients=5)
    project.run()
    project.cli("tag", "submitted")
    state, then = project.rows(STATE), now()
    change(table, Age=pl.col("Age") + 1)
    project.run()
    project.cli("gc", "--older-than", 0, "--yes")
    assert hccdata.open(project.root).sql(STATE, as_of="submitted").rows() == state
    assert project.cli("tag", "submitted", "--remove").status == 0
    project.cli("gc", "--older-than", 0, "--yes")
    with pytest.raises(HccdataError, match="`gc` has removed"):
        hccdata.open(project.root).sql(STATE, as_of=then)


def test_tags_are_listed_and_never_move(project, past):
    assert "never moves" in project.cli("tag", "submitted").err
    for name in ("2027-01-31", "20270131", "now", "two words", "it's", "x" * 101, ""):
        assert project.cli("tag", name).status == 2
    assert project.cli("tag", "submited", "--remove").status == project.cli("tag", "--remove").status == 2
    assert project.cli("tag", "révision-2").status == 0
    assert [line.split()[0] for line in project.cli("tag").out.splitlines()[2:]] == [
        "submitted",
        "révision-2",
    ]
    with duckdb.connect(project.root / "hcc.duckdb", read_only=True) as client:
        assert client.sql("select tag, model_ids from tags").fetchall() == [
            ("submitted", [past[0][0][1]]),
            ("révision-2", [project.one(CURRENT)]),
        ]
