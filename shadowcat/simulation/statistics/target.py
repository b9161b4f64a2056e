"""Whether tests reached the information that their selector aimed at."""

from typing import Any

import numpy as np

from shadowcat.adaptive.log import Log
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.selectors.criteria import TargetInformation
from shadowcat.arrays import Floats
from shadowcat.forms.attainment import against, is_met


def target_tally(design: Plan, log: Log) -> dict[str, Any]:
    """A test is judged at the estimate of its last shadow test, which is the last that it could aim at."""
    if not isinstance(selector := design.selector, TargetInformation):
        return {}

    def information(theta: Floats) -> Floats:
        of_items = design.pool.items.information(np.nan_to_num(theta))
        return (np.take_along_axis(of_items, log.item, axis=1) * log.scored).sum(axis=1)

    last = (log.refreshed & (log.item >= 0)).cumsum(axis=1).argmax(axis=1)
    reached = information(log.selection_theta[np.arange(len(last)), last])
    return {
        "target_tests": np.int64(len(reached)),
        "target_met": is_met(reached, np.array(selector.information), selector.tolerance).sum(),
        "least_information": reached.min(),
        "most_information": reached.max(),
        "final_information": information(log.final.theta).sum(),
    }


def target_statistics(design: Plan, tally: dict[str, Any]) -> dict[str, Any]:
    """The entry `target`, where the selector has one."""
    if "target_tests" not in tally or not isinstance(selector := design.selector, TargetInformation):
        return {}
    tests, ends = (
        int(tally["target_tests"]),
        [float(tally[f"{end}_information"]) for end in ("least", "most")],
    )
    missed, final = tests - int(tally["target_met"]), float(tally["final_information"]) / tests
    text = (
        f"target for test information {'missed' if missed else 'met'} in {missed or tests} of {tests} tests: "
        f"{against(ends, *selector.target())}; the mean at the final estimates is {final:.2f}"
    )
    figures = {"least": ends[0], "most": ends[1], "final_mean": final, "tests_missed": missed}
    aim = {"target": selector.information, "tolerance": selector.tolerance}
    return {"target": {"met": not missed, **aim, **figures, "text": text}}


def target_warnings(statistics: dict[str, Any]) -> list[str]:
    target = statistics.get("target")
    return [target["text"]] if target and not target["met"] else []
