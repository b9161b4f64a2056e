"""shadowcat demo"""

from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Option

from shadowcat.cli import options


def command(
    pool: Annotated[str | None, Option("--pool", help="discrete or passages. Default: both.")] = None,
    examinees: options.Examinees = 200,
    seed: options.Seed = 1,
    out: Annotated[Path | None, Option("--out", help="Default: a new folder, shadowcat-demo.")] = None,
    overwrite: options.Overwrite = None,
    no_report: options.NoReport = None,
) -> None:
    """Simulate tests on the embedded synthetic pools, and report on them."""
    from shadowcat.cli.running import run
    from shadowcat.cli.terminal import say
    from shadowcat.data import POOLS, files, folder
    from shadowcat.io.results import claimed

    out = out or _default_folder(bool(overwrite))
    first, *others = [pool] if pool else POOLS
    folders = {first: out} | {name: out / name for name in others}
    shared = {"examinees": examinees, "seed": seed, "overwrite": overwrite, "no_report": no_report}
    with ExitStack() as claims:
        for target in folders.values():
            claims.enter_context(claimed(target, overwrite))
        for name, target in folders.items():
            say(f"The synthetic {name!r} pool, from {folder(name)}")
            run("simulate", None, {**files(name), **shared, "out": target})
            say("")
    if not no_report:
        say(f"Open {' or '.join(str(target / 'report.html') for target in folders.values())} in a browser.")


def _default_folder(overwrite: bool) -> Path:
    folders = (Path("shadowcat-demo" if n == 1 else f"shadowcat-demo-{n}") for n in count(1))
    return next(folder for folder in folders if overwrite or not folder.exists())
