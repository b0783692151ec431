"""Take a passing run, and damage it beyond the limit. No gate exits 0, by any route."""

import numpy as np
import pytest

from support import run

GATE = ("--max-regression", 5)
ROUTES = ("file", "stdin", "converted", "sheet", "fleet")


def cut_short(random, frames_ms):
    return frames_ms[: int(frames_ms.size * random.uniform(0.1, 0.45))]


def frozen(random, frames_ms):
    count = int(frames_ms.size * random.uniform(0.1, 0.5))
    first = random.integers(frames_ms.size // 10, frames_ms.size * 9 // 10 - count)
    still = frames_ms[first : first + count].sum()
    return np.concatenate([frames_ms[:first], [still], frames_ms[first + count :]])


def slowed(random, frames_ms):
    return frames_ms * random.uniform(1.1, 2)


def hitched(random, frames_ms):
    """Each loses 10 to 20% of its second, so a log of rates shows it too."""
    every = round(random.uniform(2000, 4000) / frames_ms.mean())
    is_hit = np.arange(frames_ms.size) % every == every // 2
    return frames_ms + is_hit * random.uniform(120, 200)


def rates(frames_ms):
    shown = np.concatenate([[0], frames_ms.cumsum()])
    return np.diff(np.interp(np.arange(0, shown[-1], 1000), shown, np.arange(shown.size)))


def frame_log(frames_ms, _):
    return "\n".join(["frame_ms,gpu_ms", *(f"{each:.3f},4" for each in frames_ms)])


def latency_dump(frames_ms, fps):
    times = (1e12 + frames_ms.cumsum() * 1e6).astype(int)
    return f"{1e9 / fps:.0f}\n" + "".join(f"{t}\t{t}\t{t}\n" for t in times)


def vrapi_log(frames_ms, fps):
    line = "01-18 10:{:02}:{:02}.000  4100  4109 I VrApi   : FPS={:.0f}/{},App=4.00ms,GPU%=0.40\n"
    return "".join(line.format(*divmod(at, 60), n, fps) for at, n in enumerate(rates(frames_ms)))


def realtime_export(frames_ms, _):
    lines = ["Process,Metric,Timestamp,TimestampRaw,Value"]
    for at, fps in enumerate(rates(frames_ms)):
        lines += [f"game,FPS,{at}000000,0,{fps:.2f}"]
        lines += [f"game,Clocks / Second,{at}000000,0,{fps * 2e6:.0f}"]
    return "\n".join(lines)


FORMATS = (frame_log, latency_dump, vrapi_log, realtime_export)
DAMAGES = (lambda _, frames_ms: frames_ms, cut_short, frozen, slowed, hitched)


def exit_codes(seed, damage, format_, route, tmp_path):
    """Of `check`, `diff` and, where the route can hold builds, `trend`."""
    random = np.random.default_rng(seed)
    fps, seconds = random.choice([30, 60, 72, 90]), random.integers(25, 45)
    takes = [random.normal(1000 / fps, 0.1, fps * seconds) for _ in range(4)]
    takes[-1] = damage(random, takes[-1])
    files = [tmp_path / f"in/{build}/game.txt" for build in range(4)]
    for file, take in zip(files, takes, strict=True):
        file.parent.mkdir(parents=True)
        file.write_text(format_(take, fps))
    budget = tmp_path / "budget.toml"
    budget.write_text(f"version = 1\n[[limit]]\nmin_fps = {fps}\nmin_duration_s = {seconds * 0.8}")

    def passed_on(name, chosen):
        if route == "fleet":
            out, folder = tmp_path / name, tmp_path / "in" if chosen[1:] else chosen[0].parent
            pattern = ("--pattern", "{build}/game.txt") if chosen[1:] else ()
            assert run("fleet", folder, "-o", out, *pattern, "--jobs", 1).code == 0
            return out
        if route == "converted":
            for file in chosen:
                run("convert", file, "-o", file.with_suffix(".csv"))
            chosen = [file.with_suffix(".csv") for file in chosen]
        if route != "sheet" and not chosen[1:]:
            return chosen[0]
        lines = [f"w,Mi 10,{build},{file}" for build, file in enumerate(chosen)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["workload,device,build,file", *lines]))
        return tmp_path / f"{name}.csv"

    old, new = passed_on("old", files[:1]), passed_on("new", files[-1:])
    stdin, new = (new.read_bytes(), "-") if route == "stdin" else (b"", new)
    commands = [("check", new, "--budget", budget), ("diff", old, new, *GATE)]
    if route not in ("file", "stdin"):
        commands.append(("trend", passed_on("all", files), "--by", "build", *GATE))
    return {run(*command, "--format", "csv", stdin=stdin).code for command in commands}


@pytest.mark.parametrize(
    ("damage", "route"), [(damage, (damage + step) % 5) for damage in range(5) for step in (2, 3)]
)
def test_only_the_undamaged_run_passes(tmp_path, damage, route):
    """Every damage meets two routes and two formats, and every route two damages."""
    format_ = FORMATS[(damage + route) % len(FORMATS)]
    codes = exit_codes([damage, route], DAMAGES[damage], format_, ROUTES[route], tmp_path)
    assert codes <= ({1, 3} if damage else {0})
