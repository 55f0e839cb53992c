"""Which model a goal gets."""

import os
from urllib.parse import urlsplit

from rbforge_core.agent.interfaces import Model, Warn
from rbforge_core.agent.models.mock import HOW_TO_SET_A_MODEL, MockModel
from rbforge_core.agent.settings import GoalSettings
from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.extras import require_extra

_DEFAULT_MODEL = "gpt-4o"
_OPENAI = "https://api.openai.com/v1"


def choose_model(
    settings: GoalSettings,
    base_url: str | None = None,
    warn: Warn | None = None,
    *,
    goal: str = "",
    instead_of: str | None = None,
) -> Model:
    """The server's model if a key or address is set. Otherwise the mock, unless `instead_of` is given."""
    key, base_url = _setting("OPENAI_API_KEY"), (base_url or "").strip() or _setting("OPENAI_BASE_URL")
    if not key and not base_url:
        if instead_of:
            raise RefusedError(
                f"this goal was begun with {instead_of}, and no model server is set now: {HOW_TO_SET_A_MODEL}"
            )
        if warn:
            warn(f"no model is set, so the offline mock is used. For a real one, {HOW_TO_SET_A_MODEL}")
        return MockModel(goal)
    if base_url and not is_web_address(base_url):
        raise InputError(f"the base URL must be like http://localhost:8080/v1, not {base_url!r:.100}")
    if not (key.isascii() and key.isprintable()):
        raise InputError("OPENAI_API_KEY holds a character that no key has; copy it again")
    require_extra("agent", "openai")
    from rbforge_core.agent.models.chat import ChatModel

    name = settings.model or _setting("OPENAI_MODEL") or _DEFAULT_MODEL
    return ChatModel(name, base_url or _OPENAI, key, settings)


def destination() -> str:
    """Where the environment would send a goal's requests, in words for a person."""
    base_url = _setting("OPENAI_BASE_URL") or (_OPENAI if _setting("OPENAI_API_KEY") else "")
    if not base_url:
        return "the offline mock, until OPENAI_API_KEY or OPENAI_BASE_URL is set"
    # An address may hold a password.
    host = urlsplit(base_url).netloc.rpartition("@")[2] if is_web_address(base_url) else "OPENAI_BASE_URL"
    return f"the server at {host}"


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https")
            and bool(parts.hostname)
            and parts.port != 0
            and url.isprintable()
        )
    except ValueError:
        return False


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()
