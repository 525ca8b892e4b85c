"""A read-only server for one person's browser. It serves from memory, so no address names a file on disk."""

import os
import posixpath
import re
import secrets
import socketserver
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode

from onward.model.errors import OnwardError
from onward.model.record import Record

ADDRESS = "127.0.0.1"
Query = dict[str, str]

_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".jpg": "image/jpeg",
    **{f".{kind}": f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "avif")},
}
_HTML = "text/html; charset=utf-8"
_TEXT = "text/plain; charset=utf-8"
_REFUSAL = b"Open the whole address that `onward view` printed. It is new each time.\n"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",  # else any web page could load the search index
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Response(Record):
    """A file of the site, or a page that says why there is none."""

    status: HTTPStatus
    body: bytes


Answer = Callable[[str, Query], Response]  # to a path in the site


class Server(socketserver.ThreadingTCPServer):
    """Listens on loopback from the moment it is made; `serve_forever` answers.

    Loopback is open to every user of the machine, so the site lies under a secret path.
    """

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # on Windows it would share a port that is in use
    request_queue_size = 64

    def __init__(self, answer: Answer, port: int | None) -> None:
        try:
            super().__init__((ADDRESS, port or 0), _Handler)
        except OSError as error:
            raise OnwardError(f"Cannot listen on port {port} ({error.strerror})", "choose another") from None
        self.answer = answer
        self.hosts = [f"{name}:{self.server_address[1]}" for name in (ADDRESS, "localhost")]
        self.prefix = f"/{secrets.token_hex(16)}"
        self.url = f"http://{self.hosts[0]}{self.prefix}/"


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        # Any other name may be a web page's own, pointed at this machine.
        hosts = self.headers.get_all("Host", [])
        if len(hosts) != 1 or hosts[0].lower() not in self.server.hosts:
            self._send(HTTPStatus.FORBIDDEN, _TEXT, _REFUSAL)
            return
        address, _, asked = self.path.partition("?")
        prefix, query = self.server.prefix, dict(parse_qsl(asked))
        path = unquote(address[len(prefix) :])
        if not secrets.compare_digest(address[: len(prefix)].encode(), prefix.encode()):
            self._send(HTTPStatus.NOT_FOUND, _TEXT, _REFUSAL)
        elif re.fullmatch("(/[a-z]+)?", path):  # a room, or the site itself, without its slash
            location = posixpath.basename(address) + "/"
            if query:
                location += f"?{urlencode(query)}"
            self._send(HTTPStatus.FOUND, _TEXT, b"", Location=location)
        else:
            response = self.server.answer(path.removeprefix("/"), query)
            kind = _TYPES.get(os.path.splitext(path)[1]) if response.status == HTTPStatus.OK else None
            self._send(response.status, kind or _HTML, response.body)

    def do_HEAD(self) -> None:
        self.do_GET()

    def handle(self) -> None:
        with suppress(ConnectionError):  # the browser moved on
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Addresses hold the secret and search words, which are private."""

    def _send(self, status: HTTPStatus, kind: str, body: bytes, **headers: str) -> None:
        self.send_response(status)
        headers |= _HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
