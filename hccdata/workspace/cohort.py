"""cohorts/NAME.yaml: where a group of patients' files are, or which cohorts they are drawn from."""

from typing import Self

from pydantic import Field, model_validator

from hccdata.workspace.dates import DateOrder
from hccdata.workspace.id_map import IdMapFile
from hccdata.workspace.images import ImageSources
from hccdata.workspace.names import ALLOWED, is_name
from hccdata.workspace.slides import SlideSources
from hccdata.workspace.tables import ClinicalTable, FeatureTableFile, LabTable
from hccdata.workspace.yaml_file import OneOrMore, Text


class Cohort(ImageSources, SlideSources):
    site: Text | None = None
    synthetic: bool = False
    id_map: IdMapFile | None = None
    date_order: DateOrder | None = None
    clinical: OneOrMore[ClinicalTable] = []
    labs: OneOrMore[LabTable] = []
    scores: OneOrMore[Text] | None = None
    """By default, every score whose inputs the cohort has."""
    feature_tables: dict[Text, FeatureTableFile] = {}
    drawn_from: OneOrMore[Text] = Field(default=[], alias="from")
    include: dict[Text, Text] = {}

    @model_validator(mode="after")
    def _check_sections(self) -> Self:
        if self.include and not self.drawn_from:
            raise ValueError(
                '"include" chooses among the patients of other cohorts. Name those under "from".'
            )
        if self.drawn_from and (
            own := self.model_fields_set - {"drawn_from", "include", "site", "synthetic"}
        ):
            raise ValueError(f'a cohort with "from" has no files of its own. Move "{min(own)}" to a source.')
        if self.labs and not any(table.index_date for table in self.clinical):
            raise ValueError('"labs" needs the day of treatment. Add "index_date" to a clinical table.')
        for name in self.feature_tables:
            if not is_name(name):
                raise ValueError(f'rename the feature table "{name}", using only {ALLOWED}.')
        return self
