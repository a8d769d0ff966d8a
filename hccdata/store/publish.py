"""Publishes hcc.duckdb, a file of views for outside clients.

One open connection blocks every writer of a DuckDB file, and after a swap by rename a client's leftover
WAL would replay into the new file. So each generation has its own name, and hcc.duckdb is a link to it.
"""

import os
import shutil
import time
import uuid
from contextlib import suppress

import duckdb

from hccdata.digests import short_id
from hccdata.store import database
from hccdata.store.files import atomically
from hccdata.store.store import GRACE_PERIOD, Store


def publish(store: Store) -> None:
    """Does nothing unless the catalog has changed or the workspace has moved."""
    link, generations = store.folder.parent / "hcc.duckdb", store.folder / "published"
    with store.lock("publish"):
        definition = [*database.statements(store), *database.comments()]
        state, previous = f"{_place(store)}-{short_id(definition)}", link.resolve()
        if previous.parent.name.startswith(state) and previous.exists():
            return
        generation = generations / f"{state}-{uuid.uuid4().hex[:8]}" / link.name
        with atomically(generation) as scratch, duckdb.connect() as connection:
            connection.execute(
                f"attach {database.literal(scratch)} as hcc (storage_version 'v1.0.0'); use hcc"
            )
            connection.execute(
                ";\n".join(["set parquet_metadata_cache = true", "begin", *definition, "commit"])
            )
        with atomically(link) as scratch:
            scratch.symlink_to(generation.relative_to(link.parent))
        if previous.parent.parent == generations and previous.exists():
            os.utime(previous.parent)
        _drop_expired(store, keep=generation.parent.name)


def publish_if_moved(store: Store) -> None:
    """The views name their files by absolute path. A reader who may not write still gets their answer."""
    link = store.folder.parent / "hcc.duckdb"
    if os.path.lexists(link) and not link.resolve().parent.name.startswith(_place(store)):
        with suppress(OSError):
            publish(store)


def _place(store: Store) -> str:
    return short_id(str(store.folder))


def _drop_expired(store: Store, keep: str) -> None:
    for generation in (store.folder / "published").iterdir():
        if (
            generation.name != keep
            and time.time() - generation.stat().st_mtime > GRACE_PERIOD.total_seconds()
        ):
            shutil.rmtree(generation)
    store.drop_superseded_files()
