"""Following a profiler that is still running."""

import io
import sys
from types import SimpleNamespace

import pytest

import framecast
from framecast import InputError
from framecast.api.analyze import stream


class Trickle(io.RawIOBase):
    """A pipe that gives a few bytes at a time, and knows how many it has given."""

    def __init__(self, data):
        self.data, self.given = data, 0

    def readable(self):
        return True

    def readinto(self, buffer):
        piece = self.data[self.given : self.given + 3]
        buffer[: len(piece)] = piece
        self.given += len(piece)
        return len(piece)


def followed(quantity, path="-"):
    return framecast.analyze(path, follow=True).filter(quantity=quantity)["value"].to_list()


@pytest.fixture
def pipe(monkeypatch):
    def open_pipe(data):
        raw = Trickle(data)
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BufferedReader(raw)))
        return raw

    return open_pipe


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("utf-8", "\r\r\n")]
)
@pytest.mark.parametrize(
    ("name", "quantity", "values"),
    [
        ("counters.log", "busy", [250e6, 260e6]),
        ("vrapi.log", "time_ms", [5.25, 12.5]),
        ("sdpcli.csv", "busy", [400000000.5, 410e6, 420e6]),
    ],
)
def test_a_stream_gives_the_readings_of_its_file(
    text_of, pipe, name, quantity, values, encoding, end
):
    pipe(text_of(name).replace("\n", end).encode(encoding))
    assert followed(quantity)[: len(values)] == values


@pytest.mark.parametrize(
    ("name", "lines"), [("counters.log", 4), ("vrapi.log", 2), ("sdpcli.csv", 2)]
)
def test_a_sample_does_not_wait_for_the_next(text_of, pipe, name, lines):
    data = text_of(name).encode()
    raw = pipe(data)
    next(stream("-"))
    assert raw.given < len(b"".join(data.splitlines(keepends=True)[:lines])) + 3


def test_metrics_before_the_first_known_one_are_kept(pipe):
    pipe(b"Starting\nMade Up : 1.000\n% Shaders Busy : 2.000\n\n")
    assert followed("Made Up") == [1]


@pytest.mark.parametrize(
    ("name", "tail"),
    [
        ("sdpcli.csv", "4300"),
        ("counters.log", "Clocks / Second : 270000000.000\n"),
        ("vrapi.log", "01-01 00:00:02.000 1 2 I VrApi : FPS=9/72,Prd=3"),
    ],
)
def test_a_cut_off_last_sample_gives_only_a_warning(text_of, pipe, caplog, name, tail):
    pipe(text_of(name).encode())
    whole = followed("busy")
    pipe((text_of(name) + tail).encode())
    assert followed("busy") == whole and "cut off" in caplog.text


def test_a_bad_row_names_its_line(text_of, pipe):
    pipe((text_of("sdpcli.csv") + "oops,1,1,1,\n").encode())
    with pytest.raises(InputError, match="standard input, line 5: Clocks / Second 'oops'"):
        followed("busy")


@pytest.mark.parametrize("name", ["realtime.csv", "snapshot.csv", "sheet.csv", "ovr-metrics.csv"])
def test_other_formats_cannot_be_followed(exports, name):
    with pytest.raises(InputError, match="no ovrgpuprofiler, VrApi or sdpcli sample"):
        followed("busy", exports / name)
