"""The report of `fleet`. Its parts on predictions load the estimator, so they are imported late."""

from collections.abc import Iterator

import polars as pl
from msgspec.structs import replace

from framecast.api.fleet import FleetRun
from framecast.models.compare.outcomes import MISSING
from framecast.models.devices.catalogue import Catalogue
from framecast.models.findings import fleet as findings
from framecast.models.findings.slow_phones import FEWEST_PHONES
from framecast.models.predict.targets import Targets
from framecast.models.text import counted
from framecast.models.verdict import MISSES
from framecast.parsers import fleet_output as outputs
from framecast.parsers.fleet_output import FleetOutput
from framecast.reports import verdict
from framecast.reports.charts import Marks
from framecast.reports.columns import Columns, Table, section, titled
from framecast.reports.fleet_runs import JudgedRuns
from framecast.reports.formatting import percent, signed
from framecast.reports.report import Case, Details, Headline, Notes, Paragraph, Part, Report

_MESSAGES = 5
# What follows a reason's first sentence is advice for the command line.
_FAILURES: Columns = {"File": "file", "Reason": (lambda text: text.partition(". ")[0], "reason")}


def build(done: FleetRun) -> Report:
    """The report of a run, which also says what work it did and where the tables are."""
    work = f"{work_done(done)} " if done.read or done.reused else ""
    runs = JudgedRuns(done.output.tables, done.folder)
    report = of_output(done.output, runs, done.catalogue, done.target_fps)
    headline, *parts = report.parts
    where = Paragraph(f"{work}The tables are in {done.folder}.")
    return replace(report, parts=[headline, where, *parts])


def of_output(
    output: FleetOutput, runs: JudgedRuns, catalogue: Catalogue, target_fps: float | None
) -> Report:
    """What the tables alone say, so that it is the same whichever files were read this time."""
    judged, targets = runs.rows, Targets(target_fps=target_fps)
    parts: list[Part] = [
        Headline(_headline(output, judged), verdict=next(iter(judged["verdict"]), None)),
        Details([Table(output.failures, _FAILURES, "Files that failed")]),
        Details(runs.overview()),
        runs.missed_most(),
    ]
    medians = _medians(output.runs, runs.labels)
    if output.errors is not None and output.errors.height:
        from framecast.reports.fleet_predictions import error_parts

        parts += [Details([medians]), *error_parts(output.errors, catalogue)]
    else:
        parts.append(medians)
    if output.predictions is not None and output.predictions.height:
        from framecast.reports.fleet_predictions import prediction_parts

        parts += prediction_parts(output.predictions, targets)
    if output.runs.height:
        parts += _slow(output.slow)
    for level in (outputs.FAILURE, outputs.WARNING, outputs.NOTE):
        file = outputs.FAILURES_FILE if level == outputs.FAILURE else outputs.MESSAGES_FILE
        kinds = findings.commonest(output.messages.filter(level=level))
        parts.append(Notes(kinds, f"{level.capitalize()}s (all are in {file})", _MESSAGES))
    parts.append(Details(runs.timelines()))
    cases = _cases(output, judged, targets) if target_fps or judged.height else None
    return Report("fleet", parts, cases=cases, rest="The output folder")


def work_done(done: FleetRun) -> str:
    return f"Read {counted(done.read, 'file')} and reused {done.reused:,}."


def _headline(output: FleetOutput, judged: pl.DataFrame) -> str:
    runs, said = output.runs, ""
    if judged.height:
        missed = judged["verdict"].eq(MISSES).sum()
        said = f"{missed:,} of {counted(judged.height, 'run')} missed the target"
        others = verdict.tally(judged["verdict"].filter(judged["verdict"] != MISSES))
        said += f"; {others}. " if others else ". "
    said += f"Analyzed {counted(runs['parent'].null_count(), 'run')}"
    for word, noun in (("from", "file"), ("on", "device")):
        if count := runs[noun].drop_nulls().n_unique():
            said += f" {word} {counted(count, noun)}"
    for step, files in findings.failed_files(output.messages).items():
        fate = f"{'was' if files == 1 else 'were'} read but not {step}" if step else "failed"
        said += f"; {counted(files, 'file')} {fate}"
    said += "."
    if output.errors is not None and output.errors.height:
        means = findings.mean_errors_pct(output.errors)
        said += "".join(f" Mean error of {of}: {percent(pct)}." for of, pct in means.items())
    if output.slow is not None and output.slow.height:
        slow = counted(output.slow.height, _slow_noun(output.slow))
        said += f" {slow} {'is' if output.slow.height == 1 else 'are'} unusually slow."
    return said


def _cases(output: FleetOutput, judged: pl.DataFrame, targets: Targets) -> Iterator[Case]:
    for file, reason in output.failures.select("file", "reason").iter_rows():
        yield Case("files", file, MISSING, reason)
    for row in judged.iter_rows(named=True):
        said = f"{row['verdict']} at a target of {row['target_fps']:g} FPS"
        yield Case("runs", row["file"], verdict.GATE_WORDS[row["verdict"]], said)
    if output.predictions is not None and targets.target_fps:
        from framecast.reports import predict

        yield from predict.cases(predict.by_target(output.predictions), targets)


def _medians(runs: pl.DataFrame, labels: list[str]) -> Table:
    table = findings.overview(runs, labels)
    names = ["device", "workload", *labels]
    if table["scope"].drop_nulls().n_unique() > 1:
        names.append("scope")
    counts = {"GPU-bound": "gpu_bound_runs", "Throttled": "throttled_runs"}
    columns = {
        **titled(*names),
        **{"Runs ": "run_count", "FPS": "fps", "GPU ms": "time_ms"},
        **{header: name for header, name in counts.items() if table[name].sum()},
    }
    return section("The median run, the lowest frame rate first", table, columns)


def _slow_noun(slow: pl.DataFrame) -> str:
    """Where nothing names the phone, a slow run may as well be a slow build."""
    return "run" if slow["named_by"][0] == "file" else "phone"


def _slow(slow: pl.DataFrame | None) -> Iterator[Part]:
    if slow is None:
        needs = f"{FEWEST_PHONES} of one model on the same work"
        yield Paragraph(f"Phones were not compared: that takes {needs}.")
    elif slow.is_empty():
        yield Paragraph("No phone runs clearly slower than the others of its model.")
    else:
        noun = _slow_noun(slow).capitalize()
        columns: Columns = {
            **{"Device": "device", noun: "phone", "Judged by": "quantity"},
            "Frame time": (signed, "slower_pct"),
            **{"Comparisons": "comparisons", "Among": "phones"},
        }
        chart = Marks("longer frame time, %", "phone", "slower_pct")
        yield section(f"{noun}s slower than others of their model", slow, columns, chart)
        if noun == "Run":
            yield Paragraph("No label names the phone, so the cause may be the build. See --phone.")
