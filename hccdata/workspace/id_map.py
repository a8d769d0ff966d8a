"""The `id_map` section of a cohort file."""

from typing import Any

from pydantic import model_validator

from hccdata.workspace.yaml_file import Section, Text


class IdMapFile(Section):
    """A table that gives each hospital number a study id, and the names of those two columns."""

    file: Text
    hospital_id: Text = "hospital_id"
    study_id: Text = "study_id"

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return {"file": given} if isinstance(given, str) else given
