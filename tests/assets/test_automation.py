"""The sensor and the schedules, evaluated as the daemon does it but on a clock of the test's own."""

import time

import dagster as dg
import pytest

from hccdata.steps import dagster_names, watching
from hccdata.steps.sound_folder import SoundFolder
from hccdata.store import sources
from hccdata.workspace.folder import WorkspaceFolder
from hccdata_assets import watching as sensor_module
from hccdata_assets.definitions import build
from tests.steps.growing import current, patients, train, write_cohort, write_study
from tests.support import FIRST_ORDER

QUIET = 60
STATUS = dg.DagsterRunStatus


class Daemon:
    def __init__(self, project, instance):
        self.project, self.instance, self.cursor, self.now, self.stored = (
            project,
            instance,
            None,
            time.time(),
            [],
        )
        self.load()

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def load(self):
        self.repository = build(WorkspaceFolder(self.project.root)).get_repository_def()

    def tick(self, after=QUIET, status=STATUS.SUCCESS):
        """The requests by cohort. Each is recorded as a run with that status, and nothing is computed."""
        self.now += after
        context = dg.build_sensor_context(
            self.instance, self.cursor, repository_def=self.repository, instance_ref=self.instance.get_ref()
        )
        result = self.repository.get_sensor_def("new_files").evaluate_tick(context)
        self.cursor, self.reason = result.cursor, result.skip_message
        self.stored.append(repr(result))
        for request in result.run_requests:
            self.instance.add_run(dg.DagsterRun(dagster_names.MAIN_JOB, tags=request.tags, status=status))
        return {request.partition_key: request for request in result.run_requests}

    def settle(self, **run):
        assert not self.tick(), "a change must first be seen to stay"
        return self.tick(**run)

    def scheduled(self):
        context = dg.build_schedule_context(self.instance, repository_def=self.repository)
        return self.repository.get_schedule_def("retrain_s_schedule").evaluate_tick(context)


@pytest.fixture
def start(project, monkeypatch):
    def started():
        daemon = Daemon(project, instance)
        for module in (sensor_module, watching):
            monkeypatch.setattr(module, "time", daemon)
        return daemon

    with dg.instance_for_test() as instance:
        instance.add_dynamic_partitions(dagster_names.PARTITIONS, ["main"])
        yield started


def keys(request):
    return {key.to_user_string() for key in request.asset_selection}


def test_opening_the_ui_starts_no_work_unless_a_file_asks_for_it(project):
    def running():
        repository = build(WorkspaceFolder(project.root)).get_repository_def()
        found = [*repository.sensor_defs, *repository.schedule_defs]
        return {one.name for one in found if one.default_status.value == "RUNNING"}

    write_cohort(project, patients(5))
    write_study(project)
    assert running() == {"definition_files"}
    project.write("hccdata.yaml", "watch: true")
    write_study(project, retraining="daily")
    assert running() == {"definition_files", "new_files", "retrain_s_schedule"}


def test_every_kind_of_file_is_noticed_and_none_is_read_or_named(project, start, monkeypatch):
    data = project.add_cohort(patients=2)
    write_cohort(project, patients(5), "other")
    project.write("data/slides.csv", "patient_id,slide,annotations\nP000,P000.svs,P000.geojson")
    project.write("data/pacs/P000/1.dcm", "")
    project.write("params.yaml", "setting: {binWidth: 25}")
    project.write("features/basic.yaml", "extractor: radiomics\nparams: params.yaml")
    cohort = project.root / "cohorts/main.yaml"
    cohort.write_text(cohort.read_text() + "dicom: data/pacs\nslides: data/slides.csv\n")
    monkeypatch.setattr(sources, "file_digest", pytest.fail)
    daemon = start()
    assert daemon.settle().keys() == {"main", "other"}
    for name in (
        "data/main/P000.nii.gz", "data/main/P001_mask.nii.gz", "data/main/clinical.csv", "data/main/images.csv",
        "data/pacs/P001/deep/1.dcm", "data/P000.svs", "data/P000.geojson", "data/slides.csv", "params.yaml",
        "corrections/main/P000.seg.nrrd", "forgotten/marks.txt",
    ):  # fmt: skip
        (project.root / name).parent.mkdir(parents=True, exist_ok=True)
        with (project.root / name).open("ab") as file:
            file.write(b"\n")
        assert daemon.settle().keys() == ({"main", "other"} if "marks" in name else {"main"}), name
    (data / "P000.nii.gz").unlink()
    assert daemon.settle().keys() == {"main"}
    project.write("features/basic.yaml", FIRST_ORDER)
    assert "features/basic" in keys(daemon.settle()["main"])
    cohort.write_text(cohort.read_text() + "site: Bologna\n")
    assert daemon.settle().keys() == {"main"}

    cohort.write_text("# A comment changes nothing.\n" + cohort.read_text())
    project.write("data/main/unlisted.nii.gz", "")
    assert not daemon.settle() and daemon.reason == "main is up to date. other is up to date."
    assert not any(word in text for text in daemon.stored for word in ("P00", "data/main", str(project.root)))


@pytest.mark.parametrize("name", ["P001.nii.gz", ".P001.nii.gz.x7Qz", "P001.nii.gz.part"])
def test_a_copy_is_waited_for(project, start, name):
    data = project.add_cohort(patients=2)
    (data / "P001.nii.gz").unlink()
    daemon = start()
    for size in range(1, 4):
        (data / name).write_bytes(b"x" * size)
        assert not daemon.tick() and not daemon.tick(QUIET - 1) and "quiet" in daemon.reason
    assert daemon.tick().keys() == {"main"}


def test_drawn_cohorts_follow_their_source_and_runs_do_not_pile_up(project, start):
    write_cohort(project, patients(5))
    project.write("cohorts/drawn.yaml", "from: main")
    daemon = start()
    assert daemon.settle(status=STATUS.STARTED).keys() == {"main"}
    write_cohort(project, patients(6))
    assert not daemon.settle() and "under way" in daemon.reason
    daemon.instance.report_run_failed(daemon.instance.get_runs()[0])
    assert [list(daemon.tick()) for _ in range(3)] == [["main"], ["drawn"], []]


def test_a_cohort_that_fails_is_tried_thrice_and_then_only_after_a_change(project, start):
    write_cohort(project, patients(5))
    daemon = start()
    launches = [bool(daemon.tick(after, STATUS.FAILURE)) for after in [QUIET] * 4 + [3600] * 30]
    assert (launches[:5], sum(launches)) == ([False, True, False, False, True], 3)
    write_cohort(project, patients(6))
    assert daemon.settle()


def test_the_sensor_scores_but_never_trains(project, start):
    write_cohort(project, patients(20, seed=1), "other")
    write_study(project, external="other")
    train(project, patients(50))
    daemon = start()
    requests = daemon.settle()
    assert keys(requests["other"]) - keys(requests["main"]) == {"predictions/s", "reports/s"}
    assert keys(requests["main"]) == {"clinical", "images", "slides", "patients"}
    train(project, patients(60))
    assert daemon.settle().keys() == {"main"}
    assert project.cli("promote", "s").status == 0
    assert daemon.settle().keys() == {"other"}


def test_a_half_typed_file_stops_only_what_needs_it(project, start):
    for name in ("main", "other"):
        write_cohort(project, patients(50), name)
    project.write("cohorts/drawn.yaml", "from: other")
    write_study(project)
    train(project)
    models = current(project)
    project.write("studies/s.yaml", "train_on: [main")
    project.write("cohorts/other.yaml", "clinicl:")
    daemon = start()
    assert daemon.settle().keys() == {"main"}
    assert not daemon.tick() and "studies/s.yaml, line" in daemon.reason
    assert "waits for cohorts/other.yaml, key clinicl" in SoundFolder(project.root).faults["cohorts", "drawn"]

    write_cohort(project, patients(51))
    for command in (["run", "main"], ["status"]):
        finished = project.cli(*command)
        assert (finished.status, "studies/s.yaml, line" in finished.err, "patients" in finished.out) == (
            2,
            True,
            True,
        )
    assert project.one("select count(*) from patients") == 51 and current(project) == models
    assert project.cli("run", "main", "--features", "clinical").status == 0
    assert "studies/s.yaml, line" in project.cli("score", "s", "main").err
    project.write("hccdata.yaml", "watch: [")
    assert not daemon.tick() and "hccdata.yaml" in daemon.reason


def test_a_schedule_and_its_command_skip_an_unchanged_training_set(project, start, monkeypatch):
    monkeypatch.setattr(sources, "COARSEST_TICK_NS", 0)
    project.write("hccdata.yaml", "quiet_seconds: 0")
    write_cohort(project, patients(50))
    write_study(project, retraining="{schedule: '30 2 * * MON', time_zone: Europe/Rome}")
    daemon = start()
    schedule = daemon.repository.get_schedule_def("retrain_s_schedule")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("30 2 * * mon", "Europe/Rome")
    assert [request.partition_key for request in daemon.scheduled().run_requests] == ["main"]
    assert "became current: there was no current model" in project.cli("retrain", "s").out
    assert "training set of s is unchanged" in daemon.scheduled().skip_message
    assert project.cli("retrain", "s").out.startswith("Skipped. The training set of s is unchanged")

    write_cohort(project, patients(60))
    with monkeypatch.context() as patched:
        patched.setattr(sources, "file_digest", pytest.fail)
        assert daemon.scheduled().run_requests
    daemon.instance.add_run(dg.DagsterRun("retrain_s", status=STATUS.STARTED))
    assert "still under way" in daemon.scheduled().skip_message
    write_study(project, retraining=None)
    refused = project.cli("retrain", "s")
    assert (refused.status, "retraining: manual" in refused.err) == (2, True)


def test_an_unattended_run_waits_for_a_copy(project, start, monkeypatch):
    write_cohort(project, patients(5))
    daemon, counts = start(), [7, 6]
    monkeypatch.setattr(daemon, "sleep", lambda _: counts and write_cohort(project, patients(counts.pop())))
    watching.wait_until_quiet(project.context(), "main", print)
    assert not counts
