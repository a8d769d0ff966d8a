"""One partition per cohort file."""

import dagster as dg

from hccdata.steps import dagster_names

COHORTS = dg.DynamicPartitionsDefinition(name=dagster_names.PARTITIONS)
