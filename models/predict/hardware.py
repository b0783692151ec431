"""The devices of one prediction: their numbers, their figures as arrays, and what they share."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import GFLOPS_PER_LANE_MHZ, Catalogue, Device
from framecast.models.devices.cpu_scores import cpu_score
from framecast.models.devices.names import folded
from framecast.models.devices.speeds import GFLOPS, implied_speeds
from framecast.models.predict import formula
from framecast.models.predict.arrays import Ints, first_known, floats, ints, nulled
from framecast.models.runs import Floats, Mask

# What two devices may share, from the closest tie to the loosest.
PHONE, CHIP, GPU, ARCHITECTURE = range(4)
UNNAMED = ""


class DeviceIndex:
    """Numbers the devices that runs and targets name. All spellings of a name share a number."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.devices: list[Device] = []
        self._numbers: dict[tuple[str, str], int] = {}

    def add(self, device: Device) -> int:
        key = folded(device.name), folded(device.key)
        number = self._numbers.setdefault(key, len(self.devices))
        if number == len(self.devices):
            self.devices.append(device)
        return number

    def numbers(self, names: pl.Series) -> pl.Series:
        names = names.fill_null(UNNAMED)
        known = {
            name: self.add(self.catalogue.find(name) or Device(name, name))
            for name in names.unique(maintain_order=True)
        }
        return names.replace_strict(known, return_dtype=pl.Int64).cast(pl.Int64)

    def names(self) -> pl.Series:
        return pl.Series([device.name or None for device in self.devices], dtype=pl.String)

    def each(self, name: str) -> pl.Expr:
        """A figure of each row's device."""
        return pl.lit(nulled(_figures(self.devices, name))).gather(pl.col("dev"))

    def is_catalogued(self, number: int) -> bool:
        return self.devices[number].key in self.catalogue.rows


class Hardware:
    """One entry for each device, with the speeds that were fitted without the `hidden` family.

    Where the catalogue has no highest clock or bandwidth, the highest in a `known` run stands in.
    """

    def __init__(
        self,
        devices: Sequence[Device],
        known: pl.DataFrame,
        asked: pl.DataFrame,
        hidden: str | None,
    ) -> None:
        self.devices, self.hidden = devices, hidden
        has_runs = np.bincount(ints(known, "dev"), minlength=len(devices)) > 0
        lanes = self.each("fp32_lanes")
        # Lanes give GFLOPS at any clock, and a stated bandwidth needs no maximum beside it.
        asked_mhz = np.where(has_runs | np.isnan(lanes), np.nan, self._most(asked, "gpu_mhz"))
        asked_gbs = np.where(has_runs, np.nan, self._most(asked, "mem_gbs"))
        listed, seen = self.each("max_mhz"), self._most(known, "gpu_mhz")
        listed = np.where(np.isinf(self.each("boost_mhz")), np.fmax(listed, seen), listed)
        self.max_mhz = first_known(listed, seen, self.each("score_mhz"), asked_mhz)
        self.max_gbs = first_known(self.each("mem_gbs"), self._most(known, "mem_gbs"), asked_gbs)
        self.gbs_as_asked = np.isnan(self.each("mem_gbs")) & ~has_runs
        self.gflops = first_known(self.each("gflops"), lanes * self.max_mhz * GFLOPS_PER_LANE_MHZ)
        self.texels = self.each("texels_per_clk") * self.max_mhz
        self.speeds = [
            device.speed(hidden)
            or (implied_speeds({GFLOPS: gflops}, None).get(hidden) if gflops > 0 else None)
            for device, gflops in zip(devices, self.gflops, strict=True)
        ]
        value, sd, mhz = (
            np.array([getattr(speed, name, None) for speed in self.speeds], float)
            for name in ("value", "sd", "mhz")
        )
        self.rated = np.isfinite(value)
        self.log_speed = np.log(first_known(value * self.max_mhz / mhz, value, 1.0))
        self._speed_sd = first_known(sd, formula.UNKNOWN_SD)
        scores, self.cpu_sd = np.array([*map(cpu_score, devices)]).T
        self.log_cpu = np.log(scores)
        levels = [
            (f"{d.name} {d.key}", d.key, d.gpu or d.key, d.generation or d.gpu or d.key)
            for d in devices
        ]
        self.levels = np.unique(levels, return_inverse=True)[1].reshape(len(devices), -1).T

    def each(self, name: str) -> Floats:
        return _figures(self.devices, name)

    def _most(self, runs: pl.DataFrame, name: str) -> Floats:
        most = np.full(len(self.devices), np.nan)
        np.fmax.at(most, ints(runs, "dev"), floats(runs, name))
        return most

    def clock(self, runs: pl.DataFrame) -> Floats:
        """The log of each clock over its device's highest. An unstated clock is the highest."""
        mhz = floats(runs, "gpu_mhz")
        return np.where(np.isnan(mhz), 0.0, np.log(mhz / self.max_mhz[ints(runs, "dev")]))

    def bandwidth(self, runs: pl.DataFrame) -> Floats:
        gbs = floats(runs, "mem_gbs")
        return np.where(np.isnan(gbs), 0.0, np.log(gbs / self.max_gbs[ints(runs, "dev")]))

    def same(self, level: int, one: Ints, other: Ints) -> Mask:
        return np.asarray(self.levels[level][one] == self.levels[level][other])

    def effect_covariance(
        self, one: Ints, other: Ints, share: float = 1 - formula.SHARED_EFFECT
    ) -> Floats:
        """The covariance of one workload's random effects on two devices."""
        levels = enumerate(formula.EFFECT_SDS)
        return np.asarray(sum(share * sd**2 * self.same(level, one, other) for level, sd in levels))

    def efficiency_prior(self, dev: Ints) -> Floats:
        """The covariance of the devices' real speeds about the catalogue's."""
        one, other = dev[:, None], dev[None, :]
        sd, unrated = self._speed_sd[dev], ~self.rated[dev]
        return np.asarray(
            formula.PHONE_SD**2 * self.same(PHONE, one, other)
            + self.effect_covariance(one, other, formula.SHARED_EFFECT)
            # A chip's speed rests half on its own results, and half on its GPU's.
            + np.outer(sd, sd) * sum(self.same(level, one, other) / 2 for level in (CHIP, GPU))
            # However many unknown devices are compared, their common level stays unknown.
            + np.outer(unrated, unrated) * formula.UNKNOWN_SD**2
        )


def _figures(devices: Sequence[Device], name: str) -> Floats:
    """A field of `Device` or of `Headset`."""
    return np.array([getattr(d, name, getattr(d.headset, name, None)) for d in devices], float)
