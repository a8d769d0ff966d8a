"""Turns the time to an event into the classes that a study names."""

import polars as pl

from hccdata.errors import DefinitionError, HccdataError
from hccdata.workspace.study_rows import StudyRows

IN_NO_GROUP = "no group"


def with_groups(rows: pl.DataFrame, study: StudyRows) -> pl.DataFrame:
    """`class` becomes each row's group, or a gap."""
    time, event, named = pl.col("time_days"), pl.col("event"), []
    for name, group in study.groups.items():
        is_member = time.is_between(*group.span, closed="right")
        if group.free_at:
            is_member |= ~event & (time == group.free_at)
        else:
            is_member &= event
        named.append(pl.when(is_member).then(pl.lit(name)))
    return rows.with_columns(pl.coalesce(named).alias("class"))


def outside_groups(rows: pl.DataFrame, study: StudyRows, label: str) -> dict[str, pl.Series]:
    """The rows that have an outcome but no group, by the reason."""
    if rows["event"].count() and not rows["time_days"].count():
        raise DefinitionError(
            f'{label}, key groups: "{study.outcome}" has no time to cut into groups. Give it one in the cohort.'
        )
    is_outside = rows["class"].is_null()
    return {
        f"{IN_NO_GROUP} (event at another time)": is_outside & rows["event"],
        f"{IN_NO_GROUP} (competing event)": is_outside & rows["competing"],
        f"{IN_NO_GROUP} (censored)": is_outside & ~(rows["event"] | rows["competing"]),
    }


def check_filled(rows: pl.DataFrame, study: StudyRows, label: str) -> None:
    """A model that had never met a group could not be told from one that rules it out."""
    for name in sorted(study.groups.keys() - set(rows["class"])):
        raise HccdataError(
            f'{label}, key groups: no patient is left in "{name}" ({study.groups[name]}). '
            "Add patients, or change the group's times."
        )
