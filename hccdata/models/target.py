"""What a model predicts."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Target:
    """A yes/no outcome (no time), an event by a horizon, or the time to an event (no horizon)."""

    event: np.ndarray
    competing: np.ndarray
    time: np.ndarray | None
    horizon_days: float | None

    @classmethod
    def of(cls, rows: pl.DataFrame, horizon_days: float | None) -> Target:
        time = None if rows["time_days"].has_nulls() else rows["time_days"].to_numpy()
        return cls(rows["event"].to_numpy(), rows["competing"].to_numpy(), time, horizon_days)

    def __getitem__(self, rows: np.ndarray) -> Target:
        time = None if self.time is None else self.time[rows]
        return replace(self, event=self.event[rows], competing=self.competing[rows], time=time)

    @property
    def is_survival(self) -> bool:
        return self.time is not None and self.horizon_days is None

    @property
    def label(self) -> np.ndarray:
        if self.time is None or self.horizon_days is None:
            return self.event
        return self.event & (self.time <= self.horizon_days)

    @property
    def weight(self) -> np.ndarray:
        """At a horizon, the inverse probability of staying uncensored; 0 for those censored before it."""
        if self.time is None or self.horizon_days is None:
            return np.ones(len(self.event))
        ended = self.event | self.competing
        times, censored = np.unique(self.time[~ended], return_counts=True)
        # On a tie, the event comes before the censoring.
        at_risk = len(self.time) - np.searchsorted(np.sort(self.time), times, side="right") + censored
        uncensored = np.concatenate([[1.0], np.cumprod(1 - censored / at_risk)])
        known = ended | (self.time >= self.horizon_days)
        chance = uncensored[np.searchsorted(times, np.minimum(self.time, self.horizon_days))]
        return np.divide(1, chance, out=np.zeros(len(chance)), where=known)

    @property
    def strata(self) -> np.ndarray:
        """0 without the event, 1 with it, 2 where it is unknown at the horizon."""
        return np.where(self.weight > 0, self.label, 2)

    def survival(self) -> np.ndarray:
        """The record array that scikit-survival takes."""
        assert self.time is not None
        return np.rec.fromarrays([self.event, self.time], dtype=[("event", bool), ("time", float)])
