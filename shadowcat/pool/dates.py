"""Dates as attribute tables spell them."""

import re
from collections.abc import Iterable

import pandas as pd

from shadowcat.errors import InputError

_TIME = r"(?:,?[ T]+\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)?"
_MONTH = r"(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_ZONE = re.compile(r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[+-]\d\d:?\d\d)$")
_YEAR_FIRST = re.compile(rf"{_YEAR}([-/.])\d\d?\1\d\d?{_TIME}", flags=re.I | re.A)
# A year of two digits counts only after a slash: 3.1.12 and 3-1-12 are more often codes.
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2({_YEAR}|(?<=/)\d\d){_TIME}", flags=re.I | re.A)
_NAMED = re.compile(
    rf"(?:[a-z]{{3,9}},? )??(?:{_DAY}[-/. ]+{_MONTH}|{_MONTH} {_DAY}),?[-/ ](?:{_YEAR}|\d\d){_TIME}"
    rf"|{_MONTH}[- ]{_YEAR}|\d\d?/{_YEAR}",
    flags=re.I | re.A,
)
_ADVICE = "write its dates year first, as in 2024-01-31"


def is_date(text: str) -> bool:
    """Whether the text has the shape of a date, such as `31/01/2024` or `Jan 31, 2024`."""
    text = _ZONE.sub(r"\1", text)
    return any(form.fullmatch(text) for form in (_YEAR_FIRST, _YEAR_LAST, _NAMED))


def holds_dates(texts: Iterable[str]) -> bool:
    """Whether dates are at least half of a column's distinct `texts`, blanks aside."""
    dated = [is_date(text) for text in texts if text]
    return 0 < len(dated) <= 2 * sum(dated)


def iso_dates(texts: Iterable[str], column: str) -> dict[str, str]:
    """Each date among a column's `texts`, spelt as `2024-01-31 00:00:00`, which sorts in order of time.

    The whole column shows whether the day or the month comes first, and is refused if it does not.
    """
    local = {text: _ZONE.sub(r"\1", text) for text in dict.fromkeys(texts) if text}
    dates = [text for text in local if is_date(text)]
    year_last = {text: found for text in dates if (found := _YEAR_LAST.fullmatch(local[text]))}
    others = [text for text in dates if text not in year_last]
    # A spreadsheet set to another country converts only some cells, and swaps their day and month.
    if year_last and others:
        pair = f"{next(iter(year_last))!r} and {others[0]!r}"
        raise InputError(f"column {column} spells dates in two ways, {pair}; {_ADVICE}")
    day_first = _day_first(list(year_last.values()), column)
    times = pd.to_datetime(
        [local[text] for text in dates], format="mixed", dayfirst=day_first, errors="coerce"
    )
    if times.hasnans:
        raise InputError(f"column {column} holds {dates[times.isna().argmax()]!r}, which is no date")
    return dict(zip(dates, times.strftime("%Y-%m-%d %H:%M:%S"), strict=True))


def _day_first(dates: list[re.Match[str]], column: str) -> bool:
    days_first = [date[0] for date in dates if int(date[1]) > 12]
    months_first = [date[0] for date in dates if int(date[3]) > 12]
    if days_first and months_first:
        raise InputError(
            f"column {column} has the day first in {days_first[0]!r} and the month first in "
            f"{months_first[0]!r}; {_ADVICE}"
        )
    open_to_both = [date[0] for date in dates if int(date[1]) != int(date[3])]
    if open_to_both and not (days_first or months_first):
        raise InputError(
            f"column {column} is ambiguous: day and month cannot be told apart in dates such as "
            f"{open_to_both[0]!r}; {_ADVICE}"
        )
    if any(int(date[1]) > 31 for date in dates):
        raise InputError(f"column {column} has dates that begin with a short year; {_ADVICE}")
    return bool(days_first)
