"""Estimates θ from recorded responses."""

from shadowcat.result import Result
from shadowcat.simulation.reporting import TABLES
from shadowcat.simulation.scoring import score
from shadowcat.studies.kind import Block, Context, Kind, Product, facts
from shadowcat.studies.score_facts import carried_fact, score_facts
from shadowcat.studies.settings.score import ScoreStudy


def run(study: ScoreStudy, context: Context) -> Product:
    pool = study.read_pool()
    chosen = {
        name: getattr(study, name) for name in ("estimator", "prior", "grid", "scale", "subscores", "groups")
    }
    settings = {name: value for name, value in chosen.items() if value is not None}
    return Product(
        score(pool, study.read_scores(pool), seed=study.seed, progress=context.monitor.running, **settings)
    )


def summarize(study: ScoreStudy, result: Result) -> list[Block]:
    summary = result.summary()
    found = summary["statistics"]
    lines = {
        "examinees": found["examinees"],
        "estimator": summary["settings"]["estimator"]["name"],
        "D": study.scaling,
        "mean θ": found["mean_theta"],
        "SD of θ": found["sd_theta"],
        "mean SE": found["mean_se"],
        **score_facts(found),
        **carried_fact(summary["settings"]),
        "at a bound": found["at_bound"],
        "without responses": found["without_responses"],
    }
    return [facts(lines)]


KIND = Kind(run, summarize, tables=["examinees", *TABLES], reported=False)
