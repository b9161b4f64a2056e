"""Simulates, or replays, a battery: each domain is one simulation, with priors from those before it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.adaptive.battery import Battery
from shadowcat.errors import Fault, InfeasibleError, InputError, refuse
from shadowcat.pool.attributes import column_name
from shadowcat.result import Result
from shadowcat.scoring.subscores import one_or_more
from shadowcat.simulation.carried import with_own
from shadowcat.simulation.cohort import chosen_seed
from shadowcat.simulation.compare import part_of_progress
from shadowcat.simulation.people import require_one_source, standard_names
from shadowcat.simulation.recorded import carried_setting
from shadowcat.simulation.simulate import Simulation, simulate
from shadowcat.simulation.tables import stacked
from shadowcat.streams import Streams

COMPARED = ("mean_length", "bias", "rmse", "mean_se", "scale_bias", "scale_rmse", "scale_mean_se")
OWN = ("marginal_reliability", "level_accuracy", "level_consistency", "max_exposure", "pool_use")


def simulate_battery(
    battery: Battery,
    examinees: int | None = None,
    *,
    thetas: pd.DataFrame | None = None,
    responses: pd.DataFrame | None = None,
    groups: str | Iterable[str] | None = None,
    seed: int | None = None,
    **run: Any,
) -> Result:
    """Give the `battery` to a cohort, and count the items that its correlations save.

    The cohort is a number of `examinees`, drawn from the domains' priors and correlations; or the table
    `thetas`, with a column of true θ named after each domain; or the `responses` to all domains in one table.
    `groups`, `seed` and `run` are as for `simulate`. The result has its tables, each with a `domain` column,
    and `domains`, which sets each domain beside the same test given alone.

    Example:
        sc.simulate_battery(battery, examinees=1000, seed=1).domains
    """
    require_one_source(examinees, thetas, responses)
    if run.get("store") is not None:
        raise InputError("a battery is kept in memory, so it takes no store")
    seed, names = chosen_seed(seed), list(battery.designs)
    people, groups = _people(battery, seed, examinees, thetas, responses), one_or_more(groups)
    responses = with_own(responses, groups)
    # Only one file of responses needs the domains to have different IDs.
    carried = {} if responses is None else carried_setting(battery.pool, responses)
    results: dict[str, Simulation] = {}
    alone: dict[str, Simulation] = {}
    for number, name in enumerate(names):
        own = {"responses": _responses_to(battery, name, responses), "groups": groups, **run}
        own |= {"seed": battery.seed_of(seed, name), "scale": battery.scales[name]}
        own |= {"subscores": battery.subscores[name]}
        steps = [part_of_progress(run.get("progress"), 2 * number + n, 2 * len(names)) for n in (0, 1)]
        cohort = _for_domain(people, names, name)
        results[name] = alone[name] = _simulate(battery, name, cohort, own | {"progress": steps[0]})
        if battery.correlations[number, :number].any():
            # A replay returns its examinees in the order of the responses, which may not be the table's.
            cohort = _in_order(cohort, alone[name].examinees["examinee"])
            earlier = [results[other].examinees for other in names[:number]]
            theta, se = (np.column_stack([table[key] for table in earlier]) for key in ("theta", "se"))
            prior = battery.next_prior(theta, se)
            cohort = cohort.assign(prior_mean=prior.mean, prior_sd=prior.sd)
            results[name] = _simulate(battery, name, cohort, own | {"progress": steps[1]})
    return _joined(battery, seed, results, alone, carried)


def _simulate(battery: Battery, name: str, cohort: pd.DataFrame, arguments: dict[str, Any]) -> Simulation:
    try:
        return simulate(battery.designs[name], thetas=cohort, **arguments)
    except InputError as error:
        raise InputError(*(f"domain {name}: {problem}" for problem in error.problems)) from None
    except InfeasibleError as error:
        raise InfeasibleError(f"domain {name}: {error}", error.rules) from None


def _people(
    battery: Battery, seed: int, examinees: int | None, thetas: Any, responses: pd.DataFrame | None
) -> pd.DataFrame:
    """The cohort's table, in which any column of true θ has exactly its domain's name."""
    names = list(battery.designs)
    if examinees is not None:
        draws = Streams.of(seed, np.arange(examinees)).fork("true theta").normal(len(names))
        spread = (draws[:, None] * np.linalg.cholesky(battery.covariance)).sum(axis=2)
        return pd.DataFrame(battery.means + spread, columns=names)
    if not isinstance(thetas, pd.DataFrame | None) or not isinstance(responses, pd.DataFrame | None):
        raise InputError("a battery's thetas and responses are tables with headed columns")
    if thetas is None:
        assert responses is not None
        return pd.DataFrame(index=range(len(responses)))
    spelt, source = {column_name(name): name for name in names}, thetas.attrs.get("source", "thetas")
    table = thetas.rename(columns=lambda header: spelt.get(column_name(header), header))
    if "true_theta" in table and table["true_theta"].isna().all():  # `read_thetas` filled it in
        table = table.drop(columns="true_theta")
    refuse(
        Fault("a battery takes true θ by domain, and sets the priors itself", source, column=header)
        for header, name in zip(table, standard_names(list(map(str, table))), strict=True)
        if name in ("true_theta", "prior_mean", "prior_sd") and header not in names
    )
    if responses is None:
        refuse(
            Fault(f"needs a column of true θ headed {name}", source) for name in names if name not in table
        )
    return table


def _for_domain(people: pd.DataFrame, names: list[str], name: str) -> pd.DataFrame:
    others = [other for other in names if other != name]
    return people.drop(columns=others, errors="ignore").rename(columns={name: "true_theta"})


def _in_order(cohort: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """A table that was matched to the responses by row, and not by label, is in order already."""
    standard = dict(zip(standard_names(list(map(str, cohort))), cohort, strict=True))
    own = cohort[standard["examinee"]] if "examinee" in standard else cohort.index
    if "examinee" not in standard and str(own.name).lower() != "examinee":
        return cohort
    rows = pd.Index(own).astype(str).get_indexer(labels.astype(str))
    return cohort if (rows < 0).any() else cohort.iloc[rows]


def _responses_to(battery: Battery, name: str, responses: pd.DataFrame | None) -> pd.DataFrame | None:
    if responses is None:
        return None
    own = battery.designs[name].pool.attributes.row_of
    others = [c for c in responses if str(c) in battery.pool.attributes.row_of and str(c) not in own]
    return responses.drop(columns=others)


def _joined(
    battery: Battery,
    seed: int,
    results: dict[str, Simulation],
    alone: dict[str, Simulation],
    carried: dict[str, list[str]],
) -> Result:
    parts: dict[str, dict[Any, pd.DataFrame]] = {}
    rows, summaries = [], {name: result.summary() for name, result in results.items()}
    for name, result in results.items():
        for key, table in result.tables().items():
            parts.setdefault(key, {})[name] = table.rename(columns={"domain": "input_domain"})
        found, baseline = summaries[name]["statistics"], alone[name].summary()["statistics"]
        saved = alone[name].examinees["n_items"] - result.examinees["n_items"]
        row = {"domain": name, "items_saved": saved.mean(), "items_saved_se": saved.sem()}
        row |= {key: found[key] for key in (*COMPARED, *OWN) if key in found}
        rows.append(row | {f"{key}_alone": baseline[key] for key in COMPARED if key in baseline})
    domains = pd.DataFrame(rows).set_index("domain").astype(float).reset_index()
    each = {name: summary["statistics"] for name, summary in summaries.items()}
    statistics = {
        "examinees": len(result.examinees),
        **{key: domains[key].sum() for key in ("mean_length", "mean_length_alone", "items_saved")},
        **{
            key: sum(found[key] for found in each.values())
            for key in ("timed_out", "tests_with_broken_rules")
        },
        "broken_rules": {
            f"{name}: {rule}": n for name in each for rule, n in each[name]["broken_rules"].items()
        },
        "domains": each,
    }
    settings = {name: summary["settings"] for name, summary in summaries.items()}
    summary = {
        "command": "battery",
        "seed": seed,
        "settings": {"correlations": battery.correlations, "domains": settings, **carried},
        "statistics": statistics,
        "warnings": [f"domain {name}: {text}" for name in summaries for text in summaries[name]["warnings"]],
    }
    return Result(
        {"domains": domains} | {key: stacked(part, ["domain"]) for key, part in parts.items()}, summary
    )
