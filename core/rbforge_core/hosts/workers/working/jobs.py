"""What a worker does with a message from the queue."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass

from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError, RefusedError
from rbforge_core.hosts.workers.allowance import Allowance
from rbforge_core.hosts.workers.broker import QUEUE, Broker
from rbforge_core.hosts.workers.link import Link
from rbforge_core.hosts.workers.working.runs import execute_chunk


@dataclass(frozen=True)
class Taker:
    broker: Broker
    allowance: Allowance
    name: str
    log: Callable[[str], None]
    leaving: Callable[[], bool]

    def take(self, *message: object, **_: object) -> None:
        """The arguments are whatever the broker delivered."""
        sealed = message[0] if message and isinstance(message[0], str) else ""
        try:
            self._answer(self.broker.seal.open(QUEUE, sealed.encode(errors="replace")))
        except RefusedError as refusal:
            self.log(f"refused a job: {refusal}")
        except RBForgeError as error:
            self.log(f"gave up a job: {error}")

    def _answer(self, job: Json) -> None:
        if (late := time.time() - job["expires"]) >= 0:
            refusal = f"it expired {late:,.0f} seconds ago, by this worker's clock"
            self.broker.post(job["id"], {"worker": self.name, "refusal": refusal})
            raise RefusedError(refusal)
        if self.broker.is_wanted(job["id"]):
            word = secrets.token_hex(16)
            self.broker.post(job["id"], {"worker": self.name, "word": word})
            with Link.to_submitter(self.broker, job, word) as link:
                link.handlers = {"begin": lambda: self._begin(link, job)}
                link.serve_one()

    def _begin(self, link: Link, job: Json) -> None:
        try:
            if job["kind"] == "runs":
                execute_chunk(link, self.allowance, job)
            else:
                from rbforge_core.hosts.workers.working.goals import run_goal

                self.log(f"took the goal {job['goal']['goal_id']}")
                run_goal(link, self.allowance, job, self.name, self.leaving)
        except RefusedError as refusal:
            self.log(f"refused a job: {refusal}")
            raise
