"""Reads users' files into tables. What can be said of a format as data is in `data/`."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def format_data(name: str) -> dict[str, Any]:
    """A file of `data/`, with each `{word}` of its table `words` written out."""
    text = (files(__name__) / f"data/{name}.toml").read_text("utf-8")
    words = dict(re.findall(r"(?m)^(\w+) = '(.*)'$", text))
    return tomllib.loads(re.sub(r"\{([a-z]+)\}", lambda found: words.get(found[1], found[0]), text))
