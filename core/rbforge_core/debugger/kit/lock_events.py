"""Following the lines in which a program says who waits for, takes and releases a lock."""

import re
from collections import Counter

from rbforge_core.debugger.kit.scanning import Scan

_KIND = r"(?:r?w?lock|mutex|semaphore)"
_EVENT = re.compile(
    rf"""\ (?=[abfghortw])
        (?:    (?P<wait> wait(?:ing|s)?+(?:\ (?:on|for|to\ (?:acquire|take|get|obtain)))
                       | (?:trying|attempting)\ to\ (?:acquire|take|get)
                       | block(?:ed|ing)\ on | acquiring | requests | wants )
             | (?P<take> acquired | acquires | holds | holding | obtained | got )
             | (?P<free> release[ds] | releasing )
             | (?P<quit> timed\ out\ (?:waiting\ (?:on|for)|acquiring)
                       | failed\ to\ acquire | gave\ up\ on ) )
        \ (?:the\ |a\ )?+
        (?: {_KIND}[:=\ ]\ ?+['"<]?+(?!(?:held|owned|after|for|in|at)\b)(?:on\ )?+
            (?P<named>\w[\w./:-]{{0,100}}+)
          | ['"]?+(?P<before>\w[\w./:-]{{0,100}}+)['"]?+\ {_KIND}\b
          | ['"]?+(?P<word>(?=[\w.-]{{0,60}}?(?:(?<!b)lock|mutex))[\w.-]{{1,100}}+) )
        (?: ['">]?+,?+\ \(?+(?:held|owned)\ by\ (?:thread\ )?+['"]?+(?P<holder>\w[\w.-]{{0,100}}+) )?+""",
    re.VERBOSE | re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d][\w.-]*+(?:(?<=hread) \d++|(?<=rocess) \d++|(?<=orker) \d++)?+")
_THREAD_LIKE = re.compile(r"thread|worker|task|proc|pool|\d$", re.IGNORECASE)
_NOT_A_NAME = re.compile(
    r"(?:is|was|has|still|now|and|while|but|thread|debug|info|warn|warning|error|T?[\d-]*Z)$", re.I
)


class LockEvents:
    """Where things stand at the log's end, and how often each lock was waited for."""

    def __init__(self, text: str) -> None:
        self.wants: dict[str, str] = {}
        self.holders: dict[str, str] = {}
        self.waits: Counter[str] = Counter()
        scan, actor, end = Scan(text), "", 0
        for match in scan.matches(_EVENT):
            scan.left -= 1
            if match is None:
                # Releases may have been skipped.
                self.wants, self.holders = {}, {}
                continue
            _, line_break, before = text[max(end, match.start() - 150) : match.start()].rpartition("\n")
            if line_break or len(before) == 150:
                actor = _actor(before)
            end = match.end()
            if actor:
                self._follow(actor, (match["named"] or match["before"] or match["word"]).rstrip(".:"), match)
        self.truncated = scan.truncated

    def _follow(self, actor: str, lock: str, match: re.Match[str]) -> None:
        if match["wait"]:
            self.waits[lock] += self.wants.get(actor) != lock
            self.wants[actor] = lock
        elif self.wants.get(actor) == lock:
            del self.wants[actor]
        if match["take"] or match["holder"]:
            self.holders[lock] = (match["holder"] or actor).rstrip(".")
        elif match["free"] and self.holders.get(lock) == actor:
            del self.holders[lock]


def _actor(before: str) -> str:
    """The last word that sounds like a thread's name, else the last that could be one."""
    words = [word for word in reversed(_WORD.findall(before)) if not _NOT_A_NAME.match(word)]
    return str(next(filter(_THREAD_LIKE.search, words), words[0] if words else ""))
