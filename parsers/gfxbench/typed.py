"""GFXBench scores typed or pasted from the screen: each test's name, then its score."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from framecast.models.gfxbench import TESTS, canonical_test
from framecast.models.notes import warning
from framecast.parsers.gfxbench.scores import (
    FAILED,
    NOT_A_TEST,
    SCORE,
    Results,
    gpu_name,
    typed_score,
)
from framecast.parsers.io.numbers import shown
from framecast.parsers.io.source import Format, Parsed, Source

NAME = "GFXBench typed scores"
_DEVICE = re.compile(r"(?:device|phone|gpu)\s*[:=,;\t]\s*(.*[^\s,;])", re.IGNORECASE)
_NO_SCORE = re.compile(r"\b(?:failed|not supported|out of memory|n/a)\b", re.IGNORECASE)
# No test's name and score are longer; it keeps the patterns off other files' long lines.
_LONGEST_LINE = 300
_RECOGNITION_LINES = 200


@dataclass
class _Entry:
    line: int
    name: str
    device: str | None
    score: str = ""


def _entries(lines: Iterable[str]) -> Iterator[_Entry]:
    """A score may share its name's line or follow it, with frames and FPS on a line each."""
    entry, device = None, None
    for line, text in enumerate(lines, 1):
        text = text.strip()[:_LONGEST_LINE]
        if named := _DEVICE.match(text):
            device = gpu_name(named[1].strip('"'))
            continue
        found = _score_in(text) or _NO_SCORE.search(text)
        name = text[: found.start()] if found else text
        if re.search(r"\w", name) or (found and (entry is None or _repeats(entry, text))):
            if entry:
                yield entry
            entry = _Entry(line, name.strip(" \t:=,;|-*\"'("), device)
        if found and entry:
            entry.score += " " + text[found.start() :]
    if entry:
        yield entry


def _score_in(text: str) -> re.Match[str] | None:
    """In `ALU 2 120 fps` the 2 ends the name, and groups no thousands."""
    found = SCORE.search(text)
    if found and len(groups := found[1].split()) > 1:
        end = found.start() + len(groups[0])
        if canonical_test(text[:end]):
            return SCORE.search(text, end)
    return found


def _repeats(entry: _Entry, text: str) -> bool:
    units = [{unit.lower() for _, unit in SCORE.findall(part)} for part in (entry.score, text)]
    return bool(units[0] & units[1])


def _recognises(source: Source) -> bool:
    entries = _entries(islice(source.top(), _RECOGNITION_LINES))
    return any(SCORE.search(e.score) and (canonical_test(e.name) or not e.name) for e in entries)


def _read(source: Source) -> Parsed:
    results = Results(source, NAME)
    for entry in _entries(source.lines()):
        test, scored = canonical_test(entry.name), SCORE.search(entry.score)
        if scored and not entry.name:
            problem = "a score with no test's name. Put one before it, such as Manhattan Offscreen"
            raise source.error(problem, entry.line)
        if test is None:
            if scored:
                results.skip(NOT_A_TEST)
                results.notes.append(
                    warning(
                        "unknown-test", f"line {entry.line}: {shown(entry.name)} is no known test"
                    )
                )
        elif not scored:
            results.skip(FAILED)
        else:
            try:
                score = typed_score(entry.score.strip(), TESTS[test])
            except ValueError as error:
                raise source.error(str(error), entry.line) from None
            results.add(test, score, line=entry.line, device=entry.device)
    return results.parsed()


FORMATS = (Format(NAME, _recognises, _read),)
