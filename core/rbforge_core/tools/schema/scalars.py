"""Numbers and strings worth trying for a schema: ordinary ones first, or, given a `Random`, awkward ones."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import count
from random import Random

from rbforge_core.tools.schema.flattening import FlatSchema
from rbforge_core.tools.schema.pattern_text import text_matching

MOST_SIZE = 1_000_000
_LARGEST = 10**400

# Names and addresses are those reserved for documentation. `{n}` makes distinct values, `{d}` is 1 to 28.
_FORMATS = {
    "date": "2024-01-{d:02}",
    "date-time": "2024-01-{d:02}T12:00:00Z",
    "time": "12:{d:02}:00Z",
    "duration": "P{n}D",
    "email": "user{n}@example.com",
    "idn-email": "user{n}@example.com",
    "hostname": "host{n}.example.com",
    "idn-hostname": "host{n}.example.com",
    "ipv4": "192.0.2.{d}",
    "ipv6": "2001:db8::{d}",
    **dict.fromkeys(("uri", "url", "iri", "uri-reference", "iri-reference"), "https://example.com/{n}"),
    "uri-template": "https://example.com/{n}/{{id}}",
    "uuid": "00000000-0000-4000-8000-{n:012}",
    "json-pointer": "/items/{n}",
    "relative-json-pointer": "0/items/{n}",
    "regex": "sample{{{n}}}",
}
_AWKWARD_BLANKS = ("", " ", "\n", "a\r\nb\n", "\t a ")
_AWKWARD_WORDS = ("0", "-1", "1.5", "null", "a,b", "a b c", "a=b", "a:b", "A")
_AWKWARD_SIGNS = ("{}", "[", "%s", "\\", "'\"", "*")
_AWKWARD_UNICODE = ("é", "ß", "日本語", "\U0001f642", "a\u2028b", "\x00")
_AWKWARD_TEXT = _AWKWARD_BLANKS + _AWKWARD_WORDS + _AWKWARD_SIGNS + _AWKWARD_UNICODE
_AWKWARD_NUMBERS = (0, 1, -1, 2, 10, 255, 256, 1000, -1000, 2**31, -(2**31), 2**63)
_AWKWARD_FRACTIONS = (0.5, -0.5, 0.1, 1e-9, 1e300, -1e300)


def numbers(schema: FlatSchema, whole: bool, random: Random | None) -> Iterator[float]:
    lows = schema.each("minimum") + schema.each("exclusiveMinimum")
    highs = schema.each("maximum") + schema.each("exclusiveMaximum")
    low = _exact(max(lows)) if lows else None
    high = _exact(min(highs)) if highs else None
    step = _step(schema.each("multipleOf") + ([1] if whole else []))
    fractions = [part for part in schema.each("multipleOf")[:10] if isinstance(part, float)]
    with suppress(OverflowError):
        for exact in _near(low, high, step, random):
            if abs(exact) < _LARGEST and (low is None or exact >= low) and (high is None or exact <= high):
                number = int(exact) if whole or float(exact) != exact == int(exact) else float(exact)
                # Other validators divide in binary, so keep only the multiples that they accept too.
                if all((number / part).is_integer() for part in fractions):
                    yield number


def _exact(number: float) -> Fraction:
    return Fraction(repr(number))


def _step(multiples: list[float]) -> Fraction | None:
    steps = [_exact(multiple) for multiple in multiples[:10]]
    if not steps:
        return None
    return Fraction(math.lcm(*(s.numerator for s in steps)), math.gcd(*(s.denominator for s in steps)))


def _near(
    low: Fraction | None, high: Fraction | None, step: Fraction | None, random: Random | None
) -> Iterator[Fraction]:
    unit = step or Fraction(1)
    if random:
        edges = [bound + offset * unit for bound in (low, high) if bound is not None for offset in (-1, 0, 1)]
        picks = [*edges, *edges, *map(_exact, _AWKWARD_NUMBERS + _AWKWARD_FRACTIONS)]
        start = low if low is not None else (high or 0) - Fraction(100)
        width = high - start if high is not None else 200
        picks += [start + width * Fraction(random.randrange(1001), 1000) for _ in range(8)]
        for pick in random.sample(picks, 8):
            yield round(pick / step) * step if step else pick
    start = Fraction(1) if low is None else max(Fraction(1), low)
    start = start if high is None else min(start, high)
    if step:
        start = math.ceil(start / step) * step
    yield start
    if not step and low is not None and high is not None:
        unit = min(unit, (high - low) / 128)
        yield (low + high) / 2
    for distance in range(1, 2000):
        yield from (start + distance * unit, start - distance * unit)
        if not step:
            yield from (start + distance * unit - unit / 2, start - distance * unit + unit / 2)


def strings(schema: FlatSchema, random: Random | None) -> Iterator[str]:
    least, most = schema.sizes("Length")
    if least > min(most, MOST_SIZE):
        return
    patterns = schema.each("pattern")
    templates = [_FORMATS[name] for name in schema.each("format") if name in _FORMATS]
    if random and not templates:
        yield from (text_matching(pattern, random.randrange(9), random) for pattern in patterns)
        yield from (_fitted(text, least, most) for text in random.sample(_awkward(least, most, random), 4))
    for n in count(random.randint(1, 999) if random else 1):
        yield from (template.format(n=n, d=(n - 1) % 28 + 1) for template in templates)
        yield _fitted("sample", least, most) if n == 1 else _numbered(n, least, most)
        # The repeats grow by one, and also to the length asked for, since either may be what fits.
        for pattern in patterns:
            for stretch in dict.fromkeys(((n - 1) % 12 + 1, max(least - n + 1, 0), least // (n + 1))):
                text = text_matching(pattern, stretch, Random(n) if n > 1 else None)
                yield from (text, text.ljust(least, "a"), text.rjust(least, "a"))


def _awkward(least: int, most: int, random: Random) -> list[str]:
    words = " ".join(random.choices(_AWKWARD_TEXT, k=random.randint(2, 6)))
    return [*_AWKWARD_TEXT, "x" * 1000, "", "", *[words] * 8, *["x" * least, "x" * min(most, 5000)] * 3]


def _fitted(text: str, least: int, most: int) -> str:
    return text[:most].ljust(least, "x")


def _numbered(n: int, least: int, most: int) -> str:
    text = f"sample{n}".ljust(least, "x")
    return text if len(text) <= most else f"{chr(ord('a') + n % 26)}{n}"[:most].ljust(least, "x")
