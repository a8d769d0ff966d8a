"""Digests of users' files, cached so that a run with nothing to do reads none of them."""

import hashlib
import os
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from stat import S_ISREG

from sqlmodel import col, delete, insert, select

from hccdata.store.catalog import Catalog
from hccdata.store.schema import SourceDigest

# A file written again within its file system's clock tick would keep its timestamps.
COARSEST_TICK_NS = 2 * 10**9


def file_digest(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _key(source: str) -> str:
    return hashlib.blake2b(os.fsencode(source), digest_size=16).hexdigest()


class SourceDigests:
    def __init__(self, catalog: Catalog, root: Path) -> None:
        self._catalog = catalog
        self._root = root

    def of(self, sources: Iterable[str]) -> dict[str, str | None]:
        """The SHA-256 of each file, absolute or relative to the workspace; None where it cannot be read."""
        settled_before = time.time_ns() - COARSEST_TICK_NS
        digests: dict[str, str | None] = dict.fromkeys(sources)
        unknown: dict[str, str | None] = {}
        for source in digests:
            if status := self._status(source):
                signature = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                known_signature, digests[source] = self._known.get(_key(source), (None, None))
                if signature != known_signature:
                    unknown[source] = signature if status.st_ctime_ns < settled_before else None
        with ThreadPoolExecutor() as threads:
            digests.update(zip(unknown, threads.map(self._read_digest, unknown), strict=True))
        self._remember(
            {
                _key(source): (sign, digest)
                for source, sign in unknown.items()
                if sign and (digest := digests[source])
            }
        )
        return digests

    @cached_property
    def _known(self) -> dict[str, tuple[str, str]]:
        with self._catalog.reading() as session:
            rows = session.exec(select(SourceDigest.path_digest, SourceDigest.signature, SourceDigest.digest))
            return {path: (signature, digest) for path, signature, digest in rows}

    def _remember(self, found: dict[str, tuple[str, str]]) -> None:
        if not found:
            return
        self._known.update(found)
        paths = list(found)
        rows = [
            {"path_digest": path, "signature": sign, "digest": digest}
            for path, (sign, digest) in found.items()
        ]
        with self._catalog.writing() as session:
            for start in range(0, len(paths), 10_000):
                session.exec(
                    delete(SourceDigest).where(
                        col(SourceDigest.path_digest).in_(paths[start : start + 10_000])
                    )
                )
            session.exec(insert(SourceDigest), params=rows)

    def _status(self, source: str) -> os.stat_result | None:
        try:
            status = (self._root / source).stat()
        except (OSError, ValueError):
            return None
        return status if S_ISREG(status.st_mode) else None

    def _read_digest(self, source: str) -> str | None:
        try:
            return file_digest(self._root / source)
        except OSError:
            return None
