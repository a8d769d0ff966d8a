import pytest

from hccdata.errors import DataError, DefinitionError

DATES = """\
ID,Surgery,Recurred,Died,Seen
1,25/01/2019,04/02/2019,,01/01/2020
2,01/03/2019,,11/03/2019,
3,01/03/2019,,,01/03/2020
"""
TIMES = "ID,E,T,F,D\n1,1,2,9,1\n2,0,,8,1\n3,0,,7,0\n"


def outcome(records, table, keys, more=""):
    rows = records(table, f"{more}outcomes: {{o: {{{keys}}}}}").outcomes["o"]
    return rows.sort("patient_id").select("time_days", "event", "competing").rows()


@pytest.mark.parametrize(
    "keys",
    [
        "date: Recurred, competing_date: Died, censor_date: Seen",
        "time: Recurred, competing_time: Died, censor_time: Seen",
    ],
)
def test_dates_with_death_as_a_competing_event(records, keys):
    found = outcome(records, DATES, keys, "index_date: Surgery, ")
    assert found == [(10, True, False), (10, False, True), (366, False, False)]


@pytest.mark.parametrize("event", ["", "event: E, "])
def test_separate_times_of_event_and_follow_up(records, event):
    keys = event + "time: T, censor_time: F, unit: weeks, competing_event: D, competing_values: 1"
    assert outcome(records, TIMES, keys) == [(14, True, False), (56, False, True), (49, False, False)]


def test_classes_of_lesions(records):
    table = "ID,L,MVI\n1,1,M0\n1,2,m2\n2,1,NA\n"
    found = records(table, "lesion: L, outcomes: {mvi: {event: MVI, classes: [M0, M1, M2]}}").outcomes["mvi"]
    assert found["lesion", "class", "event"].rows() == [("1", "M0", False), ("2", "M2", True)]


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        (TIMES, "event: E, time: T, unit: days", "only events have times"),
        (
            TIMES.replace(",0,,", ",--,,"),
            "event: E, time: T, censor_time: F, unit: days",
            "`no_event_values`",
        ),
        (TIMES.replace("2,0,,", "2,0,3,"), "event: E, time: T, censor_time: F, unit: days", "there was none"),
        (TIMES.replace(",9,", ",999,"), "event: E, time: F, unit: months", "over 60 years"),
        (TIMES.replace(",0,,", ",0,0,"), "event: E, time: T, unit: days", "only events have times"),
        (TIMES + "1,0,,9,1\n", "event: E", "is also in row 2"),
        (
            DATES.replace("04/02/2019", "04/01/2019"),
            "date: Recurred, censor_date: Seen",
            "before the index date",
        ),
    ],
)
def test_impossible_outcomes_are_refused(records, table, keys, message):
    with pytest.raises(DataError, match=message):
        outcome(records, table, keys, "index_date: Surgery, " * ("date" in keys))


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        (TIMES, "event: E, time: F", 'needs a "unit"'),
        (DATES, "date: Recurred, censor_date: Seen", "index_date"),
    ],
)
def test_times_need_a_unit_and_dates_a_start(records, table, keys, message):
    with pytest.raises(DefinitionError, match=f"cohorts/main.yaml, key outcomes.o: .*{message}"):
        outcome(records, table, keys)


@pytest.mark.parametrize("none", ["0", "9"])
def test_a_time_that_stands_for_no_event_is_not_taken_for_one(records, none):
    with pytest.raises(DataError, match=r"row 3.*may mean no event"):
        outcome(records, f"ID,T,F\n1,2,8\n2,{none},9\n", "time: T, censor_time: F, unit: days")


@pytest.mark.parametrize("header", ["RFS (days)", "RFS_DAYS", "RFS in days"])
def test_a_unit_against_the_header_is_refused(records, header):
    with pytest.raises(DataError, match="header says days, but `unit:` says months"):
        outcome(records, f"ID,E,{header}\n1,1,100\n2,0,200\n", f"event: E, time: {header}, unit: months")


def test_a_horizon_in_the_header_is_no_unit(records):
    found = outcome(records, "ID,E,RFS to 5 years\n1,1,2\n", "event: E, time: RFS to 5 years, unit: weeks")
    assert found == [(14, True, False)]
