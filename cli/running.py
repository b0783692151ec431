"""Calls a command's function with what was typed, sends its result out, and sets the exit code."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from framecast.api.commands import Command, Option
from framecast.api.formats import format_of
from framecast.api.options import several
from framecast.cli import exits
from framecast.cli.output import emit, emit_each
from framecast.models.compare.outcomes import EXIT_CODES, FAIL, MISSING, UNDECIDED, UNSETTLED, shown
from framecast.models.errors import InputError
from framecast.models.inputs import note_input
from framecast.reports.report import Case, Report

# More cases than this are only counted.
_MOST_NAMED = 10


def run(command: Command, given: dict[Option, Any]) -> None:
    _check_files(given)
    arguments = [word for each in given if each.is_argument for word in several(given[each])]
    options = {each.name: value for each, value in given.items() if not each.is_argument}
    format_, output = options.pop("format", None), options.pop("output", "-")
    if command.name == "fleet":
        from framecast.cli.fleet import fleet

        return fleet(arguments[0], Path(output), format_ or "table", options)
    if command.name == "record":
        from framecast.cli.record import record

        return record(next(iter(arguments), None), Path(output), format_ or "table", options)
    path = None if output == "-" else Path(output)
    if options.pop("follow", False):
        from framecast.api.analyze import stream

        if path:
            raise InputError("--follow prints as it goes, and takes no -o")
        options = {name: value for name, value in options.items() if name not in ("join", "top")}
        return emit_each(stream(*arguments, **options), format_ or "table")
    if command.name == "devices" and arguments:  # a name with spaces, typed without quotes
        arguments = [" ".join(arguments)]
    if command.name == "calibrate" and path and _is_calibration(path, format_):
        options["output"], path = path, None
    return _report(command, arguments, options, format_, path)


def _report(
    command: Command,
    arguments: list[str],
    options: dict[str, Any],
    format_: str | None,
    path: Path | None,
) -> None:
    format_ = format_ or (format_of(path) if path else "table")
    fail_on = options.pop("fail_on", None)
    if fail_on and not options.keys() & {"budget", "max_regression"}:
        raise InputError("--fail-on needs a gate. Give --max-regression PCT")
    result = command.run(*arguments, **options)
    cases = command.reports.gate_cases(result) if command.gate else []
    cases = [replace(c, verdict=FAIL) if shown(c.verdict) == fail_on else c for c in cases]

    def build(result: Any) -> Report:
        """A gate's JUnit has the cases that set its exit code."""
        report: Report = command.reports.build(result)
        return replace(report, cases=cases) if fail_on else report

    emit(result, build, format_, path)
    _conclude(cases)


def _conclude(cases: list[Case]) -> None:
    """Names each case that did not pass. A failure wins."""
    kinds = {UNDECIDED: "warning", UNSETTLED: "undecided", MISSING: "missing", FAIL: "failed"}
    code = 0
    for verdict, kind in kinds.items():
        messages = list(dict.fromkeys(case.message for case in cases if case.verdict == verdict))
        if len(messages) > _MOST_NAMED:
            messages[_MOST_NAMED:] = [f"and {len(messages) - _MOST_NAMED} more"]
        for message in messages:
            exits.say(kind, message)
            code = EXIT_CODES[verdict]
    if code:
        raise SystemExit(code)


def _is_calibration(path: Path, format_: str | None) -> bool:
    return path.suffix.lower() == ".toml" or not (path.suffix or format_)


def _check_files(given: dict[Option, Any]) -> None:
    """No output may take the name of an input, or of another output."""
    for name in (name for each in given if each.takes == "input" for name in several(given[each])):
        note_input(name)
    flags: dict[Path, str] = {}
    for option in (each for each in given if each.takes == "output"):
        flag = option.flags[0]
        if (other := flags.setdefault(Path(given[option]).resolve(), flag)) != flag:
            raise InputError(
                f"{given[option]} is given to both {other} and {flag}. Choose two names"
            )
