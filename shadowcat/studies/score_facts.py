"""The lines on reported scores in a study's summary."""

from collections.abc import Mapping
from typing import Any


def score_facts(statistics: Mapping[str, Any]) -> dict[str, Any]:
    """A value is None where the study has no such figure."""
    full_bank = statistics.get("full_bank", {})
    return {
        "marginal reliability": statistics.get("marginal_reliability"),
        "mean scale score": statistics.get("scale_mean"),
        "mean SE on the scale": statistics.get("scale_mean_se"),
        "level consistency": statistics.get("level_consistency"),
        "r with full-bank score": full_bank.get("correlation"),
        "items saved on the full bank": full_bank.get("items_saved"),
    }


def carried_fact(settings: Mapping[str, Any]) -> dict[str, str | None]:
    return {"columns carried, not scored": ", ".join(settings.get("carried", ())) or None}
