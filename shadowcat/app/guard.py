"""Lets in only the holder of the link, and only from the workbench's own pages."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
HEADERS = {
    # Plots set their styles inline. The hash is that of Shiny's one inline script, for its busy indicators.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "script-src 'self' 'sha256-erP5hScmId9gRru9k52QQl/lSJmUl8NfFAiLNMbPtcg='; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Answers 403 unless the path starts with the `token`, and the host and the origin are this server's.

    The token is in the path and not in a cookie, which a browser would also send to every other local port.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = {name if port == 80 else f"{name}:{port}" for name in (LOOPBACK, "localhost")}

    def _admits(self, scope: Scope) -> bool:
        headers, first = Headers(scope=scope), scope["path"].removeprefix("/").partition("/")[0]
        own = f"http://{headers.get('host')}"
        return (
            secrets.compare_digest(first.encode(errors="replace"), self._token)
            and headers.get("host") in self._hosts
            and headers.get("origin", own) == own
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        if self._admits(scope):
            await self._app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # before the handshake, this is a 403
        else:
            refusal = PlainTextResponse("Open the link that `shadowcat app` printed when it started.\n", 403)
            await refusal(scope, receive, send_with_headers)
