"""OAuth 2 client credentials. Tokens are signed, so that any worker can check one without the database."""

import base64
import hashlib
import hmac
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, get_args
from urllib.parse import parse_qsl, unquote_plus, urlencode

from itsdangerous import BadData, URLSafeSerializer
from oauthlib.oauth2 import BackendApplicationServer, RequestValidator

from shadowcat.service.errors import RefusedError
from shadowcat.service.settings import Client, Scope

SCOPE_PREFIX = "https://purl.imsglobal.org/cat/v1p0/scope/"
_FIELDS = ("grant_type", "scope", "client_id", "client_secret")  # TAO sends stray ones too


class Tokens(RequestValidator):
    """`key` is the installation's own. A client's tokens also depend on its secret, and lapse with it."""

    def __init__(self, clients: Sequence[Client], key: str, lifetime: int) -> None:
        self._clients, self._lifetime = {client.id: client for client in clients}, lifetime
        self._marks = {
            c.id: hmac.new(key.encode(), c.secret.encode(), "sha256").hexdigest()[:16] for c in clients
        }
        self._signer = URLSafeSerializer(key, signer_kwargs={"digest_method": hashlib.sha256})
        self._read = lru_cache(maxsize=1024)(self._signer.loads)  # only valid tokens are remembered
        self._server = BackendApplicationServer(self, token_generator=self._token, token_expires_in=lifetime)

    def issue(self, form: bytes, authorization: str) -> tuple[dict[str, str], str, int]:
        """The headers, body and status of the reply to a token request."""
        fields = [pair for pair in parse_qsl(form.decode(errors="replace")) if pair[0] in _FIELDS]
        headers = {"Authorization": authorization}
        return self._server.create_token_response("/oauth/token", "POST", urlencode(fields), headers)

    def client_of(self, authorization: str, scope: Scope) -> str:
        """The client whose bearer token this is, if it has the scope."""
        scheme, _, token = authorization.partition(" ")
        try:
            name, scopes, expires, mark = self._read(token.strip())
        except BadData:
            raise RefusedError(401, "a valid bearer token is needed") from None
        client = self._clients.get(name)
        if scheme.lower() != "bearer" or not client or mark != self._marks[name] or time.time() > expires:
            raise RefusedError(401, "the token is no longer valid")
        if not (_covers(scopes, scope) and _covers(client.scopes, scope)):
            raise RefusedError(403, f"the token lacks the scope {SCOPE_PREFIX}{scope}")
        return client.id

    def _token(self, request: Any) -> str:
        client, scopes = self._clients[request.client_id], _short(request.scopes)
        return self._signer.dumps([client.id, scopes, time.time() + self._lifetime, self._marks[client.id]])

    # What oauthlib asks.

    def authenticate_client(self, request: Any, *args: Any, **kwargs: Any) -> bool:
        pairs = [(request.client_id or "", request.client_secret or "")]
        scheme, _, encoded = request.headers["Authorization"].partition(" ")
        if scheme.lower() == "basic":
            with suppress(ValueError):
                name, _, secret = base64.b64decode(encoded).decode().partition(":")
                # The standard has both form-encoded, but many HTTP libraries send them as they are.
                pairs = [(unquote_plus(name), unquote_plus(secret)), (name, secret)]
        for name, secret in pairs:
            if name in self._clients and hmac.compare_digest(
                secret.encode(), self._clients[name].secret.encode()
            ):
                request.client, request.client_id = SimpleNamespace(client_id=name), name
                return True
        return False

    def validate_grant_type(self, client_id: str, grant_type: str, *args: Any, **kwargs: Any) -> bool:
        return grant_type == "client_credentials"

    def get_default_scopes(self, client_id: str, *args: Any, **kwargs: Any) -> list[str]:
        return [SCOPE_PREFIX + scope for scope in self._clients[client_id].scopes]

    def validate_scopes(self, client_id: str, scopes: list[str], *args: Any, **kwargs: Any) -> bool:
        own = self._clients[client_id].scopes
        return all(scope in get_args(Scope) and _covers(own, scope) for scope in _short(scopes))

    def save_bearer_token(self, *args: Any, **kwargs: Any) -> None:
        """A signed token needs no record."""


def _short(scopes: Sequence[str]) -> list[str]:
    return sorted({scope.removeprefix(SCOPE_PREFIX) for scope in scopes})


def _covers(scopes: Sequence[str], scope: str) -> bool:
    return scope in scopes or "api" in scopes
