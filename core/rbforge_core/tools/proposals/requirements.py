"""A requirement is a package's name, with extras and version specifiers, and nothing else."""

import re

from rbforge_core.base.errors import InputError
from rbforge_core.base.visible import visible

_NAME = re.compile(r"\s*([A-Za-z0-9][A-Za-z0-9._-]*)")
# Installers read a name with one of these endings as a path.
_FILE_ENDINGS = (".whl", ".zip", ".gz", ".tgz", ".tar", ".bz2", ".xz", ".egg", ".txt", ".toml")


def normal_requirement(text: str, where: str) -> str:
    """The spelling that uv is given. Raises InputError for a URL, a path, an option or a marker."""
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        parsed = Requirement(text) if text.isascii() and text.isprintable() else None
    except InvalidRequirement:
        parsed = None
    if (
        parsed is None
        or parsed.url
        or parsed.marker
        or parsed.name.lower().endswith(_FILE_ENDINGS)
        # `===` may be followed by any text.
        or any(specifier.operator == "===" for specifier in parsed.specifier)
    ):
        raise InputError(
            f"{where}: {visible(repr(text), width=100)} is not a package. Give a name, with extras and "
            'versions if need be, such as "python-dateutil>=2.8"; no URL, path, option or marker'
        )
    extras = ",".join(sorted(map(package_name, parsed.extras)))
    return package_name(parsed.name) + (f"[{extras}]" if extras else "") + str(parsed.specifier)


def package_name(requirement: str) -> str:
    """The name that a requirement starts with, as indexes spell it."""
    found = _NAME.match(requirement)
    return re.sub(r"[-_.]+", "-", found[1]).lower() if found else ""
