"""The patients who must not be ingested again, known only by keyed hashes.

They lie beside the store rather than in it, so that they outlast a store that is built anew.
"""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hccdata.errors import DefinitionError

KEY, MARKS = "forgotten/key", "forgotten/marks.txt"
FILE = "a file"
"""With its digest, the subject of a mark. No cohort can have this name."""


@dataclass(frozen=True)
class Forgotten:
    key: bytes = b""
    marks: frozenset[str] = frozenset()

    @classmethod
    def in_workspace(cls, root: Path) -> "Forgotten":
        key = (root / KEY).read_bytes().strip() if (root / KEY).exists() else b""
        marks = (root / MARKS).read_text("ascii", "replace").split() if (root / MARKS).exists() else []
        forgotten = cls(key, frozenset(marks))
        if marks and not forgotten.has(KEY):
            raise DefinitionError(
                f"{KEY} is missing or altered, so forgotten patients would be ingested again. Restore it from a copy."
            )
        return forgotten

    def has(self, *subject: str) -> bool:
        return bool(self.marks) and self._mark(subject) in self.marks

    def text_with(self, subjects: Iterable[tuple[str, ...]]) -> str:
        """The file of marks with these added. One mark is of the key itself, by which a wrong key shows."""
        return "".join(f"{mark}\n" for mark in sorted(self.marks | set(map(self._mark, [(KEY,), *subjects]))))

    def _mark(self, subject: tuple[str, ...]) -> str:
        return hmac.new(self.key, "\0".join(subject).encode(), "sha256").hexdigest()[:32]
