"""The part of a cohort's file that says where its scans and masks are."""

from hccdata.workspace.yaml_file import OneOrMore, Section, Text


class ImageSources(Section):
    images: OneOrMore[Text] = []

    @property
    def has_images(self) -> bool:
        return bool(self.images)
