"""How a cohort's files spell dates, and how far before treatment a measurement may lie."""

from typing import Annotated, Literal

from pydantic import PlainSerializer

from hccdata.workspace.durations import Days

DateOrder = Literal["day_first", "month_first", "year_first"]

# A model records its study's settings, and reads them back as if a user had written them.
Window = Annotated[Days, PlainSerializer(lambda days: f"{days} days")]
