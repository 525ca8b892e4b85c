"""A read-only server for one person's browser. It serves from memory, so no address names a file on disk."""

import os
import socketserver
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, unquote

from onward.core.errors import OnwardError

ADDRESS = "127.0.0.1"
Answer = Callable[
    [str, dict[str, str]], tuple[HTTPStatus, bytes] | None
]  # to a path in the site, and a query

_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".jpg": "image/jpeg",
    **{f".{kind}": f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "avif")},
}
_TEXT = "text/plain; charset=utf-8"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",  # else any web page could load the search index
    "X-Content-Type-Options": "nosniff",
}


class Server(socketserver.ThreadingTCPServer):
    """Listens on loopback from the moment it is made; `serve_forever` answers."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # on Windows it would share a port that is in use
    request_queue_size = 64

    def __init__(self, answer: Answer, port: int) -> None:
        try:
            super().__init__((ADDRESS, port), _Handler)
        except OSError as error:
            raise OnwardError(f"Cannot listen on port {port} ({error.strerror})", "choose another") from None
        self.answer = answer
        self.hosts = [f"{name}:{self.server_address[1]}" for name in (ADDRESS, "localhost")]
        self.url = f"http://{self.hosts[0]}/"


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        # Any other name may be a web page's own, pointed at this machine.
        if [host.lower() in self.server.hosts for host in self.headers.get_all("Host", [])] != [True]:
            self._send(HTTPStatus.FORBIDDEN, _TEXT, f"Open {self.server.url} instead.\n".encode())
            return
        address, _, query = self.path.partition("?")
        path = unquote(address + "index.html" * address.endswith("/")).removeprefix("/")
        kind = _TYPES.get(os.path.splitext(path)[1])
        if kind and (found := self.server.answer(path, dict(parse_qsl(query)))):
            self._send(found[0], kind, found[1])
        else:
            self._send(HTTPStatus.NOT_FOUND, _TEXT, b"The site has no such page.\n")

    def do_HEAD(self) -> None:
        self.do_GET()

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            pass  # the browser moved on

    def log_message(self, format: str, *args: Any) -> None:
        """Addresses hold search words, which are private."""

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
