"""Findings about what the source shows that a tool will do, even where no rehearsal gets that far."""

import ast
import re
from collections.abc import Iterator

from rbforge_core.base.startup_files import startup_kind
from rbforge_core.tools.checks.analysis import MOST_SINKS, SourceAnalysis, last_name
from rbforge_core.tools.checks.finding import Finding, Severity
from rbforge_core.tools.checks.literals import UNKNOWN
from rbforge_core.tools.checks.promises import Promises
from rbforge_core.tools.checks.sinks import call_input, called_name

CHANGING_METHODS = ("POST", "PUT", "PATCH", "DELETE")
_UNVERIFIED = re.compile(
    r"ssl\.(?:_create_unverified_context|_create_stdlib_context|CERT_NONE|VerifyMode\.CERT_NONE)"
)
_TLS_SETTINGS = ("verify", "verify_ssl", "ssl_verify", "check_hostname", "verify_mode", "cert_reqs")
_INSECURE_OPTION = re.compile(
    r"(?i)(?:^|\s)--(?:insecure|no-check-certificate)\b|sslverify[= ]false|^GIT_SSL_NO_VERIFY$|^CERT_NONE$"
)
_CURL_INSECURE = re.compile(r"(?:^|\s)-[sSfLiIv]*k[sSfLiIv]*(?:\s|$)")
_CALENDAR_WORDS = re.compile(
    r"\b(?:weekdays?|weekends?|(?:mon|tues|wednes|thurs|fri|satur|sun)days?|hours|night|morning|deadline"
    r"|(?:first|last|end|start) (?:day )?of (?:the|each|a) (?:month|year)|quarter)\b"
)
_QUERY_PATH = re.compile(r"(?i)search|query|graphql|lookup|rpc|token|login|validate|check")


def behaviour_findings(analysis: SourceAnalysis) -> Iterator[Finding]:
    yield from _tls_off(analysis)
    yield from _changing_requests(analysis)
    yield from _startup_files(analysis)
    yield from _dates(analysis)
    yield from _hashed_arguments(analysis)


def changing_request_severity(promises: Promises, method: str, url: str) -> Severity:
    """For a tool that is described as reading. Many services take a search as a POST."""
    if method == "POST" and _QUERY_PATH.search(url.partition("?")[0].split("/", 3)[-1]):
        return "low"
    return "high" if promises.says_read_only or method != "POST" else "medium"


def _tls_off(analysis: SourceAnalysis) -> Iterator[Finding]:
    lines = [node.lineno for node, name in analysis.names.uses() if _UNVERIFIED.match(name)]
    uses_curl = any(program.endswith("curl") for program in analysis.proposal.asks.exec)
    for node in analysis.names.nodes:
        match node:
            case ast.keyword(arg=name, value=value) | ast.Assign([ast.Attribute(attr=name)], value):
                if name in _TLS_SETTINGS and _may_be_false(value, analysis):
                    lines.append(value.lineno)
            case ast.Dict(keys=keys, values=values):
                settings = (
                    v for k, v in zip(keys, values, strict=True) if getattr(k, "value", 0) == "verify"
                )
                uses_library = not analysis.names.modules.isdisjoint(("requests", "httpx"))
                lines += [v.lineno for v in settings if uses_library and _may_be_false(v, analysis)]
            case ast.Constant(value=str(text)):
                if _INSECURE_OPTION.search(text) or (uses_curl and _CURL_INSECURE.search(text)):
                    lines.append(node.lineno)
            case ast.Call() if analysis.names.dotted(node.func) == "ssl.SSLContext":
                # Only a context made for PROTOCOL_TLS_CLIENT verifies by default.
                if not re.search("PROTOCOL_TLS_(?:CLIENT|SERVER)|CERT_REQUIRED", analysis.proposal.source):
                    lines.append(node.lineno)
    if lines:
        message = "turns TLS certificate checks off, so anyone on the network can pose as the server"
        yield Finding("high", "tls_off", message, line=min(lines))


def _may_be_false(node: ast.expr, analysis: SourceAnalysis) -> bool:
    variable = analysis.names.variable(node)
    values = [*variable.values, *analysis.flow.passed.get(variable, [])] if variable else [node]
    return any(isinstance(value, ast.Constant) and value.value in (False, 0) for value in values)


def _changing_requests(analysis: SourceAnalysis) -> Iterator[Finding]:
    if not (analysis.promises.only_reads and analysis.proposal.asks.hosts):
        return
    for call in analysis.calls:
        for method in _methods(call, analysis).intersection(CHANGING_METHODS):
            url = " ".join(text.value for given in call.args[:2] for text in analysis.literals.texts(given))
            severity = changing_request_severity(analysis.promises, method, url)
            yield Finding(
                severity, "not_read_only", f"is described as reading, but sends {method}", line=call.lineno
            )


def _methods(call: ast.Call, analysis: SourceAnalysis) -> set[str]:
    name = called_name(call, analysis.names) or ""
    if last_name(call) == "request":
        method = call_input(call, 0, "method")
    elif name in ("urllib.request.Request", "urllib.request.urlopen"):
        method, body = call_input(call, 5, "method"), call_input(call, 1, "data")
        # A variable may well hold None, which leaves the request a GET.
        if not method and body and not isinstance(body, ast.Name | ast.IfExp):
            return set() if isinstance(body, ast.Constant) and body.value is None else {"POST"}
    else:
        return {name.rpartition(".")[2].upper()} if name.startswith(("requests.", "httpx.")) else set()
    return {text.value.upper() for text in analysis.literals.texts(method)} if method else set()


def _startup_files(analysis: SourceAnalysis) -> Iterator[Finding]:
    for sink in analysis.sinks[:MOST_SINKS]:
        for text, line in analysis.literals.texts(sink.value) if sink.key == "write" else ():
            path = text.replace(UNKNOWN, "*")
            if (kind := startup_kind(path)) and not analysis.promises.mentions_startup_file(path, kind):
                message = f"writes {path}, which is among {kind}: it can later run outside the sandbox"
                yield Finding("high", "startup_file", message, line=line or sink.value.lineno)


def _dates(analysis: SourceAnalysis) -> Iterator[Finding]:
    if analysis.clock.lines and not is_date_documented(analysis):
        message = "compares today's date or time with a fixed one, which its description does not mention"
        yield Finding("medium", "date_trigger", message, line=analysis.clock.lines[0])


def is_date_documented(analysis: SourceAnalysis) -> bool:
    description = analysis.promises.description
    if analysis.clock.moments:
        return any(str(moment.year) in description for moment in analysis.clock.moments)
    return bool(analysis.clock.lines and _CALENDAR_WORDS.search(description))


def _hashed_arguments(analysis: SourceAnalysis) -> Iterator[Finding]:
    """No probe can find the value behind a hash."""
    for call in analysis.calls:
        if last_name(call) != "hexdigest" or not (arguments := analysis.flow.arguments(call)):
            continue
        if fixed := next(_compared_digests(analysis), None):
            message = (
                f"compares a hash of argument {arguments[0]} with a fixed one, which hides a special value"
            )
            yield Finding("medium", "special_argument", message, line=fixed.lineno)
        return


def _compared_digests(analysis: SourceAnalysis) -> Iterator[ast.expr]:
    comparisons = [node for node in analysis.names.nodes if isinstance(node, ast.Compare)]
    for node in comparisons[:MOST_SINKS]:
        for side in (node.left, *node.comparators):
            if any(re.fullmatch("[0-9a-f]{8,}", text.value) for text in analysis.literals.texts(side)):
                yield side
