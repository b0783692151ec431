"""One least-squares fit to all known runs, and its covariance.

    ln T = level_w + ln formula(theta_w) + effect_wd - b_w efficiency_d + noise

Gauss-Newton minimises |residual / noise|^2 plus the priors' squares; the level has no prior.
Workloads share only the devices' efficiencies, so each step eliminates the workloads' own unknowns
(the Schur complement) and solves one system over the devices. Folds are fits that share nothing.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framecast.models.predict import formula
from framecast.models.predict.arrays import Arrays, Ints, chunks
from framecast.models.predict.formula import SPEED_POWER, Change
from framecast.models.predict.hardware import Hardware
from framecast.models.runs import Floats, Mask

_MOST_STEPS = 60
# In prior deviations: the step of a numerical slope, one too short to matter, and the furthest
# that a parameter goes.
_NUDGE, _SETTLED, _FURTHEST = 1e-5, 1e-3, 6.0


@dataclass(frozen=True)
class Points(Arrays):
    """Conditions under which a workload (`group`) ran, or is to be predicted."""

    group: Ints
    dev: Ints
    change: Change


@dataclass(frozen=True)
class Problem:
    """The runs, sorted by group, and all that is known beforehand."""

    points: Points
    log_ms: Floats
    # By group.
    mean: Floats
    sd: Floats
    fold: Ints
    # By device: its place among the efficiencies. Then, by fold, their mean and covariance.
    slot: Ints
    efficiency: Floats
    covariance: Floats


def _dot(matrices: NDArray[Any], vectors: Floats) -> Floats:
    return np.asarray((matrices @ vectors[..., None])[..., 0])


class _Block:
    """Workloads with equal numbers of runs and of devices, as stacked matrices.

    A workload's own unknowns are its level and parameters, then its random effect on each device.
    """

    def __init__(self, groups: Ints, rows: Ints, devs: Ints, problem: Problem, hardware: Hardware):
        self.groups, self.rows, self.devs = groups, rows, devs
        self.fold, self.slots = problem.fold[groups, None], problem.slot[devs]
        self.ran_on = (problem.points.dev[rows][:, :, None] == devs[:, None, :]) * 1.0
        self.effect_precision = np.linalg.inv(
            hardware.effect_covariance(devs[:, :, None], devs[:, None, :])
        )
        self.effect = np.zeros(devs.shape)

    def eliminate(self, slopes: Floats, residual: Floats, fit: "Fit") -> tuple[Floats, Floats]:
        """The normal equations that are left for the workloads' devices."""
        noise, size = fit.noise_sd[self.groups, None], slopes.shape[1]
        own = np.concatenate([slopes[self.rows], self.ran_on], axis=2) / noise[..., None]
        shared = -self.ran_on * (fit.speed_power(self.groups)[:, None] / noise)[..., None]
        prior = np.zeros((len(own), own.shape[2], own.shape[2]))
        prior[:, 1:size, 1:size], prior[:, size:, size:] = np.eye(size - 1), self.effect_precision
        self.misfit = residual[self.rows] - _dot(self.ran_on, self.effect)
        unknowns = np.hstack([fit.theta[self.groups], self.effect])
        self.prior_squares = (_dot(prior, unknowns) * unknowns).sum(axis=1)
        gradient = _dot(own.mT, self.misfit / noise) - _dot(prior, unknowns)
        self.covariance = np.linalg.inv(own.mT @ own + prior)
        self.coupling = self.covariance @ own.mT @ shared
        self.step = _dot(self.covariance, gradient)
        self.own, self.shared = own * noise[..., None], shared * noise[..., None]
        # The runs, less the unknowns that they were spent on.
        self.freedom = own.shape[1] - ((own @ self.covariance) * own).sum(axis=(1, 2))
        information = shared.mT @ shared - (shared.mT @ own) @ self.coupling
        return information, _dot(shared.mT, self.misfit / noise) - _dot(self.coupling.mT, gradient)


class Fit:
    """`theta` holds each workload's level, then its free parameters in prior deviations."""

    def __init__(self, problem: Problem, hardware: Hardware) -> None:
        self.problem, self._hardware = problem, hardware
        self._free = np.flatnonzero(problem.sd.any(axis=0))
        self._blocks = self._batched()
        # A workload on one device says nothing of its speed.
        slots = [block.slots.ravel() for block in self._blocks if block.devs.shape[1] > 1]
        self._linked = np.unique(np.concatenate([problem.slot[:0], *slots]))
        groups, folds = len(problem.fold), len(problem.efficiency)
        self.theta = np.zeros((groups, 1 + len(self._free)))
        self.efficiency, self.noise_sd = problem.efficiency, np.full(groups, formula.NOISE_SD)
        self.misfit, self.inflation = np.zeros(len(problem.log_ms)), np.ones(groups)
        stride, last = np.ones(groups), np.zeros_like(self.theta)
        moving = np.ones(folds, dtype=bool)
        for _ in range(_MOST_STEPS):
            step, shared_step, noise_sd = self._step(moving)
            # The formula has a kink where the loads sum to 1, across which full steps would swing.
            swung = (step * last)[:, 1:].sum(axis=1) < 0
            stride = np.where(swung, stride / 2, np.minimum(stride * 1.2, 1))
            ahead = np.clip(self.theta + step, -_FURTHEST, _FURTHEST) - self.theta
            longest = np.abs(ahead[:, 1:]).max(axis=1, initial=1)
            step[:, 1:] = (ahead * (stride / longest)[:, None])[:, 1:]
            self.theta, last = self.theta + step, step
            self.efficiency = self.efficiency + shared_step
            noise_sd = np.where(moving[problem.fold], noise_sd, self.noise_sd)
            moved = np.abs(np.column_stack([step, np.log(noise_sd / self.noise_sd)])).max(axis=1)
            self.noise_sd = noise_sd
            # A fold stops by itself, so that no run of another fold can touch it.
            moving = np.bincount(problem.fold, moved > _SETTLED, folds) > 0
            if not moving.any():
                break
        self._step(np.zeros_like(moving))

    def _batched(self) -> list[_Block]:
        points = self.problem.points
        pairs = np.unique(np.column_stack([points.group, points.dev]), axis=0)
        counts = np.column_stack([np.bincount(points.group), np.bincount(pairs[:, 0])])
        starts = counts.cumsum(axis=0) - counts
        shapes, self._block_of = np.unique(counts, axis=0, return_inverse=True)
        blocks = []
        for place, (runs, devices) in enumerate(shapes):
            groups = np.flatnonzero(self._block_of == place)
            rows = starts[groups, :1] + np.arange(runs)
            devs = pairs[starts[groups, 1:] + np.arange(devices), 1]
            blocks.append(_Block(groups, rows, devs, self.problem, self._hardware))
        return blocks

    def _step(self, moving: Mask) -> tuple[Floats, Floats, Floats]:
        """The Gauss-Newton step of the `moving` folds, and the scatter about the fit so far."""
        problem = self.problem
        value, slopes = self._linearised(problem.points)
        folds, linked = len(moving), self._linked
        information, gradient = np.zeros((folds, *linked.shape * 2)), np.zeros((folds, len(linked)))
        for block in self._blocks:
            matrix, vector = block.eliminate(slopes, problem.log_ms - value, self)
            if block.devs.shape[1] > 1:
                at = np.searchsorted(linked, block.slots)
                np.add.at(information, (block.fold[..., None], at[:, :, None], at[:, None]), matrix)
                np.add.at(gradient, (block.fold, at), vector)
        # The runs speak only of the linked devices; the prior carries that to their kin.
        kin, moved = problem.covariance[:, linked], self.efficiency - problem.efficiency
        gain = kin.mT @ np.linalg.inv(np.eye(len(linked)) + information @ kin[:, :, linked])
        wanted = _dot(gain, gradient + _dot(information, moved[:, linked]))
        shared_step = (wanted - moved) * moving[:, None]
        if not moving.any():
            self.covariance = problem.covariance - gain @ information @ kin

        step, noise_sd, weight = np.zeros_like(self.theta), self.noise_sd.copy(), formula.PRIOR_RUNS
        for block in self._blocks:
            shared = shared_step[block.fold, block.slots]
            own = (block.step - _dot(block.coupling, shared)) * moving[block.fold]
            step[block.groups], effect = np.split(own, [step.shape[1]], axis=1)
            block.effect += effect
            misfit = block.misfit - _dot(block.own, own) - _dot(block.shared, shared)
            self.misfit[block.rows], squares = misfit, (misfit**2).sum(axis=1)
            pooled = (weight * formula.NOISE_SD**2 + squares) / (weight + block.freedom)
            noise_sd[block.groups] = np.maximum(np.sqrt(pooled), formula.NOISE_SD)
            # Runs that the priors did not expect show that the priors are too narrow here.
            surprise = block.prior_squares + squares / self.noise_sd[block.groups] ** 2
            ratio = (weight + surprise) / (weight + block.rows.shape[1] - 1)
            self.inflation[block.groups] = np.maximum(ratio, 1)
        return step, shared_step, noise_sd

    def parameters(self, group: Ints) -> Floats:
        parameters = self.problem.mean.copy()
        parameters[:, self._free] += self.problem.sd[:, self._free] * self.theta[:, 1:]
        return np.asfortranarray(parameters[group])

    def speed_power(self, group: Ints) -> Floats:
        return np.exp(self.parameters(group)[:, SPEED_POWER])

    def _linearised(self, points: Points) -> tuple[Floats, Floats]:
        """ln T without the random effects, and its slope on each element of `theta`."""
        problem, parameters = self.problem, self.parameters(points.group)
        efficiency = self.efficiency[problem.fold[points.group], problem.slot[points.dev]]

        def log_time(at: Floats) -> Floats:
            time, _ = formula.times(at, points.change)
            return np.asarray(np.log(time) - np.exp(at[:, SPEED_POWER]) * efficiency)

        value, slopes = log_time(parameters), [np.ones(len(parameters))]
        for each in self._free:
            nudged = parameters.copy(order="F")
            nudged[:, each] += _NUDGE * problem.sd[points.group, each]
            slopes.append((log_time(nudged) - value) / _NUDGE)
        return value + self.theta[points.group, 0], np.column_stack(slopes)

    def predict(self, points: Points) -> tuple[Floats, Floats, Floats]:
        """ln T, its variance, and the part of that which is doubt about the devices' speeds."""
        found = np.empty((3, len(points.group)))
        for place, block in enumerate(self._blocks):
            asked = np.flatnonzero(self._block_of[points.group] == place)
            for rows in chunks(asked, block.covariance[0].size):
                found[:, rows] = self._predict(block, points[rows])
        return found[0], found[1] + found[2], found[2]

    def _predict(self, block: _Block, points: Points) -> tuple[Floats, Floats, Floats]:
        group, dev = points.group, points.dev[:, None]
        place = np.searchsorted(block.groups, group)
        value, slopes = self._linearised(points)
        # The target's effect is a weighted sum of those on related devices, and a part of its own.
        covariance = self._hardware.effect_covariance(dev, block.devs[place])
        weights = _dot(block.effect_precision[place], covariance)
        own = np.hstack([slopes, weights])
        local = (_dot(block.covariance[place], own) * own).sum(axis=1) + self.noise_sd[group] ** 2
        local += self._hardware.effect_covariance(dev, dev)[:, 0] - np.vecdot(weights, covariance)
        shared = np.column_stack([self.speed_power(group), _dot(block.coupling[place].mT, own)])
        slots = np.hstack([self.problem.slot[dev], block.slots[place]])
        among = self.covariance[block.fold[place, None], slots[:, :, None], slots[:, None, :]]
        return (
            value + (weights * block.effect[place]).sum(axis=1),
            local * self.inflation[group],
            np.maximum((_dot(among, shared) * shared).sum(axis=1), 0),
        )
