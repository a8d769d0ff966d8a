"""The names by which commands reach the Dagster definitions, which they never import."""

CODE_LOCATION = "hccdata_assets.definitions"
MAIN_JOB = "update_cohort"
PARTITIONS = "cohorts"
SCORE_TAG = "hccdata/score"
MODEL_TAG = "hccdata/model"
QUIET_TAG = "hccdata/wait_for_copies"
PARTITION_TAG = "dagster/partition"
PORT_VARIABLE = "HCCDATA_UI_PORT"


def retraining_job(study: str) -> str:
    return f"retrain_{study.replace('-', '_')}"


def scoring_job(study: str) -> str:
    return f"score_{study.replace('-', '_')}"
