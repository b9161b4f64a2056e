"""Item exposure, over all examinees and within segments of θ."""

from functools import partial

from shadowcat.adaptive.exposure.quota import OVERALL_ERRORS, SEGMENT_ERRORS, SMALLEST_SEGMENT
from shadowcat.report.columns import EXAMINEES, ITEM, MODULE, USE
from shadowcat.report.parts import (
    Column,
    Plot,
    Section,
    TableView,
)
from shadowcat.report.plots.simulations import plot_exposure, plot_segment_sizes, plot_segments, segment_name
from shadowcat.result import Result

SEGMENT = [
    Column("", "Segment of θ", cell=lambda row: segment_name(row["low"], row["high"])),
    Column("examinees", "Examinees"),
    Column("max_rate", "Limit", ".0%"),
    Column("max_exposure", "Top rate", ".1%"),
    Column("items_used", "Items used"),
    Column("overlap_rate", "Overlap", ".1%"),
]
EXPOSURE_TEXT = (
    "An item's exposure rate is the share of tests that hold it. People of like ability get like items, so "
    "it is also counted within segments of θ. In a segment with few examinees, chance alone can make it "
    f"high. A limit holds if no rate is over it by more than {OVERALL_ERRORS} standard errors among "
    f"everyone, or by more than {SEGMENT_ERRORS} in a segment of {SMALLEST_SEGMENT} or more. The "
    "Bayesian method is judged among everyone only."
)


def exposure_section(results: Result) -> Section:
    segments, items = results.segments, results.items
    limit = segments["max_rate"].max() if segments["max_rate"].nunique() == 1 else None
    columns = [ITEM, Column("passage_id", "Passage"), Column("count", "Tests")]
    columns.append(Column("exposure_rate", "Rate", ".1%", bar=True))
    blocks = [
        Plot("Highest exposure in each segment", partial(plot_segments, segments)),
        Plot("Exposure of every item, over all tests", partial(plot_exposure, items, by="rate", limit=limit)),
        [TableView("segments", segments, SEGMENT, "By segment")],
        [TableView("items", items.nlargest(7, "exposure_rate"), columns, "The most exposed items")],
    ]
    return Section("Exposure", EXPOSURE_TEXT, blocks)


def module_exposure_section(results: Result) -> Section:
    segments, modules = results.segments.query("examinees > 0"), results.modules.query("n > 0")
    blocks = [
        Plot("Highest exposure in each segment of each module", partial(plot_segment_sizes, segments)),
        [TableView("modules", modules, [*MODULE, EXAMINEES, *USE], "By module", 12)],
        TableView("segments", segments, [*MODULE, *SEGMENT], "By module and segment", 7),
    ]
    return Section("Exposure", EXPOSURE_TEXT, blocks)
