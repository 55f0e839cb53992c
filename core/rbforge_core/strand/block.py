"""The block: a stance as it goes into a system prompt."""

from rbforge_core.base.data import Json

_FIRST_MOODS = {"valence": 0, "pressure": 1}


def render_block(stance: Json, name: str, n: int, prefix: str, footer: bool) -> str:
    status = "" if stance["status"] == "ok" else f", status {stance['status']}"
    moods = sorted(stance["mood"], key=lambda mood: (_FIRST_MOODS.get(mood, len(_FIRST_MOODS)), mood))
    levels = [f"{mood} {stance['mood'][mood]['level']}" for mood in moods]
    bound = ", ".join(stance["habits"]["bound"]) or "none"
    lines = [
        f"## {name} stance (probbit, event {n}{status})",
        stance["line"],
        f"mood: {', '.join(levels) or 'none'}. habits bound: {bound}.",
        "Write from this stance.",
    ]
    if footer:
        valence = levels[:1] if "valence" in moods else []
        words = _first_words(stance["line"].removeprefix(prefix))
        closing = " · ".join([f"{name} stance #{n}", *valence, words])
        lines.append(f"End your reply with this line: {closing}")
    return "\n".join(lines)


def _first_words(phrases: str) -> str:
    """The first three to five words, ending with a phrase where one ends among them."""
    words = phrases.removesuffix(".").split()[:5]
    count = next((at + 1 for at, word in enumerate(words) if at >= 2 and word.endswith(";")), len(words))
    return " ".join(words[:count]).rstrip(";,:")
