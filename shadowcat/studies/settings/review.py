"""The settings of `shadowcat review`."""

from typing import ClassVar, Literal

from pydantic import PositiveFloat

from shadowcat.named import REQUIRED, setting
from shadowcat.studies.settings.assemble import (
    BalanceSettings,
    ObjectiveSettings,
    SequenceSettings,
    SharingSettings,
)
from shadowcat.studies.settings.base import ReportSettings, StudyPath, Text, Texts
from shadowcat.studies.settings.export import ExportStudy


class ReviewStudy(
    ReportSettings, ExportStudy, ObjectiveSettings, SharingSettings, SequenceSettings, BalanceSettings
):
    follows: ClassVar[str] = "assemble"

    forms_file: StudyPath = setting("The forms to review.", REQUIRED)
    original_forms: StudyPath | None = setting("An earlier version of the forms, to list the changes since.")
    replace: Text | None = setting("Rank the items that could replace this one.", usual=True)
    form: Text | None = setting("The one form that replace, swap, lock and reject are about.")
    swap: Texts = setting("Put one item in the place of another, as OLD=NEW.", ())
    lock: Texts = setting("Items that must stay: IDs as A,B,C, or a condition.", ())
    reject: Texts = setting("Items that must go: IDs as A,B,C, or a condition.", ())
    decisions: StudyPath | None = setting("A table of form, item_id and decision: locked or rejected.")
    rebuild: Literal["needed", "unlocked"] | None = setting(
        "Change the items that rules and rejections need changed, or any that are unlocked."
    )
    time_limit: PositiveFloat | None = setting("Seconds that a rebuild may search. Default: 60 at most.")

    def needs_parameters(self) -> bool:
        return not self.aims_at_attributes()
