"""Setting a missing secret from the grant sheet."""

from collections.abc import Callable

from rbforge_core.base.errors import InputError
from rbforge_core.sandbox import Grant
from rbforge_core.sandbox.host_rules import parse_rules
from rbforge_core.sandbox.secret_store import checked_hosts
from rbforge_screens.common.dialogs import Prompt
from rbforge_screens.common.engine_client import EngineClient
from rbforge_widgets import tones
from rbforge_widgets.lines import line


def set_secret(owner: EngineClient, name: str, grant: Grant, then: Callable[[], object]) -> None:
    """Ask which hosts may get the secret, and then for its value."""

    def ask_value(text: str) -> None:
        hosts = _hosts(text)
        about = [
            line(f"It will go only to {', '.join(hosts)}, in the headers of requests."),
            line(("It is kept in your state folder. No tool, agent or record ever sees it.", tones.QUIET)),
        ]
        prompt = Prompt(
            f"Type or paste the value of {name}",
            about=about,
            verb="save",
            masked=True,
            check=lambda value: None if value.strip() else "Type or paste the value, or press esc.",
        )
        owner.ask(prompt, lambda value: save(hosts, value))

    def save(hosts: tuple[str, ...], value: str) -> None:
        def saved(_: None) -> None:
            owner.say(f"{name} is set.", tones.GOOD)
            then()

        owner.act(lambda: owner.workspace.set_secret(name, hosts, value=value), saved)

    granted = sorted({rule.host for rule in parse_rules(grant.hosts)})
    about = [line("The tool chose the hosts in its grant. Keep only the one that this secret belongs to.")]
    # With several hosts, one careless enter would give the secret to all of them.
    start, example = (granted[0], "") if len(granted) == 1 else ("", " or ".join(granted))
    title = f"Which host may get {name}?"
    owner.ask(Prompt(title, start, about=about, placeholder=example, verb="next", check=_fault), ask_value)


def _hosts(text: str) -> tuple[str, ...]:
    return checked_hosts(text.replace(",", " ").split())


def _fault(text: str) -> str | None:
    try:
        _hosts(text)
    except InputError as error:
        return str(error)
    return None
