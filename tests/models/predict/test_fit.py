"""The fit against SciPy's, on the problem written out in full. The runs are synthetic."""

import numpy as np
import pytest
from models.predict.helpers import CATALOGUE, PHONE, runs
from scipy.optimize import least_squares

from framecast.models.predict import formula
from framecast.models.predict.estimator import Estimator
from framecast.models.predict.hardware import DeviceIndex
from framecast.models.predict.targets import Targets
from framecast.models.predict.training import grouped, prepare

ROWS = [
    {"gpu_mhz": 587.0, "time_ms": 10.0},
    {"gpu_mhz": 300.0, "time_ms": 16.5},
    {"gpu_mhz": 587.0, "mem_gbs": 15.0, "time_ms": 17.0},
    {"device": "Adreno 740", "time_ms": 5.2},
    {"workload": "b", "time_ms": 40.0, "util_alu": 0.6, "util_memory": 0.3},
    {"workload": "b", "device": "Adreno 740", "time_ms": 19.0},
    {"workload": "b", "device": "Adreno 618", "time_ms": 150.0},
]


def test_the_fit_and_its_covariance_agree_with_scipy():
    index = DeviceIndex(CATALOGUE)
    known = grouped(prepare(runs(*ROWS), index))
    design = Estimator(known, known, index, Targets()).design()
    fit, problem = design.fit, design.fit.problem
    group, dev, devices = problem.points.group, problem.points.dev, np.arange(3)
    # Each unknown but the levels is in prior deviations, so the priors are the identity.
    luck = np.linalg.cholesky(design.hardware.effect_covariance(devices[:, None], devices))
    speed = np.linalg.cholesky(design.hardware.efficiency_prior(devices))
    sizes = np.cumsum([2, problem.mean.size, 2 * 3, 3])

    def log_ms(x):
        level, theta, on_device, efficiency = np.split(x, sizes[:-1])
        parameters = (problem.mean + problem.sd * theta.reshape(2, -1))[group]
        return (
            level[group]
            + np.log(formula.times(parameters, problem.points.change)[0])
            + (on_device.reshape(2, 3) @ luck.T)[group, dev]
            - np.exp(parameters[:, formula.SPEED_POWER]) * (speed @ efficiency)[dev]
        )

    def residuals(x):
        return np.r_[(log_ms(x) - problem.log_ms) / fit.noise_sd[group], x[2:]]

    best = least_squares(residuals, np.zeros(sizes[-1]), xtol=1e-12, ftol=1e-12)
    slopes = best.jac[: len(ROWS)] * fit.noise_sd[group, None]
    covariance = np.linalg.inv(best.jac.T @ best.jac)
    expected = np.diag(slopes @ covariance @ slopes.T) + fit.noise_sd[group] ** 2

    fit.inflation[:] = 1
    mean, variance, _ = fit.predict(problem.points)
    assert index.devices[0].name == PHONE
    assert mean == pytest.approx(log_ms(best.x), abs=1e-4)
    assert fit.efficiency[0, :3] == pytest.approx(speed @ best.x[-3:], abs=1e-3)
    assert fit.parameters(np.arange(2))[:, -3:] == pytest.approx(
        (problem.mean + problem.sd * best.x[2 : sizes[1]].reshape(2, -1))[:, -3:], abs=1e-3
    )
    assert variance == pytest.approx(expected, rel=1e-2)
