"""Writing a call in each syntax, and reading calls back."""

import json

from rbforge_core.guardrails import Guardrails, TextResponse


def _schema(**types):
    return {"type": "object", "properties": {key: {"type": kind} for key, kind in types.items()}}


SCHEMAS = {
    "write": _schema(path="string", text="string"),
    "wipe": _schema(path="string"),
    "tune": _schema(count="integer", rate="number", on="boolean", tags="array", extra="object"),
}


def _j(value):
    return json.dumps(value, ensure_ascii=False)


def _raw(value):
    return value if isinstance(value, str) else _j(value)


def _envelope(name, args, key="arguments"):
    return _j({"name": name, key: args})


def _keywords(args):
    return ", ".join(f"{key}={value!r}" for key, value in args.items())


def _parameters(args, gap):
    return "".join(f"<parameter={key}>\n{_raw(value)}\n</parameter>{gap}" for key, value in args.items())


def _pairs(args, gap):
    return "".join(
        f"<arg_key>{k}</arg_key>{gap}<arg_value>{_raw(v)}</arg_value>{gap}" for k, v in args.items()
    )


def _invoke(name, args, prefix=""):
    def flag(value):
        return f' string="{_j(isinstance(value, str))}"' if prefix else ""

    edge = "" if prefix else "\n"
    inner = "".join(
        f'<{prefix}parameter name="{k}"{flag(v)}>{edge}{_raw(v)}{edge}</{prefix}parameter>\n'
        for k, v in args.items()
    )
    return f'<{prefix}invoke name="{name}">\n{inner}</{prefix}invoke>'


def _gemma(value, quote='<|"|>'):
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_gemma(item, quote)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_gemma(item, quote) for item in value) + "]"
    return f"{quote}{value}{quote}" if isinstance(value, str) else _j(value)


WRITERS = {
    "bare": _envelope,
    "tool-args": lambda n, a: json.dumps({"tool": n, "args": a}, indent=2),
    "array": lambda n, a: f"[TOOL_CALLS][{_envelope(n, a)}]",
    "python-repr": lambda n, a: repr({"name": n, "arguments": a}),
    "encoded": lambda n, a: _envelope(n, _j(a)),
    "hermes": lambda n, a: f"<tool_call>\n{_envelope(n, a)}\n</tool_call>",
    "hermes-fenced": lambda n, a: f"<tool_call>\n```json\n{_envelope(n, a)}\n```\n</tool_call>",
    "llama": lambda n, a: f"<|python_tag|>{_envelope(n, a, 'parameters')}<|eom_id|>",
    "llama-function": lambda n, a: f"<function={n}>{_j(a)}</function>",
    "mistral-args": lambda n, a: f"[TOOL_CALLS]{n}[ARGS]{_j(a)}",
    "mistral-bare": lambda n, a: f"{n}[ARGS]{_j(a)}",
    "mistral-brace": lambda n, a: f"[TOOL_CALLS]{n} {_j(a)}",
    "pythonic": lambda n, a: f"[{n}({_keywords(a)})]",
    "pythonic-tokens": lambda n, a: f"<|tool_call_start|>[{n}({_keywords(a)})]<|tool_call_end|>",
    "harmony": lambda n, a: (
        f"<|channel|>commentary to=functions.{n} <|constrain|>json<|message|>{_j(a)}<|call|>"
    ),
    "harmony-role": lambda n, a: (
        f"<|start|>assistant to=functions.{n}<|channel|>commentary json<|message|>{_j(a)}"
    ),
    "deepseek-v3": lambda n, a: (
        f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>{n}\n```json\n{_j(a)}\n```<｜tool▁call▁end｜>"
    ),
    "deepseek-v3.1": lambda n, a: f"<｜tool▁call▁begin｜>{n}<｜tool▁sep｜>{_j(a)}<｜tool▁call▁end｜>",
    "kimi": lambda n, a: (
        f"<|tool_call_begin|> functions.{n}:3 <|tool_call_argument_begin|> {_j(a)} <|tool_call_end|>"
    ),
    "qwen": lambda n, a: f"<tool_call>\n<function={n}>\n{_parameters(a, chr(10))}</function>\n</tool_call>",
    "qwen-tight": lambda n, a: f"<function={n}>{_parameters(a, '')}</function>",
    "glm": lambda n, a: f"<tool_call>{n}\n{_pairs(a, chr(10))}</tool_call>",
    "glm-tight": lambda n, a: f"<tool_call>{n}{_pairs(a, '')}</tool_call>",
    "minimax": lambda n, a: f"<minimax:tool_call>\n{_invoke(n, a)}\n</minimax:tool_call>",
    "dsml": lambda n, a: f"<｜DSML｜tool_calls>\n{_invoke(n, a, '｜DSML｜')}\n</｜DSML｜tool_calls>",
    "gemma": lambda n, a: f"<|tool_call>call:{n}{_gemma(a)}<tool_call|>",
    "olmo": lambda n, a: f"<function_calls>{n}({_keywords(a)})</function_calls>",
    "cohere": lambda n, a: (
        f"<|START_ACTION|>{_j([{'tool_call_id': '0', 'tool_name': n, 'parameters': a}])}<|END_ACTION|>"
    ),
}


def check(text):
    return Guardrails(list(SCHEMAS), "done", schemas=SCHEMAS).check(TextResponse(text))


def read(text):
    return [(call.tool, call.args) for call in check(text).tool_calls or []]
