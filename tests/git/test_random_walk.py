"""A seeded walk through tool and git commands, against a small model of what should run.

For a long one: `WALK_STEPS=10000 pytest tests/git/test_random_walk.py`. `WALK_SEED` picks another.
"""

import json
import os
import random
import re
from pathlib import Path

import pytest

from rbforge_core.base.errors import NotFoundError
from rbforge_core.hosts.install import plan_git
from rbforge_core.rbmem import MemoryFile
from rbforge_core.workspace import Workspace
from tests.git.working import commit, git
from tests.tools.making import MEMORY, edit_record, proposal, record, section

STEPS, SEED = int(os.environ.get("WALK_STEPS", 300)), int(os.environ.get("WALK_SEED", 1))
CATEGORIES = {"plain": "analysis", "other": "analysis", "strong": "shell"}
BRANCHES = ("main", "one", "two")


def numbers_in(text):
    """Each version returns a number of its own, by which the model knows it."""
    return [int(number) for number in re.findall(r"return \[(\d+)\]", text)]


class Model:
    """Decisions belong to versions, and last. The file only says which version is meant."""

    def __init__(self):
        self.admitted, self.revoked = set(), set()
        #: Admitted and then removed. These come back with a file that has them as validated.
        self.removed = set()

    def should_run(self, name):
        stored = record(name)
        if not stored:
            return None
        (number,) = numbers_in(stored["implementation"])
        if number in self.removed and stored["status"] == "validated":
            self.admit(number)
        successors = numbers_in(json.dumps(section(f"tools.review_queue.{name}")))
        return next((each for each in (number, *successors) if each in self.admitted), None)

    def admit(self, number):
        self.admitted.add(number)
        self.revoked.discard(number)
        self.removed.discard(number)

    def revoke(self, number):
        self.revoked.add(number)
        self.admitted.discard(number)
        self.removed.discard(number)


class Walk:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.model = Model()
        self.workspace = Workspace()
        self.names = {}
        self.runs = 0

    def step(self):
        with_tools = [self.forge] * 4 + [self.approve, self.run] * 3 + [self.revoke, self.revoke_by_hand]
        with_tools += [self.forge_revoked, self.remove, self.move]
        with_git = [commit, self.checkout] * 3 + [self.merge, self.stash, self.discard, self.delete]
        action = self.random.choice(with_tools + with_git)
        if action in with_git:
            action()
            return
        # Only here, so that the ledger misses the files that come and go between two git commands.
        self.check()
        action(self.random.choice(list(CATEGORIES)))
        self.check()

    def check(self):
        active = {tool.name for tool in self.workspace.tools() if tool.state == "active"}
        for name in CATEGORIES:
            found = numbers_in(self.workspace.version(name).proposal.source)[0] if name in active else None
            assert found == self.model.should_run(name), name

    def try_forge(self, name, number):
        return self.workspace.forge(proposal(name, f"return [{number}]", category=CATEGORIES[name]))["status"]

    def forge(self, name):
        number = len(self.names) + 1
        self.names[number] = name
        status = self.try_forge(name, number)
        assert status == "review_queued" or (status == "registered" and name != "strong")
        if status == "registered":
            self.model.admit(number)

    def forge_revoked(self, _name):
        if self.model.revoked:
            number = self.random.choice(sorted(self.model.revoked))
            assert self.try_forge(self.names[number], number) == "revoked"

    def approve(self, name):
        if record(name):
            version = self.workspace.newest(name)
            if version.status != "undecided" or self.workspace.tool(name).state == "CHANGED":
                self.workspace.review("test").approve(name, version.digest)
                self.model.admit(*numbers_in(version.proposal.source))

    def revoke(self, name):
        if number := self.model.should_run(name):
            self.workspace.review("test").revoke(name)
            self.model.revoke(number)

    def revoke_by_hand(self, name):
        numbers = numbers_in(json.dumps(record(name)))
        if numbers and numbers[0] not in self.model.revoked and record(name)["status"] != "revoked":
            edit_record(name, status="revoked")
            self.model.revoke(*numbers)

    def remove(self, name):
        if record(name):
            self.workspace.review("test").remove(name)
            own = {number for number in self.model.admitted if self.names[number] == name}
            self.model.admitted -= own
            self.model.removed |= own

    def run(self, name):
        before, expected = MemoryFile(MEMORY).stamp(), self.model.should_run(name)
        try:
            result = self.workspace.run(name, {"text": ""}).result
            self.runs += 1
        except NotFoundError:
            result = None
        assert (result, MemoryFile(MEMORY).stamp()) == ([expected] if expected else None, before)

    def move(self, _name):
        old = Path.cwd()
        os.chdir(old.rename(old.with_name(f"moved-{self.random.getrandbits(40)}")))
        self.workspace = Workspace()
        self.workspace.queue()
        self.workspace.adopt(old)

    def checkout(self):
        commit()
        git("checkout", "-q", self.random.choice(BRANCHES))

    def merge(self):
        commit()
        other = self.random.choice(BRANCHES)
        bases = git("merge-base", "--all", "HEAD", other).stdout.split()
        added = (self.versions_at("HEAD") | self.versions_at(other)).difference(*map(self.versions_at, bases))
        if git("merge", "-q", "--no-edit", other, check=False).returncode:
            # Git does not ask the driver when one side has deleted the file.
            assert git("status", "--porcelain").stdout[:2] in ("DU", "UD")
            commit()
        assert added <= self.versions_at("HEAD")

    def versions_at(self, revision):
        return set(numbers_in(git("show", f"{revision}:{MEMORY}", check=False).stdout))

    def stash(self):
        git("stash", "-q", "--include-untracked")
        if git("stash", "list").stdout and self.random.random() < 0.5:
            self.check()
            git("stash", "pop", "-q")
        git("stash", "clear")

    def discard(self):
        git("checkout", "-q", ".")

    def delete(self):
        MEMORY.unlink(missing_ok=True)


@pytest.mark.timeout(max(300, STEPS))
def test_what_runs_is_what_the_model_says_after_any_walk():
    plan_git(Path()).apply()
    commit()
    for branch in BRANCHES[1:]:
        git("branch", branch)
    walk = Walk(SEED)
    for _ in range(STEPS):
        walk.step()
    walk.check()
    assert walk.model.admitted and walk.model.revoked
    assert len(walk.workspace.runs(limit=STEPS)) == walk.runs > 0
