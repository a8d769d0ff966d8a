"""Finds a store's catalog, in SQLite or PostgreSQL, and refuses one that is not this store's."""

from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, make_url
from sqlmodel import SQLModel, col, insert, select

from hccdata.errors import DefinitionError, needing_extra
from hccdata.store.blobs import Blobs
from hccdata.store.catalog import FILE, Catalog, migrate
from hccdata.store.schema import Snapshot


def postgres_url(written: str) -> URL:
    """With the driver that Dagster uses."""
    return make_url(written).set(drivername="postgresql+psycopg2")


def open_catalog(folder: Path, url: str | None, tables: Blobs, write_lock: FileLock) -> Catalog:
    local = Catalog.in_file(folder / FILE, write_lock)
    if url is None:
        if not (folder / FILE).exists() or local.format() is None:
            _refuse_orphans(tables, f"store/{FILE} is missing or empty")
        local.migrate()
        return local
    with needing_extra("postgres"):
        catalog = Catalog.in_postgres(postgres_url(url), write_lock)
    if (folder / FILE).exists():
        with write_lock:
            _move(local, catalog, folder / FILE)
    elif catalog.format() is None:
        _refuse_orphans(tables, "the database is empty")
    catalog.migrate()
    with catalog.reading() as session:
        newest = session.exec(select(Snapshot).order_by(col(Snapshot.created_at).desc())).first()
    if newest and newest.tables and not any(tables.path(one).exists() for one in newest.tables.values()):
        raise _another_workspaces()
    return catalog


def _refuse_orphans(tables: Blobs, finding: str) -> None:
    """With a fresh catalog, the store would look empty, and `gc` would make it so."""
    if tables.folder.exists():
        raise DefinitionError(
            f"The store has tables, but {finding}. Name the database that holds its catalog under `catalog:` in "
            "hccdata.yaml, or restore the catalog from a copy. To start afresh, move store/ away."
        )


def _move(local: Catalog, remote: Catalog, file: Path) -> None:
    if not file.exists():
        return
    local.migrate()
    with local.reading() as source, remote.writing() as target:
        migrate(target.connection())
        theirs = set(target.exec(select(Snapshot.id)))
        # A move that was killed before its last line has copied everything already.
        if theirs and theirs != set(source.exec(select(Snapshot.id))):
            raise _another_workspaces()
        for table in SQLModel.metadata.sorted_tables if not theirs else ():
            # The server numbers rows afresh, so that its counter knows of them.
            columns = [one for one in table.columns if one is not table.autoincrement_column]
            rows = source.connection().execute(
                table.select().with_only_columns(*columns).order_by(*table.primary_key)
            )
            target.exec(table.delete())
            if copied := [dict(row) for row in rows.mappings()]:
                target.exec(insert(table), params=copied)
    file.unlink()


def _another_workspaces() -> DefinitionError:
    return DefinitionError(
        "The database under `catalog:` belongs to another workspace, or to a later state of this one. "
        "Give each workspace a database of its own, and restore both from the same moment."
    )
