"""A server on 127.0.0.1 that speaks OpenAI's chat protocol and answers as a test tells it: for faults and protocol."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from memdir.store.places import config_file

MODEL = "openai/scripted"


@dataclass
class Status:
    code: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=lambda: {"Retry-After": "0"})


@dataclass
class Cut:
    """A reply that ran out of tokens."""

    text: str


STALL = object()
"""Start a reply, and then send a space now and again for ever."""


def configure(**tables):
    """Write the per-user settings in the test's home folder."""
    file = Path(config_file())
    file.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        line
        for name, table in tables.items()
        for line in (f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in table.items()))
    ]
    file.write_text("\n".join(lines) + "\n", encoding="utf-8")


def turn_number(prompt, words):
    """The number under which a prompt shows the first turn that holds `words`."""
    turns = re.findall(r'<turn n="(\d+)"[^>]*>(.*?)</turn>', prompt, re.DOTALL)
    return next(int(number) for number, text in turns if words in text)


@contextmanager
def scripted(*answers, **settings):
    """Serve `answers` in order, the last for ever, and point the user's settings at the server for `MODEL`.

    An answer is text, a dict (sent as JSON), a `Status`, a `Cut`, `STALL`, or a function from the prompt to one of
    those. The server keeps `requests` (the bodies) and `prompts`.
    """
    server = _Server(answers)
    configure(model={"api_base": server.url, **settings})
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.closing.set()
        server.shutdown()
        server.server_close()


class _Server(ThreadingHTTPServer):
    def __init__(self, answers):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers = list(answers)
        self.requests = []
        self.closing = threading.Event()
        self.lock = threading.Lock()

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt, answers = request["messages"][-1]["content"], self.server.answers
        with self.server.lock:
            self.server.requests.append(request)
            answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(prompt) if callable(answer) else answer
        with suppress(OSError):
            if answer is STALL:
                self._start(200, {})
                while not self.server.closing.wait(0.1):
                    self.wfile.write(b" ")
            elif isinstance(answer, Status):
                self._start(answer.code, answer.headers)
                self.wfile.write(json.dumps({"error": {"message": answer.message}}).encode())
            else:
                self._start(200, {})
                self.wfile.write(json.dumps(_completion(prompt, answer)).encode())

    def _start(self, code, headers):
        self.send_response(code)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


def _completion(prompt, answer):
    cut = isinstance(answer, Cut)
    text = answer.text if cut else answer if isinstance(answer, str) else json.dumps(answer)
    message = {"role": "assistant", "content": text}
    read, written = len(prompt) // 4, len(text) // 4 + 1
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if cut else "stop"}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }
