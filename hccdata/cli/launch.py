"""Starts Dagster runs and the UI, on the workspace's own instance."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from hccdata.cli.killed_runs import close_killed_runs
from hccdata.errors import HccdataError
from hccdata.steps import dagster_names
from hccdata.steps.context import Context
from hccdata.steps.step import Step
from hccdata.store.catalog_place import postgres_url
from hccdata.store.files import atomically
from hccdata.workspace.folder import ENVIRONMENT_VARIABLE

if TYPE_CHECKING:
    from dagster import DagsterEvent, DagsterInstance

_POSTGRES_VARIABLE = "HCCDATA_DAGSTER_URL"
_POSTGRES_STORAGE = f"""
# Follows `catalog:` in hccdata.yaml.
storage: {{postgres: {{postgres_url: {{env: {_POSTGRES_VARIABLE}}}}}}}
"""


class InterruptedRunError(HccdataError):
    exit_status = 130

    def __str__(self) -> str:
        return "the run was interrupted. What had finished is kept, so the same command resumes it."


@dataclass(frozen=True)
class Launched:
    cohort: str
    succeeded: bool
    finished: dict[str, dict[str, Any]]
    """The metadata of each asset that materialised, by its key."""
    stopped: set[str]
    """The keys of the assets that raised."""


def launch(
    context: Context, job: str, cohort: str, steps: Sequence[Step], tags: Mapping[str, str] | None = None
) -> Launched:
    """Runs some steps of a job in this process. The run shows in the UI like any other."""
    from dagster import AssetKey

    with _instance(context) as instance:
        definitions = import_module(dagster_names.CODE_LOCATION).defs()
        result = definitions.resolve_job_def(job).execute_in_process(
            # The command reports the outcome itself; the full log is in the UI.
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            instance=instance,
            partition_key=cohort,
            asset_selection=[AssetKey.from_user_string(step.key) for step in steps],
            tags=tags,
            raise_on_error=False,
        )
    # Dagster turns Ctrl-C into a failure, after which the command would go on to the next cohort.
    if any(_is_interruption(event) for event in result.all_events):
        raise InterruptedRunError
    finished = {
        event.asset_key.to_user_string(): {
            name: entry.value for name, entry in event.materialization.metadata.items()
        }
        for event in result.get_asset_materialization_events()
    }
    ops = {event.step_key for event in result.get_step_failure_events()}
    stopped = {
        step.key for step in steps if AssetKey.from_user_string(step.key).to_python_identifier() in ops
    }
    return Launched(cohort, result.success, finished, stopped)


def observe(context: Context, step: Step, decisions: list[dict[str, Any]]) -> None:
    """Shows on an asset's page what was decided outside any run."""
    from dagster import AssetKey, AssetObservation, MetadataValue, TableRecord

    metadata = {"decisions": MetadataValue.table(list(map(TableRecord, decisions)))}
    with _instance(context) as instance:
        instance.report_runless_asset_event(
            AssetObservation(AssetKey.from_user_string(step.key), metadata=metadata)
        )


def _is_interruption(event: DagsterEvent) -> bool:
    error = getattr(event.event_specific_data, "error", None)
    return error is not None and error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt")


def serve_ui(context: Context, port: int) -> NoReturn:
    """Becomes Dagster's web server and daemon. The UI has no login, so it listens on loopback only."""
    _instance(context).dispose()
    # `dev` is the one command that supervises both; its successor is a further package.
    os.environ["PYTHONWARNINGS"] = "ignore:Function `dev_command` is superseded"
    os.environ[dagster_names.PORT_VARIABLE] = str(port)
    # A sensor's look at a large archive can outlast Dagster's minute.
    os.environ.setdefault("DAGSTER_GRPC_TIMEOUT_SECONDS", "900")
    os.chdir(os.environ["DAGSTER_HOME"])
    location = ["--module-name", dagster_names.CODE_LOCATION]
    sys.stdout.flush()
    os.execv(
        sys.executable,
        [sys.executable, "-m", "dagster", "dev", *location, "--host", "127.0.0.1", "--port", str(port)],
    )


def _instance(context: Context) -> DagsterInstance:
    from dagster import DagsterInstance

    home = context.workspace.root / "dagster_home"
    os.environ.update({ENVIRONMENT_VARIABLE: str(context.workspace.root), "DAGSTER_HOME": str(home)})
    # Two first runs at once would both create Dagster's tables.
    with context.store.lock("dagster"):
        _write_settings(home / "dagster.yaml", context.workspace.settings.catalog)
        instance = DagsterInstance.from_config(str(home))
        instance.add_dynamic_partitions(dagster_names.PARTITIONS, context.workspace.names("cohorts"))
        close_killed_runs(context, instance)
    return instance


def _write_settings(file: Path, catalog: str | None) -> None:
    """Users may edit the file, so only the lines about PostgreSQL come and go. Its URL may hold a password."""
    written = (file if file.exists() else files("hccdata_dagster_home") / file.name).read_text("utf-8")
    wanted = written.replace(_POSTGRES_STORAGE, "") + _POSTGRES_STORAGE * bool(catalog)
    if catalog:
        os.environ[_POSTGRES_VARIABLE] = postgres_url(catalog).render_as_string(hide_password=False)
    if wanted != written or not file.exists():
        with atomically(file) as scratch:
            scratch.write_text(wanted, "utf-8")
