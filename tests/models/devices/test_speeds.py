"""The stored speeds, and the script that fits them."""

import runpy

import numpy as np
import pytest

from framecast.models.devices.catalogue import builtin_catalogue
from support import ROOT

CATALOGUE = builtin_catalogue()


def test_the_speeds_without_a_family_are_those_of_the_other_families_results():
    script = runpy.run_path(str(ROOT / "benchmarks" / "fit_speeds.py"))
    found = script["fit"]([row for row in script["read_results"]() if row["family"] != "Wild Life"])
    script["limit_borrowed"](found)
    measured = np.flatnonzero(found.basis != "")
    stored = [script["CHIPS"][at].speed("Wild Life").value for at in measured]
    assert stored == pytest.approx(np.exp(found.log_speed[measured]), rel=1e-3)
    assert len(stored) > 200


def test_the_adreno_650_is_the_unit_and_generations_get_faster():
    names = ["Snapdragon 845", "Snapdragon 855", "Snapdragon 865", "Snapdragon 888"]
    speeds = [CATALOGUE.resolve(name).speed().value for name in names]
    assert speeds == sorted(speeds)
    assert speeds[2] == 1


def test_a_chip_with_results_is_surer_than_one_with_specifications_alone():
    speeds = [speed for row in CATALOGUE.rows.values() if (speed := row.speed())]
    measured = [speed.sd for speed in speeds if speed.basis == "chip"]
    assert max(measured) < min(speed.sd for speed in speeds if speed.basis == "specifications")
