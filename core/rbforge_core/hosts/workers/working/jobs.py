"""What a worker does with a message from the queue."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass

from rbforge_core.base.errors import RBForgeError, RefusedError
from rbforge_core.hosts.workers.broker import QUEUE, Broker
from rbforge_core.hosts.workers.channel import PeerChannel
from rbforge_core.hosts.workers.messages import GoalWork, JobReply, QueuedJob, RunsWork, message_to_dict
from rbforge_core.hosts.workers.permissions import WorkerPermissions
from rbforge_core.hosts.workers.working.runs import execute_chunk


@dataclass(frozen=True)
class JobHandler:
    broker: Broker
    permissions: WorkerPermissions
    name: str
    log: Callable[[str], None]
    stopping: Callable[[], bool]

    def take(self, *message: object, **_: object) -> None:
        """The arguments are whatever the broker delivered."""
        signed = message[0] if message and isinstance(message[0], str) else ""
        try:
            values = self.broker.signer.verify(QUEUE, signed.encode(errors="replace"))
            self._answer(QueuedJob.from_dict(values))
        except RefusedError as refusal:
            self.log(f"refused a job: {refusal}")
        except RBForgeError as error:
            self.log(f"gave up a job: {error}")

    def _answer(self, job: QueuedJob) -> None:
        if (late := time.time() - job.expires) >= 0:
            refusal = f"it expired {late:,.0f} seconds ago, by this worker's clock"
            self.broker.post(job.id, message_to_dict(JobReply(self.name, refusal=refusal)))
            raise RefusedError(refusal)
        if self.broker.is_wanted(job.id):
            nonce = secrets.token_hex(16)
            self.broker.post(job.id, message_to_dict(JobReply(self.name, nonce)))
            with PeerChannel.to_submitter(self.broker, job, nonce) as channel:
                channel.handlers = {"begin": lambda: self._begin(channel, job)}
                channel.serve_one()

    def _begin(self, channel: PeerChannel, job: QueuedJob) -> None:
        try:
            if job.kind == "runs":
                execute_chunk(channel, self.permissions, RunsWork(**job.work))
            else:
                from rbforge_core.hosts.workers.working.goals import run_goal

                work = GoalWork(**job.work)
                self.log(f"took the goal {work.goal['goal_id']}")
                run_goal(channel, self.permissions, work, self.name, self.stopping)
        except RefusedError as refusal:
            self.log(f"refused a job: {refusal}")
            raise
