"""The `shadowcat` command. Exit status: 0 done, 1 infeasible or a rule broken, 2 bad input."""

import atexit
import gc
import importlib
import logging
import os
import pkgutil
import sys
import warnings
from collections import Counter
from collections.abc import Collection
from typing import Any, NoReturn

import typer
from typer.core import TyperCommand

from shadowcat.cli import commands
from shadowcat.cli.options import study_command
from shadowcat.errors import InputError, ShadowcatError, refuse
from shadowcat.studies.settings.kinds import KINDS


class Command(TyperCommand):
    """Refuses a second value for an option that takes one, where Click would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        refuse(
            f"{option.opts[0]} is given {count} times, but takes one value"
            for option, count in Counter(given).items()
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False))
        )
        return super().parse_args(ctx, args)


def make_app(chosen: Collection[str] = KINDS) -> typer.Typer:
    """Only the `chosen` studies get their options, since reading a study's settings imports the engine."""
    app = typer.Typer(
        help="Shadow-test adaptive testing and test assembly.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(lambda: None)
    for kind, summary in KINDS.items():
        app.command(kind, cls=Command, help=summary)(study_command(kind) if kind in chosen else lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name, cls=Command)(
            importlib.import_module(f"{commands.__name__}.{module.name}").command
        )
    return app


def main(arguments: list[str] | None = None) -> None:
    # The matrices are small, so more BLAS threads would only spin. Workers are the way to more cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if arguments is None:  # the process is ours
        _collect_seldom()
    log, notices = logging.getLogger("shadowcat.io.pools.reader"), _Notices()
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _warn
            words = sys.argv[1:] if arguments is None else arguments
            make_app([word for word in words if not word.startswith("-")][:1])(
                arguments, prog_name="shadowcat"
            )
    except (InputError, OSError) as error:
        _fail(error, 2)
    except ShadowcatError as error:
        _fail(error, 1)
    finally:
        log.removeHandler(notices)


def _collect_seldom() -> None:
    """The libraries make half a million lasting objects, which each collection of garbage looks through."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


class _Notices(logging.Handler):
    """Prints what each pool was read as, whichever command reads it."""

    def emit(self, record: logging.LogRecord) -> None:
        from shadowcat.cli.terminal import say

        say(record.getMessage())


def _warn(message: Warning | str, *origin: object, **more: object) -> None:
    from shadowcat.cli.terminal import say

    say(f"warning: {message}", stderr=True)


def _fail(error: Exception, status: int) -> NoReturn:
    from shadowcat.cli.terminal import say

    say(f"error: {error}", stderr=True)
    sys.exit(status)
