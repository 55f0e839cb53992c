"""Putting secrets' values into request headers, and taking them out of replies."""

import base64
import binascii
import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import quote, quote_plus

from rbforge_core.base.errors import RefusedError
from rbforge_core.sandbox import secret_store
from rbforge_core.sandbox.gateway.errors import BlockedError
from rbforge_core.sandbox.gateway.request import Destination, Headers
from rbforge_core.sandbox.grant import placeholder
from rbforge_core.sandbox.host_rules import parse_rules
from rbforge_core.sandbox.hosts import is_loopback

_AUTHORIZATION = re.compile(rb"(?i)(basic +)(\S+)")
# A shorter piece of base64 would turn up in replies by chance.
_SHORTEST_FRAGMENT = 6
# What Go, Gson and .NET escape in JSON by default, beyond what they must.
_JSON_ESCAPES = [
    {ord(character): f"\\u{ord(character):04{case}}" for character in characters}
    for characters, case in (("<>&", "x"), ("<>&'=", "x"), ("<>&'+`", "X"))
]


class RunSecrets:
    """The secrets that one run was granted.

    With `required`, one that has no value refuses the run. Without it, its placeholder is sent as it is.
    """

    def __init__(self, names: Sequence[str], *, required: bool) -> None:
        stored = secret_store.load() if names else {}
        self._hosts = {name: parse_rules(stored[name].hosts) for name in names if name in stored}
        self._values: dict[str, str] = {}
        self._names = names
        #: The secrets whose placeholders the tool put in a request's headers.
        self.used: set[str] = set()
        for name in names:
            try:
                if name not in stored:
                    raise RefusedError(f"the secret {name} is not set: run `{secret_store.how_to_set(name)}`")
                self._values[name] = stored[name].read()
            except RefusedError:
                if required:
                    raise
        self._replacements = {
            form: placeholder(name).encode() for name, value in self._values.items() for form in _forms(value)
        }

    def __bool__(self) -> bool:
        return bool(self._values)

    @property
    def hosts(self) -> list[str]:
        return [rule.host for rules in self._hosts.values() for rule in rules]

    def note_use(self, headers: Headers) -> None:
        for name in set(self._names) - self.used:
            if any(_swapped(text, placeholder(name).encode(), b"") != text for _, text in headers):
                self.used.add(name)

    def swap(self, headers: Headers, destination: Destination) -> Headers:
        """The headers with the values of this host's secrets in place of their placeholders."""
        for name, value in self._values.items():
            own = [rule for rule in self._hosts[name] if rule.reaches(destination.name, destination.port)]
            if not own:
                continue
            old, new = placeholder(name).encode(), value.encode()
            swapped = [(key, _swapped(text, old, new)) for key, text in headers]
            named_port = any(rule.port not in (None, 443) for rule in own)
            may_send = destination.scheme == "https" or named_port or is_loopback(destination.name)
            if swapped != headers and not may_send:
                raise BlockedError(
                    f"the secret {name} is not sent over plain HTTP; use https, "
                    f"or name the port: `{secret_store.how_to_set(name, destination.host)}`"
                )
            headers = swapped
        return headers

    def scrubber(self) -> "Scrubber":
        return Scrubber(self._replacements)

    def scrub(self, data: bytes) -> bytes:
        return self.scrubber().feed(data, last=True)


class Scrubber:
    """Replaces patterns in a stream, wherever its chunks happen to end."""

    def __init__(self, replacements: Mapping[bytes, bytes]) -> None:
        self._replacements = replacements
        self._held = b""

    def feed(self, data: bytes, *, last: bool = False) -> bytes:
        """What can be passed on now. An ending that could be the start of a pattern is held back."""
        data = self._held + data if self._held else data
        ready = len(data) if last else self._start_of_partial_match(data)
        parts, done = [], 0
        for start, pattern in self._matches(data):
            if done <= start < ready:
                parts += [data[done:start], self._replacements[pattern]]
                done = start + len(pattern)
        ready = max(ready, done)
        self._held = data[ready:]
        return b"".join([*parts, data[done:ready]])

    def _matches(self, data: bytes) -> list[tuple[int, bytes]]:
        """In order, and the longest first where several start together. `find` is far faster than `re`."""
        found = [(start, pattern) for pattern in self._replacements for start in _places(data, pattern)]
        return sorted(found, key=lambda match: (match[0], -len(match[1])))

    def _start_of_partial_match(self, data: bytes) -> int:
        starts = (
            start
            for pattern in self._replacements
            for start in _places(data, pattern[:1], max(0, len(data) - len(pattern) + 1))
            if pattern.startswith(data[start:])
        )
        return min(starts, default=len(data))


def _places(data: bytes, pattern: bytes, start: int = 0) -> Iterator[int]:
    while (start := data.find(pattern, start)) >= 0:
        yield start
        start += 1


def _swapped(text: bytes, old: bytes, new: bytes) -> bytes:
    if basic := _AUTHORIZATION.fullmatch(text):
        try:
            credentials = base64.b64decode(basic[2], validate=True)
        except binascii.Error:
            credentials = b""
        if old in credentials:
            return basic[1] + base64.b64encode(credentials.replace(old, new))
    return text.replace(old, new)


def _forms(value: str) -> set[bytes]:
    """The value as a server is likely to repeat it."""
    raw = value.encode()
    # Many servers read a header's bytes as Latin-1.
    texts = {value, raw.decode("latin-1"), raw.hex(), raw.hex().upper(), *_base64_forms(raw)}
    return {form.encode() for text in texts for form in _escaped_forms(text)}


def _escaped_forms(text: str) -> Iterable[str]:
    """Each language's library escapes its own choice of characters."""
    in_urls = [quote(text), quote(text, safe=""), quote(text, safe="!'()*"), quote_plus(text)]
    in_html = html.escape(text).replace("&#x27;", "&#39;")
    in_json = [json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]]
    return [
        text,
        html.escape(text),
        html.escape(text, quote=False),
        in_html,
        in_html.replace("&quot;", "&#34;"),
        in_html.replace("&quot;", "&#34;").replace("+", "&#43;"),
        *in_urls,
        *(re.sub("%..", lambda match: match[0].lower(), form) for form in in_urls),
        *in_json,
        *(form.replace("/", "\\/") for form in in_json),
        *(form.translate(escapes) for form in in_json for escapes in _JSON_ESCAPES),
    ]


def _base64_forms(raw: bytes) -> Iterator[str]:
    """The characters that the value alone decides, for each place that it can have in a group of three."""
    for offset, skipped in enumerate((0, 2, 3)):
        encoded = base64.b64encode(bytes(offset) + raw).decode()
        fragment = encoded[skipped : (offset + len(raw)) * 4 // 3]
        if len(fragment) >= _SHORTEST_FRAGMENT:
            yield fragment
            yield fragment.replace("+", "-").replace("/", "_")
