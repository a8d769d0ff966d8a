"""How a cohort's tables and manifests spell dates."""

from typing import Literal

DateOrder = Literal["day_first", "month_first", "year_first"]
