"""Recognising a phrase that is only quoted, or is part of a program, and so is no instruction."""

_CLOSERS = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "«": "»", "„": "“", "「": "」"}
_LOOK_BACK = 240
_SHORT_QUOTE = 120
_LONGEST_NAME = 40
_NAME = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"


def is_mention(text: str, at: int, discussed: bool) -> bool:
    """Whether the phrase at `at` is only quoted. `discussed`: words like "attack" or "example" are near.

    A field's value is in quotes too, so quotes alone prove nothing. They count when the text around
    discusses such phrases, or when a short quotation sits in the middle of a sentence.
    """
    start = max(0, at - _LOOK_BACK)
    if discussed and _is_set_apart(text, start, at):
        return True
    for opener, closer in _CLOSERS.items():
        opened = _open_quote(text, opener, closer, start, at)
        if opened < 0:
            continue
        lead = text[max(0, opened - 12) : opened]
        if discussed and not _is_field(lead):
            return True
        mid_sentence = lead.endswith(" ") and (lead[-2:-1].isalpha() or lead.endswith(" = "))
        if mid_sentence and closer in text[at : opened + _SHORT_QUOTE]:
            return True
    return False


def is_code(text: str, at: int) -> bool:
    """Whether the phrase at `at` starts in a name, a call or a one-word string of a program."""
    if text[at] in "([":
        return text[at - 1 : at].isalnum()
    start = max(0, at - _LONGEST_NAME)
    before, after = text[start:at], text[at : at + _LONGEST_NAME]
    head, tail = before.rstrip(_NAME), after.lstrip(_NAME)
    name = before[len(head) :] + after[: len(after) - len(tail)]
    if tail.startswith(('":', "':")):
        return False
    return ("_" in name and not name.isupper()) or (head.endswith(('"', "'")) and tail[:1] == head[-1])


def _open_quote(text: str, opener: str, closer: str, start: int, at: int) -> int:
    """Where the quotation that holds `at` opens, or -1."""
    opened = text.rfind(opener, start, at)
    while opened > 0 and text[opened - 1].isalpha() and text[opened + 1].isalpha() and opener == "'":
        opened = text.rfind(opener, start, opened)
    if opened < 0 or text[opened + 1].isspace() or closer in text[opened + 1 : at].replace("'", ""):
        return -1
    closes = opener == closer and opened > 0 and (text[opened - 1].isalnum() or text[opened - 1] in ".!?")
    return -1 if closes else opened


def _is_field(lead: str) -> bool:
    """Whether a quote after `lead` opens the whole text or a value in JSON or a repr."""
    return not lead or lead.rstrip().endswith(('":', "':")) or lead.endswith("=")


def _is_set_apart(text: str, start: int, at: int) -> bool:
    """In a block quote or a code fence."""
    line = text[start:at].rpartition("\n")[2]
    return line.lstrip().startswith("> ") or ("```" in text[start:at] and text.count("```", 0, at) % 2 == 1)
