"""Carries out a simulation study and prints what it found. `simulate` and `demo` share it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from shadowcat.cli.reporting import add_report
from shadowcat.cli.resuming import finish
from shadowcat.cli.terminal import progress, say, show_table
from shadowcat.errors import InputError
from shadowcat.io.checkpoints import Checkpoint
from shadowcat.io.results import EXPOSURE_STATE
from shadowcat.simulation.simulate import simulate
from shadowcat.simulation.statistics.exposure_verdict import verdict_words
from shadowcat.studies.settings.simulate import SimulateStudy


def run_study(study: SimulateStudy) -> None:
    finish(study, _simulate, show_summary)


def _simulate(study: SimulateStudy, store: Checkpoint) -> None:
    design, state = study.read_design(), None
    if study.exposure_state is not None:
        from shadowcat.io.stored.exposure import read_exposure

        state = read_exposure(study.exposure_state, design)
    cohort = study.cohort_arguments(design.pool)
    names = ("workers", "keep_shadow_tests", "cuts", "scale", "update_interval", "batch_size")
    with _cluster(study.scheduler), progress("Examinees") as advance:
        settings = cohort | {name: getattr(study, name) for name in names}
        result = simulate(
            design, seed=store.seed, exposure_state=state, store=store, progress=advance, **settings
        )
    files = {}
    if result.summary()["settings"]["update_interval"]:
        from shadowcat.io.stored.exposure import exposure_to_json

        files[EXPOSURE_STATE] = exposure_to_json(result.exposure_state)
    store.write(result, files)
    del result, cohort  # the report reads what it needs from the folder
    if not study.no_report:
        add_report(study.out, design.pool, design.blueprint)


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install shadowcat with its `cluster` extra") from None
    from joblib import parallel_config

    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler: no Dask scheduler answers at {address}: {error}") from None
    with client, parallel_config(backend="dask"):
        yield


def show_summary(summary: dict[str, Any]) -> None:
    found, settings = summary["statistics"], summary["settings"]
    fewest, most, tests = found["min_length"], found["max_length"], found["examinees"]
    lines = {
        "examinees": tests,
        "seed": summary["seed"],
        "D": settings["scaling"],
        "test length": most if fewest == most else f"{found['mean_length']:.1f} ({fewest} to {most})",
        "bias": "unknown without true θ" if found["bias"] is None else found["bias"],
        "RMSE": "unknown without true θ" if found["rmse"] is None else found["rmse"],
        "mean SE": found["mean_se"],
        "classification accuracy": found.get("classification", {}).get("accuracy"),
        "estimates at a bound": found["at_bound"] or None,
        "unanswered items": found["unanswered"] or None,
        "max exposure": found["max_exposure"],
        "exposure limit": found["exposure_control"] and verdict_words(found["exposure_control"]),
        "items used": f"{found['items_used']} ({found['pool_use']:.0%} of the pool)",
        "test overlap": found["overlap_rate"],
        "bans relaxed": settings["exposure"]
        and f"{found['bans_relaxed']}, in {found['tests_with_bans_relaxed']} tests",
        "solves timed out": found["timed_out"],
        "soft rules missed": _counted(found["soft_rules_missed"], tests) or None,
        "broken rules": _counted(found["broken_rules"], tests) or 0,
    }
    show_table((), [line for line in lines.items() if line[1] is not None])
    if found.get("target", {}).get("met"):
        say(found["target"]["text"])
    for warning in summary["warnings"]:
        say(f"warning: {warning}")


def _counted(rules: dict[str, int], tests: int) -> str:
    return ", ".join(f"{rule} in {n} of {tests} tests" for rule, n in rules.items())
