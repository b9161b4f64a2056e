"""The settings of `shadowcat check`."""

from shadowcat.named import setting
from shadowcat.studies.settings.assemble import SequenceSettings, SharingSettings
from shadowcat.studies.settings.base import (
    StudyPath,
)
from shadowcat.studies.settings.design import DesignStudy


class CheckStudy(DesignStudy, SharingSettings, SequenceSettings):
    forms_file: StudyPath | None = setting("Audit these forms, rule by rule.", usual=True)

    def needs_parameters(self) -> bool:
        return False
