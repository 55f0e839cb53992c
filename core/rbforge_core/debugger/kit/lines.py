"""The lines of a log that tell of a failure. `Reader` has a method for each group of `FAILURE_LINE`."""

import re

_NAME = r"[^\W\d][\w.<>$]{0,200}+"
_ENDINGS = """Error Exception Exit Interrupt Iteration ExceptionGroup Warning Timeout Expired NotFound
    DoesNotExist Denied Refused Exceeded Violation Failed Failure"""
_ENDS_WELL = "|".join(rf"(?<=[\w.]{ending})" for ending in _ENDINGS.split())
_EXCEPTION = rf"{_NAME}(?![^:\n])(?:{_ENDS_WELL}|(?<=\bException))"
_SOURCE = r"(?:[A-Za-z]:)?+[^\n:]{1,500}+(?:(?<=\.py)|(?<=\.pyx)|(?<=\.pxi)|(?<=>))"

# The look-aheads at the start turn most other lines away at little cost.
FAILURE_LINE = re.compile(
    rf"""\n(?=[^\n]{{5}})(?P<margin>[ \t|]*+)(?=[^\n:(]*+[:(] | [-+=_>EDTRFS│╭\d] | \[gw | \S++$)(?:
        (?P<frames> (?:>\ )?+File\ "[^"\n]{{1,500}}+",\ line\ \d++(?!\ in\ )[^\n]*+
                    (?:(?:\n(?P=margin)(?<=[ \t])[^\n]*+)*+) )
      | (?P<explanation> E\ ++File\ "[^\n]*+ (?:\n(?P=margin)\ {{4}}[^\n]*+){{1,4}}+   # --tb=line
                      | E\ [^\n]*+ (?:\n(?P=margin)E(?:\ [^\n]*+|$))*+ )
      | (?P<link> During\ handling\ of\ the\ above\ exc | The\ above\ exception\ was\ the\ direct )
      | (?P<member> \+(?:-\+)?+-{{12}}[^\n]*+ )
      | (?P<banner> =++\ [^\n]{{1,200}}+(?<==) | Ran\ \d++\ tests?\ in[ ]
                 | \d++\ (?:passed|failed|errors?)(?:,\ \d++\ [a-z]++(?:\ passed)?+)*+\ in\ [\d.]++s )
      | (?P<title> _++\ (?!_\ _)[^\n]{{1,1000}}+(?<=_) )
      | (?P<captured> -++\ Captured\  | Std(?:out|err):$ )
      | (?P<unit_test> (?:FAIL|ERROR|UNEXPECTED\ SUCCESS):\ [\w.]++\ \([\w.<>]++\)[^\n]*+ )
      | (?P<verdict> (?:\[gw\d++\]\ (?:\[[^\]\n]{{1,20}}+\]\ )?+)?+(?:SUB)?+(?:FAILED|ERROR)[ (\[][^\n]*+ )
      | (?P<ignored> Exception\ ignored\  )
      | (?P<java_stack> at\ [\w.$<>/@-]++\([^\n]*+ (?:\n[ \t]*+at\ [^\n]*+)*+ )
      | (?P<exception> (?:Caused\ by:\ |Exception\ in\ thread\ "[^"\n]*+"\ )?+
                       {_EXCEPTION}(?::\ [^\n]*+|:?$) )
      | (?P<location> {_SOURCE}:\d{{1,9}}+:(?:\ [^\n]*+|$) )
      | (?P<drawn_frame> │\ {_SOURCE}:\d{{1,9}}+\ in\ \S++ | File\ {_SOURCE}:\d{{1,9}}+(?:,\ in\ [\w.]++|$) )
      | [^\n]*+ (?P<header> (?<=\(most\ recent\ call\ last\):) | (?<=\(most\ recent\ call\ last\)) | (?<=─╮) )
    )""",
    re.VERBOSE | re.MULTILINE,
)
LOCATION = re.compile(r"(?:│ |File )?(.+?):(\d{1,9})[:,]? ?(.*)")
ANY_EXCEPTION = re.compile(rf"\n[ \t|]*+({_NAME})(?::[ ]([^\n]*+)|:?$)", re.MULTILINE)
WELL_NAMED = re.compile(_EXCEPTION)
_LEVEL_WORD = re.compile("error|info|debug|warn(?:ing)?|note|trace(?:back)?|fatal|critical|hint", re.I)


def could_be_exception(name: str, where_expected: bool) -> bool:
    """Any class may be raised, but a word from another stream must not pass for one."""
    module, _, kind = name.rpartition(".")
    if module:
        return bool(kind) and (where_expected or kind[0].isupper() or kind.endswith("error"))
    if name.isupper() or _LEVEL_WORD.fullmatch(name):
        return where_expected and name in ("Error", "Warning")
    return name.lstrip("_")[:1].isupper() and (where_expected or not name[1:].islower())
