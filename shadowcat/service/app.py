"""The HTTP face of the engine: paths, tokens, limits and the protocol's errors."""

import asyncio
import json
import logging
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any, NamedTuple

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, ValidationError
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from shadowcat.errors import InputError, ShadowcatError
from shadowcat.service import protocol
from shadowcat.service.database import INSTALLATION
from shadowcat.service.engine import Engine
from shadowcat.service.errors import RefusedError
from shadowcat.service.settings import Scope, Settings
from shadowcat.service.tokens import SCOPE_PREFIX, Tokens

log = logging.getLogger("shadowcat.service")
PREFIX, TOKEN_PATH = "/ims/cat/v1p0", "/oauth/token"
THREADS = 16  # so many slow solves at once still leave a worker free for other requests
# In bytes. A section may come with the usage data of a whole pool.
LARGEST_FORM, LARGEST_BODY, LARGEST_SECTION = 16_384, 2_000_000, 16_000_000
_SECTION, _SESSION = "/sections/{section}", "/sections/{section}/sessions/{session}"
_SCHEMAS = "#/components/schemas/"


class Operation(NamedTuple):
    name: str  # of the engine's method
    method: str
    path: str
    scope: Scope
    status: int
    request: type[BaseModel] | None = None
    reply: type[BaseModel] | None = None
    largest: int = LARGEST_BODY


OPERATIONS = (
    Operation(
        "create_section",
        "POST",
        "/sections",
        "configure",
        201,
        protocol.SectionDefinition,
        protocol.NewSection,
        LARGEST_SECTION,
    ),
    Operation("get_section", "GET", _SECTION, "configure", 200, reply=protocol.SectionContent),
    Operation("end_section", "DELETE", _SECTION, "configure", 204),
    Operation(
        "create_session",
        "POST",
        f"{_SECTION}/sessions",
        "deliver",
        201,
        protocol.NewSession,
        protocol.StartedSession,
    ),
    Operation(
        "submit_results",
        "POST",
        f"{_SESSION}/results",
        "deliver",
        201,
        protocol.Submission,
        protocol.NextStep,
    ),
    Operation("end_session", "DELETE", _SESSION, "deliver", 204),
)


class _DirectRoute(APIRoute):
    """Each endpoint reads its own request and makes its own reply, so FastAPI has nothing to resolve."""

    def get_route_handler(self) -> Callable[..., Any]:
        return self.endpoint


def make_app(engine: Engine, settings: Settings, token_key: str) -> FastAPI:
    tokens = Tokens(settings.clients, token_key, settings.token_lifetime)
    threads = ThreadPoolExecutor(THREADS)
    app = FastAPIOffline(  # it serves the viewer of /docs itself, which FastAPI would load from the internet
        title="shadowcat",
        summary="Adaptive tests over the 1EdTech CAT 1.0 REST binding.",
        version=version("shadowcat-engine"),
        redoc_url=None,
        redirect_slashes=False,
    )
    app.router.route_class = _DirectRoute

    async def in_time(work: Awaitable[Response]) -> Response:
        """Work that has begun when time runs out still ends, and a repeat of the request gets its reply."""
        try:
            async with asyncio.timeout(settings.timeout):
                return await work
        except Exception as error:
            return _failure(error)

    async def in_thread(call: Callable[[], Any]) -> Any:
        return await asyncio.get_running_loop().run_in_executor(threads, call)

    def endpoint(operation: Operation) -> Callable[[Request], Awaitable[Response]]:
        async def answer(request: Request) -> Response:
            # The token comes first, so that nothing is read from a stranger.
            client = tokens.client_of(request.headers.get("authorization", ""), operation.scope)
            body = await _body(request, operation.largest)

            def call() -> Any:
                parsed = [operation.request.model_validate_json(body or "{}")] if operation.request else []
                return getattr(engine, operation.name)(client, *request.path_params.values(), *parsed)

            reply = await in_thread(call)
            return Response(status_code=operation.status) if reply is None else _json(operation.status, reply)

        async def handle(request: Request) -> Response:
            return await in_time(answer(request))

        return handle

    for operation in OPERATIONS:
        app.add_api_route(
            PREFIX + operation.path,
            endpoint(operation),
            methods=[operation.method],
            name=operation.name,
            operation_id=operation.name,
            status_code=operation.status,
            response_model=operation.reply,
            responses={status: {"model": protocol.Failure} for status in ("4XX", "5XX")},
            openapi_extra=_described(operation),
        )

    @app.post(TOKEN_PATH, responses={"4XX": {"description": "Refused"}}, openapi_extra=_TOKEN_FORM)
    async def token(request: Request) -> Response:
        """OAuth 2 client credentials, in HTTP Basic or in the form."""

        async def answer() -> Response:
            form = await _body(request, LARGEST_FORM)
            headers, body, status = tokens.issue(form, request.headers.get("authorization", ""))
            return Response(body, status, headers)

        return await in_time(answer())

    @app.get("/health", responses={"5XX": {"model": protocol.Failure}})
    async def health(request: Request) -> Response:
        """200 while this worker can read its database. It needs no token."""

        async def answer() -> Response:
            await in_thread(lambda: engine.database.read(sa.select(INSTALLATION.c.schema_version)))
            return _json(200, {"status": "ok"})

        return await in_time(answer())

    app.add_exception_handler(HTTPException, lambda request, error: _failure(error))
    _add_components(app.openapi())
    return app


async def _body(request: Request, largest: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > largest:
            raise RefusedError(413, f"the body is over the limit of {largest:,} bytes")
    return bytes(body)


def _json(status: int, content: object, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(content, separators=(",", ":")), status, headers, "application/json")


def _failure(error: Exception) -> Response:
    headers: dict[str, str] = {}
    match error:
        case RefusedError():
            status, description = error.status, str(error)
        case HTTPException():
            status, headers = error.status_code, dict(error.headers or {})
            description = "Unknown Object" if status == 404 else error.detail
        case ValidationError():
            first = error.errors(include_input=False, include_url=False)[0]
            status, description = 400, f"{'.'.join(map(str, first['loc'])) or 'the body'}: {first['msg']}"
        case InputError() | ClientDisconnect():
            status, description = 400, str(error)
        case TimeoutError() | sa.exc.TimeoutError() | ShadowcatError():
            status, description = 429, "no answer was ready in time: send the same request again"
            log.warning("A request was not answered in time.")
        case sa.exc.OperationalError() | sa.exc.InterfaceError():
            status, description = 503, "the database does not answer: send the same request again"
            log.error("The database does not answer (%s).", type(error.orig).__name__)
        case _:
            status, description = 500, "the engine failed"
            log_fault(error)
    headers |= {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    headers |= {"Retry-After": "1"} if status in (429, 503) else {}
    return _json(status, protocol.failure(status, description[:1000]), headers)


def log_fault(error: Exception) -> None:
    """Its kind and its place, but not its message, which may hold a score."""
    log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


def _described(operation: Operation) -> dict[str, Any]:
    """What FastAPI cannot see for the OpenAPI page, since the endpoints read their own requests."""
    names = [name for name in ("section", "session") if f"{{{name}}}" in operation.path]
    described: dict[str, Any] = {
        "security": [{"OAuth2": [SCOPE_PREFIX + scope]} for scope in (operation.scope, "api")],
        "parameters": [
            {"name": n, "in": "path", "required": True, "schema": {"type": "string"}} for n in names
        ],
    }
    if operation.request is not None:
        content = {"application/json": {"schema": {"$ref": _SCHEMAS + operation.request.__name__}}}
        described["requestBody"] = {"required": True, "content": content}
    return described


_FORM_FIELDS = {name: {"type": "string"} for name in ("grant_type", "scope", "client_id", "client_secret")}
_FORM = {"type": "object", "required": ["grant_type"], "properties": _FORM_FIELDS}
_TOKEN_FORM = {"requestBody": {"content": {"application/x-www-form-urlencoded": {"schema": _FORM}}}}


def _add_components(document: dict[str, Any]) -> None:
    requests: Any = [(operation.request, "validation") for operation in OPERATIONS if operation.request]
    _, schemas = models_json_schema(requests, ref_template=_SCHEMAS + "{model}")
    allows = {"api": "everything", "configure": "the section operations", "deliver": "the session operations"}
    flow = {"tokenUrl": TOKEN_PATH, "scopes": {SCOPE_PREFIX + name: text for name, text in allows.items()}}
    document["components"]["schemas"] |= schemas["$defs"]
    document["components"]["securitySchemes"] = {
        "OAuth2": {"type": "oauth2", "flows": {"clientCredentials": flow}}
    }
