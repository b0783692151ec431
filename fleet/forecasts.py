"""Predictions and their errors for a fleet, where one unusable run must not stop the others."""

from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from framecast.models.devices.catalogue import Catalogue
from framecast.models.devices.names import folded
from framecast.models.errors import InputError
from framecast.models.gfxbench import canonical_test
from framecast.models.notes import warnings_in
from framecast.models.predict.predictions import Rows, predictions
from framecast.models.predict.scoring import ROLE, scored
from framecast.models.predict.targets import Targets
from framecast.models.predict.training import CHECK, KNOWN
from framecast.parsers.fleet_output import FAILURE, WARNING, Message, failure_message


@dataclass
class Forecaster:
    """`runs` is RUNS with `run` and labels. What goes wrong is added to `messages`."""

    runs: pl.DataFrame
    catalogue: Catalogue
    # The sheet's or the folder's name, for what concerns no one file.
    name: str
    messages: list[Message] = field(default_factory=list)

    def errors(self) -> pl.DataFrame | None:
        """The rows of `validate`, each with its run's `file`."""
        runs = self._on_defined_devices()
        if not (runs["role"] == CHECK).any():
            return None
        # A folder has no lines, so its runs go by their numbers.
        runs = runs.with_columns(pl.col("line").fill_null(pl.col("run")))
        rows = self._attempt("validated", lambda: scored(runs, self.catalogue, ROLE))
        if rows is None:
            return None
        return rows.join(runs["run", "file"].unique(), on="run", how="left", maintain_order="left")

    def sheet_predictions(self, targets: Targets, has_roles: bool) -> pl.DataFrame | None:
        """As `predict` gives for the sheet: the runs of a workload make one prediction."""
        runs = self.runs if has_roles else self.runs.with_columns(role=pl.lit(KNOWN))
        return self._predict(runs, targets)

    def folder_predictions(self, targets: Targets) -> pl.DataFrame | None:
        """As `predict` gives for each capture. Two builds of a workload need not be alike.

        A GFXBench test is the same work everywhere, so its results make one prediction.
        """
        runs = self._fit_to_predict(targets)
        workload = pl.col("workload")
        tests = [name for name in runs["workload"].unique() if canonical_test(name)]
        results, captures = runs.filter(workload.is_in(tests)), runs.filter(~workload.is_in(tests))
        # One fit serves all captures, each under a name of its own.
        apart = captures.with_columns(workload=pl.format("{} (run {})", "workload", "run"))
        parts = [self._predict(group, targets) for group in (results, apart) if group.height]
        if not (made := [part for part in parts if part is not None]):
            return None
        rows = pl.concat(made).sort("run", maintain_order=True)
        return rows.update(runs["run", "workload"].unique(), on="run")

    def _predict(self, runs: pl.DataFrame, targets: Targets) -> pl.DataFrame | None:
        return self._attempt("predicted", lambda: predictions(runs, targets, self.catalogue))

    def _fit_to_predict(self, targets: Targets) -> pl.DataFrame:
        runs = self.runs.filter(role=KNOWN)
        untimed = pl.col("fps").is_null() & pl.col("time_ms").is_null()
        # A fill rate is a whole result, although it has no frames to predict.
        runs = runs.filter(~untimed | pl.col("scope").is_not_null())
        runs = self._without(runs, untimed, "predicted", "it has no frame rate. Give --fps")
        if not targets.to:
            return runs
        reason = "--to needs its device. Give --device, or {device} in --pattern"
        return self._without(runs, pl.col("device").is_null(), "predicted", reason)

    def _on_defined_devices(self) -> pl.DataFrame:
        """A checked run's device must be in the catalogue, or have a known run."""
        runs = self.runs
        known = set(map(folded, runs.filter(role=KNOWN)["device"].drop_nulls().unique()))
        for name in runs["device"].drop_nulls().unique(maintain_order=True):
            try:
                if folded(name) not in known:
                    self.catalogue.resolve(name)
            except InputError as error:
                runs = self._without(runs, pl.col("device") == name, "validated", str(error))
        return runs

    def _without(self, runs: pl.DataFrame, unfit: pl.Expr, verb: str, why: str) -> pl.DataFrame:
        for file, line in runs.filter(unfit)["file", "line"].iter_rows():
            self.messages.append(
                failure_message(file or self.name, line, f"not {verb}: {why}", f"not-{verb}")
            )
        return runs.remove(unfit)

    def _attempt(self, verb: str, work: Callable[[], Rows]) -> pl.DataFrame | None:
        """The model's warnings are stored, so that a rerun with nothing to do still shows them."""
        try:
            found = work()
        except InputError as error:
            self.messages.append((self.name, FAILURE, f"not {verb}: {error}", f"not-{verb}"))
            return None
        self.messages += [
            (self.name, WARNING, note.text, note.code) for note in warnings_in(found.notes)
        ]
        return found.table
