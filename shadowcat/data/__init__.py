"""Synthetic pools and their blueprints. `make_pools.py` makes them."""

from pathlib import Path

from shadowcat.errors import require_choice

POOLS = ("discrete", "passages")


def folder(name: str) -> Path:
    """Holds pool.csv, attributes.csv, constraints.csv and, with passages, passages.csv."""
    require_choice("synthetic pool", name, POOLS)
    return Path(__file__).parent / name


def example_files(name: str) -> list[Path]:
    """The files of a tutorial's example, which is a folder here with a study file. That file comes first."""
    studies = {study.parent.name: study for study in sorted(Path(__file__).parent.glob("*/study.toml"))}
    require_choice("example", name, list(studies))
    return [studies[name], *sorted(studies[name].parent.glob("*.csv"))]


def files(name: str) -> dict[str, Path]:
    """The pool's files, by the option that takes each."""
    return {path.stem: path for path in sorted(folder(name).glob("*.csv"))}
