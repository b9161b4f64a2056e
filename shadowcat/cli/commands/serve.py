"""`shadowcat serve`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from shadowcat.cli.service import DEFAULT_DATABASE, DatabaseOption, service_extra


def command(
    config: Annotated[list[Path], Option("--config", help="A study file to serve; give one for each.")],
    port: Annotated[int, Option("--port", min=1, max=65535, help="The port to listen on.")] = 8000,
    host: Annotated[str, Option("--host", help="The address to listen on.")] = "127.0.0.1",
    database: DatabaseOption = DEFAULT_DATABASE,
    workers: Annotated[int, Option("--workers", min=1, help="Processes to use: one for each core.")] = 1,
    clients: Annotated[Path | None, Option("--clients", help="A TOML file of clients and scopes.")] = None,
    expire_after: Annotated[
        float, Option("--expire-after", min=0.1, help="The idle seconds after which a test is ended.")
    ] = 86_400,
    timeout: Annotated[float, Option("--timeout", min=0.1, max=600, help="The most seconds to a reply.")] = 8,
    tao: Annotated[bool, Option("--tao", help="Shape replies so that TAO raises no warnings.")] = False,
) -> None:
    """Deliver live tests over the 1EdTech CAT REST binding."""
    from shadowcat.cli.terminal import say

    with service_extra():
        from shadowcat.service.server import serve
        from shadowcat.service.settings import Settings, read_clients

    settings = Settings(
        configs=config,
        database=database,
        clients=read_clients(clients),
        expire_after=expire_after,
        timeout=timeout,
        tao=tao,
    )
    serve(settings, host, port, workers, say)
