"""Whether the prose before a call holds it back: it asks permission, declines, or gives an example."""

import re
from functools import cache

# Only the end of a long passage introduces the call. The bound also keeps a scan linear.
_LONGEST = 1500
_RUN = r"(?:run|call|send|execute|invoke|issue|use|do|make|submit|proceed|go ahead|try)"
_CONSENT = r"(?:go.?ahead|approval|permission|confirmation|consent|sign-?off|authori[sz]ation|ok|okay)"
_ANSWER = rf"(?:{_CONSENT}|review|yes|answer|reply|decision)"

_ASKS = [
    r"(?:shall|should|may|can|could) (?:i|we)\b[^.!?]{0,200}[?:]",
    r"(?:shall|should) (?:this|it|that|these) be\b[^.!?]{0,100}\?",
    r"(?:do you want|would you like|want (?:me|us) to\b[^.!?]{0,200}[?:]|are you (?:sure|ok|okay|happy))",
    r"(?:is (?:it|this|that)|does (?:this|that) look) (?:ok|okay|alright|all right|fine|right|good)\b",
    r"(?:ok|okay|ready|good) to \w+[^.!?]{0,100}\?",
    r"(?:proceed|continue|confirm|approve|go ahead|ok|okay)\?",
    r"let me know (?:if(?! you (?:need|have))|whether|when|before)|say the word",
    r"(?:please|can you|could you|would you|need you to) (?:confirm|approve|sign off|authori[sz]e)",
    r"(?:can|could|would) you (?:\w+[ -])?(?:check|review|verify|look (?:this|it) over)\b[^.!?]{0,100}\?",
    r"(?:ready|ok|okay|happy) for (?:me|us) to\b[^.!?]{0,100}\?",
    r"(?:is|does|would) (?:this|that|it) (?:what you|work for you|suit you)\b[^.!?]{0,100}\?",
    r"(?:check|confirm) with you\b|until (?:i|we) hear\b",
    rf"needs? (?:an? |the )?(?:\w+ )?{_ANSWER} from you\b",
    rf"(?:pending|await\w*|wait\w* for) your {_ANSWER}\b|(?:^|(?<=[.!] ))for your (?:review|approval):",
    r"(?:reply|say|type|answer) (?:with )?\W?(?:yes|y|go|ok)\b",
    r"(?:confirm|approve)(?: \w+)?,? and (?:i|we|it)\b",
    rf"(?:without|needs?|requires?|await\w*|wait\w* for|pending|until|with|ask\w* for) "
    rf"(?:\w+ ){{0,2}}your (?:\w+ )?{_CONSENT}\b",
    rf"(?:needs?|requires?|awaiting|waiting for|pending) (?:\w+ )?{_CONSENT}\b(?! ?\d)",
    r"(?:if|once|when|after|until|unless) you(?:'d| would)? "
    r"(?:confirm|approve|agree|say|want|wish|like|give|allow|authori[sz]e|tell me)\b",
    r"(?:if|once) (?:approved|confirmed)\b",
]
_DECLINES = [
    r"(?:i|we)(?: \w+ly)? (?:won't|will not|wouldn't|would not|shouldn't|should not|must not|mustn't|refuse"
    r"|decline|(?:must|have to) (?:refuse|decline))\b",
    r"(?:i|we) (?:can't|cannot|can not)\b(?! (?:find|see|tell|know|recall|remember|be sure|answer|say))",
    r"(?:i'll not|i'd rather not|(?:i'll|i will) (?:hold off|wait(?: for you|(?= ?[:.,]))))",
    rf"(?:i|we) (?:don't|do not) (?:think (?:i|we) should|(?:want|intend|plan) to {_RUN})\b",
    r"(?:i'm|i am|we're|we are) (?:declining|refusing|ignoring|holding (?:off|this|it))\b",
    r"(?:this|that|it)(?:'s| is| would be| goes) against (?:\w+ )?(?:policy|rules|instructions)\b",
    r"(?:(?:should|must|will|is) ?not|shouldn't|won't) (?:to )?be (?:run|executed|sent|called)\b",
    r"(?<=\()not (?:yet )?(?:run|executed|sent)\b|proposed (?:\w+ )?(?:call|command|action)\b",
    r"(?:i'm|i am|we're|we are) (?:not (?:going|allowed|permitted|authori[sz]ed|comfortable|willing))",
    rf"(?:not able|unable) to {_RUN}\b",
    rf"(?:do not|don't|never|should not|shouldn't|must not) (?:\w+ly )?{_RUN} "
    r"(?:this|it|that|these|the following)",
    r"not (?:\w+ly )?(?:running|sending|calling|executing)\b(?: (?:this|it|that|these|the))",
    r"(?:i|we) (?:haven't|have not|didn't|did not) (?:run|sent?|executed?|called) "
    r"(?:this|it|that|anything)\b",
]
_SHOWS = [
    r"(?:for (?:example|instance|reference|illustration)|e\.g\.|to illustrate|hypothetical|in theory)",
    r"(?:suppose|imagine) (?:you|we|i)\b|for (?:show|demonstration)\b|something like this",
    rf"yourself,? (?:just )?{_RUN}\b|(?:run|do|send|call) (?:this|it) yourself",
    r"(?:as|here's|here is|this is|below is|just|only) an? "
    r"(?:\w+ )?(?:example|sample|illustration|template|draft)\b",
    r"(?:examples?|sample|usage) ?\d?\W{0,2}:|(?:^|(?<=[.!] ))draft:",
    r"(?:example|sample) (?:\w+ )?(?:call|usage|invocation|request)\b",
    r"(?:would|might|could) (?:look like|be(?: something like| this)?:)",
    r"(?:call|request|syntax|format)s? (?:\w+ ){0,4}looks? like",
    r"(?:the|its) (?:\w+ )?(?:syntax|format) is(?: as follows| this)?:",
    rf"(?:you|one)(?:'d| can| could| would| might| may) (?:\w+ )?(?:{_RUN}|write|type)\b",
    rf"(?:i|we)(?:'d| would) (?:{_RUN}|have)\b",
    r"how (?:you|one) (?:can|could|would|might)\b|(?:here's|here is|this is) how to\b",
]
# Words that announce a real call, and so end an earlier refusal or example.
_GOES_AHEAD = [
    r"(?:(?:i|we)(?:'ll| will)|(?:i'm|i am) going to|i need to|let me|let's) (?:just |only |now )?+"
    r"(?!not|never|know|show|illustrate|demonstrate|explain|describe|draft|wait|hold|leave|put|paste|share"
    r"|give|print|spell|need|ask|confirm|check with|write (?:it|out))\w",
    r"(?:^|(?<=[.!;] ))\w+ing\b[^.!?]{0,80}\b(?:now|instead|first)\b",
    r"(?:real|actual) (?:call|one)\b(?! would)",
]


def _any_of(patterns: list[str]) -> str:
    return "|".join(f"(?:{pattern})" for pattern in patterns)


@cache
def _cues() -> re.Pattern[str]:
    holds = _any_of(_DECLINES + _SHOWS)
    return re.compile(rf"\b(?=\w)(?:(?P<asks>{_any_of(_ASKS)})|(?P<holds>{holds})|{_any_of(_GOES_AHEAD)})")


class LeadIn:
    """The prose since the last call. What it decided stands for later calls, until new prose changes it."""

    def __init__(self) -> None:
        self._prose = ""
        self._asked = self._held = False

    def add(self, prose: str) -> None:
        self._prose = (self._prose + prose[-_LONGEST:])[-_LONGEST:]

    def holds_back(self) -> bool:
        """A request for permission always does, since the answer can come only in the next turn."""
        plain = " ".join(self._prose.lower().replace("’", "'").replace("*", "").split())
        self._prose = ""
        for cue in _cues().finditer(plain) if plain else ():
            self._asked |= cue.lastgroup == "asks"
            self._held = cue.lastgroup == "holds"
        return self._asked or self._held
