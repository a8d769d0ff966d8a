"""Starts Dagster runs and the UI, on the workspace's own instance."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NoReturn

from hccdata.steps import dagster_names
from hccdata.steps.context import Context
from hccdata.steps.step import Step
from hccdata.workspace.folder import ENVIRONMENT_VARIABLE

if TYPE_CHECKING:
    from dagster import DagsterInstance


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


def serve_ui(context: Context, port: int) -> NoReturn:
    """Becomes Dagster's web server and daemon. The UI has no login, so it listens on loopback only."""
    _instance(context).dispose()
    # `dev` is the one command that supervises both; its successor is a further package.
    os.environ["PYTHONWARNINGS"] = "ignore:Function `dev_command` is superseded"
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
        if not (settings := home / "dagster.yaml").exists():
            home.mkdir(exist_ok=True)
            settings.write_bytes((files("hccdata_dagster_home") / settings.name).read_bytes())
        instance = DagsterInstance.from_config(str(home))
        instance.add_dynamic_partitions(dagster_names.PARTITIONS, context.workspace.names("cohorts"))
    return instance
