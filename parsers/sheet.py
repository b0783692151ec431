"""Run sheets: a row for each run, typed by a person or written by `convert`."""

import csv
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import polars as pl

from framecast.models.errors import InputError
from framecast.models.gfxbench import TESTS, canonical_test
from framecast.models.notes import Note, warning
from framecast.models.schemas import DEVICE_LOADS, LOADS, SHEET, conform
from framecast.models.units import FPS, PERIOD_S, PIXELS, SPANS
from framecast.models.verdict import CPU, GPU
from framecast.parsers import format_data
from framecast.parsers.gfxbench.scores import FILL_LABEL, SCORE, typed_score
from framecast.parsers.io.cells import left_out
from framecast.parsers.io.columns import one_spelling
from framecast.parsers.io.delimited import Header, Table, key, read_table, table_format
from framecast.parsers.io.numbers import MISSING, settled, shown
from framecast.parsers.io.source import Parsed, Source

NAME = "run sheet"
REQUIRED = ("workload", "device")
ROLES = ("known", "check")
_TEXTS = tuple(name for name, dtype in SHEET.items() if dtype == pl.String)
_NUMBERS = tuple(name for name, dtype in SHEET.items() if dtype == pl.Float64)
_FRACTIONS = (*LOADS, *DEVICE_LOADS)
_MAY_BE_ZERO = ("start_s", "fps_cap", *_FRACTIONS)
# Release 0.1 took these columns as labels, so its sheets may hold anything in them.
_ONCE_LABELS = ("cpu_mhz", *DEVICE_LOADS, "cpu_ms", "target_fps")
_KEYS = {key(name): name for name in (*_TEXTS, *_NUMBERS)}
# The units that a person may type after a number, each with its factor to the column's own.
_UNITS = {
    name: {unit.lower(): span.factor(unit) for unit in span.ladder}
    for name, span in (SPANS | dict.fromkeys(("start_s", "end_s"), PERIOD_S)).items()
}
_UNITS |= {"fps_cap": {"fps": 1.0, "hz": 1.0}, "width": {"px": 1.0}, "height": {"px": 1.0}}
_UNITS |= {name: {"%": 0.01} for name in _FRACTIONS}
_SPANS = SPANS | {"fps": FPS, "fps_cap": FPS, "width": PIXELS, "height": PIXELS}
_NOTHING = ("-", "n/a", "#n/a", "nan")
_LAST_LINE = 2**53
# Similarity from which a label's name looks like a slip for a column that the sheet lacks.
_NEAR_MISS = 0.8


def is_header(header: Header) -> bool:
    # With one required column missing it is still a sheet, so that the message can name it.
    return any(map(header.has, REQUIRED)) and len(_KEYS.keys() & header.keys) >= 2


def is_converted(header: Header) -> bool:
    return header.has(*SHEET.keys() - {*_ONCE_LABELS, "limited_by", "scene"})


def _read(source: Source, header: Header) -> Parsed:
    source.check_rows(source.limits.list_rows, "a run sheet")
    table = read_table(source, header, REQUIRED)
    if source.frame is None and table.text(0).str.starts_with("#").any():
        table = _without_comments(table, source)
    return sheet_of(table)


def sheet_of(table: Table) -> Parsed:
    converted = is_converted(table.header)
    warnings = list(table.warnings)
    if not converted:
        warnings += _near_misses(table)
    texts = {name: _tidy(table.text(name)) for name in _TEXTS}
    # A file named `-` would be standard input.
    for name in ("file", "process", "role"):
        texts[name] = texts[name].set(texts[name].str.to_lowercase().is_in(_NOTHING), None)
    # GFXBench results may name no device, and their converted table must read again.
    for name in ("workload",) if converted else REQUIRED:
        table.filled(texts[name].alias(name))
    repeats = (texts[name] == table.text(name).name for name in REQUIRED)
    problem = "the header goes on in this row. Give each column's name in one row"
    table.refuse(pl.select(pl.all_horizontal(repeats)).to_series(), problem)
    texts |= {name: one_spelling(texts[name]) for name in REQUIRED}
    texts["role"] = texts["role"].str.to_lowercase()
    _refuse_cell(table, "role", ~texts["role"].is_in(ROLES), "Write known or check")
    typed_fps, fill = _typed_scores(table, texts["workload"], warnings)
    cells = {name: table.text(name).alias(name) for name in _NUMBERS if name not in _ONCE_LABELS}
    cells["fps"] = cells["fps"].set(typed_fps.is_not_null() | fill.is_not_null(), None)
    numbers = _numbers(table, cells)
    _refuse_cell(table, "end_s", numbers["end_s"] <= numbers["start_s"], "It must follow start_s")
    numbers["fps"] = numbers["fps"].fill_null(typed_fps)
    labels = _labels(table, converted)
    for name in filter(table.header.has, _ONCE_LABELS):
        try:
            numbers |= _numbers(table, {name: table.text(name).alias(name)})
        except InputError as error:
            labels[label_name(name, labels)] = _tidy(table.text(name))
            warnings.append(warning("only-a-label", f"{name} is only a label, because of {error}"))
    limits = texts["limited_by"] = texts["limited_by"].str.to_lowercase()
    if not limits.is_in([GPU, CPU, *_NOTHING]).all():
        labels[label_name("limited_by", labels)] = _tidy(table.text("limited_by"))
        warnings.append(warning("only-a-label", "limited_by counts only where it is gpu or cpu"))
    texts["limited_by"] = limits.set(~limits.is_in([GPU, CPU]).fill_null(False), None)
    warnings += _doubtful_percents(table, numbers)
    if fill.is_not_null().any():
        labels[FILL_LABEL] = fill.fill_null(labels.get(FILL_LABEL, fill))
    columns = {"line": _lines(table) if converted else table.lines, **texts, **numbers, **labels}
    return Parsed("sheet", NAME, conform(pl.DataFrame(columns), SHEET), tuple(warnings))


def _figures_and_prose(table: Table) -> tuple[pl.Series, pl.Series]:
    """Which rows have a figure, and which have words where a run has none."""
    names = [name for name in _NUMBERS if name not in _ONCE_LABELS]
    cells = [_number_and_factor(table, name, table.text(name))[0].alias(name) for name in names]
    texts = pl.DataFrame(cells).select(pl.all().str.to_lowercase())
    is_figure = pl.all().str.contains(r"^[\d.,' ]+(?:e[-+]?\d+)?$|^\d.*(?:frames|texel)")
    is_word = ~is_figure & ~pl.all().is_in(MISSING)
    is_prose = texts.select(pl.any_horizontal(is_word)).to_series().fill_null(False)
    is_prose |= ~table.text("role").str.to_lowercase().is_in(ROLES + _NOTHING).fill_null(True)
    is_prose |= table.text("device").is_null() | table.text("workload").is_null()
    return texts.select(pl.any_horizontal(is_figure)).to_series().fill_null(False), is_prose


def _tidy(text: pl.Series) -> pl.Series:
    """A cell that was wrapped in a spreadsheet is still one line."""
    return text.str.replace_all(r"\s*[\t\n\r]\s*", " ")


def _refuse_cell(table: Table, name: str, wrong: pl.Series, advice: str) -> None:
    if wrong.any():
        row = wrong.arg_true()[0]
        raise table.error(row, f"{name} is {shown(table.text(name)[row])}. {advice}")


def _typed_scores(
    table: Table, workloads: pl.Series, warnings: list[Note]
) -> tuple[pl.Series, pl.Series]:
    """The FPS and the fill rate of `fps` cells that were copied from GFXBench's screen."""
    fps: list[float | None] = [None] * len(table)
    fill: list[str | None] = [None] * len(table)
    for row, cell in enumerate(table.text("fps")):
        if not cell or not SCORE.search(cell) or re.search(r"\w", SCORE.sub("", cell)):
            continue
        try:
            score = typed_score(cell, TESTS.get(canonical_test(workloads[row]) or ""))
        except ValueError as error:
            raise table.error(row, f"fps {error}") from None
        fps[row] = score.fps
        fill[row] = f"{score.mtexels_per_s:.10g}" if score.mtexels_per_s else None
        if score.warning:
            warnings.append(warning("doubtful-score", f"line {table.lines[row]}: {score.warning}"))
    return pl.Series(fps, dtype=pl.Float64), pl.Series(fill, dtype=pl.String)


def _numbers(table: Table, cells: dict[str, pl.Series]) -> dict[str, pl.Series]:
    split = {n: _number_and_factor(table, n, cells[n]) for n in filter(table.header.has, cells)}
    bare = [split[name][0] if name in split else column for name, column in cells.items()]
    numbers = dict(zip(cells, table.numbers(bare), strict=True))
    for name, (_, factor) in split.items():
        values = numbers[name]
        numbers[name] = values = (values * factor).round(12).zip_with(factor != 1, values)
        endless = cells[name].str.contains("(?i)inf|∞|e") & values.is_null()
        endless &= cells[name].str.to_lowercase() != "none"
        _refuse_cell(table, name, endless, "Write a finite number, or clear it")
        if name in _FRACTIONS:
            _refuse_cell(table, name, values > 1, "Write a fraction of the peak (0.45), or 45%")
        if name in ("width", "height"):
            _refuse_cell(table, name, values != values.floor(), "Write whole pixels, as in 1920")
        if name in _MAY_BE_ZERO:
            _refuse_cell(table, name, values < 0, "Write a number from 0 up, or clear it")
        else:
            _refuse_cell(table, name, values <= 0, "Write a number above 0, or clear it")
    return numbers


def _number_and_factor(table: Table, name: str, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The cells without their units, and what brings each to its column's unit."""
    units, usual = _UNITS.get(name, {}), 0.01 if _is_in_percent(table, name) else 1.0
    typed = cells.str.replace(r"(?i)sec(?:ond)?s?$", "s").str.replace(r"[µμ]s$", "us")
    unit = typed.str.extract(r"\d\s*([a-zA-Z/%]+)$").str.to_lowercase()
    factor = pl.Series([units.get(each) for each in unit], dtype=pl.Float64)
    bare = typed.str.replace(r"\s*[a-zA-Z/%]+$", "").zip_with(factor.is_not_null(), cells)
    factor = factor.fill_null(usual)
    return settled(bare, _SPANS[name], factor) if name in _SPANS else bare, factor


def _is_in_percent(table: Table, name: str) -> bool:
    return name in _FRACTIONS and "%" in table.text(name).name


def _doubtful_percents(table: Table, numbers: dict[str, pl.Series]) -> list[Note]:
    """Under a header with %, 0.45 is under one percent. If all are, they may be fractions."""
    texts = {name: table.text(name) for name in numbers if _is_in_percent(table, name)}
    bare = {text.name: numbers[n].filter(~text.str.ends_with("%")) for n, text in texts.items()}
    if any((values > 0.01).any() for values in bare.values()):
        return []
    text = "is read as 1% or less. If they are fractions, take the % out of the header"
    return [warning("wrong-unit", f"column {shown(h)} {text}") for h in bare if bare[h].sum()]


def _lines(table: Table) -> pl.Series:
    """The lines of the sheet that was converted; a row added since has its own."""
    (lines,) = table.numbers(["line"])
    wrong = (lines < 1) | (lines > _LAST_LINE) | (lines != lines.floor())
    _refuse_cell(table, "line", wrong, "Write a whole number from 1 up, or clear it")
    return lines.cast(pl.Int64).fill_null(table.lines)


def _labels(table: Table, converted: bool) -> dict[str, pl.Series]:
    labels: dict[str, pl.Series] = {}
    for index, name in enumerate(table.header.names):
        column = table.text(index)
        if key(name) in _KEYS or (converted and key(name) == "line"):
            continue
        if name or column.is_not_null().any():
            labels[label_name(name or f"column_{index + 1}", labels)] = _tidy(column)
    return labels


def label_name(name: str, taken: dict[str, pl.Series]) -> str:
    while name in taken or key(name) in _KEYS or key(name) == "line":
        name += "_label"
    return name


def _without_comments(table: Table, source: Source) -> Table:
    """`#redo, later` is a comment, and `#1 boss,X,40` a run.

    Release 0.1 left out every # row that is shorter than the header, and read the others.
    """
    has_figure, is_prose = _figures_and_prose(table)
    first = table.text(0)
    marked, is_numbered = first.str.starts_with("#"), first.str.contains(r"^#\d")
    texts = "".join(block.text() for block in source.blocks()).split("\n")
    folder = Path(source.name).parent
    lines = table.lines
    cells = (next(csv.reader([texts[n - 1]], delimiter=table.header.separator)) for n in lines)
    is_short = pl.Series(map(len, cells)) < len(table.header.names)
    files = (re.split("[;|]", name or "")[0].replace("\\", "/") for name in table.text("file"))
    # Unlike Path.exists, this takes prose that is too long for a name.
    has_file = pl.Series([bool(n) and os.path.exists(folder / n) for n in files])  # noqa: PTH110
    # A # before a name that other rows have, or before a device, switches a run off.
    is_off = first.str.slice(1).is_in(first.implode()) | (table.header.keys[0] == "device")
    is_comment = is_short & (is_prose | is_off | ~(has_figure | has_file))
    is_comment = (marked & (is_comment | (is_prose & ~is_numbered))).fill_null(False)
    if is_comment.all():
        raise table.error(0, "every row starts with #, like a comment. Add a run")
    is_named = ~is_numbered & (table.header.keys[0] in REQUIRED)
    warnings = left_out("comment-row", lines.filter(is_comment), "starts with # like a comment")
    for line in lines.filter(marked & ~is_comment & is_named)[:1]:
        said = f"line {line} starts with # and is read as a run. To leave it out, delete it"
        warnings.append(warning("comment-row", said))
    return replace(table.filter(~is_comment), warnings=(*table.warnings, *warnings))


def _near_misses(table: Table) -> Iterator[Note]:
    """Labels that look as if they were meant for a column that the sheet lacks."""
    lacking = [n for n in _KEYS.values() if not (table.header.has(n) and table.text(n).count())]
    data = format_data("headers")
    names = data["sheet"] | ({} if "file" in lacking else data["sheet_with_files"])
    statistic = data["words"]["statistic"]
    spelled = {key(name): name for name in lacking if name not in _ONCE_LABELS}
    for label in (name for name in table.header.names if key(name) not in _KEYS):
        named = [
            name
            for name, (words, _) in names.items()
            if re.fullmatch(f"{statistic}(?:{words}){statistic}", key(label))
        ]
        named = named or [spelled[k] for k in get_close_matches(key(label), spelled, 1, _NEAR_MISS)]
        for meant in [name for name in named if name in lacking][:1]:
            _, how = names.get(meant, ("", ""))
            advice = f"If it means {meant}, rename it" + (how and f" and give it {how}")
            yield warning("near-miss-column", f"column {shown(label)} is only a label. {advice}")


FORMATS = (table_format(NAME, is_header, _read),)
