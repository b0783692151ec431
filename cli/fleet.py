"""What `fleet` shows while it runs, and how it ends."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from framecast.cli import exits
from framecast.cli.output import emit
from framecast.fleet import running
from framecast.reports.fleet import build, work_done
from framecast.reports.writers.table import console


def fleet(source: str, output: Path, format_: str, options: dict[str, Any]) -> None:
    with _progress_bar() as bar:
        running.progress.set(bar)
        done = running.run(source, output, **options)
    if format_ != "table":
        exits.say("fleet", work_done(done))
    # Failed files are said last, with the exit code.
    failed = [each for each in done.notes if each.code == running.FILES_FAILED]
    emit(replace(done, notes=[each for each in done.notes if each not in failed]), build, format_)
    for each in failed:
        exits.fail(exits.PARTLY_FAILED, each.text)


@contextmanager
def _progress_bar() -> Iterator[running.Progress]:
    """Shown on a terminal only, from the first file to read, and cleared at the end."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress

    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("files, {task.fields[rate]:.0f} a second,"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=console(sys.stderr),
        transient=True,
        redirect_stdout=False,
    )
    with ExitStack() as stack:

        def show(done: int, total: int) -> None:
            if not bar.tasks:
                bar.add_task("", total=total, rate=0)
                stack.enter_context(bar)
            task = bar.tasks[0]
            bar.update(task.id, completed=done, total=total, rate=task.speed or 0)

        yield show
