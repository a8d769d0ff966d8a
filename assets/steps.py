"""Turns a step into an asset with its checks."""

import inspect
import traceback
import warnings
from dataclasses import replace

import dagster as dg

from hccdata.errors import DataError, HccdataError
from hccdata.steps import dagster_names, graph
from hccdata.steps.context import Context
from hccdata.steps.scoring import Scoring
from hccdata.steps.step import Result, Step
from hccdata.workspace.folder import WorkspaceFolder
from hccdata_assets.cohorts import COHORTS
from hccdata_assets.metadata import declared_columns, metadata_of

FEW_FAILURES = "few_failures"
_SEE_FAILURES = (
    "The cause may name a patient, so it is kept in the view `failures` and shown by `hccdata status`."
)


def asset_key(step: Step) -> dg.AssetKey:
    return dg.AssetKey.from_user_string(step.key)


def asset_of(step: Step, workspace: WorkspaceFolder) -> dg.AssetsDefinition:
    only_cohort = step.only_cohort(workspace)
    mapping = dg.SpecificPartitionsPartitionMapping([only_cohort]) if only_cohort else None

    @dg.asset(
        key=asset_key(step),
        deps=[
            dg.AssetDep(asset_key(one), partition_mapping=None if one.only_cohort(workspace) else mapping)
            for one in step.upstream(workspace)
        ],
        description=inspect.getdoc(step),
        group_name=step.stage,
        kinds={"parquet"},
        metadata=declared_columns(step),
        partitions_def=None if only_cohort else COHORTS,
        check_specs=[_few_failures(step)] if step.fans_out else None,
        required_resource_keys={"hccdata"},
    )
    def materialise(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        run: Context = context.resources.hccdata
        cohort = step.only_cohort(run.workspace) or context.partition_key
        result = _run(
            _as_tagged(step, context), run, cohort, context.run.tags.get(dagster_names.PARTITION_TAG, cohort)
        )
        passed = result.snapshot is None or run.tolerates(result.snapshot)
        checked = dg.AssetCheckResult(
            passed=passed,
            check_name=FEW_FAILURES,
            metadata={"failed": result.failed},
            description="The view `failures` lists each." if result.failed else None,
        )
        return dg.MaterializeResult(
            metadata=metadata_of(step, result, run, cohort),
            data_version=dg.DataVersion(result.snapshot.digest if result.snapshot else "not applicable"),
            check_results=[checked] if step.fans_out else None,
        )

    return materialise


def _few_failures(step: Step) -> dg.AssetCheckSpec:
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        return dg.AssetCheckSpec(
            FEW_FAILURES,
            asset=asset_key(step),
            description="No more items failed than max_failed_fraction in hccdata.yaml allows.",
            blocking=True,
            # Without it, a clean cohort's result would hide a failed one's.
            partitions_def=COHORTS,
        )


def _as_tagged(step: Step, context: dg.AssetExecutionContext) -> Step:
    tags = context.run.tags
    if isinstance(step, Scoring) and dagster_names.SCORE_TAG in tags:
        return replace(step, on_request=True, model_id=tags.get(dagster_names.MODEL_TAG))
    return step


def _run(step: Step, run: Context, cohort: str, launched_for: str) -> Result:
    # Dagster would log the error's text and its causes, so each failure is raised outside its handler.
    try:
        if launched_for != cohort:
            # Materialising everything for one cohort must not retrain, or fail on, another cohort's study.
            current = run.current(step, cohort)
            reason = None if current else f'it trains on "{cohort}"'
            return Result(current, not_applicable=reason)
        if step in graph.ingest_steps(run.workspace):
            graph.update_sources(run, cohort)
        return step.run(run, cohort)
    except DataError:
        description = f"A source file was refused. {_SEE_FAILURES}"
    except HccdataError as error:
        description = str(error)
    except Exception as error:
        frames = "".join(traceback.format_tb(error.__traceback__))
        description = f"Unexpected {type(error).__name__}. {_SEE_FAILURES}\n\n{frames}"
    raise dg.Failure(description, allow_retries=False)
