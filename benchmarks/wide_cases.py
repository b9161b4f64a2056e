"""Every feature of the manual as a study, on the files of `wide_inputs.py`."""

from typing import Any, NamedTuple

Settings = dict[str, Any]


class Case(NamedTuple):
    """A study. `after` names the case whose results it reads, in the folder of that name."""

    kind: str
    settings: Settings
    after: str | None = None
    interrupted: bool = False  # it is run half-way first


def tables(folder: str, *names: str) -> Settings:
    return {name: f"{folder}/{name}.csv" for name in ("pool", "attributes", *names)}


BANK = tables("bank")
RULED = BANK | {"constraints": "rules.csv", "length": 30}
READING = tables("reading", "passages") | {"constraints": "passage_rules.csv", "length": 30}
SUMMATIVE = tables("summative", "passages", "constraints", "enemies")
ENEMIES = RULED | {"enemies": "enemies.csv"}
MANY_RULES = RULED | {"constraints": ["rules.csv", "caps.csv"]}
FORMS = BANK | {"constraints": "areas.csv", "length": 30}
SCALE = {"scale": {"slope": 100, "intercept": 500, "cuts": [450, 550], "levels": ["below", "at", "above"]}}
REPORT = {"no_report": False}


def cases(large: bool) -> dict[str, Case]:
    """Each case by name. A study that tests or assembles writes no report unless it asks for one."""
    quiet = {"no_report": True}
    testing = quiet | {"workers": 1, "seed": 1}
    groups = [
        ("check", {}, _checks()),
        ("simulate", testing, _simulations(large)),
        ("assemble", quiet, _assemblies(large)),
        ("review", quiet, _reviews()),
        ("shorten", quiet, _short_forms(large)),
        ("score", {}, _scorings()),
        *((kind, testing, {"plain": settings}) for kind, settings in _several_tests(large).items()),
        ("generate", {}, {"plain": _generation(large)}),
    ]
    found = {
        f"{kind}-{name}": Case(kind, shared | settings)
        for kind, shared, group in groups
        for name, settings in group.items()
    }
    earlier, first = "simulate-reported", found["simulate-reported"].settings
    adaptive = BANK | {"responses": "simulate-panel/responses.csv"}
    resumed = found["simulate-exposure"].settings | {"resume": True, "batch_size": 5}
    return found | {
        "simulate-retest": Case("simulate", first | quiet | {"avoid_seen": earlier}, earlier),
        "simulate-reopen": Case("simulate", first | {"out": earlier, "resume": True}, earlier),
        "simulate-resume": Case("simulate", resumed | {"out": "resumed"}, interrupted=True),
        "score-adaptive": Case("score", adaptive, "simulate-panel"),
    }


def _checks() -> dict[str, Settings]:
    workbook = {"pool": "bank/bank.xlsx#pool", "attributes": "bank/bank.xlsx#attributes"}
    calibrations = {"mirt": "mirt.csv", "winsteps": "winsteps.csv", "flexmirt": "flexmirt-prm.txt"}
    return {
        "rules": MANY_RULES,
        "enemies": ENEMIES,
        "passages": READING,
        "summative": SUMMATIVE,
        "conflict": ENEMIES | {"constraints": ["rules.csv", "caps.csv", "conflict.csv"]},
        "forms": ENEMIES | {"forms_file": "forms.csv"},
        "excel": RULED | workbook,
        **{name: {"pool": file, "length": 30} for name, file in calibrations.items()},
    }


def _simulations(large: bool) -> dict[str, Settings]:
    few, many = {"examinees": 100 if large else 20}, {"examinees": 5_000 if large else 50}
    shares = BANK | {"constraints": "shares.csv", "length": 120 if large else 40, "min_length": 20}
    cohort = RULED | {"thetas": "people.csv"}
    return {
        "plain": cohort,
        "reported": cohort | SCALE | REPORT | {"subscores": "AREA", "groups": ["school", "language"]},
        "many": tables("form") | many | REPORT | {"length": 15},
        "long": BANK | few | {"length": 200 if large else 60},
        "rules": MANY_RULES | few | REPORT,
        "enemies": ENEMIES | few | REPORT,
        "passages": READING | few | REPORT,
        "summative": SUMMATIVE | few | REPORT | {"max_exposure": 0.3},
        "exposure": RULED | few | {"max_exposure": 0.2},
        "prices": RULED | tables("reading") | few | {"max_exposure": 0.2, "exposure_method": "price"},
        "sympson-hetter": tables("reading") | few | {"length": 20, "selector": "sympson-hetter"},
        "shares": shares | few | {"stop_se": 0.25},
        "glr": shares | few | {"stop": [{"name": "glr", "cuts": [0]}], "estimator": "mle"},
        "timed": RULED | few | {"testing_time": 1800},
        "loft": RULED | few | {"constraints": ["rules.csv", "bands.csv"], "selector": "loft"},
        "panel": BANK | many | REPORT | {"panel_file": "panel.csv"},
        "accommodated": RULED | {"thetas": "accommodated.csv"},
        "replay": tables("form") | {"responses": "few.csv", "length": 12},
        "shadow-tests": RULED | few | {"keep_shadow_tests": True},
    }


def _several_tests(large: bool) -> dict[str, Settings]:
    shared = REPORT | {"examinees": 100 if large else 20}
    selectors = ["max-info", "randomesque", "a-strat", "urry", "54321", "random"][: 6 if large else 2]
    domains = [{"name": f"D{n}", "pool": "reading/pool.csv"} for n in range(8 if large else 2)]
    cuts = {f"G{grade}": [-1, 0, 1] for grade in range(3, 9 if large else 6)}
    return {
        "compare": shared | BANK | {"length": 30, "selectors": selectors},
        "battery": shared | {"domain": domains, "length": 15, "stop_se": 0.35, "correlations": 0.6},
        "route": shared | {"modules": "modules.csv", "cuts": cuts, "tests": 2, "below": 1, "above": 1},
    }


def _assemblies(large: bool) -> dict[str, Settings]:
    several = {"forms": 10 if large else 2, "gap": 0.03}
    target = {"objective": "target-information", "theta": [-1, 0, 1], "target": [5, 6, 5], "tolerance": 0.25}
    stages = [1, 2, 2, 2, 3, 3, 3] if large else [1, 2, 2]
    modules = [
        {"name": f"M{n}", "stage": stage, "length": 30 // stages[-1], "theta": [(n + 1) % 3 - 1]}
        for n, stage in enumerate(stages)
    ]
    sequence = {
        "max_run": {"KEY": 2},
        "easy_to_hard": True,
        "anchors": "ANCHOR == 1",
    }
    differing = [{"name": f"F{n}", "length": 10 + 5 * n, "theta": n / 4} for n in range(several["forms"])]
    pilot = {"sum_of": "SECONDS", "target": 750, "tolerance": 30, "min_uses": 1, "balance": ["AREA"]}
    return {
        "one": RULED | REPORT,
        "parallel": RULED | several | REPORT,
        "many": FORMS | target | REPORT | {"forms": 30 if large else 4},
        "maximin": RULED | several | {"objective": "maximin"},
        "enemies": ENEMIES | several | REPORT,
        "overlap": RULED | several | {"max_overlap": 5},
        "passages": READING | several | {"forms": 4 if large else 2, "gap": 0.05},
        "sequenced": RULED | several | target | sequence,
        "differing": BANK | {"each_form": differing, "gap": 0.03},
        "panel": FORMS | REPORT | {"panel": {"modules": modules}, "gap": 0.03},
        "pilot": tables("form") | pilot | {"forms": 6 if large else 2},
        "split": tables("form") | {"split": 4 if large else 2},
        "repair": FORMS | {"repair": "forms.csv", "withdrawn": "SECONDS > 120", "gap": 0.03},
        "export": BANK | SCALE | {"length": 1_000 if large else 40, "qti": True},
    }


def _reviews() -> dict[str, Settings]:
    given = FORMS | SCALE | {"forms_file": "forms.csv"}
    return {
        "plain": given | REPORT,
        "rebuild": given | {"reject": "SECONDS > 130", "rebuild": "needed"},
    }


def _short_forms(large: bool) -> dict[str, Settings]:
    length = BANK | {"length": 60 if large else 10}
    return {
        "optimal": RULED | REPORT,
        "targets": length | {"theta_targets": "clusters"},
        "greedy": RULED | {"method": "theta-target"},
        "isa": length | {"method": "isa"},
    }


def _scorings() -> dict[str, Settings]:
    wide = tables("form") | {"responses": "wide.csv"}
    return {
        **{name: wide | {"estimator": name} for name in ("eap", "map", "mle", "mlef", "wle", "summed-eap")},
        "eb": wide | {"estimator": "eb", "responses": "few.csv"},
        "long": wide | {"responses": "long.csv"},
        "reported": wide | SCALE | {"subscores": "AREA", "groups": ["school"]},
    }


def _generation(large: bool) -> Settings:
    items = 50_000 if large else 300
    attributes = {"AREA": list("ABCDE"), "SECONDS": {"mean": 60, "sd": 15}}
    models = {"3PL": 0.8, "GR": 0.2}
    return {"items": items, "models": models, "attribute": attributes, "passage_count": items // 10}
