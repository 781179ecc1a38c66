"""HTTP on loopback, and the checks that keep other sites and other local users out."""

from __future__ import annotations

import json
import secrets
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from stare_memory import InvalidInputError, MemoryStore, NotFoundError, StareError

from .api import Api

_LOOPBACK = "127.0.0.1"
_BODY_BYTES = 1_000_000
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FILES = {
    "/" if path.name == "index.html" else f"/{path.name}": path
    for path in Path(__file__).with_name("static").iterdir()
    if path.suffix in _TYPES
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Inspector(ThreadingHTTPServer):
    """Listens from its creation, and answers during `serve_forever`."""

    request_queue_size = 64

    def __init__(self, store: MemoryStore, user: str | None, port: int) -> None:
        self.api = Api(store, user)
        self.token = secrets.token_urlsafe(32)
        try:
            super().__init__((_LOOPBACK, port), _Handler)
        except (OSError, OverflowError) as error:
            raise InvalidInputError(
                f"Cannot listen on port {port}: {error}. Choose another, or 0 for any free one."
            ) from error
        suffix = "" if self.server_port == 80 else f":{self.server_port}"
        self.hosts = (_LOOPBACK + suffix, "localhost" + suffix)

    @property
    def url(self) -> str:
        # A fragment is never sent or logged, and unlike a cookie is not shared with other ports.
        return f"http://{self.hosts[0]}/#token={self.token}"


class _RefusedError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class _Handler(BaseHTTPRequestHandler):
    server: Inspector
    timeout = 30

    def do_GET(self) -> None:
        try:
            self._check_host()
            if (file := _FILES.get(self.path.partition("?")[0])) is None:
                raise _RefusedError(HTTPStatus.NOT_FOUND, "There is no such page.")
        except _RefusedError as error:
            self._send_json(error.status, {"error": str(error)})
        else:
            self._send(HTTPStatus.OK, _TYPES[file.suffix], file.read_bytes())

    def do_POST(self) -> None:
        try:
            body = self._body()
            self._check_host()
            self._check_caller()
            result = self.server.api.call(self.path.removeprefix("/api/"), _arguments(body))
        except (_RefusedError, StareError) as error:
            self._send_json(_status_of(error), {"error": str(error)})
        else:
            self._send_json(HTTPStatus.OK, result)

    def handle(self) -> None:
        with suppress(ConnectionError):  # The page was closed or reloaded.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal stays quiet."""

    def _check_host(self) -> None:
        """A site that points its own name at 127.0.0.1 still sends that name."""
        if self.headers["Host"] not in self.server.hosts:
            raise _RefusedError(HTTPStatus.FORBIDDEN, f"The host must be {self.server.hosts[0]}.")

    def _check_caller(self) -> None:
        if self.headers["Origin"] not in (None, f"http://{self.headers['Host']}"):
            raise _RefusedError(HTTPStatus.FORBIDDEN, "Another origin may not use the inspector.")
        given = self.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, f"Bearer {self.server.token}".encode()):
            raise _RefusedError(
                HTTPStatus.UNAUTHORIZED,
                "The token is missing or out of date. Open the address that `stare ui` printed.",
            )

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or len(length) > 20 or int(length) > _BODY_BYTES:
            raise InvalidInputError(f"Content-Length must be a number up to {_BODY_BYTES:,}.")
        return self.rfile.read(int(length))

    def _send_json(self, status: HTTPStatus, value: object) -> None:
        self._send(status, "application/json", json.dumps(value).encode())

    def _send(self, status: HTTPStatus, media_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _arguments(body: bytes) -> dict[str, Any]:
    try:
        arguments = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"The request is not JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise InvalidInputError("The request must be a JSON object.")
    return arguments


def _status_of(error: Exception) -> HTTPStatus:
    if isinstance(error, _RefusedError):
        return error.status
    if isinstance(error, NotFoundError):
        return HTTPStatus.NOT_FOUND
    if isinstance(error, InvalidInputError):
        return HTTPStatus.BAD_REQUEST
    return HTTPStatus.INTERNAL_SERVER_ERROR
