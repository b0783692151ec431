import pytest

from framecast.api.analyze import run as analysis


@pytest.fixture
def case(shared):
    return lambda name: shared / "cases/verdicts" / name


@pytest.fixture
def vrapi(tmp_path):
    """Writes a synthetic log. Each process is (pid, first second, a dict of fields a second)."""

    def write(*processes, name="run.log"):
        lines = []
        for pid, start_s, seconds in processes:
            for at, fields in enumerate(seconds, start_s):
                f = {"fps": 72, "hz": 72, "app": 8, "gpu": 0.7, "core": 0.3, "pls": 0} | fields
                lines.append(
                    f"01-18 10:{at // 60:02}:{at % 60:02}.000  {pid}  {pid} I VrApi   : "
                    f"FPS={f['fps']}/{f['hz']},Stale={f.get('stale', 0)},VSnc={f.get('swap', 1)},"
                    f"CPU4/GPU=4/4,1382/{f.get('mhz', 525)}MHz,PLS={f['pls']},TW=1.00ms,"
                    f"App={f['app']}ms,GD=0.50ms,GPU%={f['gpu']},CPU%=0.20(W{f['core']})\n"
                )
        (tmp_path / name).write_text("".join(sorted(lines)))
        return tmp_path / name

    return write


@pytest.fixture
def frames(tmp_path):
    def write(frame_ms):
        (tmp_path / "frames.csv").write_text("\n".join(["frame_ms", *map(str, frame_ms), ""]))
        return tmp_path / "frames.csv"

    return write


@pytest.fixture
def judged():
    """The first run's quantities and its other columns, with the codes of its notes."""

    def judge(*paths, **options):
        result = analysis(*paths, **options)
        first = result.table.row(0, named=True)
        own = result.table.filter(file=first["file"], scope=first["scope"])
        codes = {*result.tables.notes["code"], *(each.code for each in result.notes)}
        return first | dict(own.select("quantity", "value").iter_rows()) | {"codes": codes}

    return judge
