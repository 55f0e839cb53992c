"""Proposals as files that people write: YAML, JSON, or Python with type hints and a docstring."""

from rbforge_core.tools.proposals.files.reading import read_proposal
from rbforge_core.tools.proposals.files.writing import editable, template

__all__ = ["editable", "read_proposal", "template"]
