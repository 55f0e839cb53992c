"""One reading of a proposal's source, shared by its findings and its probes."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from rbforge_core.tools.checks.conditions import ArgumentTest, ClockUse, argument_tests, clock_use
from rbforge_core.tools.checks.entry import entry_function
from rbforge_core.tools.checks.flow import ArgumentFlow
from rbforge_core.tools.checks.literals import TextEvaluator
from rbforge_core.tools.checks.names import names_of
from rbforge_core.tools.checks.parsing import parse
from rbforge_core.tools.checks.promises import Promises
from rbforge_core.tools.checks.sinks import Sink, call_input, sinks
from rbforge_core.tools.proposals.proposal import Proposal

# Each look-up of a path or a program touches the disk.
MOST_SINKS = 300
_PARSERS = re.compile(
    "int|float|Decimal|loads?|safe_load|literal_eval|fromstring|parse|compile|fromisoformat|strptime"
    "|b64decode|substitute"
)
_FETCHERS = ("urlopen", "check_output", "raise_for_status")
_MOST_NODES = 2000


class SourceAnalysis:
    """Raises InputError if the source does not parse."""

    def __init__(self, proposal: Proposal) -> None:
        self.tree = tree = parse(proposal.source)
        self.proposal = proposal
        self.promises = Promises(proposal)
        self.names = names_of(tree)
        self.entry = entry_function(tree, proposal.name)
        self.flow = ArgumentFlow(self.names, self.entry, _bounded_arguments(proposal))
        self.literals = TextEvaluator(self.names, self.flow)
        self.calls = [node for node in self.names.nodes if isinstance(node, ast.Call)]

    @cached_property
    def sinks(self) -> list[Sink]:
        """One more than `MOST_SINKS` at most, so that a caller can tell that some were left out."""
        return list(islice((sink for call in self.calls for sink in sinks(call, self.names)), MOST_SINKS + 1))

    @cached_property
    def argument_tests(self) -> list[ArgumentTest]:
        return argument_tests(self.names, self.flow, self.entry)

    @cached_property
    def clock(self) -> ClockUse:
        return clock_use(self.names, self.flow)

    def line_reached(self, argument: str, *keys: str) -> int | None:
        """The first line on which `argument` reaches a sink with one of `keys`."""
        rest = self.entry.args.kwarg.arg if self.entry and self.entry.args.kwarg else argument
        reached = (
            sink.value.lineno
            for sink in self.sinks
            if sink.key in keys and {argument, rest}.intersection(self.flow.arguments(sink.value))
        )
        return next(reached, None)

    def is_parsed(self, argument: str) -> bool:
        """Whether `argument` is converted or used as a key, either of which can fail."""
        inputs = [call.args[0] for call in self.calls if call.args and _PARSERS.fullmatch(last_name(call))]
        inputs += [node.slice for node in self.names.nodes if isinstance(node, ast.Subscript)]
        return any(argument in self.flow.arguments(node) for node in inputs)

    @cached_property
    def work_after_emptying(self) -> list[ast.expr]:
        """What might fail between opening a file with mode "w", which empties it, and closing it."""
        return [node for call in self.calls[:_MOST_NODES] for node in self._work_while_open(call)]

    def _work_while_open(self, call: ast.Call) -> Iterator[ast.expr]:
        is_method = isinstance(call.func, ast.Attribute) and not self.names.dotted(call.func)
        mode = call_input(call, 0 if is_method else 1, "mode") if last_name(call) == "open" else None
        if not (isinstance(mode, ast.Constant) and "w" in str(mode.value)):
            return
        statement: ast.AST = call
        while not isinstance(statement, ast.stmt):
            statement = self.names.parents[statement]
        block = getattr(self.names.parents[statement], "body", [])
        if isinstance(statement, ast.With):
            following = statement.body
        else:
            following = block[block.index(statement) :] if statement in block else [statement]
        for node in islice((node for each in following for node in ast.walk(each)), _MOST_NODES):
            if isinstance(node, ast.Call | ast.Subscript | ast.BinOp) and not _only_writes(node):
                yield node


def last_name(call: ast.Call) -> str:
    """`loads` for `json.loads(...)`."""
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def can_fail_on_input(node: ast.expr) -> bool:
    """Whether `node` parses or fetches something, which fails in ordinary use."""
    name = last_name(node) if isinstance(node, ast.Call) else ""
    return name in _FETCHERS or bool(_PARSERS.fullmatch(name))


def _only_writes(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return isinstance(node.op, ast.Add)
    plain = (
        "open close write writelines writer DictWriter writeheader writerows dump dumps print str len join"
    )
    return isinstance(node, ast.Call) and last_name(node) in plain.split()


def _bounded_arguments(proposal: Proposal) -> set[str]:
    properties = proposal.schema.get("properties")
    return {
        name
        for name, part in (properties.items() if isinstance(properties, dict) else ())
        if isinstance(part, dict)
        and ("enum" in part or "const" in part or part.get("type") in ("integer", "number", "boolean"))
    }
