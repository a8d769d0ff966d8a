"""Keeps a study's finished folds on disk until its models are made."""

import shutil
from pathlib import Path

from hccdata.store.files import atomically
from hccdata.store.store import Store


class FoldCheckpoint:
    def __init__(self, store: Store, study: str, inputs_digest: str) -> None:
        """Folds that were fitted on other inputs are dropped."""
        self._folder = store.folder / "folds" / study
        self._digest = inputs_digest
        for file in self._folder.glob("*"):
            if not file.name.startswith(inputs_digest):
                file.unlink()

    def get(self, key: str) -> bytes | None:
        return self._path(key).read_bytes() if self._path(key).exists() else None

    def __setitem__(self, key: str, content: bytes) -> None:
        with atomically(self._path(key)) as scratch:
            scratch.write_bytes(content)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, key: str) -> Path:
        return self._folder / f"{self._digest}-{key}.json"
