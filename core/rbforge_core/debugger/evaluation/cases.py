"""The eval's cases: a log, the right answer, and any figures that the file supplies."""

from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from rbforge_core.base.data import Json, read_data
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath, label
from rbforge_core.base.limits import Limit
from rbforge_core.debugger.paths import plain, same_file

DEFAULT_CASES = Path(__file__).with_name("default_cases.json")
FORMAT = "rbforge.eval.debugger_cases.v1"

_EXPECTED = ("exception", "file", "suspect", "test")
_SUPPLIED: dict[str, dict[str, Any]] = {
    "baseline": {"turns": int, "root_cause_hit": bool},
    "debugger": {"turns": int, "used": bool, "reusable_debugger_created": bool},
}


@dataclass(frozen=True)
class EvalCase:
    """`supplied` is keyed like `baseline.turns`. `files` is the project that a model is given."""

    id: str
    family: str
    log: str
    expected: dict[str, str]
    supplied: dict[str, int] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)

    def missed_by(self, signals: Json) -> dict[str, list[str]]:
        """For each expected field that the signals get wrong, what they give instead."""
        files = _names(signals.get("suspect_files"))
        given = {
            "exception": _names([signals.get("top_exception")]),
            "file": files,
            "suspect": files[:1],
            "test": _names(signals.get("failing_tests")),
        }
        return {
            key: given[key]
            for key, wanted in self.expected.items()
            if not any(_agree(key, wanted, name) for name in given[key])
        }


def read_cases(path: StrPath | None = None) -> list[EvalCase]:
    """From a list, or an object with one under `cases`. Without `path`, those that ship with rbforge."""
    path = DEFAULT_CASES if path is None else path
    data, name = read_data(path, Limit.ARGUMENTS), label(path)
    if isinstance(data, dict) and data.get("schema", FORMAT) != FORMAT:
        raise InputError(f"{name} has the schema {data['schema']!r:.80}, and only {FORMAT} can be read")
    rows = data.get("cases") if isinstance(data, dict) else data
    if not isinstance(rows, list) or not rows:
        raise InputError(f"{name} has no cases; give a list of them, or an object with one under `cases`")
    cases: dict[str, EvalCase] = {}
    for number, row in enumerate(rows, 1):
        given = row.get("id") if isinstance(row, dict) else None
        has_id = type(given) in (str, int) and str(given).strip()
        try:
            if not isinstance(row, dict):
                raise _wrong("it", "an object", row)
            if not has_id:
                raise _wrong("id", "text that is not blank", given)
            if str(given) in cases:
                raise InputError("id is that of an earlier case")
            cases[str(given)] = _case(row)
        except InputError as error:
            which = f"{given!r:.80}" if has_id else f"number {number}"
            raise InputError(f"{name}: case {which}: {error}") from None
    return list(cases.values())


def _case(row: Json) -> EvalCase:
    family = "unknown" if row.get("family") is None else row["family"]
    for key, value in (("log", row.get("log")), ("family", family)):
        if not isinstance(value, str):
            raise _wrong(key, "text", value)
    return EvalCase(str(row["id"]), family, row["log"], _expected(row), _supplied(row), _files(row))


def _expected(row: Json) -> dict[str, str]:
    expected = _part(row, "expected")
    for key, value in expected.items():
        if key not in _EXPECTED:
            raise InputError(f"expected.{key:.80} is not a field; there are {', '.join(_EXPECTED)}")
        if not isinstance(value, str) or not value.strip():
            raise _wrong(f"expected.{key}", "text that is not blank", value)
    if not expected:
        raise InputError(f"expected must give at least one of {', '.join(_EXPECTED)}")
    return expected


def _supplied(row: Json) -> dict[str, int]:
    supplied = {}
    for name, kinds in _SUPPLIED.items():
        for key, given in _part(row, name).items():
            if key not in kinds:
                continue
            value: Any = int(given) if isinstance(given, float) and given.is_integer() else given
            if type(value) is not kinds[key] or not 0 <= value < 10**9:
                wanted = "true or false" if kinds[key] is bool else "a whole number from 0 to a billion"
                raise _wrong(f"{name}.{key}", wanted, value)
            supplied[f"{name}.{key}"] = value
    return supplied


def _files(row: Json) -> dict[str, str]:
    files = _part(row, "files")
    folders = {folder for name in files for folder in PureWindowsPath(name[:1000]).parents}
    for name, text in files.items():
        # Checked as a Windows path, because that treats both kinds of slash as separators.
        path = PureWindowsPath(name)
        if path.anchor or not path.parts or ".." in path.parts or not name.isprintable():
            raise InputError(f"files has {name!r:.80}, which is not a path inside the project")
        if path in folders:
            raise InputError(f"files has {name!r:.80} as both a file and a folder")
        if ".rbmem" in name.lower():
            raise InputError(f"files has {name!r:.80}, but a case cannot bring a memory file")
        if not isinstance(text, str):
            raise _wrong(f"files.{name:.80}", "text", text)
    return files


def _part(row: Json, name: str) -> Json:
    part = {} if row.get(name) is None else row[name]
    if not isinstance(part, dict):
        raise _wrong(name, "an object", part)
    return {str(key): value for key, value in part.items() if value is not None}


def _wrong(name: str, wanted: str, value: object) -> InputError:
    return InputError(
        f"{name} must be {wanted}, " + ("but is missing" if value is None else f"not {value!r:.80}")
    )


def _names(value: object) -> list[str]:
    return [name for name in value if isinstance(name, str)] if isinstance(value, dict | list) else []


def _agree(key: str, wanted: str, given: str) -> bool:
    if key == "exception":
        return wanted.rpartition(".")[2] == given.rpartition(".")[2]
    if key == "test":
        return plain(wanted) == plain(given)
    return same_file(wanted, given)
