from pathlib import Path

import pytest

from framecast import InputError
from reading import Read


@pytest.fixture(scope="session")
def exports():
    """The folder of synthetic files, one in each format."""
    return Path(__file__).parent / "exports"


@pytest.fixture(scope="session")
def text_of(exports):
    return lambda name: (exports / name).read_text(encoding="utf-8")


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes under a name that says nothing of the format."""

    def save(content):
        path = tmp_path / "input"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def parsed(saved):
    return lambda content: Read(saved(content))


@pytest.fixture
def refused(parsed):
    """The message with which some content is refused."""

    def message(content):
        with pytest.raises(InputError) as error:
            parsed(content)
        return str(error.value)

    return message
