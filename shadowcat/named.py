"""How settings are declared, and the parts that they choose by name, such as selectors and estimators."""

import dataclasses
import importlib
import pkgutil
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np

from shadowcat.errors import InputError, unknown

REQUIRED: Any = dataclasses.MISSING


def setting(
    description: str,
    default: Any = None,
    *,
    usual: bool = False,
    title: str | None = None,
    options: tuple[str, ...] | None = None,
    repeat: bool = False,
) -> Any:
    """Declare a field of `Design` or of a study. Its key, option, help and JSON schema all follow from this.

    `description` is the help text, and `default` may be `REQUIRED`. A `usual` setting is shown before the
    advanced ones. `title` labels it in a form, where its name would not do. `options` replaces the spelling
    that the name gives, and () means none. `repeat` lets an option be repeated though its type is no tuple.

    Example: `seed: int | None = setting("The same seed gives the same results.", usual=True)`.
    """
    extra = {"usual": usual or default is REQUIRED, "options": options, "repeat": repeat}
    # pydantic reads these three keys from a dataclass field.
    return dataclasses.field(
        default=default, metadata={"description": description, "title": title, "json_schema_extra": extra}
    )


@dataclasses.dataclass(frozen=True)
class Short:
    """In `Annotated[Refresh, Short(str, Refresh)]`, says that a bare text stands for `Refresh(text)`."""

    given: type
    makes: type


class Named:
    """A subclass that sets `name` is found by it, in any module of its base class's package."""

    kind: ClassVar[str]
    name: ClassVar[str] = ""

    @classmethod
    def choices(cls) -> dict[str, type[Self]]:
        package = importlib.import_module(cls.__module__.rpartition(".")[0])
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
        return dict(sorted({part.name: part for part in cls._family() if vars(part).get("name")}.items()))

    @classmethod
    def _family(cls) -> Iterator[type[Self]]:
        for part in cls.__subclasses__():
            yield part
            yield from part._family()

    @classmethod
    def find(cls, name: str) -> type[Self]:
        wanted = name.strip().lower().replace("_", "-")
        for part in cls._family():
            if wanted and vars(part).get("name") == wanted:
                return part
        if wanted not in (choices := cls.choices()):
            raise InputError(unknown(cls.kind, name, choices))
        return choices[wanted]

    @classmethod
    def of(cls, part: Self | str) -> Self:
        """The part itself, or the one of that name with its defaults."""
        if isinstance(part, str):
            return cls.find(part)()
        if not isinstance(part, cls):
            raise InputError(f"the {cls.kind} must be a name or a {cls.__name__} object, not {part!r}")
        return part


def describe(setting: Any) -> Any:
    """A settings object as plain lists and dictionaries, for JSON."""
    if isinstance(setting, Named) or (dataclasses.is_dataclass(setting) and not isinstance(setting, type)):
        part: Any = setting
        names = [f.name for f in dataclasses.fields(part) if f.repr] if dataclasses.is_dataclass(part) else []
        head = {"name": part.name or type(part).__name__} if isinstance(part, Named) else {}
        return head | {name: describe(getattr(part, name)) for name in names}
    if isinstance(setting, np.ndarray | np.generic):
        return setting.tolist()
    if isinstance(setting, list | tuple):
        return [describe(part) for part in setting]
    if isinstance(setting, dict):
        return {str(key): describe(value) for key, value in setting.items()}
    if callable(setting):
        return getattr(setting, "__qualname__", type(setting).__name__)
    return setting if isinstance(setting, str | int | float | None) else str(setting)
