import os
import signal
import subprocess
import sys

from dagster import DagsterInstance

from hccdata.steps.clinical import Clinical

KILLED = """
import os
from hccdata.cli.main import main
from hccdata.steps.patients import Patients
Patients.build = lambda *_: os.kill(os.getpid(), 9)
main()
"""


def run_statuses(project):
    with DagsterInstance.from_config(str(project.root / "dagster_home")) as instance:
        return [run.status.value for run in instance.get_runs(ascending=True)]


def add_cohorts(project):
    project.write("main.csv", "ID,Age\n1,60\n")
    project.write("cohorts/main.yaml", "clinical: {file: main.csv, patient_id: ID}")
    project.write("cohorts/drawn.yaml", "from: main")


def test_ctrl_c_ends_the_command_and_not_just_one_cohort(project, monkeypatch):
    add_cohorts(project)
    monkeypatch.setattr(Clinical, "build", lambda *_: os.kill(os.getpid(), signal.SIGINT))
    finished = project.cli("run", "drawn")
    assert (finished.status, "interrupted" in finished.err) == (130, True)
    assert len(run_statuses(project)) == 1
    assert project.sql("from failures").is_empty()


def test_a_killed_run_is_resumed_and_leaves_dagsters_queue(project):
    add_cohorts(project)
    killed = subprocess.run([sys.executable, "-c", KILLED, "-w", project.root, "run", "main"])
    assert (killed.returncode, run_statuses(project)) == (-signal.SIGKILL, ["STARTED"])
    assert project.cli("run", "main").status == 0
    assert run_statuses(project) == ["FAILURE", "SUCCESS"]
    assert project.rows("select name, count(*) from snapshots group by all order by all") == [
        ("clinical", 1),
        ("patients", 1),
    ]
