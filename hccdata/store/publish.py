"""Publishes hcc.duckdb, a file of views for outside clients.

One open connection blocks every writer of a DuckDB file, and after a swap by rename a client's leftover
WAL would replay into the new file. So each generation has its own name, and hcc.duckdb is a link to it.
"""

import os
import shutil
import time
import uuid
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import duckdb

from hccdata.digests import short_id
from hccdata.errors import HccdataError
from hccdata.store import database
from hccdata.store.files import atomically
from hccdata.store.store import GRACE_PERIOD, Store


def publish(store: Store, grace: timedelta = GRACE_PERIOD) -> None:
    """Writes a generation if the catalog has changed or the workspace has moved, and drops what has expired."""
    link = store.folder.parent / "hcc.duckdb"
    with store.lock("publish"):
        definition = [*database.statements(store), *database.comments()]
        state, previous = f"{_place(store)}-{short_id(definition)}", link.resolve()
        if not (previous.parent.name.startswith(state) and previous.exists()):
            generation = store.folder / "published" / f"{state}-{uuid.uuid4().hex[:8]}" / link.name
            _write(definition, generation)
            # Its grace period starts now.
            if previous.parent.parent == generation.parent.parent and previous.exists():
                os.utime(previous.parent)
            with atomically(link) as scratch:
                scratch.symlink_to(generation.relative_to(link.parent))
        drop_expired(store, grace)


def _write(definition: list[str], file: Path) -> None:
    try:
        with atomically(file) as scratch, duckdb.connect() as connection:
            connection.execute(
                f"attach {database.literal(scratch)} as hcc (storage_version 'v1.0.0'); use hcc"
            )
            connection.execute(
                ";\n".join(
                    ["set parquet_metadata_cache = true", "begin", *definition, "commit", "checkpoint"]
                )
            )
    except duckdb.Error as error:
        raise HccdataError(
            f"hcc.duckdb cannot be written: {str(error).splitlines()[0].rstrip('.')}. See `hccdata verify`."
        ) from None


def publish_if_moved(store: Store) -> None:
    """The views name their files by absolute path. A reader who may not write still gets their answer."""
    link = store.folder.parent / "hcc.duckdb"
    if os.path.lexists(link) and not link.resolve().parent.name.startswith(_place(store)):
        with suppress(OSError, HccdataError):
            publish(store)


def _place(store: Store) -> str:
    return short_id(str(store.folder))


def drop_expired(store: Store, grace: timedelta) -> None:
    """The caller is the only one who publishes."""
    keep = (store.folder.parent / "hcc.duckdb").resolve().parent.name
    for generation in (store.folder / "published").glob("*"):
        if generation.name != keep and time.time() - generation.stat().st_mtime >= grace.total_seconds():
            shutil.rmtree(generation)
    store.drop_superseded_files(grace)
