"""GFXBench scores as the app shows them and people type them, and the rows that they become."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import polars as pl

from framecast.models.gfxbench import REFRESH_HZ, TESTS, Benchmark, canonical_test
from framecast.models.notes import Note, note, warning
from framecast.models.schemas import SHEET, conform
from framecast.models.units import FPS, SCORE_COUNT
from framecast.models.verdict import CAP_TOLERANCE
from framecast.parsers.io.numbers import settled, shown, to_numbers
from framecast.parsers.io.source import Format, Parsed, Source

FILL_LABEL = "mtexels_per_s"
FAILED, NOT_A_TEST = "failed or gave no score", "are not frame-rate or fill tests that are known"
# A space groups digits only before exactly three of them.
SCORE = re.compile(
    r"(?<![\w.,-])(-?(?:\d{1,3}(?:\s\d{3}){1,2}|\d{1,9})(?:[.,'\u2019]\d{1,9}){0,3})\s{0,3}"
    r"(frames|fps|mtexels?/s)(?![a-z])",
    re.IGNORECASE,
)
_TRADEMARKS = re.compile(r"\((?:tm|r)\)|[™®]|^\s*(?:qualcomm|arm)\b", re.IGNORECASE)
# The app may round FPS to a whole number, and a run may overshoot its play time a little.
_ROUNDING_FPS, _OVERSHOOT = 0.5, 0.01
TYPED = "GFXBench typed scores"
_DEVICE = re.compile(r"(?:device|phone|gpu)\s*[:=,;\t]\s*(.*[^\s,;])", re.IGNORECASE)
_NO_SCORE = re.compile(r"\b(?:failed|not supported|out of memory|n/a)\b", re.IGNORECASE)
# No test's name and score are longer; it keeps the patterns off other files' long lines.
_LONGEST_LINE = 300
_RECOGNITION_LINES = 200


@dataclass(frozen=True)
class Score:
    fps: float | None
    mtexels_per_s: float | None = None
    warning: str | None = None


def typed_score(text: str, test: Benchmark | None) -> Score:
    """Reads `2579 Frames (42 Fps)` and its kin. ValueError says what is wrong with it."""
    found = {unit.lower()[:3]: _number(number, unit) for number, unit in SCORE.findall(text)}
    fps, frames = found.get("fps"), found.get("fra")
    if any(value <= 0 for value in found.values()):
        raise ValueError(f"{shown(text)} must be above 0. Correct or delete it")
    if "mte" in found:
        return Score(None, found["mte"])
    if frames is None or test is None:
        if fps is None:
            raise ValueError(f"{shown(text)} gives no FPS for this workload. Type the FPS")
        return Score(fps)
    exact = frames / test.seconds
    if fps is None or abs(exact - fps) <= _ROUNDING_FPS + _OVERSHOOT * fps:
        return Score(exact)
    return Score(
        fps,
        warning=f"{frames:g} frames in the {test.seconds:g} s of {test.id} are {exact:.1f} FPS, "
        f"not {fps:g}. The FPS was used; check the test's name",
    )


def _number(text: str, unit: str) -> float:
    cell = settled(pl.Series([text]), FPS if unit.lower() == "fps" else SCORE_COUNT)
    return float(to_numbers(cell, point_is_usual=True)[0])


def gpu_name(renderer: str | None) -> str | None:
    """`Qualcomm Adreno (TM) 730` is `Adreno 730`."""
    return " ".join(_TRADEMARKS.sub(" ", renderer or "").split()) or None


@dataclass
class Results:
    """Collects a file's results, and counts those that cannot be used."""

    source: Source
    format: str
    rows: list[dict[str, object]] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[Note] = field(default_factory=list)

    def skip(self, why: str, count: int = 1) -> None:
        self.skipped += Counter({why: count})

    def add(
        self,
        test_id: str,
        score: Score,
        *,
        line: int | None,
        device: str | None,
        size: Sequence[float] | None = None,
        gpu_mhz: float | None = None,
        labels: Mapping[str, str | None] | None = None,
        variant: str = "",
        fps_limit: float | None = None,
    ) -> None:
        """A `variant` says how the run differs from the standard test, and makes it another."""
        test = TESTS.get(test_id)
        fps = None if test and test.is_fill else score.fps
        if not ((fps or score.mtexels_per_s or 0) > 0):
            self.skip(FAILED)
            return
        if score.warning:
            self.notes.append(warning("doubtful-score", f"line {line}: {score.warning}"))
        # No export states the refresh rate, and the app's own vsync marks cannot be trusted.
        rates = REFRESH_HZ if test and not test.offscreen else ()
        cap = next((hz for hz in rates if fps and abs(fps / hz - 1) <= CAP_TOLERANCE), None)
        if cap:
            text = "An onscreen result at a display's refresh rate is taken as capped by vsync."
            self.notes.append(note("vsync-cap", text))
        if variant:
            text = f"{test_id} was run with {variant}, so it is not the standard test"
            self.notes.append(warning("custom-test", f"{text}, but a workload of its own"))
        width, height = size or ((test.width, test.height) if test else (None, None))
        row: dict[str, object] = {
            "line": len(self.rows) + 1 if line is None else line,
            "workload": f"{test_id} ({variant})" if variant else test_id,
            "device": device,
            "gpu_mhz": gpu_mhz,
            "width": width,
            "height": height,
            "fps_cap": cap or fps_limit,
            "fps": fps,
            **(labels or {}),
        }
        if fps is None:
            row[FILL_LABEL] = f"{score.mtexels_per_s:.10g}"
        self.rows.append(row)

    def parsed(self) -> Parsed:
        total = len(self.rows) + self.skipped.total()
        counts = {why: f"{n} of {total} results {why}" for why, n in self.skipped.items()}
        if not self.rows:
            why = "; ".join(counts.values()) or "it lists none"
            raise self.source.error(f"no usable GFXBench result: {why}. Run the tests again")
        if FAILED in counts:
            self.notes.append(warning("failed-tests", f"{counts[FAILED]} and were skipped"))
        if NOT_A_TEST in counts:
            self.notes.append(note("not-tests", f"{counts[NOT_A_TEST]}, and were skipped."))
        names = dict.fromkeys(name for row in self.rows for name in row)
        schema = {name: SHEET.get(name, pl.String()) for name in names}
        table = conform(pl.DataFrame(self.rows, schema, strict=False), SHEET)
        return Parsed("sheet", self.format, table, tuple(dict.fromkeys(self.notes)))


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
    results = Results(source, TYPED)
    for entry in _entries(source.lines()):
        test, scored = canonical_test(entry.name), SCORE.search(entry.score)
        if scored and not entry.name:
            problem = "a score with no test's name. Put one before it, such as Manhattan Offscreen"
            raise source.error(problem, entry.line)
        if test is None:
            if scored:
                results.skip(NOT_A_TEST)
                text = f"line {entry.line}: {shown(entry.name)} is no known test"
                results.notes.append(warning("unknown-test", text))
        elif not scored:
            results.skip(FAILED)
        else:
            try:
                score = typed_score(entry.score.strip(), TESTS[test])
            except ValueError as error:
                raise source.error(str(error), entry.line) from None
            results.add(test, score, line=entry.line, device=entry.device)
    return results.parsed()


FORMATS = (Format(TYPED, _recognises, _read),)
