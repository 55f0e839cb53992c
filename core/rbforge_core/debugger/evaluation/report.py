"""Running the eval, and its figures. Each is measured, supplied by the case file, or absent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

from rbforge_core.base.data import Json
from rbforge_core.base.errors import RefusedError
from rbforge_core.base.visible import visible
from rbforge_core.debugger.evaluation import naive
from rbforge_core.debugger.evaluation.cases import EvalCase
from rbforge_core.debugger.evaluation.triage import Triage
from rbforge_core.sandbox import Outcome

if TYPE_CHECKING:
    from rbforge_core.debugger.evaluation.attempts import CaseAttempt, ModelEvaluator

_MEASURED, _SUPPLIED, _ABSENT = "measured", "supplied", "not measured"
_BASELINE = "baseline-root-cause-hit-rate"


@dataclass(frozen=True)
class Figure:
    """`cases` is how many cases it rests on."""

    name: str
    value: float | None
    source: str
    cases: int
    form: str = ".1%"


@dataclass(frozen=True)
class EvalResult:
    """One case. `attempts` are a model's: without the debuggers, then with them."""

    case: EvalCase
    signals: Json
    error: str
    containment: str
    attempts: "tuple[CaseAttempt, CaseAttempt] | None"

    @property
    def missed(self) -> dict[str, list[str]]:
        return self.case.missed_by(self.signals)

    def to_dict(self) -> Json:
        attempts = dict(zip(("baseline", "debugger"), map(vars, self.attempts or ()), strict=False))
        return {
            "id": self.case.id,
            "family": self.case.family,
            "root_cause_hit": not self.missed,
            "expected": self.case.expected,
            "missed": self.missed,
            "error": self.error or None,
            "signals": self.signals,
            "attempts": attempts or None,
        }


class EvalReport:
    def __init__(self, tool: str, results: Sequence[EvalResult]) -> None:
        self._tool = tool
        self._results = results
        self._families = len({result.case.family for result in results})
        self._containment = results[0].containment
        self._figures = list(_figures(results))
        is_naive = any(each.name == _BASELINE and each.source == _MEASURED for each in self._figures)
        self._baseline = naive.DESCRIPTION if is_naive else None

    def lines(self) -> Iterator[str]:
        yield from ("RBForge debugger eval", f"cases: {len(self._results)}", f"families: {self._families}")
        for figure in self._figures:
            yield f"{figure.name}: {'n/a' if figure.value is None else format(figure.value, figure.form)}"
        headings = {_MEASURED: "measured", _SUPPLIED: "supplied by the case file", _ABSENT: "not measured"}
        groups = ((heading, self._names(source)) for source, heading in headings.items())
        yield "; ".join(f"{heading}: {names}" for heading, names in groups if names)
        if self._baseline:
            yield f"baseline: {self._baseline}"
        yield f"tool: {self._tool} ({self._containment})"

    def to_dict(self) -> Json:
        figures = {figure.name.replace("-", "_"): figure for figure in self._figures}
        return {
            "schema": "rbforge.eval.debugger.v1",
            "cases": len(self._results),
            "families": self._families,
            **{key: None if each.value is None else round(each.value, 4) for key, each in figures.items()},
            "sources": {key: {"source": each.source, "cases": each.cases} for key, each in figures.items()},
            "baseline": self._baseline,
            "tool": self._tool,
            "containment": self._containment,
            "results": [result.to_dict() for result in self._results],
        }

    def misses(self) -> Iterator[str]:
        for result in self._results:
            causes = [
                f"{key} should be {result.case.expected[key]}, not {', '.join(given[:3]) or 'absent'}"
                for key, given in result.missed.items()
            ]
            if causes:
                yield visible(f"missed {result.case.id}: {result.error or '; '.join(causes)}", width=400)

    def _names(self, source: str) -> str:
        count = len(self._results)
        return ", ".join(
            figure.name + (f" ({figure.cases} of {count} cases)" if 0 < figure.cases < count else "")
            for figure in self._figures
            if figure.source == source
        )


def evaluate(
    cases: Sequence[EvalCase], triage: Triage, evaluator: "ModelEvaluator | None" = None
) -> EvalReport:
    """A case on which the tool fails is a miss."""
    results = []
    for case in cases:
        ran = triage.run(case.log)
        if ran.outcome in (Outcome.REFUSED, Outcome.NOT_ADMITTED):
            raise RefusedError(ran.error)
        signals = ran.result if isinstance(ran.result, dict) else {}
        error = ran.error or ("" if signals is ran.result else "the tool's result is not an object")
        attempts = (evaluator.attempt(case, False), evaluator.attempt(case, True)) if evaluator else None
        results.append(EvalResult(case, signals, error, ran.containment, attempts))
    return EvalReport(triage.permit.proposal.name, results)


def _figures(results: Sequence[EvalResult]) -> Iterator[Figure]:
    cases = [result.case for result in results]
    pairs = [result.attempts for result in results if result.attempts]

    def supplied(key: str) -> list[int]:
        return [case.supplied[key] for case in cases if key in case.supplied]

    if pairs:
        source = _MEASURED
        used: Sequence[int] = [aided.used_debugger for _, aided in pairs]
        created = [aided.debuggers_created for _, aided in pairs]
        turns = [(bare.turns, aided.turns) for bare, aided in pairs]
    else:
        source = _SUPPLIED
        used, created = supplied("debugger.used"), supplied("debugger.reusable_debugger_created")
        turns = [
            (case.supplied["baseline.turns"], case.supplied["debugger.turns"])
            for case in cases
            if {"baseline.turns", "debugger.turns"} <= case.supplied.keys()
        ]
    yield _mean("debugger-use-rate", used, source)
    yield _mean("root-cause-hit-rate", [not result.missed for result in results], _MEASURED)
    if hits := supplied("baseline.root_cause_hit"):
        yield _mean(_BASELINE, hits, _SUPPLIED)
    else:
        naive_hits = [not case.missed_by(naive.read_naively(case.log)) for case in cases]
        yield _mean(_BASELINE, naive_hits, _MEASURED)
    spent, saved = sum(bare for bare, _ in turns), sum(bare - aided for bare, aided in turns)
    yield _figure("avg-turn-reduction", saved / (spent or 1), source, len(turns) if spent else 0)
    yield _figure("estimated-turns-saved", saved, source, len(turns), "d")
    yield _figure("reusable-debuggers-created", sum(created), source, len(created), "d")
    scores = [result.signals.get("debugger_signal_score") for result in results]
    sound = [score for score in scores if isinstance(score, int | float) and 0 <= score <= 1]
    yield _mean("avg-debugger-signal-score", sound, _MEASURED, ".4f")
    if pairs:
        yield _mean("model-hit-rate-with-debuggers", [aided.hit for _, aided in pairs], _MEASURED)
        yield _mean("model-hit-rate-without-debuggers", [bare.hit for bare, _ in pairs], _MEASURED)


def _mean(name: str, values: Sequence[float], source: str, form: str = ".1%") -> Figure:
    return _figure(name, fmean(values or [0]), source, len(values), form)


def _figure(name: str, value: float, source: str, cases: int, form: str = ".1%") -> Figure:
    return Figure(name, value, source, cases, form) if cases else Figure(name, None, _ABSENT, 0)
