"""The styles that text is drawn in. Each theme gives them values; none carries meaning without a word."""

QUIET = "$tone-quiet"
STRONG = "bold"
ACCENT = "$tone-accent"
KEY = "$tone-accent bold"
GOOD = "$tone-good"
WARN = "$tone-warn"
BAD = "$tone-bad"
ALARM = "$tone-bad bold"
RULE = "$tone-rule"
# A spelled-out hidden character. Reversed, so that text which merely looks like a token is told apart.
TOKEN = "$tone-warn reverse"

# Whole rows.
CURSOR = "$tone-cursor"
RESTING = "$tone-resting"
ADDED = "$tone-added"
REMOVED = "$tone-removed"

# Source.
KEYWORD = "$tone-keyword"
STRING = "$tone-string"
NUMBER = "$tone-number"
NAME = "$tone-accent"
COMMENT = "$tone-quiet italic"
