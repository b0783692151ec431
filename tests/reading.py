"""A file as `framecast.convert` reads it, with all that is said of it."""

import logging
from functools import cached_property
from typing import NamedTuple

import framecast
from support import rows, run


class Warned(NamedTuple):
    text: str
    level: str = "warning"


class Read:
    def __init__(self, path):
        self.path, self.warnings = path, []
        handler, log = logging.Handler(), logging.getLogger("framecast")
        handler.emit = lambda record: self.warnings.append(
            record.getMessage().removeprefix(f"{path}: ")
        )
        log.addHandler(handler)
        try:
            self.table = framecast.convert(path)
        finally:
            log.removeHandler(handler)

    @property
    def notes(self):
        return [Warned(text) for text in self.warnings]

    @cached_property
    def report(self):
        """What the command prints: the format, and what was assumed."""
        return run("convert", self.path).prose

    @cached_property
    def first_row(self):
        """Of `analyze`, which has the device and the labels."""
        return rows("analyze", self.path)[0]

    def warns(self, *words):
        """Whether there is a warning for each of `words`, and no other."""
        pairs = zip(words, self.warnings, strict=False)
        return len(words) == len(self.warnings) and all(word in text for word, text in pairs)
