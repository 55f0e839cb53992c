"""Converting a tool's result to JSON data, as a person would expect.

Nothing is imported here: a value can be of a module's type only if the tool has loaded that module.
"""

import math
import sys
from collections import deque
from collections.abc import ItemsView, Iterable, KeysView, Mapping, Set, ValuesView
from typing import Any

_DEEPEST = 200
_AS_TEXT = (
    ("decimal", "Decimal"),
    ("fractions", "Fraction"),
    ("ipaddress", "IPv4Address"),
    ("ipaddress", "IPv6Address"),
    ("ipaddress", "IPv4Network"),
    ("ipaddress", "IPv6Network"),
    ("pathlib", "PurePath"),
    ("uuid", "UUID"),
    ("numpy", "dtype"),
    ("pandas", "Period"),
    ("pandas", "Interval"),
    ("pandas.api.extensions", "ExtensionDtype"),
)
_AS_LIST = (
    ("pandas", "Series"),
    ("pandas", "Index"),
    ("pandas.api.extensions", "ExtensionArray"),
    ("polars", "Series"),
)
_BYTES = "decode it, or return base64.b64encode(data).decode()"
_ADVICE = {
    "bytes": _BYTES,
    "bytearray": _BYTES,
    "generator": "wrap it in list()",
    "coroutine": "await it",
    "complex": "return its .real and .imag, or str() of it",
    "Figure": "save it as PNG into io.BytesIO(), and return that in base64",
}


class NotJsonError(Exception):
    """`place` holds the keys that lead to the part that has no JSON form, innermost first."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.place: list[object] = []

    def describe(self) -> str:
        place = "".join(f"[{key!r}]" for key in self.place[:-11:-1])
        return f"result{place[:200]} is not JSON: {self}"


def is_a(value: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(value, kind)


def to_data(value: Any, depth: int = 0) -> Any:
    """The value as dicts, lists and scalars. Raises NotJsonError."""
    if value is None or type(value) in (str, int, bool):
        return value
    if depth > _DEEPEST:
        raise NotJsonError("it is nested too deeply, or contains itself")
    if type(value) is float:
        return _number(value)
    if isinstance(value, Mapping):
        return _object(value.items(), depth)
    if isinstance(value, list | tuple | deque | range | KeysView | ValuesView | ItemsView):
        return [_part(index, item, depth) for index, item in enumerate(value)]
    if isinstance(value, Set):
        return _from_set(value, depth)
    if is_a(value, "pandas", "DataFrame"):
        return [_part(index, row, depth) for index, row in enumerate(_rows(value))]
    if is_a(value, "pandas", "Series") and _has_labels(value.index):
        return _object(value.items(), depth)
    return to_data(_simpler(value), depth + 1)


def _number(value: float) -> float | None:
    if math.isfinite(value):
        return value
    # NaN is how numpy and pandas mark a missing value, and it stays NaN through their `to_dict` and `tolist`.
    if math.isnan(value) and "numpy" in sys.modules:
        return None
    raise NotJsonError(f"JSON has no number {value}; return None or text in its place")


def _part(key: object, value: object, depth: int) -> Any:
    try:
        return to_data(value, depth + 1)
    except NotJsonError as error:
        error.place.append(key)
        raise


def _object(pairs: Iterable[tuple[object, object]], depth: int) -> dict[Any, Any]:
    converted = {}
    for key, value in pairs:
        # After grouping by several columns, pandas's `to_dict` gives tuples as keys.
        name = _part(key, _label(key) if "pandas" in sys.modules else key, depth)
        if isinstance(name, list | dict):
            raise NotJsonError(f"its key {repr(key)[:80]} is a {type(key).__name__}; make each key text")
        if name in converted:
            raise NotJsonError(f"it has the key {repr(name)[:80]} twice")
        converted[name] = _part(name, value, depth)
    return converted


def _from_set(members: Iterable[object], depth: int) -> list[Any]:
    """Sorted, so that the same call gives the same result."""
    items = [_part(index, member, depth) for index, member in enumerate(members)]
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def _simpler(value: Any) -> object:
    """One step towards JSON, for a value that is no container."""
    if is_a(value, "enum", "Enum"):
        return value.value
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if is_a(value, "numpy", "ndarray") or is_a(value, "numpy", "generic"):
        return _from_numpy(value)
    if any(is_a(value, *kind) for kind in _AS_LIST):
        return list(value)
    if is_a(value, "polars", "DataFrame"):
        return value.to_dicts()
    if is_a(value, "datetime", "date") or is_a(value, "datetime", "time"):
        return value.isoformat()
    if is_a(value, "datetime", "timedelta"):
        seconds = f"{abs(value.total_seconds()):f}".rstrip("0").rstrip(".")
        return f"{'-' if value.total_seconds() < 0 else ''}PT{seconds}S"
    if any(is_a(value, *kind) for kind in _AS_TEXT):
        return str(value)
    if is_a(value, "pydantic.main", "BaseModel"):
        return value.model_dump(mode="json") if hasattr(value, "model_dump") else value.dict()
    if hasattr(type(value), "__dataclass_fields__"):
        return {field.name: getattr(value, field.name) for field in sys.modules["dataclasses"].fields(value)}
    if isinstance(value, Exception):
        # These come in pydantic's `errors()`, and from `asyncio.gather(return_exceptions=True)`.
        return f"{type(value).__name__}: {value}"
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    kind = type(value).__name__
    advice = _ADVICE.get(kind, "return a dict, a list, text, a number, a bool or None in its place")
    raise NotJsonError(f"it is of type {kind}; {advice}")


def _from_numpy(value: Any) -> object:
    if value.dtype.kind in "Mm":
        # At a finer unit than this, `tolist` gives a count of ticks and no date.
        is_fine = value.dtype.name.endswith(("[ns]", "[ps]", "[fs]", "[as]"))
        return (value.astype(f"{value.dtype.kind}8[us]") if is_fine else value).tolist()
    if value.dtype.kind == "f" and value.dtype.itemsize != 8:
        # Through text, so that a float32 0.1 does not become 0.10000000149.
        return value.astype(str).astype(float).tolist()
    return value.tolist()


def _has_labels(index: Any) -> bool:
    """Whether an index says more than the order of the rows."""
    return any(name is not None for name in index.names) or list(index) != list(range(len(index)))


def _rows(frame: Any) -> Iterable[dict[object, object]]:
    """A frame's rows. Its index becomes a column, unless it only numbers them."""
    index = frame.index
    if any(name is not None for name in index.names) or index.dtype.kind not in "iu":
        repeats_columns = all(name in frame.columns for name in index.names if name is not None)
        if not (repeats_columns and None not in index.names):
            frame = frame.reset_index(allow_duplicates=True)
    names = [_label(column) for column in frame.columns]
    if len(set(names)) < len(names):
        raise NotJsonError("two of its columns have the same name; rename one")
    return (dict(zip(names, row, strict=True)) for row in frame.itertuples(index=False, name=None))


def _label(key: object) -> object:
    """A label of several levels, such as ("price", "sum"), becomes price.sum."""
    return ".".join(str(level) for level in key if level != "") if isinstance(key, tuple) else key
