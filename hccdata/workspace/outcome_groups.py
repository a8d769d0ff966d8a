"""The `groups` key of a study: an outcome's time, cut into named classes."""

from itertools import combinations
from math import inf
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from hccdata.workspace.dates import Window
from hccdata.workspace.durations import describe
from hccdata.workspace.yaml_file import Section, Text


class Group(Section):
    event_after: Window | None = None
    event_by: Window | None = None
    free_at: Window | None = None
    """Followed this long without the event, whatever came later."""

    @property
    def span(self) -> tuple[float, float]:
        """Its events come after the first of these days, and by the second."""
        return self.free_at or self.event_after or -inf, self.event_by or inf

    def __str__(self) -> str:
        if self.free_at:
            return f"free at {describe(self.free_at)}"
        limits = {"after": self.event_after, "within": self.event_by}
        return " and ".join(f"{word} {describe(days)}" for word, days in limits.items() if days)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.free_at) == bool(self.event_after or self.event_by) or self.span[0] >= self.span[1]:
            raise ValueError("give either free_at, or event_by with perhaps an earlier event_after.")
        return self


def _apart(groups: dict[str, Group]) -> dict[str, Group]:
    if len(groups) == 1:
        raise ValueError("one group leaves nothing to tell apart. Add another.")
    for (name, one), (other_name, other) in combinations(groups.items(), 2):
        if max(one.span[0], other.span[0]) < min(one.span[1], other.span[1]):
            raise ValueError(f'"{name}" and "{other_name}" overlap. Start the later where the earlier ends.')
    return groups


Groups = Annotated[dict[Text, Group], AfterValidator(_apart)]
