"""The real web server and daemon, driven through the API that the UI's buttons call."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

import dagster as dg

from hccdata.workspace.folder import WorkspaceFolder
from hccdata_assets.definitions import build
from tests.support import FIRST_ORDER

STUDY = "train_on: main\noutcome: recurrence\nfeatures: [clinical, basic]\nvalidation: {repeats: 1}"
LAUNCH = """mutation { launchRun(executionParams: {
    selector: {repositoryLocationName: "hccdata_assets.definitions", repositoryName: "__repository__", jobName: "update_cohort"},
    executionMetadata: {tags: [{key: "dagster/partition", value: "COHORT"}]}}) { __typename } }"""


def eventually(probe):
    for _ in range(480):
        with suppress(OSError, KeyError, TypeError):
            if found := probe():
                return found
        time.sleep(0.5)
    raise AssertionError("timed out")


@contextmanager
def ui(project):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def ask(query):
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/graphql",
            json.dumps({"query": query}).encode(),
            {"Content-Type": "application/json"},
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)["data"]

    command = [
        sys.executable,
        "-c",
        "from hccdata.cli.main import main; main()",
        "-w",
        project.root,
        "ui",
        "--port",
        str(port),
    ]
    with subprocess.Popen(command, start_new_session=True) as server:
        try:
            yield ask
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def test_the_code_location_loads_with_described_assets(project):
    project.add_cohort(patients=1)
    project.write("features/basic.yaml", FIRST_ORDER)
    project.write("studies/early-rfs.yaml", STUDY)
    definitions = build(WorkspaceFolder(project.root))
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    assert {
        "clinical",
        "images",
        "patients",
        "features/basic",
        "models/early-rfs",
        "predictions/early-rfs",
    } < specs.keys()
    assert all(spec.description and spec.group_name != "default" for spec in specs.values())
    assert [key for key, spec in specs.items() if spec.partitions_def is None] == ["models/early-rfs"]


def test_the_ui_shows_runs_finds_new_cohorts_and_materialises(project):
    project.add_cohort(patients=30)
    project.write("features/basic.yaml", FIRST_ORDER)
    project.write("studies/rfs.yaml", STUDY)
    assert project.cli("run", "main", "--features", "basic").status == 0
    with ui(project) as ask:

        def statuses():
            return [
                run["status"]
                for run in ask("{ runsOrError { ... on Runs { results { status } } } }")["runsOrError"][
                    "results"
                ]
            ]

        def partitions():
            return ask(
                '{ assetNodeOrError(assetKey: {path: ["images"]}) { ... on AssetNode { partitionKeys } } }'
            )["assetNodeOrError"]["partitionKeys"]

        assert eventually(statuses) == ["SUCCESS"]
        project.add_cohort("late", patients=2, seed=1)
        eventually(lambda: "late" in partitions())
        for cohort in ("late", "main"):
            assert ask(LAUNCH.replace("COHORT", cohort))["launchRun"]["__typename"] == "LaunchRunSuccess"
        eventually(lambda: set(statuses()) <= {"SUCCESS", "FAILURE"})
        assert statuses() == ["SUCCESS"] * 3
    assert project.one("select count(*) from features.basic") == 32
    assert project.rows("select representation, is_current from models order by all") == [
        ("basic + clinical", True),
        ("clinical", False),
    ]
