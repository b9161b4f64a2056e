"""The review of a run's forms. It is saved after each edit, beside the run's results and never in them."""

from pathlib import Path
from typing import Any

from shadowcat.forms.reviewing.review import Review
from shadowcat.io.tables.typed_csv import write_csv
from shadowcat.studies.kinds.review import open_review
from shadowcat.studies.workspace.runs import Run, Runs

# The tables that hold a review, by the key of `review` that takes each.
SAVED = {"forms_file": "forms", "decisions": "decisions"}


def has_forms(run: Run) -> bool:
    return run.status == "finished" and "forms.csv" in run.files()


class RunReview:
    """`now` is the review as it stands. Its `original` forms are those that the run left."""

    def __init__(self, run: Run) -> None:
        self.run = run
        forms = run.path("results", "forms.csv")
        files = {"forms_file": forms, "original_forms": forms}
        files |= {key: path for key, path in self._files.items() if path.exists()}
        run.study("review", **files)  # refuses any file outside the folder
        self.now: Review = open_review(run.study_file, **files)
        self.earlier: list[Review] = []

    @property
    def _files(self) -> dict[str, Path]:
        return {key: self.run.path(f"reviewed-{table}.csv") for key, table in SAVED.items()}

    def edit(self, edited: Review) -> None:
        before = self.now
        self._save(edited)
        self.earlier.append(before)

    def undo(self) -> None:
        if self.earlier:
            self._save(self.earlier.pop())

    def _save(self, review: Review) -> None:
        for key, path in self._files.items():
            write_csv(review.table(SAVED[key]), path)
        self.now = review

    def export(self, runs: Runs, **settings: Any) -> Run:
        """Start a run of `review` on the forms as they stand. `settings` are its keys."""
        forms = self.run.path("results", "forms.csv")
        study = self.run.study("review", forms_file=forms, original_forms=forms, **settings)
        return runs.start("review", study, {key: self.now.table(name) for key, name in SAVED.items()})
