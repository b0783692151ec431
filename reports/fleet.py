"""The report of `fleet`. Its parts on predictions load the estimator, so they are imported late."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from msgspec.structs import replace

from framecast.api.fleet import FleetRun
from framecast.models.compare.outcomes import MISSING
from framecast.models.devices.catalogue import Catalogue
from framecast.models.findings.fleet import (
    commonest,
    failed_files,
    judged_runs,
    mean_errors_pct,
    overview,
)
from framecast.models.findings.slow_phones import FEWEST_PHONES
from framecast.models.predict.targets import Targets
from framecast.models.verdict import MISSES, SMOOTH, UNEVEN
from framecast.parsers import fleet_output as outputs
from framecast.parsers.fleet_output import FleetOutput
from framecast.reports.charts import BLUE, ORANGE, RED, Bars, Mark
from framecast.reports.formatting import label, percent
from framecast.reports.report import (
    MOST_ROWS,
    Case,
    Chart,
    Columns,
    Details,
    Headline,
    Notes,
    Paragraph,
    Part,
    Report,
    Table,
    section,
)
from framecast.reports.verdict import GATE_WORDS

_MESSAGES = 5
_VERDICTS = {MISSES: "missed it", UNEVEN: "ran unevenly", SMOOTH: "ran smoothly"}


def build(done: FleetRun) -> Report:
    """The report of a run, which also says what work it did and where the tables are."""
    report = of_output(done.output, done.catalogue, done.target_fps)
    work = f"{work_done(done)} " if done.read or done.reused else ""
    headline, *parts = report.parts
    return replace(
        report, parts=[headline, Paragraph(f"{work}The tables are in {done.folder}."), *parts]
    )


def of_output(output: FleetOutput, catalogue: Catalogue, target_fps: float | None) -> Report:
    """What the tables alone say, so that it is the same whichever files were read this time."""
    judged = judged_runs(output.runs)
    parts: list[Part] = [Headline(_headline(output, judged)), Details(partial(_failures, output))]
    parts += _missed_most(judged)
    if output.errors is not None and output.errors.height:
        from framecast.reports.fleet_predictions import error_parts

        parts += [
            Details(partial(_overview, output.runs)),
            *error_parts(output.errors, catalogue),
        ]
    else:
        parts += _overview(output.runs)
    targets = Targets(target_fps=target_fps)
    if output.predictions is not None and output.predictions.height:
        from framecast.reports.fleet_predictions import prediction_parts

        parts += prediction_parts(output.predictions, targets)
    if output.runs.height:
        parts += _slow(output.slow)
    parts += [
        _messages(output, outputs.FAILURE, "Failures", outputs.FAILURES_FILE),
        _messages(output, outputs.WARNING, "Warnings", outputs.MESSAGES_FILE),
        _messages(output, outputs.NOTE, "Notes", outputs.MESSAGES_FILE),
    ]
    cases = _cases(output, judged, targets) if target_fps or judged.height else None
    return Report("fleet", parts, cases=cases, rest="The output folder")


def work_done(done: FleetRun) -> str:
    return f"Read {_count(done.read, 'file')} and reused {done.reused:,}."


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _headline(output: FleetOutput, judged: pl.DataFrame) -> str:
    runs, failed = output.runs, failed_files(output.messages)
    said = f"Analyzed {_count(runs['parent'].null_count(), 'run')}"
    if files := runs["file"].drop_nulls().n_unique():
        said += f" from {_count(files, 'file')}"
    if devices := runs["device"].drop_nulls().n_unique():
        said += f" on {_count(devices, 'device')}"
    fates = [
        _count(files, "file")
        + (f" {'was' if files == 1 else 'were'} read but not {step}" if step else " failed")
        for step, files in failed.items()
    ]
    said += f"; {', and '.join(fates) or 'none failed'}."
    if judged.height:
        counts = dict(judged["verdict"].value_counts().iter_rows())
        listed = [
            f"{counts[word]:,} {words}" for word, words in _VERDICTS.items() if word in counts
        ]
        said += f" Of {_count(judged.height, 'run')} with a target, {', '.join(listed)}."
    if output.errors is not None and output.errors.height:
        means = mean_errors_pct(output.errors)
        said += "".join(f" Mean error of {of}: {percent(pct)}." for of, pct in means.items())
    if output.slow is not None and output.slow.height:
        slow = _count(output.slow.height, _slow_noun(output.slow))
        said += f" {slow} {'is' if output.slow.height == 1 else 'are'} unusually slow."
    return said


def _cases(output: FleetOutput, judged: pl.DataFrame, targets: Targets) -> Iterator[Case]:
    for file, reason in output.failures.select("file", "reason").iter_rows():
        yield Case("files", file, MISSING, reason)
    for row in judged.iter_rows(named=True):
        said = f"{row['verdict']} at a target of {row['target_fps']:g} FPS"
        yield Case("runs", row["file"], GATE_WORDS[row["verdict"]], said)
    if output.predictions is not None and targets.target_fps:
        from framecast.reports.fleet_predictions import prediction_cases

        yield from prediction_cases(output.predictions, targets)


def _failures(output: FleetOutput) -> Iterator[Table]:
    if output.failures.height:
        yield section("Files that failed", output.failures, {"File": "file", "Reason": "reason"}, 2)


def _missed_most(judged: pl.DataFrame) -> Iterator[Chart]:
    if (table := judged.filter(pl.col("verdict") != SMOOTH)).is_empty():
        return
    name = "file" if table["file"].n_unique() > 1 else "workload"
    columns: Columns = {
        name.capitalize(): name,
        **({"Device": "device"} if table["device"].n_unique() > 1 else {}),
        "Verdict": "verdict",
        **{"Target": "target_fps", "Mean FPS": "fps_mean", "Missed": "missed_pct"},
        **({"Stale": "stale_pct"} if table["stale_pct"].is_not_null().any() else {}),
    }
    marks = [
        Mark(row[name], row["missed_pct"], colour=RED if row["verdict"] == MISSES else ORANGE)
        for row in table.head(MOST_ROWS).iter_rows(named=True)
    ]
    listed = section("The runs that missed most", table, columns, 2 + ("Device" in columns))
    yield Chart(listed.title, Bars(marks, "time below the target", percent=True), listed)


def _overview(runs: pl.DataFrame) -> Iterator[Part]:
    if runs.is_empty():
        return
    table = overview(runs)
    names = ["device", "workload", *["scope"] * (table["scope"].drop_nulls().n_unique() > 1)]
    columns = {name.capitalize(): name for name in (*names, "runs")}
    columns |= {"FPS": "fps", "GPU ms": "time_ms"}
    counts = {"GPU-bound": "gpu_bound", "Throttled": "throttled"}
    columns |= {header: name for header, name in counts.items() if table[name].sum()}
    numbers = section("The median run, the lowest frame rate first", table, columns, len(names))
    # Where a cap holds every run, the frame rates are all alike and only the times differ.
    capped = table["time_ms"].is_not_null().all() and not table["gpu_bound"].sum()
    choices = ["time_ms"] if capped else ["fps", "time_ms"]
    quantity = next((name for name in choices if table[name].is_not_null().any()), None)
    if quantity is None:
        yield numbers
        return
    varied = [name for name in names if table[name].n_unique() > 1] or names
    marks = [
        Mark(
            ", ".join(filter(None, map(row.get, varied))),
            row[quantity],
            colour=RED if row["throttled"] else BLUE,
        )
        for row in table.head(MOST_ROWS).iter_rows(named=True)
    ]
    caption = "Red marks a throttled run among them." if "Throttled" in columns else ""
    yield Chart(numbers.title, Bars(marks, label(quantity)), numbers, caption)


def _slow_noun(slow: pl.DataFrame) -> str:
    """Where nothing names the phone, a slow run may as well be a slow build."""
    return "run" if slow["named_by"][0] == "file" else "phone"


def _slow(slow: pl.DataFrame | None) -> Iterator[Part]:
    if slow is None or slow.is_empty():
        yield Paragraph(
            f"Phones were not compared: that takes {FEWEST_PHONES} of one model on the same work."
            if slow is None
            else "No phone runs clearly slower than the others of its model."
        )
        return
    noun = _slow_noun(slow).capitalize()
    columns: Columns = {
        **{"Device": "device", noun: "phone", "Judged by": "quantity"},
        "Frame time": lambda row: percent(row["slower_pct"], signed=True),
        **{"Comparisons": "comparisons", "Among": "phones"},
    }
    table = section(f"{noun}s slower than others of their model", slow, columns, left=3)
    marks = [Mark(row["phone"], row["slower_pct"], colour=RED) for row in slow.to_dicts()]
    yield Chart(table.title, Bars(marks, "longer frame time", percent=True), table)
    if noun == "Run":
        yield Paragraph("No label names the phone, so the cause may be the build. See --phone.")


def _messages(output: FleetOutput, level: str, title: str, file: str) -> Notes:
    kinds = commonest(output.messages.filter(level=level))
    return Notes(kinds, f"{title} (all are in {file})", brief=_MESSAGES)
