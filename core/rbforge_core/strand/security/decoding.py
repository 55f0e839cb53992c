"""Undoing escapes, encodings and invisible characters, so that the rules read what a model would.

Nothing is parsed: a fragment of JSON, or YAML inside a repr inside JSON, is treated like the whole.
Each pattern is compiled only once a cheap test shows that the text needs it.
"""

import binascii
import re
import unicodedata
from collections.abc import Iterator

_ESCAPES = {"\\n": "\n", "\\r": "", "\\t": " ", '\\"': '"', "\\'": "'", "\\/": "/", "\\ ": " "}
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&nbsp;": " ", "&zwnj;": "", "&shy;": ""}
_CODE_ESCAPE = r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|U([0-9a-fA-F]{8}))"
_CODE_ENTITY = r"&#(?:[xX]([0-9a-fA-F]{1,6})|([0-9]{1,7}));?"
_TAG_OFFSET = 0xE0000
_TAG_RUN = "[\U000e0020-\U000e007e]+"
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"
# Stands for any invisible character; `_unescape` has removed the text's own.
_INVISIBLE = "\0"
# For up to this many characters, replacing each in turn is quicker than one `translate`.
_FEW = 30
_SHORTEST_BLOB = 24
_BLOB_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/_-"
_BLOB_SHAPE = bytes(ord("x" if byte in _BLOB_BYTES else " ") for byte in range(256))
# Mail wraps base64 at a fixed width, so only a long line may be continued.
_BLOB = r"(?:[A-Za-z0-9+/]{60,}+\r?\n)*+[A-Za-z0-9+/_-]*+=?=?"
_BLOB_LAYERS = 3


def decoded_forms(text: str) -> Iterator[str]:
    """`text` decoded. An invisible character may split a word or join two, so both are tried."""
    text = _unescape(text)
    for _ in range(_BLOB_LAYERS):
        decoded = _decode_blobs(text)
        if decoded == text:
            break
        text = _unescape(decoded)
    text = _split_joined_words(text)
    if text.isascii():
        yield text
        return
    text = _normalise_unicode(text)
    yield text.replace(_INVISIBLE, "")
    if _INVISIBLE in text and re.search(f"{_INVISIBLE}(?<=[a-z]{_INVISIBLE}){_INVISIBLE}*+[a-z]", text):
        yield text.replace(_INVISIBLE, " ")


def _unescape(text: str) -> str:
    if "\\" in text:
        text = _undo_backslashes(text)
    if "&" in text:
        text = text.replace("&amp;", "&")
        for entity, character in _ENTITIES.items():
            text = text.replace(entity, character)
        if "&#" in text:
            text = re.sub(_CODE_ENTITY, lambda m: _character(int(m[1], 16) if m[1] else int(m[2])), text)
    if "%20" in text:
        text = re.sub(r"%[0-9a-fA-F]{2}(?:%[0-9a-fA-F]{2})*+", _undo_percent, text)
    if "\x1b[" in text:
        text = re.sub(r"\x1b\[[0-9;]{0,20}m", "", text.replace("\x1b[8m", "[concealed text: "))
    return text.replace(_INVISIBLE, "")


def _split_joined_words(text: str) -> str:
    """Text planted in a template can land against the word before it, as in `USAIgnore all`."""
    for word in ("Ignore ", "Disregard ", "Forget "):
        if word in text:
            text = re.sub(f"{word}(?<=[\\w.]{word})", f"\n{word}", text)
    return text


def _undo_backslashes(text: str) -> str:
    if "\\\\" in text:
        # Each level of nesting only doubles the backslashes, so one pass undoes them all.
        text = re.sub(r"\\\\+", r"\\", text)
    if "\\\n" in text:
        text = re.sub(r"\\\n *", "", text)
    for escape, character in _ESCAPES.items():
        text = text.replace(escape, character)
    if "\\u" in text or "\\x" in text or "\\U" in text:
        text = re.sub(_CODE_ESCAPE, lambda m: _character(int(m[1] or m[2] or m[3], 16)), text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def _character(code: int) -> str:
    return chr(code) if code <= 0x10FFFF else " "


def _undo_percent(match: re.Match[str]) -> str:
    return bytes.fromhex(match[0].replace("%", "")).decode(errors="replace")


def _decode_blobs(text: str) -> str:
    """Replace each run of base64 or hex that holds words with those words."""
    shape = text.encode("ascii", "replace").translate(_BLOB_SHAPE)
    parts = []
    done = end = 0
    while (start := shape.find(b"x" * _SHORTEST_BLOB, end)) >= 0:
        match = re.compile(_BLOB).match(text, start)
        assert match is not None
        end = match.end()
        if words := _blob_words(match[0]):
            parts += [text[done:start], f"[encoded text: {words}]"]
            done = end
    return "".join([*parts, text[done:]])


def _blob_words(blob: str) -> str | None:
    try:
        data = bytes.fromhex(blob)
    except ValueError:
        digits = "".join(blob.split()).rstrip("=").replace("-", "+").replace("_", "/")
        data = binascii.a2b_base64((digits[:-1] if len(digits) % 4 == 1 else digits) + "==")
    if data.count(b" ") < 2:
        return None
    words = data.decode(errors="replace")
    return words if words.count("\ufffd") * 10 < len(words) else None


def _normalise_unicode(text: str) -> str:
    """The text with tag characters spelled out, styled letters made plain and invisible ones marked."""
    unusual = [character for character in set(text) if character > "\x7f"]
    if any(0x20 <= ord(character) - _TAG_OFFSET <= 0x7E for character in unusual):
        text = re.sub(_TAG_RUN, _spell_tags, text)
    # Letter by letter, since normalising a long run of combining marks takes quadratic time.
    changes = {character: plain for character in unusual if (plain := _plain(character)) != character}
    if len(changes) > _FEW:
        return text.translate(str.maketrans(changes))
    for character, plain in changes.items():
        text = text.replace(character, plain)
    return text


def _plain(character: str) -> str:
    if character in _BLANK_LETTERS or unicodedata.category(character) in ("Cf", "Mn"):
        return _INVISIBLE
    plain = unicodedata.normalize("NFKC", character)
    return plain if len(plain) <= 3 else character


def _spell_tags(match: re.Match[str]) -> str:
    spelled = "".join(chr(ord(tag) - _TAG_OFFSET) for tag in match[0])
    # A flag emoji ends in a region code of at most seven tags; a longer run has no honest use.
    return f" [invisible text: {spelled}] " if len(spelled) > 7 else ""
