import random
from collections import Counter

from hccdata.steps import graph
from hccdata.steps.reports import FILES
from hccdata.store.schema import Snapshot
from hccdata.store.verification import verify
from tests.store.faults import PUBLISH, disturbed
from tests.support import FIRST_ORDER, Project

STUDY = """
train_on: main
outcome: recurrence
horizons: 2 years
features: basic
selection: none
validation: {folds: 2, repeats: 1, bootstraps: 20}
acknowledge: few_events
retraining: manual
"""
STEPS = [
    "clinical",
    "images",
    "patients",
    "features/basic",
    "training_sets/rfs",
    "models/rfs",
    "promotions/rfs",
]
REPORT = "reports/rfs"


def state(project):
    """The digests of each current snapshot's tables, less those that hold snapshots' ids, which are random."""
    return {
        (one.stage, one.name): tuple(
            digest for name, digest in sorted(one.tables.items()) if not name.endswith(("lineage", FILES))
        )
        for one in project.context().store.catalog.rows(Snapshot, replaced_at=None)
    }


def test_a_hundred_kills_and_full_disks_lose_nothing(tmp_path):
    calm, stormy, chance, struck = (
        Project(tmp_path / "calm"),
        Project(tmp_path / "stormy"),
        random.Random(0),
        Counter(),
    )
    for patients in range(20, 100, 2):
        is_last = struck.total() >= 100
        keys = [*STEPS, *[REPORT] * is_last, PUBLISH]
        for project in (calm, stormy):
            project.add_cohort(patients=patients)
            project.write("features/basic.yaml", FIRST_ORDER)
            project.write("studies/rfs.yaml", STUDY)
        context = calm.context()
        for step in (step for step in graph.all_steps(context.workspace) if step.key in keys):
            step.run(context, "main")
        earlier, expected = state(stormy), state(calm)
        for key in keys:
            # Each attempt resumes the one before, until one ends before its fault.
            for most in range(8, 999, 4):
                fault = chance.choice(["kill", "full disk"])
                position = (
                    10**6
                    if key == REPORT and most > 16
                    else chance.randint(1, most * (9 if key == REPORT else 1))
                )
                if not (write := disturbed(stormy, key, fault, position)):
                    break
                struck[key, fault, write] += 1
                assert not verify(stormy.context().store).faults
                assert state(stormy).items() <= earlier.items() | expected.items()
                assert state(stormy).keys() >= earlier.keys()
        assert state(stormy) == expected
        if is_last:
            break
    assert {key for key, _, _ in struck} == {*STEPS, REPORT, PUBLISH}
    assert len({(fault, write) for _, fault, write in struck}) == 2 * 4
    for query in (
        "from features.basic",
        "from predictions where is_current",
        "from metrics where is_current",
    ):
        assert stormy.sql(f"{query} order by all").equals(calm.sql(f"{query} order by all"))
    decided = "select model_id, verdict from decisions order by decided_at"
    assert stormy.rows(decided) == calm.rows(decided)
    reports = [
        {file.name: file.read_bytes() for file in (one.root / "reports").rglob("*.svg")}
        for one in (calm, stormy)
    ]
    assert reports[0] == reports[1] != {}
