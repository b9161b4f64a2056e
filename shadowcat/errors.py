"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_PROBLEMS_SHOWN = 50


class ShadowcatError(Exception):
    """A failure with a message written for the user."""


class InputError(ShadowcatError, ValueError):
    """Bad input. Holds every problem found, so that all can be mended in one go."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        hidden = len(self.problems) - MAX_PROBLEMS_SHOWN
        more = [f"... and {hidden} more"] if hidden > 0 else []
        return "\n".join([*self.problems[:MAX_PROBLEMS_SHOWN], *more])


class ColumnError(InputError):
    """A pool table whose columns need a mapping. `columns` are those in doubt, and `header` has them all.

    Example: `except ColumnError as error: print(error.file, error.columns)`.
    """

    def __init__(
        self, *problems: str, file: str = "", columns: Iterable[str] = (), header: Iterable[str] = ()
    ) -> None:
        super().__init__(*problems)
        self.file, self.columns, self.header = file, tuple(columns), tuple(header)


class InfeasibleError(ShadowcatError):
    """No test meets the rules. `rules` holds the IDs of those in conflict, where known."""

    def __init__(self, message: str, rules: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.rules = tuple(rules)


def refuse(problems: Iterable[str]) -> None:
    """Raise one error for all the problems, if there are any."""
    if found := list(problems):
        raise InputError(*found)


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is unknown, and suggest the nearest known one."""
    names = {str(option).lower(): str(option) for option in known}
    if close := get_close_matches(name.lower()[:100], names, n=1):
        return f"unknown {kind} {name!r}; did you mean {names[close[0]]!r}?"
    choices = f"; choose from {', '.join(names.values())}" if 0 < len(names) <= 25 else ""
    return f"unknown {kind} {name!r}{choices}"
