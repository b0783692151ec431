"""The runs that a gate judges, from a capture, a results file, a run sheet or a fleet output."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from framecast.api.load import IS_WHOLE, Loaded, load
from framecast.models.devices.catalogue import Catalogue
from framecast.models.errors import InputError
from framecast.models.notes import Note, warning
from framecast.models.runs import Conditions
from framecast.models.tables import RUN, Tables
from framecast.models.text import counted
from framecast.models.verdict import judge
from framecast.parsers.fleet_output import WARNING, FleetOutput, is_fleet_output, read_output
from framecast.parsers.io.inputs import Input, is_path


def load_for_gate(path: Input, conditions: Conditions, catalogue: Catalogue) -> Loaded:
    """Every run has a workload, and a known device has the catalogue's spelling."""
    if is_path(path) and is_fleet_output(path):
        if conditions != Conditions(target_fps=conditions.target_fps):
            raise InputError(
                f"{path} is a fleet output, whose captures are already measured. Give the "
                "device, clock, process and window to `framecast fleet`"
            )
        output = read_output(path)
        notes = [each.about(path) for each in _fleet_warnings(output)]
        unread = output.unread.to_dicts() if output.unread is not None else []
        loaded = Loaded(
            str(path), "fleet", judge(output.tables, conditions.target_fps), notes, unread=unread
        )
    else:
        if conditions.device:
            catalogue.resolve(conditions.device)
        try:
            loaded = load([path], conditions, catalogue)
        except InputError as error:
            hint = ". For a folder of captures, run `framecast fleet` and give its output"
            raise InputError(f"{error}{hint * (is_path(path) and Path(path).is_dir())}") from None
        # Every take is judged here, and not the slowest alone.
        notes = [
            each
            for each in (*loaded.notes, *loaded.slips(catalogue))
            if each.code != "slowest-take"
        ]
        loaded = replace(loaded, own_notes=notes)
    runs = loaded.tables.runs
    if runs.is_empty():
        raise InputError(f"{loaded.name}: it holds no runs")
    typed = {
        *runs["device"].drop_nulls(),
        *(each["device"] for each in loaded.unread if each["device"]),
    }
    spelled = {name: device.name for name in typed if (device := catalogue.find(name))}
    workload = pl.coalesce("workload", "app", "file")
    if loaded.kind == "capture":
        workload = pl.coalesce(pl.col("app").first(), pl.lit(Path(runs["file"][0]).name))
    runs = runs.with_columns(pl.col("device").replace(spelled), workload=workload)
    unread = [
        {**each, "device": spelled.get(each["device"], each["device"])} for each in loaded.unread
    ]
    return replace(loaded, tables=replace(loaded.tables, runs=runs), unread=unread)


def _fleet_warnings(output: FleetOutput) -> Iterator[Note]:
    """Its files' warnings, the first of each kind."""
    warned = output.messages.filter(
        pl.col("file").is_in(output.runs["file"].implode()), level=WARNING
    )
    for (code,), alike in warned.group_by("code", maintain_order=True):
        others = alike["file"].n_unique() - 1
        more = f" (and {counted(others, 'other file')} like it)" if others else ""
        yield warning(code, alike["message"][0]).about(alike["file"][0] + more)


def games(tables: Tables, apps: Collection[str | None] = ()) -> Tables:
    """One process of each take, with its scenes: one of `apps` if it is there, else the main one."""
    runs, take = tables.runs, ["capture", *{"take"} & {*tables.labels}]
    is_known = pl.col("app").is_in([app for app in apps if app]).fill_null(False)
    is_first = is_known & (is_known.cum_sum().over(take) == 1)
    chosen = runs.filter(IS_WHOLE).filter(
        pl.when(is_known.any().over(take)).then(is_first).otherwise("main")
    )
    return tables.where(pl.coalesce("parent", "run").is_in(chosen["run"].implode()))


def by_scene(tables: Tables, is_wanted: bool = True) -> Tables:
    """Each scene in place of its whole run, or else only the whole runs."""
    parents = tables.runs["parent"].drop_nulls().implode()
    return tables.where(~RUN.is_in(parents) if is_wanted else IS_WHOLE)


def at_targets(tables: Tables, targets: dict[int, float | None]) -> Tables:
    """The runs, some of them judged against the target of an earlier run."""
    own = dict(tables.runs["run", "target_fps"].iter_rows())
    if not (others := {run: fps for run, fps in targets.items() if fps and fps != own[run]}):
        return tables
    return judge(tables, RUN.replace_strict(others, default=None, return_dtype=pl.Float64))
