"""What `score` prints of each patient, and of the cohort against the training patients."""

from collections.abc import Sequence

import polars as pl

from hccdata.cli import output
from hccdata.report.scored import UNVOUCHED, drift_cells, drift_verdict, with_reasons
from hccdata.store.query import Queries

MOST_LISTED = 20


def report_scores(queries: Queries, cohort: str, model_ids: Sequence[str]) -> None:
    def rows_of(view: str) -> pl.DataFrame:
        return queries.frame(
            f"select {view}.*, horizon_days from {view} join models using (model_id) "
            f"where {view}.cohort = ? and list_contains(?, model_id)",
            [cohort, list(model_ids)],
        )

    predictions = rows_of("predictions").filter(~pl.col("out_of_fold"))
    more = pl.when(pl.len() > 1).then(pl.format(" and {} more", pl.len() - 1)).otherwise(pl.lit(""))
    row = ["model_id", "patient_id", "lesion"]
    beyond = rows_of("out_of_range").group_by(row).agg(out_of_range=pl.col("feature").min() + more)
    risks = with_reasons(predictions, rows_of("contributions"), shows_values=True)
    risks = risks.join(beyond, row, "left", nulls_equal=True)
    keys = ["patient_id", "lesion", "horizon_days", "class"]
    flags = ["was_trained_on", "mask_was_trained_on"]
    print(
        output.whole_table(risks.sort(keys).select(*keys, "risk", *flags, "main_features", "out_of_range"))
        + "\n"
    )
    if predictions["was_trained_on"].has_nulls():
        print(f"{UNVOUCHED}\n")
    for (horizon,), drift in (
        rows_of("drift").sort("horizon_days").group_by("horizon_days", maintain_order=True)
    ):
        print(drift_verdict(drift, horizon))
        if cells := drift_cells(drift.filter("has_drifted"), MOST_LISTED):
            print(output.frame_table(pl.DataFrame(cells)))
        print()
