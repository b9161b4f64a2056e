"""Verdicts and findings that several commands share."""

from typing import Any

import pandas as pd

from shadowcat.errors import counted
from shadowcat.report.columns import scale_format
from shadowcat.report.parts import Findings, Page, listed, sentence, show
from shadowcat.report.plots.simulations import FEW, in_reported_units
from shadowcat.simulation.statistics.exposure_verdict import HELD, verdict_words


def run_warnings(summary: dict[str, Any]) -> Findings:
    findings: Findings = [("warn", sentence(warning)) for warning in summary["warnings"]]
    if late := summary["statistics"]["timed_out"]:
        text = f"Time ran out on {counted(late, 'shadow test')}; a valid one was used instead."
        findings.append(("warn", text))
    return findings


def rules_verdict(kind: str, tests: int, broken: int, warnings: int, noun: str = "test") -> Page:
    if broken:
        return Page(kind, f"{broken:,} of {counted(tests, noun)} broke a rule of the blueprint.")
    met = f"{'The' if tests == 1 else 'Both' if tests == 2 else f'All {tests:,}'} {noun}{'s' * (tests > 1)}"
    if warnings:
        return Page(kind, f"{met} met the blueprint, with {counted(warnings, 'warning')}.")
    return Page(kind, f"{met} met the blueprint.")


def rule_findings(rules: pd.DataFrame) -> Findings:
    missed = rules[rules["missed"] > 0] if "missed" in rules else rules[~rules["met"]]
    hard, soft = (missed.loc[missed["soft"] == flag, "rule"].unique() for flag in (False, True))
    findings: Findings = [("bad", f"Rules that were broken: {listed(hard)}.")] if len(hard) else []
    return findings + ([("warn", f"Soft rules that were missed: {listed(soft)}.")] if len(soft) else [])


def precision_findings(statistics: dict[str, Any], precision: pd.DataFrame) -> Findings:
    error = "mean_se" if statistics["rmse"] is None else "rmse"
    scaled = "scale_score" in precision
    spec, precision = scale_format(precision) if scaled else ".2f", in_reported_units(precision)
    size = f"{show(statistics[f'scale_{error}'], spec)} points" if scaled else show(statistics[error], spec)
    if error == "rmse":
        text = f"A score is typically {size} from the examinee's true {'score' if scaled else 'θ'}."
    else:
        text = f"True θ is unknown here; a score's standard error is {size} on average."
    if len(bands := precision[precision["examinees"] >= FEW].dropna(subset=error)) > 1:
        worst = bands.loc[bands[error].idxmax()]
        where = f"near {'' if scaled else 'θ = '}{show(worst['theta'], 'g')}, at {show(worst[error], spec)}"
        if (precision.loc[precision["examinees"] < FEW, error] > worst[error]).any():
            where += f", among the bands of θ with {FEW} examinees or more"
        text += f" Scores are least precise {where}."
    findings: Findings = [("note", text)]
    if (agreement := statistics.get("classification", {}).get("accuracy")) is not None:
        findings.append(
            ("note", f"{agreement:.1%} of examinees are placed on the right side of every cut score.")
        )
    return findings


def exposure_limit_findings(statistics: dict[str, Any], segments: pd.DataFrame) -> Findings:
    """Where the maximum did not hold, the run's warnings say more."""
    if not (verdict := statistics.get("exposure_control")):
        return []
    limits = segments["max_rate"].dropna().unique()
    name = f"The exposure limit of {100 * limits[0]:g}%" if len(limits) == 1 else "The exposure limit"
    if (words := verdict_words(verdict)) != HELD:
        return [("warn", f"{name} was {words}.")]
    return [("good", f"{name} held: no item passed it by more than chance explains.")]
