"""Tables and progress on the terminal. Users' text is never read as markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(text: str, stderr: bool = False) -> None:
    # Control characters in an ID could otherwise drive the terminal.
    console(stderr).print(_printable(text))


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header)] if header else []
    cells += [
        [f"{cell:.4g}" if isinstance(cell, float) else _printable(str(cell)) for cell in row] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))
