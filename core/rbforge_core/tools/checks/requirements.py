"""Which packages a proposal needs. A name is never guessed from an import that is not well known."""

import re
import sys
from importlib.util import find_spec

from rbforge_core.base.errors import InputError
from rbforge_core.tools.checks.imports import main_block, needed_imports
from rbforge_core.tools.checks.names import names_of
from rbforge_core.tools.checks.parsing import parse
from rbforge_core.tools.checks.powers import MEMORY_MODULE, WEB_LIBRARIES
from rbforge_core.tools.packages.well_known import PACKAGE_OF, WELL_KNOWN
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.proposals.requirements import normal_requirement, package_name

_BLOCK = "the `# /// script` block"


def requirements_of(proposal: Proposal) -> tuple[str, ...]:
    """The locked requirements, else those that locking would start from. Faulty source has none."""
    if proposal.lock:
        return proposal.lock.requirements
    try:
        return stated_and_implied(proposal)[0]
    except InputError:
        return ()


def fits_its_lock(proposal: Proposal) -> bool:
    try:
        return stated_and_implied(proposal)[0] == requirements_of(proposal)
    except InputError:
        return False


def stated_and_implied(proposal: Proposal) -> tuple[tuple[str, ...], set[str]]:
    """The requirements, sorted, and the imported modules that nothing is there to provide."""
    tree = parse(proposal.source)
    names = names_of(tree)
    imported = {module for _, module in needed_imports(names, main_block(tree, names))}
    modules = {one for one in imported - sys.stdlib_module_names - {MEMORY_MODULE} if one[0] != "."}
    stated = [normal_requirement(text, "packages") for text in proposal.packages]
    block = _script_block(proposal.source)
    # A tool that imports only what 0.1.0 allowed runs as it did then, whatever its labels and comments say.
    if not stated and (not modules or (not proposal.lock and _host_provides(modules, proposal))):
        return (), set()
    stated += block
    stated += _from_labels(proposal.dependencies, modules, is_explained=bool(stated))
    named = set(map(package_name, stated))
    implied = {PACKAGE_OF[module] for module in modules if module in PACKAGE_OF} - named
    # A package may provide modules of any name, so once one is named only the test can tell.
    return tuple(sorted({*stated, *implied})), set() if named else modules - PACKAGE_OF.keys()


def _host_provides(modules: set[str], proposal: Proposal) -> bool:
    return proposal.is_web and modules.issubset(WEB_LIBRARIES) and all(map(find_spec, modules))


def _from_labels(labels: tuple[str, ...], modules: set[str], *, is_explained: bool) -> list[str]:
    """`dependencies` is free text, so a label counts only if something shows that it means a package."""
    candidates = []
    for label in labels:
        try:
            if not label.startswith("tools.") and label.partition(".")[0] not in sys.stdlib_module_names:
                # Models often give the module's name, and others register those names.
                candidates.append(normal_requirement(PACKAGE_OF.get(label, label), "dependencies"))
        except InputError:
            continue
    unknown = {package_name(module) for module in modules - PACKAGE_OF.keys()}
    certain = [
        text
        for text in candidates
        if package_name(text) in WELL_KNOWN | unknown or text != package_name(text)
    ]
    if is_explained or unknown.issubset(map(package_name, certain)):
        return certain
    return candidates


def _script_block(source: str) -> list[str]:
    """The dependencies in a PEP 723 block. Nothing else in it is read, so it cannot choose an index."""
    found = re.search(r"(?m)^# /// script[ \t]*\r?\n((?:#(?: .*|\r)?\n)*?)# ///[ \t]*\r?$", source)
    if not found:
        return []
    import tomllib

    try:
        listed = tomllib.loads("\n".join(line[2:] for line in found[1].splitlines())).get("dependencies", [])
    except (ValueError, RecursionError) as error:
        raise InputError(f"{_BLOCK} is not TOML: {error}") from None
    if not isinstance(listed, list) or not all(isinstance(text, str) for text in listed):
        raise InputError(f"{_BLOCK}: dependencies must be a list of strings")
    return [normal_requirement(text, _BLOCK) for text in listed]
