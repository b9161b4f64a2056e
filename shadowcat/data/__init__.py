"""Synthetic pools and their blueprints. `make_pools.py` makes them."""

from pathlib import Path

from shadowcat.errors import require_choice

POOLS = ("discrete", "passages")


def folder(name: str) -> Path:
    """Holds pool.csv, attributes.csv, constraints.csv and, with passages, passages.csv."""
    require_choice("synthetic pool", name, POOLS)
    return Path(__file__).parent / name


def files(name: str) -> dict[str, Path]:
    """The pool's files, by the option that takes each."""
    return {path.stem: path for path in sorted(folder(name).glob("*.csv"))}
