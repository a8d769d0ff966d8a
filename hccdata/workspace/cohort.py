"""cohorts/NAME.yaml: where a group of patients' files are."""

from hccdata.workspace.images import ImageSources
from hccdata.workspace.tables import ClinicalTable
from hccdata.workspace.yaml_file import OneOrMore, Text


class Cohort(ImageSources):
    site: Text | None = None
    synthetic: bool = False
    clinical: OneOrMore[ClinicalTable] = []
