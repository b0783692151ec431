import logging
import os

import pytest
from hypothesis import settings

from support import ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=20)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The real captures and run sheets, which lie beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real captures in ../shared")
    return folder


@pytest.fixture(autouse=True)
def _default_logging():
    """The command line takes over the logger; the next test finds it as a library user would."""
    yield
    log = logging.getLogger("framecast")
    log.handlers, log.propagate = [], True


@pytest.fixture(autouse=True)
def _workers(request, monkeypatch):
    if request.node.get_closest_marker("workers"):
        monkeypatch.setattr("framecast.fleet.local._SMALL_FLEET_BYTES", 0)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("FRAMECAST_NO_SKIPS") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
