"""Makes the command line from the table of commands, and turns errors into exit codes."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from framecast.api.commands import COMMANDS
from framecast.cli import exits
from framecast.cli.options import callback
from framecast.cli.wildcards import expanded
from framecast.models.errors import InputError
from framecast.models.inputs import watch_inputs


class _PlainHelp:
    """Typer's help names the Python type of whatever has no metavar, as in `<bool>`."""

    def get_params(self, ctx: Any) -> list[Any]:
        params: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for param in params:
            vars(param)["display_type"] = lambda ctx: ""
        return params


class _Command(_PlainHelp, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if sys.platform == "win32":
            args = list(expanded(args, COMMANDS[str(self.name)]))
        return super().parse_args(ctx, args)


class _Group(_PlainHelp, TyperGroup):
    pass


app = typer.Typer(
    cls=_Group,
    help="Analyze mobile GPU traces and predict frame rates on other devices.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _register(asked: list[str]) -> None:
    """Only the command that was asked for, where one was: the others would slow its start."""
    app.registered_commands.clear()
    for name in [name for name in COMMANDS if name in asked] or COMMANDS:
        app.command(name, cls=_Command, help=COMMANDS[name].help)(callback(COMMANDS[name]))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"framecast {version('framecast')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        exits.say(record.levelname.lower(), record.getMessage())


def _spare_start_up() -> None:
    """Together these take a third off the time of a small capture."""
    # NumPy's BLAS threads spin while they wait, and the matrices here are small.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, and at exit there is no use in looking for any.
    gc.set_threshold(200_000)
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)


def main() -> None:
    """Runs the command line in `sys.argv`."""
    _spare_start_up()
    watch_inputs()
    log = logging.getLogger("framecast")
    log.handlers, log.propagate = [_Warnings()], False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    _register(sys.argv[1:2])
    try:
        with exits.until_closed(sys.stdout):
            app(prog_name="framecast", windows_expand_args=False)
    except (InputError, OSError) as error:
        exits.say("error", str(error))
        sys.exit(exits.BAD_INPUT)
