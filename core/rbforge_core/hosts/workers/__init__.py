"""Runs, batches and goals on other machines, through Celery on Redis or Valkey.

Celery hands a signed job to a worker. That worker and the submitter then talk over a link of their own, and
the submitter, which has the ledger, decides what may start. The broker is trusted with nothing but delivery.
"""

from typing import TYPE_CHECKING

from rbforge_core.base.late import late_exports

if TYPE_CHECKING:
    from rbforge_core.hosts.workers.allowance import Allowance
    from rbforge_core.hosts.workers.broker import Broker
    from rbforge_core.hosts.workers.submitting.goals import goal_runner
    from rbforge_core.hosts.workers.submitting.pool import Workers
    from rbforge_core.hosts.workers.submitting.runs import WorkerExecutor
    from rbforge_core.hosts.workers.working.worker import work
else:
    # Each side loads only its own half.
    __getattr__ = late_exports(
        __name__,
        {
            "allowance": ["Allowance"],
            "broker": ["Broker"],
            "submitting.goals": ["goal_runner"],
            "submitting.pool": ["Workers"],
            "submitting.runs": ["WorkerExecutor"],
            "working.worker": ["work"],
        },
    )

__all__ = ["Allowance", "Broker", "WorkerExecutor", "Workers", "goal_runner", "work"]
