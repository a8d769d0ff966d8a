"""Runs one step in a process of its own, and kills it or fills its disk at a chosen write."""

import errno
import multiprocessing
import os
import signal
import sqlite3
from pathlib import Path

from sqlalchemy import Engine, event
from sqlalchemy.exc import OperationalError

from hccdata.errors import HccdataError
from hccdata.steps import fan_out, graph
from tests.support import Project

PUBLISH = "publish"
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "tests.support",
        "hccdata.models.validation",
        "hccdata.features.radiomics.engine",
        "sklearn.linear_model",
        "matplotlib.figure",
    ]
)


def disturbed(project, key, fault, position):
    """The kind of write that the fault struck, or None where the step ended with fewer writes."""
    reader, writer = _PROCESSES.Pipe(duplex=False)
    process = _PROCESSES.Process(
        target=_run, args=(project.root, key, fault, position, writer, dict(os.environ))
    )
    process.start()
    process.join()
    struck = reader.recv() if reader.poll() else None
    assert process.exitcode == (-signal.SIGKILL if struck and fault == "kill" else 0)
    return struck


def _run(root, key, fault, position, writer, environment):
    os.environ.update(environment)
    context, writes = Project(root).context(), 0

    def strike(kind):
        """A disk that is full stays full."""
        nonlocal writes
        if (writes := writes + 1) == position:
            writer.send(kind)
        if writes >= position and fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if writes >= position and kind == "transaction":
            raise OperationalError("commit", None, sqlite3.OperationalError("database or disk is full"))
        if writes >= position:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def before(kind, function):
        return lambda *arguments: strike(kind) or function(*arguments)

    def in_halves(path, content):
        with path.open("wb", buffering=0) as file:
            file.write(content[: len(content) // 2])
            strike("write")
            file.write(content[len(content) // 2 :])

    os.fsync, os.replace, Path.write_bytes = before("sync", os.fsync), before("rename", os.replace), in_halves
    event.listen(Engine, "commit", lambda _: strike("transaction"))
    fan_out.CHECKPOINT_ITEMS = 2
    try:
        if key == PUBLISH:
            graph.finish_run(context)
        else:
            next(step for step in graph.all_steps(context.workspace) if step.key == key).run(context, "main")
    except (OSError, HccdataError):
        assert writes >= position
