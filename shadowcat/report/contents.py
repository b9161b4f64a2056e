"""What the report of each command shows, in order.

To add a section, write a function in a file of its own in `sections/`, and give it a line in SECTIONS. It
takes the saved results and returns a `Section`, or None where they hold nothing for it.
"""

from collections.abc import Callable

from shadowcat.report.headlines.battery import battery_headline
from shadowcat.report.headlines.compare import compare_headline
from shadowcat.report.headlines.forms import assemble_headline, review_headline, shorten_headline
from shadowcat.report.headlines.simulations import route_headline, simulate_headline
from shadowcat.report.parts import Page, Section
from shadowcat.report.sections.battery import domains_section
from shadowcat.report.sections.comparison import comparison_section
from shadowcat.report.sections.conversion import conversion_section
from shadowcat.report.sections.exposure import exposure_section, module_exposure_section
from shadowcat.report.sections.forms import form_curves_section, form_items_section
from shadowcat.report.sections.licensure import decisions_section, timing_section
from shadowcat.report.sections.panels import form_spread_section, panel_section
from shadowcat.report.sections.precision import precision_section
from shadowcat.report.sections.review import replacements_section, verdicts_section
from shadowcat.report.sections.routes import routes_section
from shadowcat.report.sections.rules import form_rules_section, rules_section
from shadowcat.report.sections.sample_tests import sample_tests_section, sample_years_section
from shadowcat.report.sections.scores import (
    full_bank_section,
    groups_section,
    levels_section,
    subscores_section,
)
from shadowcat.report.sections.short_form import short_items_section, short_precision_section
from shadowcat.result import Result

HEADLINES: dict[str, Callable[[Result], Page]] = {
    "simulate": simulate_headline,
    "route": route_headline,
    "battery": battery_headline,
    "compare": compare_headline,
    "assemble": assemble_headline,
    "review": review_headline,
    "shorten": shorten_headline,
}

# Each section, with the commands whose reports show it. Pool advice and the settings always follow.
SECTIONS: dict[Callable[[Result], Section | None], set[str]] = {
    precision_section: {"simulate", "route"},
    domains_section: {"battery"},
    levels_section: {"simulate", "route", "battery"},
    subscores_section: {"simulate", "route", "battery"},
    groups_section: {"simulate", "route", "battery"},
    full_bank_section: {"simulate"},
    decisions_section: {"simulate"},
    timing_section: {"simulate"},
    panel_section: {"simulate"},
    form_spread_section: {"simulate"},
    exposure_section: {"simulate"},
    module_exposure_section: {"route"},
    rules_section: {"simulate", "route", "battery"},
    routes_section: {"route"},
    sample_tests_section: {"simulate"},
    sample_years_section: {"route"},
    comparison_section: {"compare"},
    verdicts_section: {"review"},
    replacements_section: {"review"},
    form_curves_section: {"assemble", "review"},
    short_precision_section: {"shorten"},
    short_items_section: {"shorten"},
    conversion_section: {"assemble", "review", "shorten"},
    form_rules_section: {"assemble", "review", "shorten"},
    form_items_section: {"assemble", "review"},
}
