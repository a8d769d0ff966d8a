"""What `run` says of the files that ingest passed over or has doubts about."""

from hccdata.cli import output
from hccdata.store.query import Queries

MOST_OF_A_KIND = 15


def report_notices(queries: Queries, cohort: str) -> None:
    notices = queries.frame(
        "select kind, patient_id, source, message from notices where cohort = ? order by all",
        [cohort],
    )
    if notices.height:
        counts = ", ".join(
            f"{count} {kind}" for kind, count in notices["kind"].rle().struct.unnest()["value", "len"].rows()
        )
        shown = notices.group_by("kind", maintain_order=True).head(MOST_OF_A_KIND)
        print(f"Notices: {counts}, all in the view `notices`\n{output.frame_table(shown)}\n")
