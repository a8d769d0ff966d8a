"""The connection to the catalog, and its migration to the current format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from sqlalchemy import URL, Connection, NullPool, event, inspect, text
from sqlmodel import Session, SQLModel, create_engine, select

from hccdata.errors import DefinitionError
from hccdata.store.schema import FORMAT

Row = TypeVar("Row", bound=SQLModel)


class Catalog:
    def __init__(self, path: Path, write_lock: FileLock) -> None:
        # The rollback journal, unlike WAL, also works on network file systems.
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            poolclass=NullPool,
            connect_args={"timeout": 120, "isolation_level": None},
        )
        # Python's driver would begin only before a write, so a series of reads could see half a commit.
        event.listen(self.engine, "begin", lambda connection: connection.exec_driver_sql("begin"))
        self._write_lock = write_lock
        with self.engine.connect() as connection:
            is_current = _format_of(connection) == FORMAT
        if not is_current:
            with write_lock, self.engine.begin() as connection:
                migrate(connection)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """One consistent view of the catalog."""
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction, with no other writer."""
        with self._write_lock, Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session

    def rows(self, table: type[Row], **equal_to: Any) -> list[Row]:
        with self.reading() as session:
            return list(session.exec(select(table).filter_by(**equal_to)))


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    if (found := _format_of(connection)) and found > FORMAT:
        raise DefinitionError(
            f"The store has format {found}, and this hccdata reads up to {FORMAT}. Upgrade it."
        )
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "hccdata.store:migrations")
    command.upgrade(config, "head")


def _format_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("select version_num from alembic_version"))
