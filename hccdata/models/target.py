"""What a model predicts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hccdata.stats.survival import censoring_weights

UNKNOWN = -1


@dataclass(frozen=True)
class Target:
    """Yes/no (no time), one of several classes, an event by a horizon, or the time to an event (no horizon)."""

    event: np.ndarray
    """With classes, each row's position in `classes`."""
    competing: np.ndarray
    time: np.ndarray | None = None
    horizon_days: float | None = None
    drops_censored: bool = False
    classes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        rows: pl.DataFrame,
        horizon_days: float | None = None,
        censoring: str = "weighted",
        classes: Sequence[str] = (),
    ) -> Target:
        """`classes` are those of a stored model; without them, those in the rows."""
        competing = rows["competing"].fill_null(False).to_numpy()
        if names := tuple(classes or rows["class"].drop_nulls().unique().sort()):
            return cls(rows["class"].cast(pl.Enum(names)).to_physical().to_numpy(), competing, classes=names)
        time = None if rows["time_days"].has_nulls() else rows["time_days"].to_numpy()
        return cls(rows["event"].to_numpy(), competing, time, horizon_days, censoring == "dropped")

    def __len__(self) -> int:
        return len(self.event)

    def __getitem__(self, rows: np.ndarray) -> Target:
        time = None if self.time is None else self.time[rows]
        return replace(self, event=self.event[rows], competing=self.competing[rows], time=time)

    def __add__(self, other: Target) -> Target:
        columns = [name for name in ("event", "competing", "time") if getattr(self, name) is not None]
        joined: dict[str, Any] = {
            name: np.append(getattr(self, name), getattr(other, name)) for name in columns
        }
        return replace(self, **joined)

    def at(self, horizon_days: float | None) -> Target:
        return replace(self, horizon_days=horizon_days)

    @property
    def is_survival(self) -> bool:
        return self.time is not None and self.horizon_days is None

    @cached_property
    def label(self) -> np.ndarray:
        if self.time is None or self.horizon_days is None:
            return self.event
        return self.event & (self.time <= self.horizon_days)

    @cached_property
    def weight(self) -> np.ndarray:
        """At a horizon, the inverse probability of staying uncensored; 0 for those censored before it."""
        if self.time is None or self.horizon_days is None:
            return np.ones(len(self))
        if self.drops_censored:
            return (self.label | (self.time >= self.horizon_days)).astype(float)
        return censoring_weights(self.time, self.event | self.competing, self.horizon_days)

    @property
    def strata(self) -> np.ndarray:
        """The label as a number, or UNKNOWN for those censored before the horizon."""
        return np.where(self.weight > 0, self.label.astype(int), UNKNOWN)

    @property
    def prevalence(self) -> float:
        return float(self.weight @ self.label / self.weight.sum()) if self.weight.any() else 0.0

    @property
    def is_learnable(self) -> bool:
        """Whether there is any contrast to learn from, which a small inner fold may lack."""
        return bool(self.event.any()) if self.is_survival else 0 < self.prevalence < 1 - 1e-12

    @property
    def is_followed(self) -> bool:
        """Whether follow-up reaches the horizon. If not, only competing events would count as being spared."""
        return self.time is None or self.horizon_days is None or bool((self.time >= self.horizon_days).any())

    def each_class(self) -> list[Target]:
        """Each class against the rest. Any other target stands for itself."""
        return [Target(self.event == index, self.competing) for index in range(len(self.classes))] or [self]

    def time_and_event(self) -> tuple[np.ndarray, np.ndarray]:
        """For survival methods. Where there is no time, events come first, so that concordance is the AUC."""
        return (2.0 - self.event if self.time is None else self.time), self.event


def balanced(label: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Weights with the same sum, of which each outcome has half."""
    return weight * weight.sum() / (2 * np.bincount(label, weight)[label.astype(int)])
