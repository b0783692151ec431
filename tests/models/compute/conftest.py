import pytest

from framecast import timeline


class Answers:
    """The rows of `timeline`, by quantity and scenario."""

    def __init__(self, table):
        self.table = table
        self.last = table.filter(quantity="span_ms")["scenario"].to_list()[-1]

    def row(self, quantity, scenario="measured"):
        return self.table.filter(quantity=quantity, scenario=scenario).row(0, named=True)

    def __getitem__(self, quantity):
        return self.row(quantity)["value"]

    @property
    def span(self):
        """The span of the last scenario."""
        return self.row("span_ms", self.last)

    @property
    def span_us(self):
        return pytest.approx(self.span["value"] * 1000)

    @property
    def notes(self):
        return " ".join(self.table.filter(quantity="note")["basis"])


@pytest.fixture(scope="session")
def ask():
    return lambda path, **options: Answers(timeline(path, **options))


@pytest.fixture
def saved(tmp_path):
    def save(text, name="trace"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.fixture
def trace(saved):
    """A synthetic CSV from rows of kind, queued, start and end in us, then bytes and queue."""

    def write(*rows, name="trace.csv"):
        lines = [",".join("" if cell is None else str(cell) for cell in row) for row in rows]
        return saved("\n".join(["kind,queued_us,start_us,end_us,bytes,queue", *lines, ""]), name)

    return write


@pytest.fixture(scope="session")
def corpus(shared):
    return shared / "corpus" / "compute"
