"""Simulates adaptive tests, or replays recorded responses."""

from collections.abc import Iterator
from contextlib import contextmanager

from shadowcat import forms
from shadowcat.errors import InputError, counted
from shadowcat.io.checkpoints import LONG_TABLES, OTHER_TABLES
from shadowcat.io.results import EXPOSURE_STATE
from shadowcat.io.stored.exposure import exposure_to_json, read_exposure
from shadowcat.result import Result
from shadowcat.simulation.simulate import simulate
from shadowcat.simulation.statistics.exposure_verdict import verdict_words
from shadowcat.studies.kind import Block, Context, Kind, Product, facts, no_rule_broken, warning_lines
from shadowcat.studies.score_facts import carried_fact, score_facts
from shadowcat.studies.settings.simulate import SimulateStudy


def run(study: SimulateStudy, context: Context) -> Product:
    design, store = study.read_design(), context.store
    state = None if study.exposure_state is None else read_exposure(study.exposure_state, design)
    settings = study.cohort_arguments(design.pool, study.groups) | study.run_arguments()
    settings |= study.given("keep_shadow_tests", "cuts", "scale", "subscores", "groups")
    with _cluster(study.scheduler):
        result = simulate(
            design,
            exposure_state=state,
            store=store,
            seed=store.seed,
            progress=context.monitor.running,
            **settings,
        )
    counted = result.summary()["settings"]["update_interval"]
    files = {EXPOSURE_STATE: exposure_to_json(result.exposure_state)} if counted else {}
    if design.panels is not None:
        return Product(result, files)  # advice on the pool belongs where the items are chosen
    return Product(result, files, lambda used: forms.advise(design.pool, design.blueprint, used=used))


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


def summarize(study: SimulateStudy, result: Result) -> list[Block]:
    summary = result.summary()
    found, settings = summary["statistics"], summary["settings"]
    fewest, most, tests = found["min_length"], found["max_length"], found["examinees"]
    lines = {
        "examinees": tests,
        "seed": summary["seed"],
        "D": settings["scaling"],
        "test length": most if fewest == most else f"{found['mean_length']:.1f} ({fewest} to {most})",
        "of which field-test items": found.get("mean_field_test") and f"{found['mean_field_test']:.3g}",
        "bias": "unknown without true θ" if found["bias"] is None else found["bias"],
        "RMSE": "unknown without true θ" if found["rmse"] is None else found["rmse"],
        "mean SE": found["mean_se"],
        **score_facts(found),
        **carried_fact(settings),
        "classification accuracy": found.get("classification", {}).get("accuracy"),
        "decisions left unsettled": found.get("decisions_unsettled"),
        "mean seconds": round(found["mean_seconds"]) if "mean_seconds" in found else None,
        "share out of time": found.get("out_of_time"),
        "estimates at a bound": found["at_bound"] or None,
        "unanswered items": found["unanswered"] or None,
        "max exposure": found["max_exposure"],
        "exposure limit": found["exposure_control"] and verdict_words(found["exposure_control"]),
        "items used": f"{found['items_used']} ({found['pool_use']:.0%} of the pool)",
        "test overlap": found["overlap_rate"],
        "route shares": ", ".join(f"{r} {s:.1%}" for r, s in found.get("route_shares", {}).items()) or None,
        "bans relaxed": settings["exposure"]
        and f"{found['bans_relaxed']}, in {counted(found['tests_with_bans_relaxed'], 'test')}",
        "shadow gap": settings.get("shadow_gap") or None,
        "solves timed out": found["timed_out"],
        "soft rules missed": _counted(found["soft_rules_missed"], tests) or None,
        "broken rules": _counted(found["broken_rules"], tests) or 0,
    }
    target = [found["target"]["text"]] if found.get("target", {}).get("met") else []
    return [facts(lines), *target, *warning_lines(summary)]


def _counted(rules: dict[str, int], tests: int) -> str:
    return ", ".join(f"{rule} in {n} of {tests} tests" for rule, n in rules.items())


KIND = Kind(run, summarize, no_rule_broken, LONG_TABLES + OTHER_TABLES, checkpointed=True)
