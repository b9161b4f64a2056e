"""Simulates a year of tests, with routing between grades."""

from typing import Any

import pandas as pd

from shadowcat.errors import counted
from shadowcat.forms.advice.advise import advise_modules
from shadowcat.io.results import EXPOSURE_STATE
from shadowcat.io.stored.years import module_exposures_to_json, read_module_exposures
from shadowcat.result import Result
from shadowcat.routing.assessment import Assessment
from shadowcat.routing.growth import Growth
from shadowcat.routing.route import TABLES, route
from shadowcat.simulation import reporting
from shadowcat.simulation.statistics.exposure_verdict import verdict_words
from shadowcat.studies.kind import (
    Block,
    Context,
    Kind,
    Product,
    SummaryTable,
    facts,
    no_rule_broken,
    warning_lines,
)
from shadowcat.studies.score_facts import carried_fact
from shadowcat.studies.settings.route import RouteStudy

BY_TEST = {
    "test": "test",
    "bias": "bias",
    "rmse": "RMSE",
    "mean_se": "mean SE",
    "adaptivity_r": "adaptivity",
    "pool_use": "pool use",
    "repeats": "repeats",
    "repeats_in_test": "within the test",
    "passage_repeats": "passage repeats",
}


def run(study: RouteStudy, context: Context) -> Product:
    assessment, cohort = study.read_assessment()
    exposures = None if study.exposure_state is None else read_module_exposures(study.exposure_state)
    store, monitor = context.store, context.monitor
    monitor.announce(
        "Settings (those that you did not set are maat's example's)", _settings(study, assessment, cohort)
    )
    settings = cohort | study.run_arguments() | study.given("scale", "subscores", "groups")
    result = route(
        assessment, exposures=exposures, store=store, seed=store.seed, progress=monitor.running, **settings
    )
    counted = result.summary()["settings"]["update_interval"]
    files = {EXPOSURE_STATE: module_exposures_to_json(result.exposures)} if counted else {}
    designs = {
        module.name or str(slot): assessment.designs[slot] for slot, module in assessment.modules.items()
    }
    modules = {name: (design.pool, design.blueprint) for name, design in designs.items()}
    return Product(result, files, lambda used: advise_modules(modules, used or ()))


def _settings(study: RouteStudy, assessment: Assessment, cohort: dict[str, Any]) -> SummaryTable:
    structure, settings, thetas = assessment.structure, assessment.settings(), cohort["thetas"]
    modules, grades = settings["modules"].values(), sorted({slot.grade for slot in assessment.paths})
    given = study.responses or (thetas is not None and any(name.startswith("true") for name in thetas))
    growth = (study.true_theta or Growth()).settings(structure.tests)
    rates = [module["exposure"] and module["exposure"]["max_rate"] for module in modules]
    lines = {
        "grade of record": ", ".join(f"G{grade}" for grade in assessment.grades),
        "year": f"{counted(structure.tests, 'test')} of {counted(structure.phases, 'phase')}, "
        f"in G{grades[0]} to G{grades[-1]}",
        "restrictions": ", ".join(["R0", *structure.restrictions]),
        "routing policy": settings["policy"],
        **{f"cut scores G{g}": assessment.cuts[g] for g in grades if assessment.policy.needs_cuts},
        "combine policy": assessment.combine,
        "prior": settings["prior"],
        "overlap": settings["overlap"],
        "estimator": _distinct([module["estimator"]["name"] for module in modules]),
        "max exposure": _distinct([rate or "not controlled" for rate in rates]),
        "D": study.scaling,
        "true θ": "as given"
        if given
        else growth | {"correlation": (study.true_theta or Growth()).correlation},
    }
    return facts({f"  {name}": _words(value) for name, value in lines.items()})


def _distinct(values: list[Any]) -> str:
    return " or ".join(dict.fromkeys(map(_words, values)))


def _words(value: Any) -> str:
    if isinstance(value, dict):
        shown = {key: entry for key, entry in value.items() if entry not in (None, [], {})}
        return "; ".join(
            _words(entry) if key == "name" else f"{key} {_words(entry)}" for key, entry in shown.items()
        )
    if isinstance(value, list | tuple):
        return ", ".join(f"[{_words(x)}]" if isinstance(x, list | tuple) else _words(x) for x in value)
    return f"{value:g}" if isinstance(value, float) else str(value)


def summarize(study: RouteStudy, result: Result) -> list[Block]:
    summary = result.summary()
    found = summary["statistics"]
    by_test = [["-" if row[key] is None else row[key] for key in BY_TEST] for row in found["by_test"]]
    shares = pd.DataFrame(found["modules"]).pivot(index="grade", columns=["test", "phase"], values="share")
    by_grade = [
        [f"G{grade}", *("" if pd.isna(share) else f"{share:.1%}" for share in row)]
        for grade, row in shares.iloc[::-1].iterrows()
    ]
    broken = ", ".join(f"{rule} in {counted(n, 'test')}" for rule, n in found["broken_rules"].items())
    verdict = found.get("exposure_control")
    return [
        f"\nexaminees: {found['examinees']}; seed: {summary['seed']}",
        SummaryTable(list(BY_TEST.values()), by_test),
        "",
        SummaryTable(["share", *(f"T{test} P{phase}" for test, phase in shares)], by_grade),
        f"\nbans relaxed: {found['bans_relaxed']}; solves timed out: {found['timed_out']}",
        *([f"exposure limit: {verdict_words(verdict)}"] if verdict else []),
        f"broken rules: {broken or 0}",
        *([facts(carried_fact(summary["settings"]))] if "carried" in summary["settings"] else []),
        *warning_lines(summary),
    ]


KIND = Kind(run, summarize, no_rule_broken, TABLES + reporting.TABLES, checkpointed=True)
