"""The keys that say what a test may contain. A command that makes tests honours each, or refuses it."""

_IN_MODULES = "put it in the constraint tables of the module sheet"
_ITEM_BY_ITEM = {"panel": "only assemble builds panels, and it audits each route"}

# By command, the keys that it cannot honour, with what to do instead.
REFUSED: dict[str, dict[str, str]] = {
    "simulate": _ITEM_BY_ITEM,
    "compare": _ITEM_BY_ITEM | {"exposure_state": "each design starts without exposure counts"},
    "shorten": _ITEM_BY_ITEM,
    "check": _ITEM_BY_ITEM,
    "route": _ITEM_BY_ITEM
    | {
        "constraints": "name each module's table in the module sheet",
        "length": "give it in a [[module]] table",
        "withdrawn": f"{_IN_MODULES}, as an Exclude rule",
        "anchors": f"{_IN_MODULES}, as an Include rule",
    },
}
