"""The runs that a gate judges, from a capture, a results file, a run sheet or a fleet output."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from statistics import median_high
from typing import Generic, TypeVar

import polars as pl

from framecast.api.load import Loaded, load
from framecast.api.results import Result
from framecast.models.compare.gate import Comparison
from framecast.models.devices.catalogue import Catalogue
from framecast.models.errors import InputError
from framecast.models.measure.windows import matching
from framecast.models.notes import Note, basis, warning
from framecast.models.packages import is_system
from framecast.models.runs import Conditions
from framecast.models.tables import IS_WHOLE, RUN, WHOLE, Row, Tables, run_name
from framecast.models.text import as_text, counted
from framecast.models.verdict import MISS, judge
from framecast.parsers.fleet_output import WARNING, is_fleet_output, read_output
from framecast.parsers.io.inputs import Input, is_path

_Group = TypeVar("_Group", bound=Comparison, covariant=True)
WHY = "(why)"
_OWN_RATE = basis("hitch_ms_per_s", "against the run's own rate, as the earlier one was off target")


@dataclass(frozen=True, kw_only=True)
class Compared(Result, Generic[_Group]):
    """Of `diff` or `trend`. `groups` hold the runs behind `table`."""

    groups: Sequence[_Group]
    max_regression: float | None
    # The build that is gated, with its label.
    newest: str = ""


def load_for_gate(path: Input, conditions: Conditions, catalogue: Catalogue) -> Loaded:
    """Every run has a workload, and a known device has the catalogue's spelling."""
    if is_path(path) and is_fleet_output(path):
        loaded = _fleet(path, conditions)
    else:
        loaded = _files(path, conditions, catalogue)
    runs = loaded.tables.runs
    if runs.is_empty():
        raise InputError(f"{loaded.name}: it holds no runs")
    scenes = runs["scene"].drop_nulls().unique().to_list()
    for glob in (glob for glob in conditions.scenes if not matching(glob, scenes)):
        raise InputError(f"{loaded.name}: no scene is named {glob}")
    typed = {*runs["device"], *(each["device"] for each in loaded.unread)}
    spelled = {name: device.name for name in typed if name and (device := catalogue.find(name))}
    file = pl.lit(as_text(Path(loaded.name).name)) if loaded.kind == "capture" else "file"
    workload = pl.coalesce("workload", "app", file)
    runs = runs.with_columns(workload, pl.col("device").replace(spelled))
    if is_system(conditions.process):  # it was asked for, so it stands in for no game
        runs = runs.with_columns(app=pl.lit(None, pl.String))
    unread = [{**r, "device": spelled.get(r["device"], r["device"])} for r in loaded.unread]
    return replace(loaded, tables=replace(loaded.tables, runs=runs), unread=unread)


def _files(path: Input, conditions: Conditions, catalogue: Catalogue) -> Loaded:
    if conditions.device:
        catalogue.resolve(conditions.device)
    try:
        loaded = load([path], conditions, catalogue)
    except InputError as error:
        if is_path(path) and Path(path).is_dir():
            hint = "For a folder of captures, run `framecast fleet` and give its output"
            raise InputError(f"{error}. {hint}") from None
        raise
    # Every take is judged here, and not the slowest alone.
    notes = [each for each in loaded.notes if each.code != "slowest-take"]
    return replace(loaded, own_notes=[*notes, *loaded.slips(catalogue)])


def _fleet(path: Path | str, conditions: Conditions) -> Loaded:
    """Its notes are its files' warnings, the first of each kind."""
    if conditions != Conditions(target_fps=conditions.target_fps, process=conditions.process):
        raise InputError(
            f"{path} is a fleet output, whose captures are already measured. Give the "
            "device, clock and window to `framecast fleet`"
        )
    output, notes = read_output(path), []
    is_read = pl.col("file").is_in(output.runs["file"].implode())
    warned = output.messages.filter(is_read, level=WARNING)
    for (code,), alike in warned.group_by("code", maintain_order=True):
        others = alike["file"].n_unique() - 1
        more = f" (and {counted(others, 'other file')} like it)" if others else ""
        notes.append(warning(code, alike["message"][0]).about(f"{path}: {alike['file'][0]}{more}"))
    tables = judge(output.tables, conditions.target_fps)
    if conditions.process:
        is_asked = pl.any_horizontal(pl.col("app", "process") == conditions.process)
        tables = tables.where(is_asked).with_columns(main=True)
    unread = [] if output.unread is None else output.unread.to_dicts()
    return Loaded(str(path), "fleet", tables, notes, unread=unread)


def games(tables: Tables, apps: Collection[str | None] = ()) -> Tables:
    """One process of each take, with its scenes: one of `apps` if it is there, or the main one."""
    take = ["capture", "take"] if "take" in tables.labels else ["capture"]
    is_known = pl.col("app").is_in([app for app in apps if app]).fill_null(False)
    is_first = is_known & (is_known.cum_sum().over(take) == 1)
    is_chosen = pl.when(is_known.any().over(take)).then(is_first).otherwise("main")
    # A joined file that saw a lower frame rate is judged too.
    least_fps = (1 - MISS) * pl.col("fps_mean").filter(is_chosen).first().over(take)
    is_joined = pl.col("file") != pl.col("file").first().over(take)
    is_slower = pl.col("file").is_first_distinct().over(take) & (pl.col("fps_mean") < least_fps)
    chosen = tables.runs.filter(IS_WHOLE).filter(is_chosen | (is_joined & is_slower))
    return tables.where(WHOLE.is_in(chosen["run"].implode()))


def has_scenes(tables: Tables) -> pl.Expr:
    """True of the runs that their scenes can stand for."""
    return RUN.is_in(tables.runs["parent"].drop_nulls().implode())


def unreached(runs: Sequence[Row]) -> Iterator[Row]:
    """A capture, with a scene that it never came to: another has that, and all its own too."""
    scenes = defaultdict[int, set[str]](set)
    for run in runs:
        scenes[run["parent"]].add(run["scene"])
    captures = [r for r in runs if r["file"] and r["parent"] is None and not r["scene"]]
    routes = {(run["workload"], frozenset(scenes[run["run"]])) for run in captures}
    for run in captures:
        own = scenes[run["run"]]
        longer = (route for name, route in routes if name == run["workload"] and own < route)
        for scene in sorted(own.union(*longer) - own):
            yield {**run, "scene": scene, WHY: f"{run_name(run)} has no scene {scene}"}


def newly_unreached(before: Sequence[Row], after: Sequence[Row]) -> list[Row]:
    case = itemgetter("workload", "device", "scene")
    usual = set(map(case, unreached(before)))
    return [run for run in unreached(after) if case(run) not in usual]


def at_earlier_targets(tables: Tables, sets: Iterable[tuple[list[Row], list[Row]]]) -> Tables:
    """Each set is some earlier runs, and all those to be judged against their target.

    Where they ran below it, every frame is late, and that would drown a new hitch. Hitches are
    then counted against the rate that the run had, or the earlier one if that is lower.
    """
    targets, rates = dict[int, float](), dict[int, float]()
    for earlier, runs in sets:
        if aimed := [run for run in earlier if run["target_fps"]]:
            target = median_high(run["target_fps"] for run in aimed)
            targets |= {run["run"]: target for run in runs if run["target_fps"] != target}
            if 0 < (fps := median_high(run["fps"] or 0 for run in aimed)) < target * (1 - MISS):
                rates |= {run["run"]: min(run["fps"] or fps, fps) for run in runs if run["frames"]}
    if targets:
        tables = judge(tables, RUN.replace_strict(targets, default=None))
    if rates:
        hitches = judge(tables, RUN.replace_strict(rates, default=None)).runs["hitch_ms_per_s"]
        tables = tables.with_columns(hitches)
    return tables.noting((run, _OWN_RATE) for run in rates)


def note_gaps(groups: Sequence[Comparison], unread: Iterable[Row]) -> list[Note]:
    """Adds each run that could not be judged to the gaps of the groups that it may be of.

    With no gate, nothing else would say what was not seen, so that is returned as warnings.
    """
    for run in unread:
        own = [g for g in groups if all(run.get(n) in (None, v) for n, v in g.labels.items())]
        for group in own or groups:
            group.gaps.append(run.get(WHY) or f"{run_name(run)} could not be judged")
    ungated = [g for g in groups if g.max_pct is None and g.before and g.after]
    return [warning("not-seen", each) for group in ungated for each in group.gaps]
