"""Whether the maximum exposure held, and why not."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.exposure.quota import OVERALL_ERRORS, SEGMENT_ERRORS, SMALLEST_SEGMENT
from shadowcat.arrays import Bools
from shadowcat.simulation.statistics.lowest_maximum import TOLERANCE, Floor
from shadowcat.simulation.statistics.tally import Tally

NAMES_SHOWN = 12
HELD = "held, within sampling error"
FORCED, NARROW, SMALL, CONTROL = "forced items", "rule too narrow", "pool too small", "control"

ExposureVerdict = dict[str, Any]


def exposure_verdict(design: Design, tally: Tally) -> ExposureVerdict:
    """The verdict on a run under exposure control, as `exposure_control` in the summary gives it."""
    assert design.exposure is not None
    pool, tests = design.pool, tally["tests"]
    limits = np.broadcast_to(design.exposure.max_rate, tests.shape)
    overall = float(np.average(limits, weights=tests))
    forced = pool.mask(design.forced_items())
    controlled = ~design.blueprint.unscored(pool) & ~forced
    forced &= ~design.blueprint.unscored(pool) & (limits[tests > 0].min() < 1)
    over = _over_maximum(design, tally, controlled, overall)
    floor = Floor(design, controlled, tally["given"][:, : len(pool)][:, controlled].sum() / tests.sum())
    small, missed = floor.by_size > overall + TOLERANCE, bool(over or forced.any())
    lowest = floor.lowest if missed or small else None
    too_low = lowest is not None and lowest > min([overall, *(item["max_rate"] for item in over)]) + TOLERANCE
    narrow = floor.narrow_rules() if too_low else []
    small |= too_low and not narrow
    causes = {FORCED: forced.any(), NARROW: narrow, SMALL: small, CONTROL: over and not (narrow or small)}
    return {
        "held": not missed,
        "causes": [cause for cause, applies in causes.items() if applies],
        "lowest_maximum": lowest,
        "below_mean_exposure": bool(small),
        "forced_items": list(pool.ids[forced]),
        "narrow_rules": narrow,
        "over_maximum": over,
    }


def _over_maximum(design: Design, tally: Tally, controlled: Bools, overall: float) -> list[dict[str, Any]]:
    """Each item that is past a bound, where it is furthest past. The highest rate comes first."""
    assert design.exposure is not None
    by_segment, sizes = tally["given"][:, : len(design.pool)], tally["tests"]
    # Row 0 is everyone, so row k is segment k.
    given, tests = np.vstack([by_segment.sum(axis=0), by_segment]), np.append(sizes.sum(), sizes)
    limit = np.append(overall, np.broadcast_to(design.exposure.max_rate, sizes.shape))
    errors = np.append(OVERALL_ERRORS, np.full(len(sizes), SEGMENT_ERRORS))
    # The Bayesian method aims at segments of true θ, and these are segments of the estimate.
    judged = np.append(True, (sizes >= SMALLEST_SEGMENT) & (design.exposure.method != "bayesian"))
    # Among a handful of tests, a single use may already be past the bound.
    allowed = np.maximum(tests * limit + errors * np.sqrt(tests * limit * (1 - limit)), 1)
    excess = np.where(judged[:, None] & controlled, given - allowed[:, None], 0)
    over = [
        {
            "item_id": design.pool.ids[item],
            "segment": int(row) or None,
            "examinees": int(tests[row]),
            "rate": float(given[row, item] / tests[row]),
            "max_rate": float(limit[row]),
        }
        for item, row in enumerate(excess.argmax(axis=0))
        if excess[row, item] > TOLERANCE
    ]
    return sorted(over, key=lambda item: -item["rate"])


def verdict_of_modules(verdicts: Mapping[str, ExposureVerdict]) -> ExposureVerdict | None:
    """One verdict on a year, with the keys of a test's and each module's own under `modules`."""
    if not verdicts:
        return None

    def gathered(key: str) -> list[str]:
        return list(dict.fromkeys(name for verdict in verdicts.values() for name in verdict[key]))

    floors = [found["lowest_maximum"] for found in verdicts.values() if found["lowest_maximum"] is not None]
    over = [{"module": name} | item for name, found in verdicts.items() for item in found["over_maximum"]]
    return {
        "held": all(verdict["held"] for verdict in verdicts.values()),
        "causes": gathered("causes"),
        "lowest_maximum": max(floors, default=None),
        "below_mean_exposure": any(verdict["below_mean_exposure"] for verdict in verdicts.values()),
        "forced_items": gathered("forced_items"),
        "narrow_rules": gathered("narrow_rules"),
        "over_maximum": sorted(over, key=lambda item: -item["rate"]),
        "modules": dict(verdicts),
    }


def verdict_words(verdict: ExposureVerdict) -> str:
    """A few words, such as "missed (pool too small)". The warnings have the rest."""
    if "causes" not in verdict:
        return f"{'held' if verdict['held'] else 'missed'} by the looser bounds of an earlier release"
    if verdict["held"]:
        return HELD
    if not verdict["over_maximum"]:
        return "missed by forced items only"
    modules = verdict.get("modules", {})
    missed = sum(not module["held"] for module in modules.values())
    where = f" in {missed} of {len(modules)} modules" if modules else ""
    return f"missed{where} ({', '.join(verdict['causes'])})"


def exposure_warnings(design: Design, statistics: dict[str, Any]) -> list[str]:
    """From `usage_statistics`."""
    if design.exposure is None:
        return []
    found = statistics["exposure_control"]
    rates = ", ".join(f"{rate:g}" for rate in np.atleast_1d(design.exposure.max_rate))
    maximum, floor, warnings = f"the maximum exposure of {rates}", _floor_words(found), []
    reasons = []
    if SMALL in found["causes"]:
        reasons.append("the pool is too small for tests of this length")
    if narrow := found["narrow_rules"]:
        subject = f"rules {_some(narrow)} together are" if len(narrow) > 1 else f"rule {narrow[0]} is"
        reasons.append(f"{subject} too narrow for this pool")
    if reasons:
        warnings.append(
            f"{maximum} cannot hold: {', and '.join(reasons)}{floor}; "
            f"the highest rate reached is {statistics['max_exposure']:.3g}"
        )
    if found["forced_items"]:
        warnings.append(
            f"{maximum} cannot hold for the items that the blueprint forces into every test (rate 1): "
            + _some(found["forced_items"])
            + ("" if found["over_maximum"] or reasons else f". It held for the other items{floor}")
        )
    if over := found["over_maximum"]:
        relaxed = statistics["bans_relaxed"]
        cause = f". The control fell short: no rule was found too narrow, nor the pool too small{floor}"
        warnings.append(
            f"{maximum} did not hold for {len(over)} item{'s' * (len(over) > 1)}"
            + (f"; {relaxed} bans were given up" if relaxed else "")
            + ("" if reasons else cause)
            + f". Rates reached: {_some(map(_rate_words, over))}"
        )
    return warnings


def _floor_words(verdict: ExposureVerdict) -> str:
    if not verdict["lowest_maximum"]:
        return ""
    # Rounded up, so that the figure can be typed in as the maximum.
    lowest = math.ceil(1000 * (verdict["lowest_maximum"] - TOLERANCE)) / 1000
    aside = "forced items aside, " if verdict["forced_items"] else ""
    return f"; {aside}the lowest maximum that the pool can hold is at best {lowest:g}"


def _rate_words(item: dict[str, Any]) -> str:
    where = f"segment {item['segment']}" if item["segment"] else "overall"
    return f"{item['item_id']} {item['rate']:.3g} ({where})"


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f", and {len(listed) - NAMES_SHOWN} more" if len(listed) > NAMES_SHOWN else ""
    return ", ".join(listed[:NAMES_SHOWN]) + more
