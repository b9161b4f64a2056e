"""What each column of a pool table is: one of our parameters, an attribute, or in doubt."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches

from shadowcat.errors import ColumnError, Fault, InputError, unknown
from shadowcat.io.limits import MAX_ATTRIBUTES, within
from shadowcat.io.pools.parameters import ITEM_ID, MODELS
from shadowcat.io.tables.table import NOTES, Table, key

NAMES = {
    "a": ("a", "slope", "discrimination"),
    "b": ("b", "difficulty"),
    "c": ("c", "g", "guessing", "lower"),
    "d": ("d", "u", "e", "upper"),
    "intercept": ("intercept",),
}
PARAMETER_NAMES = [name for names in NAMES.values() for name in names]
# These have other meanings too, so they count only where no other column holds the parameter.
SPARE_NAMES = {"alpha": "a", "location": "b", "guess": "c"}
ROW_NAMES = ("x", "unnamed:0")  # as R and pandas head them, once read and saved again
CATEGORY_COUNTS = ("ncat", "ncats", "nrcat", "ncategories")
TARGETS = ("id", "model", *NAMES, "a#", "b#", "b+step#", "b-step#", "par#", "stid", "attribute", "skip")
HIDDEN = "?"  # in place of a header that no layout may take for one of its own
PASSAGE = "STID"

ERROR_NAME = re.compile(r"se|se\(?[a-dg]\d*\)?|[a-dg]\d*\(?se\)?")  # SE, se_a, b1.se, SE(b)
PARAMETER_LIKE = re.compile(
    r"(irt|item|par|param)?([a-egu]|ak|cb|par|alpha|beta|gamma|delta|tau|lambda|loc|diff|disc|thr)[ijk]?"
    r"(par|param|parameter)?\d*|(step|cat|category)[ijk]?\d+|scaling.*"
    r"|.*(slope|discrim|difficult|guess|thresh|intercept|asympt|location).*"
)
# Fractions under these names are classical statistics, times or codes.
STATISTIC = re.compile(
    r"p|pval(ue)?|pplus|pcorrect|facility|rit|rir|rpb|(r|r?pt?|point)bis(erial)?|infit|outfit"
    r"|exposure(rate)?|standard|objective|readability"
    r"|(mean|median|response)?(time|rt|sec|seconds|minutes)"
)
NUMBER = re.compile(r"[-+\u2212]?(\d*[.,])?\d+([eE][-+]?\d+)?(?![\w.,/-])")
# Whole numbers from 0, and anything from 20 up, are counts, codes or measures in real units.
COUNT_OR_MEASURE = re.compile(r"\+?(\d+([.,]0+)?|([2-9]\d|[1-9]\d\d+)[.,]\d+)")
BELOW_ONE = re.compile(r"0?[.,]\d+|[\d.,]+[eE]-\d+")


@dataclass(eq=False, kw_only=True)
class PoolTable(Table):
    """A table under our headers, whose messages use the file's own."""

    source: Table
    roles: dict[int, str] = field(default_factory=dict)  # by place: what the column was read as

    def written(self, place: int) -> str:
        return self.source.header[place]

    def having(self, role: str) -> list[int]:
        return [place for place, found in sorted(self.roles.items()) if found == role]

    def use(self, roles: Mapping[str, int | None]) -> None:
        """Notes the places that a layout reads."""
        self.roles |= {place: role for role, place in roles.items() if place is not None}

    def offsets(self) -> dict[int, int]:
        """The sign of each step that is given as a distance from b, by place, in the order of the steps."""
        found = sorted(
            (int(step[2]), place, 1 if step[1] == "+" else -1)
            for place, role in self.roles.items()
            if (step := re.fullmatch(r"b([+-])step(\d+)", role))
        )
        if [number for number, _, _ in found] != list(range(1, len(found) + 1)):
            raise self.error("number the steps from 1, each once and with no gap")
        return {place: sign for _, place, sign in found}

    def classify_others(self, causes: Mapping[int, str] | None = None, *, by_name_only: bool = False) -> None:
        """Keeps each other column that is plainly an attribute, and refuses those that are not.

        `causes` are the layout's own doubts, by place. `by_name_only` is for layouts whose headers are fixed,
        where a column of fractions is no cause for doubt.
        """
        within(MAX_ATTRIBUTES, len(self.header), "columns of a pool", self.name)
        doubts = dict(causes or {})
        for place, name in enumerate(self.header):
            if place in self.roles or place in doubts:
                continue
            if not name or key(name) in NOTES:
                self.roles[place] = "skip"
            elif ERROR_NAME.fullmatch(key(name)):
                self.roles[place] = "skip" if self._holds_errors(place) else "attribute"
            elif cause := self._doubt(place, by_name_only):
                doubts[place] = cause
            else:
                self.roles[place] = "attribute"
        if doubts:
            places = sorted(doubts)
            raise self._column_error([self.fault_at(None, p, doubts[p]) for p in places], places)

    def _holds_errors(self, place: int) -> bool:
        """SEC and SEG may be the errors of c and g, or seconds and segments, so their values decide."""
        if not re.fullmatch(r"se[a-z]", self.header[place].lower()):
            return True
        texts = set(self.text(place)[~self.missing(place)]) - {"0"}
        return not texts or any(map(BELOW_ONE.fullmatch, texts))

    def _doubt(self, place: int, by_name_only: bool) -> str | None:
        name, written = key(self.header[place]), self.written(place)[:60]
        texts = set(self.text(place)[~self.missing(place)])
        numbers = [found[0] for text in texts if (found := NUMBER.match(text))]
        near = get_close_matches(name[:60], PARAMETER_NAMES, n=1, cutoff=0.85)
        if not (texts or near) or name in CATEGORY_COUNTS:
            return None
        models = [text for text in map(key, texts) if text in MODELS and not text.isdecimal()]
        is_model = "model" in name or 2 * len(models) >= len(texts) > 0
        if is_model and not (self.having("model") or by_name_only):
            return f"this may be the items' model; {advice(written, 'model', 'attribute')}"
        suggestive = near or PARAMETER_LIKE.fullmatch(name)
        if 2 * len(numbers) < len(texts) and not (numbers and suggestive):
            if not self.having("id") and len(texts) == len(self) and name != "stid":
                return f"this may be the items' ID; {advice(written, 'id', 'attribute')}"
            return None
        plain = by_name_only or STATISTIC.fullmatch(name) or all(map(COUNT_OR_MEASURE.fullmatch, numbers))
        if plain and not suggestive:
            return None
        if step := re.fullmatch(r"(.*\D)\d+", written):
            choices = advice(f"{step[1]}#", "b#", "b+step#", "b-step#", "attribute")
            return f"{written} may be an intercept or a distance from b, or the step itself; {choices}"
        choices = advice(written, *NAMES, "attribute")
        return f"this may be a parameter{f' (did you mean {near[0]!r}?)' if near else ''}; {choices}"

    def needs_mapping(self, cause: str, places: Iterable[int]) -> ColumnError:
        """A fault of the whole header, which a mapping of the columns at `places` may correct."""
        return self._column_error([Fault(cause, self.name)], places)

    def _column_error(self, faults: Iterable[Fault], places: Iterable[int]) -> ColumnError:
        header = self.source.header
        return ColumnError(*faults, file=self.name, columns=[header[p] for p in places], header=header)

    def describe(self) -> str:
        """The columns, by what each was read as."""
        written = [" ".join(name.split())[:60] or "row names" for name in self.source.header]
        read = [
            written[place] if written[place].lower() == role else f"{written[place]} as {role}"
            for place, role in sorted(self.roles.items())
            if role not in ("attribute", "skip")
        ]
        lists = {"columns": read}
        for title, role in (("attributes", "attribute"), ("not used:", "skip")):
            lists[title] = [written[place] for place in self.having(role)]
        return "; ".join(f"{title} {', '.join(names)}" for title, names in lists.items() if names)


def advice(header: str, *targets: str) -> str:
    *others, last = targets
    if not others:
        return f'give --pool-columns "{header}={last}"'
    return f'say which with --pool-columns "{header}=...", ending in {", ".join(others)} or {last}'


def header_names(columns: Mapping[str, str]) -> list[str]:
    """Names by which the header of a mapped table is known from a title."""
    return [name.replace("#", digit) for name in columns for digit in "12"]


def mapped(source: Table, header: list[str], columns: Mapping[str, str], *, strict: bool = True) -> PoolTable:
    """`source` under `header`, but for the user's `columns`. If `strict`, each of those must be there."""
    header, roles = list(header), dict[int, str]()
    by_name = set[int]()
    # A column that is named outright comes last, and so wins over a pattern.
    for theirs, ours in sorted(columns.items(), key=lambda pair: "#" not in pair[0]):
        places = _matching(source.header, theirs)
        if strict and not places:
            cause = f"in the mapping of columns, {unknown('column', theirs, source.header)}"
            raise ColumnError(Fault(cause, source.name), file=source.name, header=source.header)
        for place, number in places.items():
            if place in by_name:
                raise source.error("the column is mapped twice", column=place)
            if not number:
                by_name.add(place)
            role = _target(theirs, ours, number)
            hidden = role in ("attribute", "skip") or "step" in role
            # Our own d needs no second look: the user has said that it is no intercept.
            header[place], roles[place] = HIDDEN if hidden else "upper" if role == "d" else role, role
            if role == "stid":
                header[place], roles[place] = PASSAGE, "attribute"
    _read_spare_names(header)
    return PoolTable(source.name, header, source.cells, source.header_row, source=source, roles=roles)


def _matching(header: list[str], theirs: str) -> dict[int, str]:
    """Each place that the name stands for, with the number that its # stands for."""
    if theirs in header:
        return {place: "" for place, name in enumerate(header) if name == theirs}
    before, numbered, after = key(theirs).partition("#")
    pattern = re.compile(re.escape(before) + (r"(\d{1,9})" if numbered else "()") + re.escape(after))
    return {place: found[1] for place, name in enumerate(header) if (found := pattern.fullmatch(key(name)))}


def _target(theirs: str, ours: str, number: str) -> str:
    role = re.sub(r"\s", "", str(ours).lower())
    role = next((name for name, names in NAMES.items() if role in names), role)
    if re.sub(r"\d{1,9}$", "#", role) not in TARGETS:
        choices = ", ".join(TARGETS)
        raise InputError(f"the column {theirs} cannot be mapped to {ours!r}; choose from {choices}")
    if "#" in role and not number:
        raise InputError(f"{theirs}={ours}: put # on both sides, where the headers have their numbers")
    return role.replace("#", str(int(number or 0)))


def _read_spare_names(header: list[str]) -> None:
    keys = [key(name) for name in header]
    if keys[0] in ROW_NAMES and not set(keys) & set(map(key, ITEM_ID)):
        header[0] = "id"
    if "par1" in keys:
        return
    for place, name in enumerate(keys):
        ours = SPARE_NAMES.get(name)
        if ours and not set(keys) & {*NAMES[ours], f"{ours}1"}:
            header[place] = ours
        elif re.fullmatch(r"beta\d+", name) and "alpha" in keys and "b1" not in keys:
            header[place] = name.replace("beta", "b")
