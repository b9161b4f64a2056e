"""The errors that users are meant to read."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

MAX_PROBLEMS_SHOWN = 50
MAX_HEADER_SHOWN = 60


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong with the input, and where it is. `str(fault)` is its message.

    `cause` says what is wrong. `file` is the path, with `#Sheet` in a workbook of several sheets. `row`
    counts from 1 as a spreadsheet does, and `line` takes its place in a file that is no table. `column` is
    the header as written, or the column's number from 1 if it has none. `rule` is a rule's ID. `context`
    names the part of the study, such as `design B`. What does not apply is empty or None.

    Example: `str(Fault("the value is missing", "pool.csv", 3, "b"))` is
    `pool.csv, row 3, column b: the value is missing`.
    """

    cause: str
    file: str = ""
    row: int | None = None
    column: str | int | None = None
    rule: str = ""
    line: int | None = None
    context: str = ""

    def __str__(self) -> str:
        column = self.column[:MAX_HEADER_SHOWN] if isinstance(self.column, str) else self.column
        # A rule that was written in Python has a column at fault, but no cell to look at.
        steps = {"line": self.line, "row": self.row, "column": column if self.file or self.row else None}
        place = [self.file, *(f"{name} {value}" for name, value in steps.items() if value)]
        parts = [self.context, ", ".join(filter(None, place)), self.rule and f"rule {self.rule}", self.cause]
        return ": ".join(filter(None, parts))


class ShadowcatError(Exception):
    """The base of every failure whose message is written for the user.

    Example: `except ShadowcatError as error: print(error)`.
    """


class InputError(ShadowcatError, ValueError):
    """Bad input, with every fault that was found, so that all can be corrected in one go.

    `faults` holds each as a `Fault`, and `problems` holds their messages. A fault may be given as bare text.

    Example: `except InputError as error: cells = [(f.file, f.row, f.column) for f in error.faults]`.
    """

    def __init__(self, *faults: Fault | str) -> None:
        self.faults = tuple(Fault(fault) if isinstance(fault, str) else fault for fault in faults)
        self.problems = tuple(map(str, self.faults))
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return "\n".join(shortened(self.problems, MAX_PROBLEMS_SHOWN))

    def within(self, context: str) -> "InputError":
        """The same faults, said to be in this part of the study, such as `design B`."""
        return InputError(
            *(replace(f, context=f"{context}: {f.context}" if f.context else context) for f in self.faults)
        )

    def in_file(self, path: object) -> "InputError":
        """The same faults, said to be in this file unless they name their own."""
        return InputError(*(replace(fault, file=fault.file or str(path)) for fault in self.faults))


class ColumnError(InputError):
    """A pool table whose columns need a mapping. `columns` are those in doubt, and `header` has them all.

    Example: `except ColumnError as error: print(error.file, error.columns)`.
    """

    def __init__(
        self, *faults: Fault | str, file: str = "", columns: Iterable[str] = (), header: Iterable[str] = ()
    ) -> None:
        super().__init__(*faults)
        self.file, self.columns, self.header = file, tuple(columns), tuple(header)


class InfeasibleError(ShadowcatError):
    """No test meets the rules. `message` says why, and `rules` holds the IDs in conflict, where known.

    Example: `except InfeasibleError as error: places = [r.source for r in blueprint if r.id in error.rules]`.
    """

    def __init__(self, message: str, rules: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.rules = tuple(rules)


def refuse(faults: Iterable[Fault | str]) -> None:
    """Raise one error for all the faults, if there are any."""
    if found := list(faults):
        raise InputError(*found)


def shortened(messages: Sequence[str], most: int) -> list[str]:
    """The first messages, and a line that counts the rest."""
    hidden = len(messages) - most
    return [*messages[:most], f"... and {hidden} more"] if hidden > 0 else list(messages)


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def first_few(names: Sequence[str], most: int = 5) -> str:
    """`a, b and 3 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is unknown, and suggest the nearest known one."""
    names = {str(option).lower(): str(option) for option in known}
    if close := get_close_matches(name.lower()[:100], names, n=1):
        return f"unknown {kind} {name!r}; did you mean {names[close[0]]!r}?"
    choices = f"; choose from {', '.join(names.values())}" if 0 < len(names) <= 25 else ""
    return f"unknown {kind} {name!r}{choices}"


def require_choice(kind: str, name: object, known: Collection[str]) -> None:
    """Refuse a name that is not among the known ones, and suggest the nearest."""
    if name not in known:
        raise InputError(unknown(kind, str(name), known))
