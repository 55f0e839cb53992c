"""The time and memory that a call gets, and how to ask for more."""

from dataclasses import dataclass, replace

from rbforge_core.base.limits import MB, Limit, size_text
from rbforge_core.ledger import Ledger
from rbforge_core.sandbox import Execution, Outcome
from rbforge_core.tools.packages.admission import is_approved
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.proposals.requested_limits import RequestedLimits
from rbforge_core.tools.versions import admissions

_SUGGESTED_SECONDS = 60


@dataclass(frozen=True)
class AllowedLimits:
    """`given` is what the call gets. `withheld` is what the version asks for and no person has approved."""

    given: RequestedLimits
    withheld: RequestedLimits

    @classmethod
    def of(cls, ledger: Ledger, proposal: Proposal) -> "AllowedLimits":
        asked, extra = proposal.limits, proposal.limits.past_defaults()
        if not any(extra) or _is_approved(ledger, proposal):
            return cls(asked, RequestedLimits())
        return cls(
            RequestedLimits(*(None if more else own for own, more in zip(asked, extra, strict=True))), extra
        )

    @property
    def memory(self) -> int | None:
        return int(self.given.memory_mb * MB) if self.given.memory_mb else None

    def explain(self, execution: Execution, timeout: float | None) -> Execution:
        """Add the next step to a run that passed a limit. `timeout` is the caller's own, if any."""
        if self.withheld.explains(execution.outcome):
            advice = f"it gets the {self.withheld} that it asks for once a person approves it"
        elif execution.outcome is Outcome.TIMEOUT:
            had = timeout or self.given.seconds or Limit.RUN_SECONDS.get()
            seconds = max(_SUGGESTED_SECONDS, round(4 * had))
            advice = f'if it needs longer, forge it with limits={{"seconds": {seconds}}}'
        elif execution.outcome is Outcome.MEMORY:
            had = self.memory or Limit.RUN_MEMORY.get()
            advice = f'if it needs more, forge it with limits={{"memory_mb": {4 * had // MB}}}'
            if self.memory:
                execution = replace(
                    execution, error=f"the tool went over the {size_text(had)} that it asked for"
                )
        else:
            return execution
        return replace(execution, error=f"{execution.error}; {advice}")


def _is_approved(ledger: Ledger, proposal: Proposal) -> bool:
    row = ledger.versions.find(proposal.name, proposal.digest)
    version = admissions.version_from(ledger, row) if row else None
    return version is not None and version.in_force and is_approved(ledger, version)
