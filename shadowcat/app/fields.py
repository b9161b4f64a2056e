"""The fields of a form from the settings' JSON schema, and settings from what was typed in them."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import Any

from shadowcat.app.screen import Posted
from shadowcat.studies.settings.base import as_list
from shadowcat.studies.settings.reader import parse_toml

Schema = Mapping[str, Any]
TYPED_PATHS = ("base", "export")  # a folder and a new file, which no list of tables holds


@dataclass
class Field:
    """`control` is text, flag, choice, file, table (of `inner` fields), part (a choice with them) or list."""

    name: str
    title: str
    control: str = "text"
    help: str = ""
    value: str = ""
    default: str = ""
    usual: bool = True
    choices: list[str] = field(default_factory=list)
    inner: list["Field"] = field(default_factory=list)

    @property
    def is_set(self) -> bool:
        return bool(self.value) or any(inner.is_set for inner in self.inner)


class SettingsForm:
    """A value that suits none of the plainer controls is shown, and read back, in TOML."""

    def __init__(self, schema: Schema) -> None:
        self._definitions, self.keys = schema.get("$defs", {}), schema["properties"]

    def fields(self, keys: Iterable[str], settings: Mapping[str, Any]) -> list[Field]:
        return [self._field(key, self.keys[key], settings.get(key)) for key in keys]

    def read(self, form: Posted) -> dict[str, Any]:
        """The settings that have a value. The study checks them, as it does a file's."""
        return self._read_table("", self.keys, form)

    def _ways(self, schema: Schema) -> list[Schema]:
        """Each way in which the value may be written."""
        if "$ref" in schema:
            return self._ways(self._definitions[schema["$ref"].rpartition("/")[2]])
        if others := schema.get("anyOf") or schema.get("oneOf"):
            return [way for other in others for way in self._ways(other)]
        return [{**schema, "type": kind} for kind in as_list(schema.get("type", ""))]

    def _entries(self, ways: list[Schema]) -> list[Schema]:
        """The ways of writing an entry of its list."""
        lists = [way.get("prefixItems", [way.get("items", {})])[0] for way in ways if way["type"] == "array"]
        return [way for entry in lists for way in self._ways(entry)]

    def _field(self, name: str, schema: Schema, value: Any) -> Field:
        ways = self._ways(schema)
        made = Field(name, schema.get("title", ""), help=schema.get("description", ""))
        made.usual, made.default = schema.get("usual", True), self._shown(schema.get("default"), ways)
        tables = [way["properties"] for way in ways if "properties" in way]
        if _members(entries := self._entries(ways)) and all(_is_part(v, entries) for v in _listed(value)):
            made.control = "list"
            values = enumerate([*_listed(value), None])
            made.inner = [
                self._part(Field(f"{name}.{n}", f"{made.title} {n + 1}"), entries, v) for n, v in values
            ]
        elif _members(ways) and _is_part(value, ways) and all(way["type"] != "number" for way in ways):
            self._part(made, ways, value)
        elif len(tables) == 1 and _fits(value or {}, tables[0]):
            made.control, made.inner = "table", self._inner(name, tables[0], value or {})
        else:
            made.value = self._shown(value, ways)
            made.choices = [str(choice) for choice in ways[0].get("enum", ())]
            if ways[0].get("format") == "path" and not isinstance(value, list) and name not in TYPED_PATHS:
                made.control = "file"
            elif len(ways) == 1 and made.choices:
                made.control = "choice"
            elif len(ways) == 1 and ways[0]["type"] == "boolean":
                made.control, made.choices = "choice" if made.default == "true" else "flag", ["true", "false"]
        return made

    def _part(self, made: Field, ways: list[Schema], value: Any) -> Field:
        members, table = _members(ways), {"name": value} if isinstance(value, str) else value or {}
        made.control, made.choices, made.value = "part", list(members), table.get("name", "")
        made.inner = self._inner(made.name, members.get(made.value, {}), table)
        made.name += ".name"
        return made

    def _inner(self, name: str, keys: Schema, table: Mapping[str, Any]) -> list[Field]:
        return [self._field(f"{name}.{key}", about, table.get(key)) for key, about in keys.items()]

    def _shown(self, value: Any, ways: list[Schema]) -> str:
        if value is None or value in ([], {}):
            return ""
        plain = [value if isinstance(value, str) else toml(value)]
        if isinstance(value, list):
            plain.insert(0, ", ".join(map(str, value)))
        with suppress(ValueError):
            for text in plain:
                if self._typed("", text, ways) == value:
                    return text
        return toml(value)

    def _read_table(self, prefix: str, keys: Schema, form: Posted) -> dict[str, Any]:
        values = {key: self._read(prefix + key, self._ways(about), form) for key, about in keys.items()}
        return {key: value for key, value in values.items() if value is not None}

    def _read(self, name: str, ways: list[Schema], form: Posted) -> Any:
        if name in form:
            return self._typed(name, form.text(name), ways)
        if f"{name}.0.name" in form:
            names = takewhile(lambda entry: f"{entry}.name" in form, (f"{name}.{n}" for n in count()))
            return list(filter(None, (self._read(n, self._entries(ways), form) for n in names))) or None
        if members := _members(ways):
            chosen = form.text(f"{name}.name")
            table = self._read_table(f"{name}.", members.get(chosen, {}), form)
            return {"name": chosen} | table if table else chosen or None
        keys: Schema = next((way["properties"] for way in ways if "properties" in way), {})
        return self._read_table(f"{name}.", keys, form) or None

    def _typed(self, name: str, text: str, ways: list[Schema]) -> Any:
        kinds, entries = {way["type"] for way in ways}, self._entries(ways)
        if not text:
            return None
        if text[0] in '[{"' and kinds != {"string"}:
            return parse_toml(f"value = {text}", name)["value"]
        # A condition or a list of IDs has commas of its own.
        is_numeric = any(way["type"] == "number" for way in entries)
        if kinds == {"array"} or ("," in text and is_numeric):
            return [self._typed(name, entry.strip(), entries) for entry in text.split(",") if entry.strip()]
        if "boolean" in kinds and text in ("true", "false"):
            return text == "true"
        if "number" in kinds or ("integer" in kinds and re.fullmatch(r"0|-?[1-9]\d*", text)):  # 007 is an ID
            for number in (int, float):
                with suppress(ValueError):
                    return number(text.replace("−", "-"))
        return text


def _members(ways: list[Schema]) -> dict[str, Schema]:
    """The keys of each selector, estimator or other named part, by its name."""
    tables = [way["properties"] for way in ways if "const" in way.get("properties", {}).get("name", {})]
    return {keys["name"]["const"]: {k: about for k, about in keys.items() if k != "name"} for keys in tables}


def _fits(table: Any, keys: Iterable[str]) -> bool:
    return isinstance(table, dict) and set(table) <= set(keys)


def _is_part(value: Any, ways: list[Schema]) -> bool:
    members, name = _members(ways), value.get("name") if isinstance(value, dict) else value
    if not (isinstance(name, str) and name in members):
        return value is None
    return isinstance(value, str) or _fits(value, ["name", *members[name]])


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(as_list(value))


def toml(value: Any) -> str:
    """On one line, which tomli_w does not offer."""
    if isinstance(value, dict):
        keys = (key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else toml(key) for key in value)
        return "{ " + ", ".join(f"{k} = {toml(v)}" for k, v in zip(keys, value.values(), strict=True)) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)
