"""`--pattern`: labels and conditions from a file's path."""

import re
from typing import Any

import polars as pl

from framecast.models.errors import InputError
from framecast.models.schemas import CONDITIONS, SHEET

# The run-sheet columns that a path may give. Any other name is a label.
_TEXTS = ("workload", "device", "process", "role", "scene")
_NUMBERS = (*CONDITIONS, "fps", "start_s", "end_s", "period_s", "target_fps")
_ROLES = ("known", "check")
_TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/|\*\*|[*?{}])")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Pattern:
    """`{name}` takes as little of one folder's or file's name as it can. Case is ignored."""

    def __init__(self, text: str):
        self.text = text
        self.names: list[str] = []
        tokens = _TOKEN.split(text.replace("\\", "/").removeprefix("./"))
        expression = "".join(
            self._special(token) if index % 2 else re.escape(token)
            for index, token in enumerate(tokens)
        )
        self._expression = re.compile(rf"{expression}(?:\.gz)?", re.IGNORECASE | re.DOTALL)

    def _special(self, token: str) -> str:
        if token in _WILDCARDS:
            return _WILDCARDS[token]
        name = token[1:-1].strip()
        if not name.isidentifier():
            raise InputError(
                f"--pattern: expected a name in braces, such as {{device}}, but found {token}"
            )
        name = name.lower() if name.lower() in SHEET else name
        if name in SHEET and name not in (*_TEXTS, *_NUMBERS):
            name += "_label"
        if name in self.names:
            return f"(?P={name})"
        self.names.append(name)
        return f"(?P<{name}>[^/]+?)"

    def values(self, file: str) -> dict[str, Any]:
        return {name: _typed(name, text) for name, text in self._match(file).groupdict().items()}

    def remainder(self, file: str) -> str:
        """The path without the folders that gave a field: the same on each phone and night."""
        found = self._match(file)
        taken = {file.count("/", 0, found.start(name)) for name in self.names}
        *folders, last = file.split("/")
        return "/".join([*(each for depth, each in enumerate(folders) if depth not in taken), last])

    def _match(self, file: str) -> re.Match[str]:
        found = self._expression.fullmatch(file)
        if found is None:
            raise InputError(
                f"does not match --pattern {self.text}. Rename it, or leave it out with --exclude"
            )
        return found


def _typed(name: str, text: str) -> str | float:
    if name == "role":
        if text.lower() not in _ROLES:
            raise InputError(f'its path gives the role "{text}". Expected known or check')
        return text.lower()
    if SHEET.get(name) != pl.Float64:
        return text
    try:
        return float(text)
    except ValueError:
        raise InputError(f'its path gives {name} as "{text}". Expected a number') from None
