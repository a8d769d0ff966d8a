"""A workspace less its faulty definitions, so that a slip in one file stops only what depends on it."""

import os
import re
from pathlib import Path

from hccdata.errors import DefinitionError
from hccdata.steps.graph import all_steps
from hccdata.workspace import presets
from hccdata.workspace.folder import WorkspaceFolder


class SoundFolder(WorkspaceFolder):
    """Asking for a definition that is set aside raises its fault. Nothing may be retired for being absent here."""

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        super().__init__(root)
        self.faults: dict[tuple[str, str], str] = {}
        """By folder and name."""
        while error := self._first_error():
            # Every message about a definition starts with its file.
            named = re.match(r"(cohorts|features|segmenters|studies)/([\w-]+)\.ya?ml\b", str(error), re.I)
            if not named or named.groups() in self.faults:
                raise error
            self._set_aside(named[1], named[2], self._with_cause(str(error), named[0]))

    def names(self, folder: str) -> list[str]:
        return [name for name in super().names(folder) if (folder, name) not in self.faults]

    def label(self, folder: str, name: str) -> str:
        self.refuse_if_faulty(folder, name)
        return super().label(folder, name)

    def refuse_if_faulty(self, folder: str, name: str) -> None:
        if fault := self.faults.get((folder, name)):
            raise DefinitionError(fault)

    def _files(self, folder: str) -> dict[str, Path]:
        return {
            name: path for name, path in super()._files(folder).items() if (folder, name) not in self.faults
        }

    def _first_error(self) -> DefinitionError | None:
        try:
            all_steps(self)
            for name in self.names("features"):
                written = self.feature_set(name).model_dump_json()
                for folder, segmenter in self.faults:
                    if folder == "segmenters" and f'"{segmenter}"' in written:
                        return DefinitionError(
                            f'{self.label("features", name)}: "{segmenter}" is not defined.'
                        )
        except DefinitionError as error:
            return error
        return None

    def _with_cause(self, message: str, label: str) -> str:
        causes = (fault for (_, name), fault in self.faults.items() if f'"{name}" is not defined' in message)
        return f"{label} waits for {cause}" if (cause := next(causes, None)) else message

    def _set_aside(self, folder: str, name: str, fault: str) -> None:
        self.faults[folder, name] = fault
        if folder == "studies":
            # A file that overrides part of the study's preset would mean something else without it.
            for kind in ("features", "segmenters"):
                supplied = {path.stem for path in presets.FOLDER.glob(f"*/{kind}/*.yaml")}
                for own in supplied & self._files(kind).keys():
                    self.faults[kind, own] = f"{kind}/{own}.yaml waits for {fault}"
