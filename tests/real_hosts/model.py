"""A scripted model on loopback. It is the only thing that these tests pretend."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    text: str = "Done."
    tokens: int = 1200  # the size of the request, as the model reports it


@dataclass
class Call:
    tool: str
    arguments: dict | str  # a string is the input of a free-form tool
    tokens: int = 1200


@dataclass
class Refuse:
    status: int
    body: dict


@dataclass
class Hang:
    """Leave the request unanswered, so that the host can be killed in mid-turn."""

    after: float = 0  # seconds before the kill
    reached: threading.Event = field(default_factory=threading.Event)


@dataclass
class Request:
    number: int
    path: str
    body: dict

    @property
    def has_tools(self):
        # Codex 0.177 lists its tools as the first item of the input.
        return bool(self.body.get("tools")) or "additional_tools" in _strings(self.body.get("input"))

    @property
    def text(self):
        """Every string in the request, wherever the host put it."""
        return "\n".join(_strings(self.body))


class Model(ThreadingHTTPServer):
    """Answers the agent's requests with the steps of `script`, then with "Done.".

    A step is a Say, Call, Refuse or Hang, or a function from the Request to one of these.
    """

    def __init__(self, protocols):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.protocols = dict(protocols)  # a part of the path, to a function(request, step) -> (type, body)
        self.script = deque()
        self.requests = []  # the agent's own, since `play`
        self.headers = {}  # sent with every answer
        self.is_aside = lambda request: not request.has_tools  # titles, summaries and the like
        self.aside = Say("A title")
        self.closing = threading.Event()
        self.count = 0

    def play(self, *steps):
        self.script, self.requests = deque(steps), []

    def step_for(self, request):
        if self.is_aside(request):
            step = self.aside
        else:
            self.requests.append(request)
            step = self.script.popleft() if self.script else Say()
        return step(request) if callable(step) else step

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        protocol = next((found for part, found in model.protocols.items() if part in self.path), None)
        if not protocol:
            self.do_GET()
            return
        model.count += 1
        request = Request(model.count, self.path, json.loads(body))
        step = model.step_for(request)
        if isinstance(step, Hang):
            model.closing.wait(step.after)
            step.reached.set()
            model.closing.wait()
        elif isinstance(step, Refuse):
            self.answer(step.status, "application/json", json.dumps(step.body))
        else:
            self.answer(200, *protocol(request, step))

    def do_GET(self):
        self.answer(404, "application/json", "{}")

    def answer(self, status, content_type, text):
        self.send_response(status)
        headers = {"Content-Type": content_type, "Content-Length": len(text.encode()), **self.server.headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
