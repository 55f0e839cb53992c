"""The installers. Each makes a plan of changes to another program's files, which can be shown or applied."""

from rbforge_core.hosts.install.claude_code import plan_claude_code
from rbforge_core.hosts.install.git import plan_git
from rbforge_core.hosts.install.hermes import plan_hermes
from rbforge_core.hosts.install.plan import InstallPlan

__all__ = ["InstallPlan", "plan_claude_code", "plan_git", "plan_hermes"]
