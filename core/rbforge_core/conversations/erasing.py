"""Erasing the text of calls. Their rows stay, with each one's tool, time and outcome."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from rbforge_core.base.erased_text import ERASED, ErasedText
from rbforge_core.conversations.call_text import forged_name, main_argument
from rbforge_core.conversations.held import settle
from rbforge_core.conversations.records import CallAlert, HoldStatus
from rbforge_core.ledger import Ledger
from rbforge_core.ledger.conversations import CallRow, ConversationRow

_PAGE = 1000
# Their `name` is the forged tool that they are about.
_CARRIERS = ("run_forged_tool", "forge_tool")

IsChosen = Callable[[str, str, int | None], bool]
"""Takes the tool that was called, the time and the id of its run."""


def erase_conversation_calls(ledger: Ledger, is_chosen: IsChosen) -> dict[ConversationRow, int]:
    """Also erases copies of their text from the rest of each conversation. Returns how many each one had."""
    counts = {one: _erase_in(ledger, one, is_chosen) for one in ledger.conversations.recent(None)}
    for held in filter(None, map(ledger.held_calls.get, ledger.held_calls.ids(None))):
        if is_chosen(held.tool, held.held_at, held.run_id):
            _drop_held(ledger, held.call_id)
    return {one: count for one, count in counts.items() if count}


def _erase_in(ledger: Ledger, conversation: ConversationRow, is_chosen: IsChosen) -> int:
    table, conversation_id = ledger.conversations, conversation.conversation_id
    erased, chosen = ErasedText(), set()
    for call, arguments, result in _calls(ledger, conversation):
        if arguments != ERASED and is_chosen(
            _tool_called(call.tool, arguments), call.started_at, call.run_id
        ):
            chosen.add(call.number)
            erased.add([arguments, result])
    if not chosen:
        return 0

    def without_text(alert_json: str | None) -> str | None:
        if not (alert := CallAlert.from_json(alert_json)):
            return None
        # An alert that names no call may have come from any of them.
        text = ERASED if alert.call in chosen or alert.call is None else erased.erase_from(alert.text)
        return alert._replace(text=text).to_json()

    for call, *before in _calls(ledger, conversation):
        arguments, result = [ERASED, ERASED] if call.number in chosen else erased.erase_from(before)
        if [arguments, result] != before or call.alert:
            table.set_call(
                conversation_id,
                call.number,
                main_argument=main_argument(arguments),
                arguments=json.dumps(arguments),
                result=json.dumps(result),
                alert=without_text(call.alert),
            )
    table.set(conversation_id, alert=without_text(conversation.alert))
    for held in filter(None, map(ledger.held_calls.get, ledger.held_calls.ids(conversation_id))):
        texts = [json.loads(text or "null") for text in (held.arguments, held.changes, held.request)]
        if held.number in chosen or erased.erase_from(texts) != texts:
            _drop_held(ledger, held.call_id)
    return len(chosen)


def _calls(ledger: Ledger, conversation: ConversationRow) -> Iterator[tuple[CallRow, Any, Any]]:
    table, conversation_id = ledger.conversations, conversation.conversation_id
    for first in range(conversation.first_call, conversation.calls + 1, _PAGE):
        for call in table.calls(conversation_id, first, first + _PAGE - 1):
            if values := table.call_values(conversation_id, call.number):
                yield call, json.loads(values.arguments), json.loads(values.result or "null")


def _tool_called(tool: str, arguments: Any) -> str:
    name = forged_name(tool)
    return str(arguments.get("name", name)) if name in _CARRIERS and isinstance(arguments, dict) else name


def _drop_held(ledger: Ledger, call_id: str) -> None:
    settle(ledger, call_id, HoldStatus.CANCELLED, ERASED)
    ledger.held_calls.delete(call_id)
