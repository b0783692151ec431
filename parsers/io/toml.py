"""Reading a user's TOML file."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from framecast.parsers.io.limits import LIMITS
from framecast.parsers.io.source import Source
from framecast.parsers.io.text import NotUnicodeError, located

_LIMITS = replace(LIMITS, file_bytes=LIMITS.toml_bytes)
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(
    rf"(?m)(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}\.[ \t]*+){{{LIMITS.toml_key_parts}}}"
)


def toml_text(path: Path | str) -> str:
    """TOML is UTF-8, but Windows PowerShell's `>` writes UTF-16, so that is read too."""
    try:
        text = Source(path, _LIMITS).text
    except NotUnicodeError:  # whose advice is for captures and sheets
        raise located(str(path), "not UTF-8 text. Save the TOML file as UTF-8") from None
    if found := _LONG_KEY.search(text):
        problem = f"a key has more parts than the limit of {LIMITS.toml_key_parts}. Correct it"
        raise located(str(path), problem, text.count("\n", 0, found.start()) + 1)
    return text


def read_toml(path: Path | str) -> dict[str, Any]:
    """The file's tables."""
    text = toml_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise located(str(path), f"not valid TOML: {error}") from error
