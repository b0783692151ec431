"""GFXBench results as programs write them: the app's JSON for each test, or the folder of those,
Kishonti's toplist, and Workload Automation's results.csv."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import polars as pl

from framecast.models.errors import InputError
from framecast.models.gfxbench import TESTS, Benchmark, canonical_test
from framecast.models.notes import warning
from framecast.parsers.gfxbench.scores import FAILED, NOT_A_TEST, Results, Score, gpu_name
from framecast.parsers.io.delimited import Header, Table, key, read_table, table_format
from framecast.parsers.io.source import Format, Parsed, Source
from framecast.parsers.sheet import label_name

JSON, TOPLIST, AUTOMATION = "GFXBench result JSON", "GFXBench toplist", "Workload Automation"
_MEDIAN_FPS = "median result (fps)"
_TOPLIST_COLUMNS = ("test name", "hardware name", _MEDIAN_FPS)
_AUTOMATION_COLUMNS = ("workload", "metric", "value")
_SIZE = re.compile(r"([1-9]\d{0,4})\s*[x\u00d7]\s*([1-9]\d{0,4})", re.IGNORECASE)
# Digits before a unit, as in `8123.4 MTexels/s`.
_FILL_RATE = r"(?i)^([\d.,' ]*\d)\s*mtexel"
# The app writes results/<timestamp>/<test_id>.json; any of those folders, or their parent, will do.
_PATTERNS = ("*.json", "*/*.json", "results/*/*.json")
# Settings that change what is drawn, each with the least value that turns it on.
_SETTINGS = {"single_frame": 0, "start_animation_time": 1, "max_rendered_frames": 1, "fsaa": 2}
_MOST = sys.float_info.max
# A shorter play time leaves out the end of the scene.
_WHOLE_SCENE = 0.9


def _is_result(source: Source) -> bool:
    text = source.head_text
    return text.lstrip().startswith(("{", "[")) and '"results"' in text and '"test_id"' in text


def _files(folder: Source) -> Iterator[Source]:
    found = (path for each in _PATTERNS for path in Path(folder.name).glob(f"{each}*"))
    for path in sorted({*found}):
        if path.is_file() and path.name.endswith((".json", ".json.gz")):
            yield Source(path, folder.limits, encoding=folder.encoding)


def _is_json(source: Source) -> bool:
    return any(map(_is_result, _files(source))) if source.is_folder else _is_result(source)


def _read_json(source: Source) -> Parsed:
    results = Results(source, JSON)
    for file in _files(source) if source.is_folder else [source]:
        try:
            if not _is_result(file):
                raise file.error("no GFXBench result")
            for document in _objects(file.json):
                for result in _objects(document.get("results")):
                    _add(results, result, _clock_mhz(document))
        except InputError as error:
            if file is source:
                raise
            results.notes.append(warning("skipped-file", f"skipped {error}"))
    return results.parsed()


def _add(results: Results, result: dict[str, Any], gpu_mhz: float | None) -> None:
    # A failed run can keep a positive score.
    if _text(result.get("status")).upper() != "OK":
        results.skip(FAILED)
        return
    name, unit = _text(result.get("test_id")), _text(result.get("unit")).lower()
    is_fill = unit.startswith("mtexel")
    # Battery and quality tests score in minutes and in mB PSNR.
    test_id = canonical_test(name) or (name if is_fill or unit == "frames" else None)
    if not test_id:
        results.skip(NOT_A_TEST)
        return
    details = next(_objects(result.get("gfx_result")), {})
    width, height = (_positive(details.get(f"surface_{side}")) for side in ("width", "height"))
    described = next(_objects(result.get("desc")), {})
    config = next(_objects(described.get("raw_config")), {})
    fps = _positive(details.get("fps"))
    results.add(
        test_id,
        Score(None, _positive(result.get("score"))) if is_fill else Score(fps),
        line=None,
        device=gpu_name(_text(details.get("renderer"))),
        size=(width, height) if width and height else None,
        gpu_mhz=gpu_mhz,
        variant=_variant(config, TESTS.get(test_id)),
        fps_limit=_positive(config.get("fps_limit")),
    )


def _variant(config: dict[str, Any], test: Benchmark | None) -> str:
    """The settings with which the run drew other frames than the standard test does."""
    changed = {
        name: value
        for name, least in _SETTINGS.items()
        if isinstance(value := config.get(name), int | float) and least <= value < _MOST
    }
    play_ms = _positive(config.get("play_time"))
    if test and play_ms and not changed and play_ms < test.seconds * 1000 * _WHOLE_SCENE:
        changed["play_time"] = play_ms
    return ", ".join(f"{name} {value:g}" for name, value in changed.items())


def _clock_mhz(document: dict[str, Any]) -> float | None:
    """The run's usual clock. A sheet row has room for one."""
    readings = [
        mhz
        for chart in _objects(document.get("charts"))
        if _text(chart.get("chart_id")).lower() == "performance"
        for series in _objects(chart.get("values"))
        if _text(series.get("name")).upper() == "GPU" and isinstance(series.get("values"), list)
        for value in series["values"]
        if (mhz := _positive(value))
    ]
    return median(readings) if readings else None


def _objects(value: object) -> Iterator[dict[str, Any]]:
    """Of a list, or the one that `value` is."""
    return (each for each in (value if type(value) is list else [value]) if type(each) is dict)


def _text(value: object) -> str:
    # JSON can spell half of a surrogate pair, which no table can hold.
    return value.encode(errors="replace").decode().strip() if isinstance(value, str) else ""


def _positive(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 < value < _MOST else None


def _read_toplist(source: Source, header: Header) -> Parsed:
    table = read_table(source, header, _TOPLIST_COLUMNS)
    results = Results(source, TOPLIST, notes=list(table.warnings))
    tests = _tests(table.text("test name"))
    failed = table.text("best result (formatted)").str.contains("(?i)^failed").fill_null(False)
    results.skip(NOT_A_TEST, tests.null_count())
    results.skip(FAILED, int((failed & tests.is_not_null()).sum()))
    usable = tests.is_not_null() & ~failed
    table, tests = table.filter(usable), tests.filter(usable)
    formatted = table.text("median result (formatted)").str.extract(_FILL_RATE)
    fill = table.text("median result").fill_null(formatted)
    is_fill = tests.is_in([test.id for test in TESTS.values() if test.is_fill])
    numbers = table.numbers([_MEDIAN_FPS, fill.set(~is_fill, None)])
    texts = map(table.text, ("hardware name", "device name", "screen size"))
    for line, test, fps, mtexels, gpu, phone, screen in zip(
        table.lines, tests, *numbers, *texts, strict=True
    ):
        size = None if TESTS[test].offscreen else _SIZE.match(screen or "")
        results.add(
            test,
            Score(fps, mtexels),
            line=line,
            device=gpu_name(gpu) or phone,
            size=(int(size[1]), int(size[2])) if size else None,
            labels={"phone": phone},
        )
    return results.parsed()


def _read_automation(source: Source, header: Header) -> Parsed:
    table = read_table(source, header, _AUTOMATION_COLUMNS)
    results = Results(source, AUTOMATION, notes=list(table.warnings))
    tests = _tests(table.text("metric"))
    # `workload` is the job's label, which may be anything. So the metric's name and unit decide.
    is_named = table.text("workload").str.contains("(?i)gfxbench")
    is_score = table.text("units").str.contains("(?i)^(?:fps|frames|mtexel)")
    usable = (tests.is_not_null() & (is_named | is_score)).fill_null(False)
    results.skip(NOT_A_TEST, int((~usable).sum()))
    table, tests = table.filter(usable), tests.filter(usable)
    (values,) = table.numbers(["value"])
    labels = _classifiers(table)
    jobs = table.text("workload")
    if not jobs.str.contains("(?i)^gfxbench(?:-corporate)?$").all():
        labels[label_name("job", labels)] = jobs
    units, devices = table.text("units").fill_null("").str.to_lowercase(), table.text("device")
    for row, (test, value, unit) in enumerate(zip(tests, values, units, strict=True)):
        if unit == "frames" and value:
            value /= TESTS[test].seconds
        results.add(
            test,
            Score(None, value) if "texel" in unit else Score(value),
            line=table.lines[row],
            device=devices[row],
            labels={name: column[row] for name, column in labels.items()},
        )
    return results.parsed()


def _tests(names: pl.Series) -> pl.Series:
    return pl.Series([name and canonical_test(name) for name in names], dtype=pl.String)


def _classifiers(table: Table) -> dict[str, pl.Series]:
    used = {key(name) for name in (*_AUTOMATION_COLUMNS, "units", "device", "")}
    labels: dict[str, pl.Series] = {}
    for index, name in sorted(enumerate(table.header.names), key=lambda item: key(item[1])):
        if key(name) not in used:
            own = key(name) if key(name) in ("id", "iteration") else name
            labels[label_name(own, labels)] = table.text(index)
    return labels


def _is_automation(header: Header) -> bool:
    return sum(map(header.has, (*_AUTOMATION_COLUMNS, "iteration", "units"))) >= 4


FORMATS = (
    Format(JSON, _is_json, _read_json),
    table_format(TOPLIST, lambda h: sum(map(h.has, _TOPLIST_COLUMNS)) >= 2, _read_toplist),
    table_format(AUTOMATION, _is_automation, _read_automation),
)
