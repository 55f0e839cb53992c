"""The small pieces of wording that the list, the summary and the detail share."""

import json
import re
import time
from collections.abc import Iterator, Mapping

from textual.content import Content

from rbforge_core.base.clock import span
from rbforge_core.conversations.records import CallSummary
from rbforge_core.strand.monitor import Detail, Odds, Overview, SenseView
from rbforge_core.traces.wording import call_outcome
from rbforge_screens.traces.words import toned
from rbforge_widgets import tones
from rbforge_widgets.charts import sparkline
from rbforge_widgets.lines import Line
from rbforge_widgets.text import dotted, fit, safe, styled

SECURITY = "security"
# In standard deviations: the distance that the engine calls "far", and the end of the charts' scale.
FAR = 2
FARTHEST = 4

_LONGEST_VALUE = 200
_REASONS_SHOWN = 3
# A mood seldom nears the ends of its scale, so its sparkline spans only as much of it as was used.
_LEAST_MOOD_SCALE = 0.5
_SELF_EVIDENT = ("host", "session")
_READINGS = {
    "security=true": ("a result looks planted", tones.ALARM),
    "tool_fail=true": ("a tool failed", tones.WARN),
}
_OUR_SERVER = "mcp__rbforge__"
_LATENCY = "tool_latency="
_SHORT_ADVICE = {
    ("caution", "bold"): "keep moving",
    ("caution", "measured"): "take the usual care",
    ("caution", "careful"): "check each action",
    ("approach", "proceed"): "carry on",
    ("approach", "diagnose"): "read the error",
    ("approach", "rethink"): "try another way",
    ("calls", "free"): "call tools as usual",
    ("calls", "sparing"): "make fewer calls",
}
_STATISTICS = re.compile(r" \(z [^)]*\)")


def ago(moment: float) -> str:
    return span(time.time() - moment)


def spaced(name: str) -> str:
    return name.replace("_", " ")


def alert_reasons(why: str) -> list[Line]:
    """A passage stores every rule that matched it, with the supporting hints last. A few are enough."""
    reasons = why.split("; ")[:_REASONS_SHOWN]
    return [Line(safe(f"It {reason}.", tones.WARN), safe("- ", tones.WARN)) for reason in reasons]


def outcome(call: CallSummary) -> Content:
    return toned(call_outcome(call))


def call_name(call: CallSummary) -> Content:
    return styled((call.tool.removeprefix(_OUR_SERVER), tones.STRONG), f" {call.main_argument}".rstrip())


def call_row(call: CallSummary, width: int) -> Content:
    """Such as `Bash make clean  ok 1.2 s`. If it is too wide, only the argument is cut."""
    end = styled("  ", outcome(call), ("  ALERT" if call.alert else "", tones.ALARM))
    start = call_name(call)
    return fit(start, min(start.cell_length, width - end.cell_length)) + end


def readings(summary: str) -> Content:
    """An event's inputs in words. Flags that were off are left out."""
    if not summary:
        return safe("a turn with no tool result", tones.QUIET)
    given = [word for word in summary.split(" ") if not word.endswith("=false")]
    known = [_READINGS[word] for word in given if word in _READINGS]
    others = [word for word in given if word not in _READINGS and not word.startswith(_LATENCY)]
    return dotted(*known, *others) or safe("nothing unusual", tones.QUIET)


def advice(detail: Detail) -> str:
    """What the model was told."""
    return detail.line.removeprefix("Stance: ")


def short_advice(trait: str, level: str) -> Content:
    """A few plain words for a level of the default persona. Another persona's keep their own names."""
    if plain := _SHORT_ADVICE.get((trait, level)):
        return safe(plain, tones.STRONG)
    return styled(f"{trait}: ", (level, tones.STRONG))


def reason(why: str) -> str:
    """The engine's reason, without the statistics, which the figures show."""
    return "nothing unusual was sensed" if why.startswith("baseline") else _STATISTICS.sub("", why)


def distance(z: float) -> str:
    return f"{abs(z):.1f} deviations {'above' if z >= 0 else 'below'} normal"


def hours(value: float) -> str:
    """The time since the event before. Under a fixed clock none was recorded."""
    if not value:
        return ""
    return f"+{span(value * 3600)}" if 0 <= value < 1 else f"+{min(value, 1e300):.4g}h"


def spelled(value: object) -> Content:
    if isinstance(value, bool):
        return safe("yes" if value else "no")
    if isinstance(value, float):
        return safe(f"{value:.4g}")
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return safe(text, limit=_LONGEST_VALUE)


def labels(pairs: Mapping[str, str]) -> Content:
    """All but `agent`, which is the strand's name."""
    shown = {key: value for key, value in pairs.items() if key != "agent"}
    return dotted(*(value if key in _SELF_EVIDENT else f"{key} {value}" for key, value in shown.items()))


def persona(overview: Overview) -> Content:
    """Which individual this is: the persona, its seed and the digest of its first state."""
    if not overview.origin:
        return Content("")
    name = safe(f"{overview.persona}, in its revision {overview.version}", limit=_LONGEST_VALUE)
    return dotted(name, styled("seed ", spelled(overview.seed)), f"first state {overview.origin}")


def sense_tone(sense: SenseView, z: float | None) -> str:
    if z is None or abs(z) < FAR:
        return tones.ACCENT
    return tones.BAD if sense.id == SECURITY else tones.WARN


def reading(sense: SenseView) -> Content:
    if sense.raw is None:
        return safe("not read", tones.QUIET)
    if sense.raw is True:
        return safe("YES", tones.ALARM if sense.id == SECURITY else f"{tones.WARN} bold")
    return spelled(sense.raw)


def sense_history(sense: SenseView, width: int) -> Content:
    """How far from its normal each recent reading was."""
    sizes = [None if z is None else abs(z) for z in sense.history]
    return sparkline(sizes, 0.5, FARTHEST, width, lambda z: sense_tone(sense, z) if z >= FAR else tones.RULE)


def mood_history(mood: Odds, width: int) -> Content:
    reach = max([_LEAST_MOOD_SCALE, *map(abs, mood.history)])
    return sparkline(mood.history, -reach, reach, width)


def habits(detail: Detail) -> Iterator[Content]:
    for habit in dict.fromkeys((*detail.active, *detail.yielded, *detail.conflict)):
        if habit in detail.conflict:
            yield styled(spaced(habit), (" CONFLICTS with another", tones.ALARM))
        elif habit in detail.yielded:
            yield styled((f"{spaced(habit)} gave way to another", tones.QUIET))
        else:
            bound = (", and overruled the stance", tones.WARN) if habit in detail.bound else ""
            yield styled(spaced(habit), " is on", bound)
