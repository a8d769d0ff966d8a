import numpy as np
import polars as pl
import pytest

from benchmarks.study_rows import simulated, study_of
from hccdata.errors import HccdataError
from hccdata.models.leaks import check_leaks
from hccdata.models.plan import plans_of
from hccdata.models.training_set import features_of

EVENT, ROW = pl.col("event"), pl.int_range(pl.len())


@pytest.mark.parametrize(
    "variable",
    [
        EVENT,
        ~EVENT ^ (ROW % 70 == 0),
        EVENT * 10 + pl.col("wide.f0"),
        (EVENT * 2 + ROW % 2).cast(pl.String),
        pl.when(EVENT).then(pl.col("wide.f0")),
        pl.when(ROW % 2 == 0).then(EVENT * 10 + pl.col("wide.f0")),
        pl.col("time_days") / 30,
        EVENT & (pl.col("time_days") < 365.25),
        (EVENT & (ROW % 4 > 0)).cast(pl.String),
    ],
)
def test_a_variable_that_gives_away_the_outcome_stops_the_study_until_acknowledged(variable):
    rows = simulated(0, 300, 2, is_timed=True).with_columns(told=variable)
    with pytest.raises(HccdataError, match=r'"told" gives away.*acknowledge: \[told\]'):
        check_leaks(rows, ["wide.f1", "told"], study_of(horizons="1 year"), "the file")
    check_leaks(rows, ["wide.f1", "told"], study_of(horizons="1 year", acknowledge="told"), "the file")


@pytest.mark.parametrize(("patients", "effect"), [(12, 0), (20, 0), (46, 1), (300, 3)])
def test_strong_predictors_and_luck_among_many_columns_pass(patients, effect):
    for seed in range(3):
        rows = simulated(seed, patients, 300, effect, is_timed=True)
        rows = rows.with_columns(note=pl.col("patient_id"), high=pl.col("wide.f0") > 1)
        check_leaks(rows, features_of(rows).columns, study_of(horizons="1 year"), "the file")


@pytest.mark.parametrize(("events", "validation"), [(4, "k_fold"), (4, "leave_one_out"), (6, "holdout")])
def test_few_events_stop_a_study_until_acknowledged(events, validation):
    rows = simulated(0, 40, 3).with_columns(event=events > ROW)
    with pytest.raises(HccdataError, match=rf"{events} with the event.*too few.*acknowledge: \[few_events\]"):
        plans_of(rows, study_of(validation=validation), "the file")
    [plan] = plans_of(rows, study_of(validation=validation, acknowledge="few_events"), "the file")
    assert all(np.any(plan.sample.target.event[split.train]) for split in plan.splits)


def test_a_single_event_cannot_be_acknowledged_away():
    with pytest.raises(HccdataError, match="too few") as raised:
        plans_of(simulated(0, 40, 3).with_columns(event=ROW == 0), study_of(acknowledge="few_events"), "")
    assert "acknowledge" not in str(raised.value)
