"""The JSON schema of a study, for editors, validators and forms."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from shadowcat.named import Named
from shadowcat.studies.settings.kinds import KINDS
from shadowcat.studies.settings.reader import FORMAT_VERSION, settings_class
from shadowcat.studies.settings.unions import FAMILY_REF, needed, tagged_union


class _ForToml(GenerateJsonSchema):
    """TOML has no null: a key without a value is left out."""

    def nullable_schema(self, schema: Any) -> Any:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Any:
        if schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # `_for_forms` titles every key, where pydantic would skip some


def study_schema(kind: str | None = None) -> dict[str, Any]:
    """The JSON schema of the settings of one `kind` of study or, without one, of a whole study file.

    Each key has a `title`, a `description`, and `usual`, which is false for an advanced setting.

    Example: `study_schema("simulate")["properties"]["examinees"]["description"]`.
    """
    schema = _whole_file() if kind is None else _one_kind(kind)
    definitions = schema.setdefault("$defs", {})
    for family in Named.__subclasses__():
        if f'"#/$defs/{family.__name__}"' in json.dumps(schema):
            members: dict[str, Any] = family.choices()
            tables = tagged_union(*members.values()).json_schema(schema_generator=_ForToml)
            definitions |= tables.pop("$defs", {})
            names = {"type": "string", "enum": [name for name in members if not needed(members[name])]}
            definitions[family.__name__] = {"anyOf": [names, tables]}
    text = json.dumps({"$schema": _ForToml.schema_dialect} | schema)
    return json.loads(text.replace(f'"{FAMILY_REF}"', '"$ref"'), object_hook=_for_forms)


def _for_forms(entry: dict[str, Any]) -> dict[str, Any]:
    """Each key of a table gets a title, and loses what only concerns its option."""
    for key, about in entry.get("properties", {}).items():
        about.setdefault("title", key.replace("_", " ").capitalize())
        about.pop("options", None)
        about.pop("repeat", None)
    return entry


def _one_kind(kind: str) -> dict[str, Any]:
    schema = settings_class(kind).model_json_schema(schema_generator=_ForToml)
    return schema | {"title": kind, "description": KINDS[kind]}


def _whole_file() -> dict[str, Any]:
    """Nothing is required, since an option may give it. A key at the top must suit some kind that has it."""
    sections = {kind: _one_kind(kind) for kind in KINDS}
    definitions: dict[str, Any] = {}
    keys: dict[str, Any] = {"format_version": {"const": FORMAT_VERSION}}
    for section in sections.values():
        definitions |= section.pop("$defs", {})
        del section["required"]
        for key, meaning in section["properties"].items():
            meanings = keys.setdefault(key, {"anyOf": []})["anyOf"]
            if meaning not in meanings:
                meanings.append(meaning)
    return {
        "type": "object",
        "properties": keys | sections,
        "additionalProperties": False,
        "$defs": definitions,
    }
