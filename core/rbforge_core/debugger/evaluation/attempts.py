"""Having the built-in agent work a case, once with the debugger tools and once without."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rbforge_core.agent import Goal, Goals, GoalSettings, MemoryStore, Model, Reply, Request, choose_model
from rbforge_core.agent.models.mock import MOCK
from rbforge_core.agent.payloads import ActionPayload
from rbforge_core.base.clipping import clip_text
from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, RBForgeError, RefusedError
from rbforge_core.debugger.evaluation.cases import EvalCase
from rbforge_core.debugger.proposals import TRIAGE, kit_proposals
from rbforge_core.debugger.reward.scoring import Scorer, total
from rbforge_core.rbmem import RbmemClient
from rbforge_core.tools.forge import forging
from rbforge_core.tools.offering.offers import BUILT_INS
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.runs.running import UNWATCHED
from rbforge_core.tools.versions.registry import Registry

_LOG_FILE = "failure.log"
_LOG_SHOWN = 20_000
# Only this much of an answer is read, so that pasting the whole log does not count as a hit.
_ANSWER_READ = 500
_GOAL = (
    "Find the root cause of the failure in this log, which is also in the file {file}. Finish with done, and "
    "in one sentence name the exception that began it, the project's file at fault, and the failing test if "
    "there is one.\n\n{log}"
)


@dataclass(frozen=True)
class CaseAttempt:
    """What one goal's events show."""

    ending: str
    turns: int
    used_debugger: bool
    debuggers_created: int
    hit: bool
    reward: float


class _FailureRecorder:
    """Remembers a server error, so that the eval stops and does not count it against the model."""

    def __init__(self, model: Model) -> None:
        self.name, self._model = model.name, model
        self.failure = ""

    def reply(self, request: Request) -> Reply:
        # The kernel asks again after some errors, so only the last request counts.
        self.failure = ""
        try:
            return self._model.reply(request)
        except RBForgeError as error:
            self.failure = str(error)
            raise


@dataclass(frozen=True)
class ModelEvaluator:
    model: Model
    settings: GoalSettings
    kit: list[Json]
    tell: Callable[[str], None]

    @classmethod
    def of(
        cls, name: str, base_url: str | None, turns: int, triage: Proposal, tell: Callable[[str], None]
    ) -> "ModelEvaluator":
        """`triage` takes the place of the kit's own."""
        settings = GoalSettings(model=name, max_iterations=turns, stance=False)
        model = choose_model(settings, base_url)
        if model.name == MOCK:
            raise InputError(
                "--model needs a server: set OPENAI_API_KEY, or give --base-url or OPENAI_BASE_URL"
            )
        others = [fields for fields in kit_proposals() if fields["name"] not in (TRIAGE, triage.name)]
        return cls(model, settings, [triage.fields(), *others], tell)

    def attempt(self, case: EvalCase, with_debuggers: bool) -> CaseAttempt:
        """Each attempt has a workspace of its own, so that none learns from another."""
        with tempfile.TemporaryDirectory(prefix="rbforge-eval-") as folder:
            _write_files(case, Path(folder))
            registry, rbmem = Registry(Path(folder).resolve() / "memory.rbmem"), RbmemClient(None)
            try:
                settings = self._forge_kit(registry, rbmem) if with_debuggers else self._without_forge()
                goals = Goals(registry, rbmem, MemoryStore())
                text = _GOAL.format(file=_LOG_FILE, log=clip_text(case.log, _LOG_SHOWN))
                model = _FailureRecorder(self.model)
                goal = goals.run(goals.create(text, settings).goal_id, model)
                attempt = _score(case, goals, goal, model.failure)
            finally:
                registry.ledger.db.close()
                shutil.rmtree(registry.ledger.path.parent)
        arm = "with" if with_debuggers else "without"
        self.tell(f"{case.id}, {arm} debuggers: {attempt.ending} after {attempt.turns} turns")
        return attempt

    def _forge_kit(self, registry: Registry, rbmem: RbmemClient) -> GoalSettings:
        for fields in self.kit:
            result = forging.forge(registry, rbmem, fields, UNWATCHED)
            if result["status"] != forging.REGISTERED:
                cause = result.get("error") or "it needs review, and an approval holds for one workspace only"
                raise RefusedError(f"{fields['name']} cannot be offered to the model: {cause}")
        return self.settings

    def _without_forge(self) -> GoalSettings:
        return self.settings.changed(disabled_tools=[offer.name for offer in BUILT_INS])


def _write_files(case: EvalCase, folder: Path) -> None:
    for name, text in {**case.files, _LOG_FILE: case.log}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(errors="replace"))


def _score(case: EvalCase, goals: Goals, goal: Goal, failure: str) -> CaseAttempt:
    if goal.reason == "cancelled":
        raise KeyboardInterrupt
    if failure or not goal.steps:
        raise RBForgeError(f"case {case.id}: the model gave no reply: {failure or goal.details}")
    scorer, answer = Scorer(), ""
    for event in goals.events(goal.goal_id):
        scorer.add(event)
        if isinstance(data := event.data, ActionPayload) and data.name == "done":
            answer = json.dumps(data.arguments, ensure_ascii=False)[:_ANSWER_READ]
    hit = goal.reason == "done" and all(_last_part(*each) in answer for each in case.expected.items())
    return CaseAttempt(
        str(goal.reason),
        goal.steps,
        scorer.used_debugger,
        scorer.debuggers_created,
        hit,
        total(scorer.points()),
    )


def _last_part(key: str, expected: str) -> str:
    """The last part of a name, since a model may spell the rest in many ways."""
    return re.split(r"[/\\]" if key in ("file", "suspect") else r"[.:/]", expected.partition("[")[0])[-1]
