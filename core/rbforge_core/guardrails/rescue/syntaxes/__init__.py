"""The ways in which model families write calls. To add one, write its module and list it here."""

from rbforge_core.guardrails.rescue.syntaxes import (
    deepseek,
    glm,
    harmony,
    json_calls,
    kimi,
    markers,
    mistral,
    pythonic,
    qwen_xml,
)

# Where two openings match at one place, the earlier wins. An opening has named groups only, and no flags.
SYNTAXES = (
    harmony.SYNTAX,
    harmony.END,
    deepseek.SYNTAX,
    kimi.SYNTAX,
    glm.SYNTAX,
    qwen_xml.SYNTAX,
    mistral.SYNTAX,
    pythonic.SYNTAX,
    pythonic.UNLISTED,
    json_calls.SYNTAX,
    markers.SYNTAX,
)
# Each opening starts with one of these, so the scanner can pass quickly over everything else.
FIRST_CHARACTERS = "<[{("
