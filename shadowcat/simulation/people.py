"""The table of examinees under every study: what its headers mean, its checks, and its join to responses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import Fault, InputError, refuse

MAX_EXAMINEES = 10_000_000

# Of several columns with headers from one of these lists, that with the earliest is taken.
EXAMINEE = (
    *("examinee", "examinee_id", "person", "person_id", "student", "student_id"),
    *("respondent", "subject", "id"),
)
THETA = ("true_theta", "theta", "θ", "true_θ", "ability")
LONE_VECTOR = ("x", "v1", "0")  # how R and pandas head one
# The other headers that mean something, as `_plain` spells them, and their standard names.
FORMS = {
    r"(start|prior)(theta|mean|sd)": r"\1_\2",
    r"truespeed": "true_speed",
    r"excluded?": "excluded",
    r"avoid(?:ed)?": "avoided",
    r"grade(?:ofrecord)?": "grade",
    r"(?:true)?(?:theta|θ)(?:t|test)?(\d+)": r"true_theta_t\1",
    r"start(?:theta)?t(\d+)p(\d+)": r"start_t\1_p\2",
}
NUMBERS = re.compile(r"true_theta(_t\d+)?|start_(theta|t\d+_p\d+)|prior_(mean|sd)|true_speed")
LISTS = ("excluded", "avoided")  # IDs or conditions; in text, with semicolons between them


def standard_names(headers: Sequence[str]) -> list[str]:
    """The standard name of each column. One that means nothing to us keeps its header."""
    plain = [_plain(header) for header in headers]
    label = _first_of((*EXAMINEE, ""), plain)  # R and pandas leave their row names without a header
    is_lone = len(headers) == 1 + (label is not None)
    theta = _first_of((*THETA, *LONE_VECTOR) if is_lone else THETA, plain)
    chosen = {label: "examinee", theta: "true_theta"}
    return [chosen.get(text) or _by_form(text) or header for text, header in zip(plain, headers, strict=True)]


def _plain(header: str) -> str:
    return re.sub(r"[\s_.\-]", "", header.lower())


def _first_of(names: Sequence[str], plain: list[str]) -> str | None:
    return next((name for name in map(_plain, names) if name in plain), None)


def _by_form(plain: str) -> str | None:
    matches = ((re.fullmatch(form, plain), name) for form, name in FORMS.items())
    return next((found.expand(name) for found, name in matches if found), None)


def require_one_source(examinees: int | None, thetas: object, responses: object) -> None:
    if (examinees is None) == (thetas is None and responses is None):
        raise InputError("give either a number of examinees, or their thetas or responses")
    if examinees is not None and not (
        isinstance(examinees, int | np.integer) and 1 <= examinees <= MAX_EXAMINEES
    ):
        raise InputError(f"the number of examinees must be 1 to {MAX_EXAMINEES:,}, not {examinees!r}")


def only_numbered(labels: Any) -> bool:
    """Whether these are 1, 2, ..., as a table without labels is given."""
    return all(str(label) == str(row) for row, label in enumerate(labels, start=1))


@dataclass(frozen=True, eq=False)
class People:
    """One row an examinee. `table` always has `examinee`, and `true_theta`, which is NaN unless given."""

    table: pd.DataFrame
    given: list[str]  # the columns that the user gave
    source: str  # for messages, as are the next two
    rows: Sequence[int]
    headers: dict[str, str]  # as written, by standard name

    @classmethod
    def of(cls, frame: pd.DataFrame, used: re.Pattern[str]) -> Self:
        """Columns whose standard names the study has in `used` get those names. The rest keep their own."""
        source, rows = frame.attrs.get("source", "thetas"), frame.attrs.get("rows", ())
        headers = [str(header) for header in frame.columns]
        standard = zip(standard_names(headers), headers, strict=True)
        names = [name if used.fullmatch(name) else header for name, header in standard]
        table = frame.set_axis(names, axis=1)
        refuse(Fault(f"two columns are {name}", source) for name in table.columns[table.columns.duplicated()])
        if not len(table):
            raise InputError(Fault("needs at least one row", source))
        if "examinee" not in table and str(table.index.name).lower() == "examinee":
            table = table.assign(examinee=table.index)
        table, given = table.reset_index(drop=True), list(table)
        table.attrs = {}
        for name, default in {"examinee": np.arange(1, len(table) + 1), "true_theta": np.nan}.items():
            if name not in table:
                table[name] = default
            elif "source" in frame.attrs and table[name].equals(pd.Series(default, table.index)):
                given.remove(name)  # `read_thetas` filled it in
        if len(rows) != len(table):
            rows = range(1, len(table) + 1)
        people = cls(table, given, source, rows, dict(zip(names, headers, strict=True)))
        twice = np.flatnonzero(table["examinee"].duplicated())
        refuse(people.fault(row, "examinee", "is listed twice") for row in twice)
        return people

    def __len__(self) -> int:
        return len(self.table)

    @property
    def labels(self) -> NDArray[Any]:
        return self.table["examinee"].to_numpy()

    def fault(self, row: Any, column: str, cause: str) -> Fault:
        cause = f"{cause} (examinee {self.table['examinee'][row]})"
        return Fault(cause, self.source, int(self.rows[row]), self.headers.get(column, column))

    def numbers(self, name: str) -> Floats:
        return pd.to_numeric(self.table[name], errors="coerce").to_numpy(dtype=float, na_value=np.nan)

    def number_faults(self, names: Sequence[str], theta_required: bool = True) -> Iterator[Fault]:
        """A cell of these columns may be blank, but true θ only if it is not required."""
        for name in names:
            cells, value = self.table[name], self.numbers(name)
            good = np.isfinite(value) & ((value > 0) | (name != "prior_sd"))
            if not (theta_required and name.startswith("true_theta")):
                good |= (cells.isna() | cells.isin(["", "NA"])).to_numpy()
            wanted = "a number above 0" if name == "prior_sd" else "a finite number"
            for row in np.flatnonzero(~good):
                yield self.fault(row, name, f"needs {wanted}, not {str(cells[row])!r}")

    def named_after(self, labels: Any) -> Self:
        """With the labels of the responses, row by row, unless these people have labels of their own.

        The labels 1, 2, ... count as their own only if the responses have those same ones.
        """
        has_own = "examinee" in self.given and (
            not only_numbered(self.labels) or {*map(str, self.labels)} == {*map(str, labels)}
        )
        if has_own or len(labels) != len(self):
            return self
        return replace(self, table=self.table.assign(examinee=labels))

    def rows_in(self, labels: Any, what: str = "responses") -> Ints:
        """Each one's row among responses with these labels: by label, or in order if those have none."""
        if len(labels) != len(self):
            raise InputError(f"the cohort has {len(self)} examinees, but there are {what} of {len(labels)}")
        own, theirs = pd.Index(self.labels).astype(str), pd.Index(labels).astype(str)
        rows = theirs.get_indexer(own)
        if (rows < 0).any() and only_numbered(labels):
            return np.arange(len(self))
        refuse(f"examinee {name} has {what}, but no row in the cohort" for name in theirs[~theirs.isin(own)])
        return rows
