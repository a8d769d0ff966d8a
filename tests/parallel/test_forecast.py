from types import SimpleNamespace

from hccdata.parallel import forecast


def test_the_estimate_comes_once_from_each_kinds_time_and_leaves_out_the_start_up(monkeypatch):
    ends = iter([100, 101, 110, 161, 170, 171])
    monkeypatch.setattr(forecast, "time", SimpleNamespace(monotonic=lambda: next(ends)))
    watched = forecast.Forecast(["quick", "slow"] * 62)
    said = [watched.after(kind, turn % 2) for turn, kind in enumerate(["quick", "slow"] * 3)]
    # 60 items of 10 s and 60 of 60 s are left, for two workers.
    assert said == [None, None, None, "35 minutes on 2 cores", None, None]
