"""The kinds of study. This imports nothing, so that `shadowcat --help` is quick."""

# Each kind has a module here, such as `simulate`, that declares its settings in a class, `SimulateStudy`.
KINDS = {
    "simulate": "Simulate adaptive tests, or replay recorded responses.",
    "route": "Simulate a year of multi-stage tests, with routing between grades.",
    "battery": "Simulate several adaptive tests in turn, in which earlier scores set the next prior.",
    "assemble": "Build fixed forms: one, several matched ones, a split pool, multistage panels, or a repair.",
    "review": "Say what given forms meet and miss, rank replacements for an item, and rebuild around locks.",
    "shorten": "Pick a short form from a pool, and say what it loses.",
    "score": "Estimate θ and its standard error from a response file.",
    "check": "Say whether a design is feasible and, if not, which rules conflict. Or audit given forms.",
    "compare": "Run several designs on the same examinees and responses.",
    "generate": "Write a synthetic pool.",
}

_IN_MODULES = "put it in the constraint tables of the module sheet"
_ITEM_BY_ITEM = {
    "panel": "assemble builds panels and simulate runs them, and both audit each route",
    "panel_file": "simulate runs panels, and it audits each route",
}

# A study that makes tests honours each key that says what a test may contain, or refuses it with this advice.
REFUSED: dict[str, dict[str, str]] = {
    "compare": {"exposure_state": "each design starts without exposure counts"},
    "shorten": _ITEM_BY_ITEM,
    "check": _ITEM_BY_ITEM,
    "review": _ITEM_BY_ITEM | {"each_form": "review one such form at a time, with its own rules"},
    "battery": _ITEM_BY_ITEM
    | dict.fromkeys(("constraints", "enemies", "withdrawn", "anchors"), "give it in a [[domain]] table")
    | {"exposure_state": "each domain starts without exposure counts"},
    "route": _ITEM_BY_ITEM
    | {
        "constraints": "name each module's table in the module sheet",
        "length": "give it in a [[module]] table",
        "enemies": f"{_IN_MODULES}, as Enemy rules",
        "avoid_seen": "its `overlap` setting says what may be repeated within the year",
        "withdrawn": f"{_IN_MODULES}, as an Exclude rule",
        "anchors": f"{_IN_MODULES}, as an Include rule",
    },
}
