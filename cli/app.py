"""Makes the command line from the table of commands."""

import sys
from functools import partial
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from framecast.api.commands import COMMANDS
from framecast.cli.options import callback
from framecast.cli.wildcards import expanded


class _Plain:
    """Typer's help names the Python type of whatever has no metavar, as in `<bool>`.

    And it would load pydantic, a tenth of a short command's time, to check that text is text.
    """

    def get_params(self, ctx: Any) -> list[Any]:
        params: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for param in params:
            vars(param)["display_type"] = lambda ctx: ""
            vars(param)["process_value"] = partial(_as_typed, param)
        return params


def _as_typed(param: Any, ctx: Any, value: Any) -> Any:
    """Typer still acts on its own flags, such as `--help`, and names what is missing."""
    is_typers = param.callback if value else param.required
    return type(param).process_value(param, ctx, value) if is_typers else value


class _Command(_Plain, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if sys.platform == "win32":
            args = list(expanded(args, COMMANDS[str(self.name)]))
        return super().parse_args(ctx, args)


class _Group(_Plain, TyperGroup):
    pass


app = typer.Typer(
    cls=_Group,
    help="Analyze mobile GPU traces and predict frame rates on other devices.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def start() -> None:
    """Registers only the command that was asked for, if any: the others would slow its start."""
    app.registered_commands.clear()
    for name in [name for name in COMMANDS if name in sys.argv[1:2]] or COMMANDS:
        app.command(name, cls=_Command, help=COMMANDS[name].help)(callback(COMMANDS[name]))
    app(prog_name="framecast", windows_expand_args=False)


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
