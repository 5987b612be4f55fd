"""Keeps other websites away from the table, and requests small."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

UPLOAD_PATH = "/api/pbn/read"
MAX_UPLOAD = 2**20
MAX_BODY = 2**14

# Any port, since an SSH tunnel may use another. A rebound DNS name is not among these.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """ASGI middleware that checks Host, Origin and size before any route runs."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        send = _with_headers(send)
        limit = MAX_UPLOAD if scope["path"] == UPLOAD_PATH else MAX_BODY
        if reason := _foreign(scope):
            await JSONResponse({"error": reason}, 403)(scope, receive, send)
        elif (body := await _read(receive, limit)) is None:
            reason = f"the request is over the limit of {limit // 1024:,} KiB"
            await JSONResponse({"error": reason}, 413)(scope, receive, send)
        else:
            await self._app(scope, _replaying(body, receive), send)


def _foreign(scope: Scope) -> str | None:
    """Why the request is not from the table's own page, if it is not."""
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return "the table answers only at 127.0.0.1 or localhost"
    from_elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if headers.get("origin", f"http://{host}") != f"http://{host}" or (
        from_elsewhere and scope["path"] != "/"
    ):
        return "the table answers only its own page"
    return None


async def _read(receive: Receive, limit: int) -> bytes | None:
    """The body, or `None` as soon as it passes the limit, whatever Content-Length claims."""
    body = bytearray()
    while len(body) <= limit:
        message = await receive()
        body += message.get("body", b"")
        if not message.get("more_body") and len(body) <= limit:
            return bytes(body)
    return None


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


def _with_headers(send: Send) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(_HEADERS)
        await send(message)

    return send_with_headers
