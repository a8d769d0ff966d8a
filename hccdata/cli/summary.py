"""What `run`, `score` and `demo` print when they end."""

from collections.abc import Sequence

from hccdata.cli import output
from hccdata.cli.launch import Launched
from hccdata.errors import some_of
from hccdata.steps.context import Context
from hccdata.steps.graph import source_cohorts
from hccdata.steps.reports import Report
from hccdata.steps.step import Step
from hccdata.steps.verdicts import verdicts_of
from hccdata.store.query import Queries
from hccdata.workspace.durations import describe

MOST_LISTED = 50
SYNTHETIC = (
    "These patients are synthetic: the figures show that the software works and support no clinical claim."
)


def report_steps(context: Context, launched: Launched, steps: Sequence[Step]) -> int:
    """Prints what each step did and why any stopped, and returns the exit status."""
    rows, status = [], 0 if launched.succeeded else 1
    for step in steps:
        metadata = launched.finished.get(step.key)
        if metadata is None:
            attempt = context.store.attempt(launched.cohort, step.stage, step.name)
            if attempt and attempt.error and step.key in launched.stopped:
                output.note(f"Error in {step.key}: {attempt.error}")
                status = max(status, attempt.exit_status)
            rows.append(
                [step.key, None, None, None, "failed" if step.key in launched.stopped else "did not run"]
            )
        elif "not_applicable" in metadata:
            rows.append([step.key, None, None, None, f"not applicable: {metadata['not_applicable']}"])
        else:
            snapshot = context.current(step, launched.cohort)
            remark = (
                ""
                if snapshot is None or context.tolerates(snapshot)
                else "more failed than max_failed_fraction allows"
            )
            rows.append([step.key, metadata["computed"], metadata["reused"], metadata["failed"], remark])
    print(f"Cohort {launched.cohort}\n{output.table(['step', 'computed', 'reused', 'failed', ''], rows)}\n")
    return status


def report_results(
    context: Context, cohort: str, studies: Sequence[str], model_id: str | None = None
) -> None:
    queries, cohorts = Queries(context.store), [*source_cohorts(context.workspace, cohort), cohort]
    failures = queries.frame(
        "select step, patient_id, source, message from failures "
        "where list_contains(?, cohort) and (patient_id is not null or source is not null) order by all",
        [cohorts],
    )
    if failures.height:
        print(
            f"Failures: {failures.height}, all in the view `failures`\n{output.frame_table(failures.head(MOST_LISTED))}\n"
        )
    _report_notices(queries, cohorts)
    _report_inclusion(queries, cohort)
    if context.workspace.cohort(cohort).clinical and context.workspace.cohort(cohort).has_images:
        one_sided = (
            "select if(has_images, 'images but no clinical row', 'a clinical row but no images') as side, "
            "list(patient_id order by patient_id) from patients where cohort = ? and has_images != has_clinical "
            "group by side order by side"
        )
        for side, patients in queries.frame(one_sided, [cohort]).iter_rows():
            print(f"Patients with {side} ({len(patients)}): {some_of(patients, MOST_LISTED)}")
    left_out = (
        "select study, reason, list(concat_ws(' lesion ', patient_id, lesion) order by patient_id, lesion) "
        "from exclusions "
        "where cohort = ? and list_contains(?::varchar[], study) group by all order by all"
    )
    for study, reason, patients in queries.frame(left_out, [cohort, list(studies)]).iter_rows():
        print(f"Left out of {study} with {reason} ({len(patients)}): {some_of(patients, MOST_LISTED)}")
    with_ids = any(verdicts_of(context, study).sentences for study in studies)
    _report_metrics(queries, cohort, studies, model_id, with_ids)
    report_verdicts(context, studies)
    for report in map(Report, dict.fromkeys(studies)):
        attempt = context.store.attempt(cohort, report.stage, report.name)
        if attempt and not attempt.error:
            print(f"Report: {report.folder(context, cohort) / 'index.html'}")
    if cohort in context.workspace.synthetic_cohorts():
        print(SYNTHETIC)


def report_verdicts(context: Context, studies: Sequence[str]) -> None:
    for study in dict.fromkeys(studies):
        sentences, is_waiting = verdicts_of(context, study)
        if sentences:
            advice = [f"To accept what waits, run `hccdata promote {study}`."] * is_waiting
            print(f"\nStudy {study}", *sentences, *advice, sep="\n  ", end="\n\n")


def _report_notices(queries: Queries, cohorts: Sequence[str]) -> None:
    notices = queries.frame(
        "select kind, source, message, list(distinct patient_id order by patient_id) filter (patient_id is not null) "
        "from notices where list_contains(?, cohort) group by kind, source, message "
        "order by kind = 'skipped', kind, source, message",
        [cohorts],
    )
    if notices.height:
        print(f"Notices: {notices.height}, all in the view `notices`")
        for _, source, message, patients in notices.head(MOST_LISTED).iter_rows():
            whom = f" Patients ({len(patients)}): {some_of(patients, 5)}" if patients else ""
            print(f"  {f'{source}: ' if source else ''}{message}{whom}")
        print()


def _report_inclusion(queries: Queries, cohort: str) -> None:
    rules = queries.frame(
        "select rule, excluded, undecided, remaining from inclusion where cohort = ? order by position",
        [cohort],
    )
    if rules.height:
        print(f"{output.frame_table(rules)}\n")


def _report_metrics(
    queries: Queries, cohort: str, studies: Sequence[str], model_id: str | None, with_ids: bool
) -> None:
    metrics = queries.frame(
        "select metrics.study, learner, horizon_days, estimate, metric, value, ci_low, ci_high, n, events, model_id "
        "from metrics join models using (model_id) "
        "where metrics.cohort = ? and list_contains(?::varchar[], metrics.study) and subgroup is null "
        "and metric in ('auc', 'c_index') and coalesce(model_id = ?::varchar, models.is_current) order by all",
        [cohort, list(studies), model_id],
    )
    columns = ["study", "learner", "horizon", "estimate", "metric", "value", "95% interval", "n", "events"]
    rows = []
    for study, learner, horizon, estimate, metric, value, low, high, *counts in metrics.iter_rows():
        kind = f"{estimate} (optimistic)" if estimate in ("paper_order", "as_candidate") else estimate
        limits = None if low is None else f"{low:.3f} to {high:.3f}"
        rows.append(
            [study, learner, horizon and describe(horizon), kind, metric, f"{value:.3f}", limits, *counts]
        )
    if rows:
        # Where the current model need not be the newest, the table says which it describes.
        shown = [*columns, "model"] if with_ids else columns
        print(f"\n{output.table(shown, (row[: len(shown)] for row in rows))}")
