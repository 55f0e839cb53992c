"""The Registry pane: what can be done with the tools that the browser shows."""

from dataclasses import replace
from typing import Any

from rbforge_core.base.addresses import Address
from rbforge_core.tools.versions.records import State
from rbforge_screens.common.dialogs import Prompt, TextDialog
from rbforge_screens.registry import decisions
from rbforge_screens.registry.actions import REGISTRY
from rbforge_screens.registry.browser import Browser, Ranking
from rbforge_screens.registry.detail import RUNS, VERSIONS
from rbforge_screens.registry.health import health_lines
from rbforge_screens.registry.pages import Dossier
from rbforge_widgets import tones
from rbforge_widgets.lines import line

_ON_A_TOOL = ("open", "test", "review", "revoke", "remove", "edit", "rollback", "next_mark", "previous_mark")
_NOT_ADMITTED = (State.QUEUED, State.FAILED, State.REJECTED, State.REVOKED)


class RegistryPane(Browser):
    ACTIONS = REGISTRY

    def offers(self, verb: str) -> bool:
        tab = self.detail.tabs.active if self.split.in_detail else None
        empty = self.listing is not None and not self.listing.tools
        match verb:
            case "open_run":
                return tab == RUNS
            case "compare":
                return tab == VERSIONS
            case "demo":
                return empty
            case "leave" if self.ranking:
                return True
        return not (empty and verb in (*_ON_A_TOOL, "links", "filter", "search", "copy")) and super().offers(
            verb
        )

    def footer_rank(self, verb: str) -> int | None:
        if self.listing and not self.listing.tools:
            return {"forge": 2, "demo": 3}.get(verb)
        if self.offers("compare"):
            return {"rollback": 3, "test": 0, "revoke": 0, "links": 0, "next_mark": 7, "leave": 1}.get(verb)
        if verb == "leave":
            return 1
        return super().footer_rank(verb)

    def why_not(self, verb: str) -> str | None:
        tool = self.rows.selected
        if verb in _ON_A_TOOL and not tool:
            return "no tool is selected"
        if verb == "revoke" and tool and tool.state in _NOT_ADMITTED:
            return f"{tool.name} is {tool.state}, so it cannot run as it is"
        if verb == "rollback":
            target = (
                decisions.rollback_target(dossier)
                if (dossier := self._dossier())
                else "it is still being read"
            )
            return target if isinstance(target, str) else None
        if verb == "open_run" and not self.detail.runs.selected:
            return "there is none"
        if verb in ("search", "health") and self.listing and not self.listing.stamp:
            return f"{self.listing.path.name} does not exist"
        return super().why_not(verb)

    def action_leave(self) -> None:
        if super().offers("leave"):
            super().action_leave()
        else:
            self.ranking = None
            self.show_rows()

    def action_open_run(self) -> None:
        if run := self.detail.runs.selected:
            self.shell.go(Address("run", str(run.id)))

    def action_compare(self) -> None:
        if self.wanted and (version := self.detail.versions.selected):
            self.want(
                replace(self.wanted, base=None if self.wanted.base == version.number else version.number)
            )

    def action_test(self) -> None:
        if address := self.address:
            self.shell.go(address._replace(kind="sandbox"))

    def action_review(self) -> None:
        if (tool := self.rows.selected) and self.wanted:
            self.shell.go(Address("review", tool.name, self.wanted.number or tool.waiting or tool.number))

    def action_revoke(self) -> None:
        if tool := self.rows.selected:
            decisions.revoke(self, tool)

    def action_rollback(self) -> None:
        if (dossier := self._dossier()) and not isinstance(target := decisions.rollback_target(dossier), str):
            decisions.rollback(self, dossier.tool, target)

    def action_remove(self) -> None:
        if tool := self.rows.selected:
            decisions.remove(self, tool)

    def action_edit(self) -> None:
        if address := self.address:
            self.fetch(
                lambda: self.workspace.version(address.target, address.number).proposal.fields(), self._forge
            )

    def action_forge(self) -> None:
        self._forge(None)

    def action_demo(self) -> None:
        self.shell.open_demo()

    def action_search(self) -> None:
        def ranked(ranking: Ranking) -> None:
            self.field.value, self.ranking = "", ranking
            self.show_rows()
            self.rows.select_index(0)
            self.say("")

        def search(text: str) -> None:
            self.split.show_list()
            self.say("Asking rbmem…")
            self.fetch(lambda: Ranking(text, self.workspace.search(text)), ranked)

        about = [line(("rbmem ranks the tools by all that their records hold.", tones.QUIET))]
        prompt = Prompt(
            "Search",
            self.field.value,
            about=about,
            verb="search",
            check=lambda text: None if text.strip() else "Type a few words.",
        )
        self.ask(prompt, search)

    def action_health(self) -> None:
        reader = TextDialog("Health", [line(("Checking…", tones.QUIET))])
        self.app.push_screen(reader)
        self.fetch(
            lambda: health_lines(self.workspace.doctor()),
            reader.view.show,
            lambda cause: reader.view.show([line((cause, tones.BAD))]),
        )

    def action_next_mark(self) -> None:
        self._mark(1)

    def action_previous_mark(self) -> None:
        self._mark(-1)

    def _mark(self, step: int) -> None:
        if not self.detail.view.next_mark(step):
            self.say("This tab shows no change and no hidden character.")

    def _forge(self, fields: dict[str, Any] | None) -> None:
        from rbforge_screens.common.forging import forge_in_editor

        forge_in_editor(
            self, fields, lambda result: self.open(Address("tool", result["name"], result["version"]))
        )

    def _dossier(self) -> Dossier | None:
        """What the detail shows, once it has caught up with the selection."""
        page = self.detail.page
        return page.dossier if page and page.wanted == self.wanted else None
