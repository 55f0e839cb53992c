"""A scripted OpenAI-compatible server on loopback, as strict about histories as the strictest real ones.

    with ModelServer([calls(("write_file", {...})), text("hm"), done()]) as server:
        rbforge("agent", "a goal", "--base-url", server.url)

Each request takes the script's next item: a completion's body, a `Raw` answer, or a function from the
request's body to one of those. `server.requests` keeps the bodies.
"""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

_IDS = count(1)


@dataclass
class Raw:
    """An answer as it goes over the wire. Status 0 closes the connection instead."""

    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(message, finish="stop"):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
    return {
        "object": "chat.completion",
        "choices": [choice],
        "usage": {"prompt_tokens": 9, "completion_tokens": 4},
    }


def call(name, arguments, **fields):
    """Arguments that are text go as they are."""
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {
        "id": f"call_{next(_IDS)}",
        "type": "function",
        "function": {"name": name, "arguments": written},
        **fields,
    }


def calls(*made, content=None, finish="tool_calls"):
    listed = [item if isinstance(item, dict) else call(*item) for item in made]
    return completion({"content": content, "tool_calls": listed}, finish)


def text(content, finish="stop"):
    return completion({"content": content}, finish)


def done(reason="finished"):
    return calls(("done", {"reason": reason}))


def error(status, message="no", **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Raw(json.dumps({"error": {"message": message}}).encode(), status, named)


def stream(*deltas, finish="tool_calls"):
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    if finish:
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
        chunks.append({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}})
    lines = [
        ": keep-alive",
        *(f"data: {json.dumps(chunk, ensure_ascii=False)}" for chunk in chunks),
        "data: [DONE]",
    ]
    return Raw(
        "".join(f"{line}\n\n" for line in lines).encode(), headers={"content-type": "text/event-stream"}
    )


def history_fault(messages):
    """Why a strict server would answer 400, if it would."""
    waiting, seen = [], set()
    for message in messages:
        if message["role"] == "tool":
            if not waiting or message["tool_call_id"] != waiting.pop(0):
                return "a result without its call"
        elif waiting:
            return "a call without its result"
        made = message.get("tool_calls", [])
        if not (isinstance(message["content"], str) and message["content"]) and not (
            made and message["content"] is None
        ):
            return "content that is not text"
        for one in made:
            function = one["function"]
            if one["id"] in seen or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", function["name"]):
                return "a repeated id or a bad name"
            if not isinstance(json.loads(function["arguments"]), dict):
                return "arguments that are not an object"
            seen.add(one["id"])
            waiting.append(one["id"])
    return "a call without its result" if waiting else None


def schema_fault(schema, top=True):
    """Why OpenAI, or llama.cpp as it makes a grammar, would refuse a tool's schema, if one would."""
    if not isinstance(schema, dict):
        return "Unrecognized schema"
    if top and schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}:
        return "schema must not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level"
    if "array" in schema.get("type", ()) and "items" not in schema:
        return "array schema missing items"
    for pattern in filter(None, [schema.get("pattern"), *schema.get("patternProperties", ())]):
        if not re.fullmatch(r"\^([^|()]|\(.*\))*\$", pattern) or re.search(r"\\[dws]|\(\?", pattern):
            return "Pattern must start with '^' and end with '$'"
    if schema.get("maxLength", 0) >= 2000 or not schema.get("$ref", "#/").startswith("#/"):
        return "failed to parse grammar"
    parts = [schema[key] for key in ("items", "not", "if", "then", "else") if key in schema]
    parts += [part for key in ("anyOf", "oneOf", "allOf", "prefixItems") for part in schema.get(key, ())]
    parts += [part for key in ("properties", "$defs") for part in schema.get(key, {}).values()]
    return next(filter(None, (schema_fault(part, top=False) for part in parts)), None)


class ModelServer(ThreadingHTTPServer):
    def __init__(self, script=()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = list(script)
        self.requests, self.headers, self.times = [], [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        #: Set at the end, so that an item can hold its request open by waiting for it.
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, path, body):
        self.requests.append(body)
        self.times.append(time.monotonic())
        if path != "/v1/chat/completions":
            return error(404, "no such route")
        if fault := history_fault(body["messages"]):
            return error(400, fault)
        for tool in body.get("tools", ()):
            if fault := schema_fault(tool["function"]["parameters"]):
                return error(400, fault)
        item = self.script.pop(0) if self.script else error(400, "the script has run out")
        item = item(body) if callable(item) else item
        return item if isinstance(item, Raw) else Raw(json.dumps(item).encode())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.headers.append(self.headers)
        answer = self.server.answer(
            self.path, json.loads(self.rfile.read(int(self.headers["content-length"])))
        )
        if not answer.status:
            return
        with suppress(OSError):
            self.send_response(answer.status)
            usual = {"content-type": "application/json", "content-length": len(answer.body)}
            for name, value in (usual | answer.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(answer.body)

    def log_message(self, *_):
        pass
