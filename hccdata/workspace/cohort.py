"""cohorts/NAME.yaml: where a group of patients' files are."""

from hccdata.workspace.dates import DateOrder
from hccdata.workspace.id_map import IdMapFile
from hccdata.workspace.images import ImageSources
from hccdata.workspace.tables import ClinicalTable
from hccdata.workspace.yaml_file import OneOrMore, Text


class Cohort(ImageSources):
    site: Text | None = None
    synthetic: bool = False
    id_map: IdMapFile | None = None
    date_order: DateOrder | None = None
    clinical: OneOrMore[ClinicalTable] = []
