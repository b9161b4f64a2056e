"""The settings of `shadowcat check`."""

from shadowcat.studies.settings.assemble import SharingSettings
from shadowcat.studies.settings.design import DesignStudy
from shadowcat.studies.settings.reader import StudyPath


class CheckStudy(DesignStudy, SharingSettings):
    forms_file: StudyPath | None = None
