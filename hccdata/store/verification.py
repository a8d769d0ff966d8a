"""Checks that every file which the catalog names is there and unaltered."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from hccdata.store.references import blobs_of, cells_of
from hccdata.store.schema import Model, Snapshot, ValueFile
from hccdata.store.sources import file_digest
from hccdata.store.store import Store


class Fault(NamedTuple):
    file: str
    problem: str
    needed_by: str


class Verified(NamedTuple):
    files: int
    faults: list[Fault]


def verify(store: Store) -> Verified:
    """Runs may go on meanwhile."""
    with store.in_use():
        snapshots = [one for one in store.catalog.rows(Snapshot) if one.tables]
        # One that nothing needs yet would be taken on trust by the next commit of the same content.
        expected = {
            file: (file.stem, "nothing")
            for kind in (store.blobs, store.tables)
            for file in kind.folder.glob("*/[!.]*")
        }
        for one in snapshots:
            expected |= {store.tables.path(digest): (digest, _name(one)) for digest in one.tables.values()}
        for model in store.catalog.rows(Model):
            expected[store.blobs.path(model.blob)] = (model.blob, f"model {model.id}")
        for file in store.catalog.rows(ValueFile, superseded_at=None):
            expected[store.folder / file.path] = (file.digest, f"the values of {file.feature_version}")
        problems = _problems(expected)

        readable = [
            one for one in snapshots if not problems.keys() & set(map(store.tables.path, one.tables.values()))
        ]
        for one in readable:
            named = {store.blobs.path(blob): (blob, _name(one)) for blob in blobs_of(store, [one])}
            problems |= _problems({file: named[file] for file in named.keys() - expected.keys()})
            expected |= named
        faults = [
            Fault(str(file.relative_to(store.folder.parent)), problem, expected[file][1])
            for file, problem in sorted(problems.items())
        ]
        damage = [Fault("the catalog", problem, "everything") for problem in store.catalog.damage()]
        return Verified(len(expected), [*damage, *(faults or _without_values(store, readable))])


def _problems(expected: Mapping[Path, tuple[str, str]]) -> dict[Path, str]:
    def problem(file: Path) -> str | None:
        try:
            return None if file_digest(file) == expected[file][0] else "altered"
        except FileNotFoundError:
            return "missing"
        except OSError as error:
            return f"unreadable: {error.strerror}"

    with ThreadPoolExecutor() as threads:
        return {
            file: found for file, found in zip(expected, threads.map(problem, expected), strict=True) if found
        }


def _without_values(store: Store, snapshots: Sequence[Snapshot]) -> Iterator[Fault]:
    """The views would leave such rows out in silence."""
    for version in sorted({one.feature_version for one in snapshots if one.feature_version}):
        stored = store.values(version).fingerprints()
        for one in (one for one in snapshots if one.feature_version == version):
            if lost := cells_of(store, [one], "fingerprint", "members") - stored:
                yield Fault(
                    f"store/features/{version}", f"the values of {len(lost)} items are missing", _name(one)
                )


def _name(snapshot: Snapshot) -> str:
    return f"snapshot {snapshot.id} ({snapshot.name} of {snapshot.cohort})"
