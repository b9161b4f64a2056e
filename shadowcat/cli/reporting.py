"""The last step of each command: pool advice, then report.html."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shadowcat.blueprint.blueprint import Blueprint
    from shadowcat.pool.pool import Pool


def add_report(
    folder: Path,
    pool: "Pool | None" = None,
    blueprint: "Blueprint | None" = None,
    *,
    modules: "Mapping[str, tuple[Pool, Blueprint]] | None" = None,
) -> Path:
    """Write report.html beside saved results, and return its path.

    `blueprint` is the one that the tests were built to, length included. A routed run gives `modules` in
    place of one pool: each module's pool and blueprint, by a name to show.
    """
    from shadowcat.forms.advice.advise import advise, advise_modules
    from shadowcat.io.results import read_results
    from shadowcat.report.page import write_report

    tables = read_results(folder).tables()
    used = set(tables["items"].query("exposure_rate > 0")["item_id"]) if "items" in tables else None
    if modules:
        return write_report(folder, advise_modules(modules, used or ()))
    return write_report(folder, None if pool is None else advise(pool, blueprint, used=used))
