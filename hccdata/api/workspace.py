"""What `hccdata.open` returns."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from hccdata.errors import DefinitionError, HccdataError, suggestion
from hccdata.store.moments import AsOf
from hccdata.store.publish import publish_if_moved
from hccdata.store.query import Parameters, Queries
from hccdata.store.store import Store
from hccdata.workspace.folder import WorkspaceFolder

if TYPE_CHECKING:
    import polars as pl


class Workspace:
    def __init__(self, folder: str | PathLike[str] | None = None) -> None:
        self._folder = WorkspaceFolder(folder)
        self._store = Store(self._folder)
        self._queries = Queries(self._store)
        publish_if_moved(self._store)

    @property
    def root(self) -> Path:
        return self._folder.root

    def sql(self, query: str, parameters: Parameters = None, as_of: AsOf | None = None) -> pl.DataFrame:
        """Runs DuckDB SQL over the latest commit. Pass values as `parameters`, for ? or $name in the query.

        `as_of` is a tag, or a day or time in UTC.
        """
        return (self._queries if as_of is None else Queries(self._store, as_of)).frame(query, parameters)

    def diff(self, old: AsOf, new: AsOf | None = None) -> pl.DataFrame:
        """What differs between two tags or times, snapshots, feature versions or models: subject, change and items.

        Without `new`, what is current now stands in.
        """
        import polars as pl

        from hccdata.steps.differences import differences

        schema = pl.Schema({"subject": pl.String(), "change": pl.String(), "items": pl.List(pl.String)})
        with self._store.in_use():
            return pl.DataFrame(list(differences(self._store, old, new)), schema, orient="row")

    def training_set(self, study: str, cohort: str, parts_of: str | None = None) -> pl.DataFrame:
        """Exactly what the study's learners were trained on, or for another cohort what they scored.

        With `parts_of`, a feature set's name: the ROIs or nuclei that the study's `parts` were taken from.
        """
        from hccdata.steps.scoring import Scoring
        from hccdata.steps.training_sets import ROWS, TrainingSet, parts_in

        self._folder.label("cohorts", cohort)
        trains = self._folder.study(study).train_on == cohort
        snapshot = self._store.current(cohort, (TrainingSet if trains else Scoring).stage, study)
        if snapshot is None:
            command = f"run {cohort} --study {study}" if trains else f"score {study} {cohort}"
            raise HccdataError(f'Study "{study}" has not seen "{cohort}" yet. Run `hccdata {command}`.')
        if parts_of is None:
            return self._store.read(snapshot, ROWS)
        if parts_of not in (parts := parts_in(snapshot.tables)):
            raise DefinitionError(
                f'Study "{study}" has no parts of "{parts_of}". {suggestion(parts_of, parts)}'
            )
        return self._store.read_table(parts[parts_of])

    def __repr__(self) -> str:
        return f"hccdata.open({str(self.root)!r})"
