"""The packages that may be fetched before a person has seen their name."""

from difflib import get_close_matches

_SAME_NAME = """
    aiohttp arrow attrs babel cachetools certifi chardet click cryptography defusedxml duckdb feedparser
    html5lib httpx idna jinja2 jmespath jsonschema lxml markdown matplotlib networkx numpy openpyxl orjson
    packaging pandas polars pyarrow pydantic pygments pypdf pytz redis regex requests rich scipy seaborn
    sqlalchemy sympy tabulate toml tomlkit tqdm tzdata urllib3 xlsxwriter xmltodict"""

#: By the module that a tool imports.
PACKAGE_OF = {name: name for name in _SAME_NAME.split()} | {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "charset_normalizer": "charset-normalizer",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "mpl_toolkits": "matplotlib",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "typing_extensions": "typing-extensions",
    "yaml": "pyyaml",
}
WELL_KNOWN = frozenset(PACKAGE_OF.values())

_MEANT = {name: name for name in WELL_KNOWN} | {
    module.lower().replace("_", "-"): name for module, name in PACKAGE_OF.items()
}


def resembled(name: str) -> str:
    """The well-known package that another name could be taken for, if any."""
    if name in WELL_KNOWN:
        return ""
    bare = name.removeprefix("python-").removeprefix("py-").removesuffix("-python").removesuffix("-py")
    close = get_close_matches(name, _MEANT, 1, 0.8) or get_close_matches(bare, _MEANT, 1, 0.8)
    return _MEANT[close[0]] if close else ""
