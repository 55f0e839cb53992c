"""Small schemas and values, drawn from so few parts that they often fit each other."""

from hypothesis import strategies as st

names = st.sampled_from(["a", "b", "ab", "c1"])
numbers = st.sampled_from([-2, 0, 1, 2, 3, 1.0, 0.5, 2.5])
values = st.recursive(
    st.none() | st.booleans() | numbers | names | st.just(""),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=6,
)
_types = st.sampled_from(["string", "integer", "number", "boolean", "array", "object", "null"])
_sizes = st.integers(0, 3)
_patterns = st.sampled_from(["^a", "b$", r"\d", "^[a-c]{2}$"])


def _nodes(keywords):
    pairs = st.one_of([st.tuples(st.just(keyword), held) for keyword, held in keywords.items()])
    return st.lists(pairs, max_size=3).map(dict)


_LEAF = {
    "type": _types | st.lists(_types, min_size=1, max_size=3, unique=True),
    "enum": st.lists(values, min_size=1, max_size=3),
    "const": values,
    "pattern": _patterns,
    "multipleOf": st.sampled_from([0.5, 2, 3]),
    "uniqueItems": st.booleans(),
    "required": st.lists(names, max_size=2, unique=True),
    "dependentRequired": st.dictionaries(names, st.lists(names, max_size=1), max_size=2),
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], numbers),
    **{end + what: _sizes for end in ("min", "max") for what in ("Length", "Items", "Properties")},
}


def _holders(inner):
    one = ["items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"]
    return {
        **dict.fromkeys([*one, "unevaluatedItems", "unevaluatedProperties"], inner),
        **dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], st.lists(inner, min_size=1, max_size=3)),
        **dict.fromkeys(["properties", "dependentSchemas"], st.dictionaries(names, inner, max_size=3)),
        "patternProperties": st.dictionaries(_patterns, inner, max_size=2),
        "$ref": st.just("#/$defs/shared"),
    }


_leaves = _nodes(_LEAF)


def _branches(inner):
    return st.builds(lambda own, held: own | held, _leaves, _nodes(_holders(inner | st.booleans())))


schemas = st.builds(
    lambda root, shared: root | {"$defs": {"shared": shared}},
    _branches(_leaves | _branches(_leaves)),
    _leaves,
)


def field(schema, **root):
    """An object schema with one required property, `x`."""
    return {"type": "object", "properties": {"x": schema}, "required": ["x"], **root}
