"""The ways in which model families write calls.

To add one, write its module (`kimi.py` is the smallest) and list it here. Then add a writer to
`tests/guardrails/writers.py`, which tests it against all the others.
"""

from rbforge_core.guardrails.rescue.syntaxes import (
    deepseek,
    gemma,
    glm,
    harmony,
    json_calls,
    kimi,
    markers,
    mistral,
    pythonic,
    xml_calls,
)

# Where two openings match at one place, the earlier wins. An opening has named groups only, and no flags.
SYNTAXES = (
    harmony.SYNTAX,
    harmony.END,
    deepseek.SYNTAX,
    kimi.SYNTAX,
    glm.SYNTAX,
    gemma.SYNTAX,
    xml_calls.QWEN,
    xml_calls.INVOKE,
    xml_calls.DSML,
    mistral.SYNTAX,
    pythonic.SYNTAX,
    pythonic.OLMO,
    pythonic.UNLISTED,
    json_calls.SYNTAX,
    markers.SYNTAX,
)
# Each opening starts with one of these, so the scanner can pass quickly over everything else.
FIRST_CHARACTERS = "<[{("
