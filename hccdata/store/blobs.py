"""Immutable files, named by the SHA-256 of their content."""

from dataclasses import dataclass
from pathlib import Path

from hccdata.digests import digest_bytes
from hccdata.errors import DamagedStoreError
from hccdata.store.files import atomically


@dataclass(frozen=True)
class Blobs:
    folder: Path
    suffix: str = ""

    def path(self, digest: str) -> Path:
        return self.folder / digest[:2] / f"{digest}{self.suffix}"

    def put(self, content: bytes) -> str:
        digest = digest_bytes(content)
        if not self.path(digest).exists():
            with atomically(self.path(digest)) as scratch:
                scratch.write_bytes(content)
        return digest

    def get(self, digest: str) -> bytes:
        if digest_bytes(content := self.path(digest).read_bytes()) != digest:
            raise DamagedStoreError
        return content
