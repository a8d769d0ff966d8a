"""The connection to the catalog, and its migration to the current format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, NullPool, event, inspect, text
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, SQLModel, create_engine, select

from hccdata.errors import DefinitionError, HccdataError
from hccdata.store.schema import FORMAT

Row = TypeVar("Row", bound=SQLModel)

FILE = "catalog.sqlite"
POSTGRES_SCHEMA = "hccdata"
"""Dagster shares the database, and has its own `alembic_version`."""


class Catalog:
    def __init__(self, engine: Engine, write_lock: FileLock) -> None:
        self.engine, self._write_lock = engine, write_lock

    @classmethod
    def in_file(cls, path: Path, write_lock: FileLock) -> "Catalog":
        # The rollback journal, unlike WAL, also works on network file systems, and keeps no deleted rows.
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            poolclass=NullPool,
            connect_args={"timeout": 120, "isolation_level": None},
        )
        # Python's driver would begin only before a write, so a series of reads could see half a commit.
        event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("begin"))
        return cls(engine, write_lock)

    @classmethod
    def in_postgres(cls, url: URL, write_lock: FileLock) -> "Catalog":
        engine = create_engine(
            url,
            isolation_level="REPEATABLE READ",
            pool_pre_ping=True,
            connect_args={"options": f"-c search_path={POSTGRES_SCHEMA}", "connect_timeout": 20},
        )
        return cls(engine, write_lock)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """One consistent view of the catalog."""
        with _explained(), Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction, with no other writer."""
        with (
            _explained(),
            self._write_lock,
            Session(self.engine, expire_on_commit=False) as session,
            session.begin(),
        ):
            yield session

    def rows(self, table: type[Row], **equal_to: Any) -> list[Row]:
        with self.reading() as session:
            return list(session.exec(select(table).filter_by(**equal_to)))

    def format(self) -> str | None:
        """None while it is empty."""
        with self.reading() as session:
            return _format_of(session.connection())

    def migrate(self) -> None:
        """In one transaction, so that a crash leaves the earlier format whole."""
        if self.format() != FORMAT:
            with self.writing() as session:
                migrate(session.connection())

    def damage(self) -> list[str]:
        """What SQLite finds wrong with its file. A server looks after its own."""
        if self.engine.name != "sqlite":
            return []
        with self.reading() as session:
            return [line for line in session.scalars(text("pragma integrity_check")) if line != "ok"]

    def erase_deleted_rows(self) -> None:
        """Both databases leave them in their files until these are rewritten."""
        with _explained(), self._write_lock, self.engine.connect() as connection:
            if self.engine.name == "sqlite":
                connection.connection.cursor().execute("vacuum")
            else:
                tables = ", ".join(SQLModel.metadata.tables)
                connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(
                    f"vacuum full {tables}"
                )


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    if (found := _format_of(connection)) and found > FORMAT:
        raise DefinitionError(
            f"The store has format {found}, and this hccdata reads up to {FORMAT}. Upgrade it."
        )
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"create schema if not exists {POSTGRES_SCHEMA}")
        connection.dialect.default_schema_name = POSTGRES_SCHEMA
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "hccdata.store:migrations")
    command.upgrade(config, "head")


def _format_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("select version_num from alembic_version"))


@contextmanager
def _explained() -> Iterator[None]:
    """A full disk, a damaged file or an absent server. The driver's own words hold no statement, and so no patient."""
    try:
        yield
    except DBAPIError as error:
        raise HccdataError(f"The catalog cannot be used: {' '.join(str(error.orig).split())}") from None
