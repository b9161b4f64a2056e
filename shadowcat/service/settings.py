"""What a server is started with: its studies, its database, its clients and its limits."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from shadowcat.errors import InputError, refuse
from shadowcat.studies.settings.reader import parse_toml

Scope = Literal["api", "configure", "deliver"]
ID_VARIABLE, SECRET_VARIABLE = "SHADOWCAT_CLIENT_ID", "SHADOWCAT_CLIENT_SECRET"


class Client(BaseModel):
    """A delivery platform that may call the service."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    id: Annotated[str, Field(min_length=1)]
    secret: Annotated[str, Field(min_length=1, repr=False)]
    scopes: Annotated[tuple[Scope, ...], Field(min_length=1)] = ("api",)


class _ClientFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    client: list[Client]


class Settings(BaseModel):
    """Times are in seconds."""

    configs: list[Path]
    database: Annotated[str, Field(repr=False)]
    clients: list[Client]
    tao: bool = False  # leave out, and put in, what would make TAO's client warn
    expire_after: float = 86_400
    timeout: float = 8  # the strictest known platform waits for 10
    token_lifetime: int = 3600


def read_clients(path: Path | None) -> list[Client]:
    """The client in the environment, and those in the file at `path`."""
    name, secret = os.environ.get(ID_VARIABLE), os.environ.get(SECRET_VARIABLE)
    if bool(name) != bool(secret) or not (name or path):
        raise InputError(
            f"the service does not start without credentials: set {ID_VARIABLE} and {SECRET_VARIABLE}, "
            "or list the clients in a file with --clients"
        )
    clients = [Client(id=name, secret=secret)] if name and secret else []
    if path is not None:
        try:
            text = path.read_text(encoding="utf-8-sig")
            clients += _ClientFile.model_validate(parse_toml(text, path)).client
        except UnicodeDecodeError:
            raise InputError(f"{path}: save it as UTF-8") from None
        except ValidationError as error:
            causes = ((".".join(map(str, e["loc"])), e["msg"]) for e in error.errors())
            raise InputError(*(f"{path}, key {key}: {cause}" for key, cause in causes)) from None
    if not clients:
        raise InputError(f"{path} lists no client, and the service does not start without credentials")
    names = [client.id for client in clients]
    refuse(f"client {name} is given twice" for name in dict.fromkeys(names) if names.count(name) > 1)
    return clients
