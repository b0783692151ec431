"""Makes a release's folder here: the files that it stores, and what it promises of its interface.

    OLD/bin/python tests/promises/make_release.py

OLD is an environment with that release and its `dev` extra, and `adb` is on the path.
Every input is synthetic or comes from `samples/`.
A folder stands for what users have kept, so once made it is never made again to suit the code.
"""

import contextlib
import json
import shlex
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import polars as pl

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

import framecast  # noqa: E402
from promises import cases, surface  # noqa: E402
from standin.phone import GAME, KGSL, Phone  # noqa: E402
from standin.server import Server  # noqa: E402
from support import SAMPLES, run  # noqa: E402
from synthetic import realtime  # noqa: E402

EXPORTS = (
    *("counters.log", "gfxbench.json", "realtime.csv", "sdpcli.csv", "sheet.csv"),
    *("snapshot.csv", "trace.csv", "vrapi.log"),
)
TYPED = {
    "sheet.csv": """\
workload,device,file,process,start_s,end_s,gpu_mhz,mem_gbs,width,height,fps_cap,fps,time_ms,role,build
forêt,Snapdragon 865,capture.csv,game,1,9,587,44,1920,1080,0,,,known,007
forêt,Adreno 740,,,,,680,,1920,1080,,91.25,,check,007
town,Adreno 650,,,,,587,,1280,720,,,25,known,008
town,Adreno 650,,,,,441.6,,1280,720,,,32,check,008
""",
    "lab.csv": """\
workload,device,fps
gl_manhattan_off,My Mali,84
town,Snapdragon 865,60
town,Pixel 4,30
cave,Snapdragon 865,40
cave,Pixel 4,20
""",
    "devices.toml": """\
# Synthetic devices.
version = 1

[[device]]
name = "Lab phone"
like = "Snapdragon 865"
aliases = ["lab-1", "Testgerät"]
max_mhz = 500
mem_gbs = 34.1

[[device]]
name = "Quest 2"
max_mhz = 525

[[device]]
name = "Bench board"
gpu = "Example G1"
soc = "Example 100"
part_number = "EX100"
generation = "Example G"
max_mhz = 800
fp32_lanes = 256
fp16_ratio = 2
gflops = 400
texels_per_clk = 8
pixels_per_clk = 4
memory_type = "LPDDR5"
mem_gbs = 25.6
dvfs_mhz = [800, 400, 900]
scores = { gl_manhattan_off = 60.5 }
score_mhz = 700
note = "Fan fitted"
sources = ["Data sheet, page 4"]
""",
    "measured-budget.toml": "version = 1\n\n[[limit]]\nmin_fps = 35\nmax_memory_gbs = 8\n",
    "whole-run-budget.toml": """\
version = 1

[[limit]]
name = "headsets"
workload = "head*"
min_fps = 72
max_missed_pct = 5
max_stale_pct = 5
max_time_ms_p95 = 12
""",
    "costs.toml": """\
version = 1
device = "Synthetic GPU"

[costs]
barrier_us = [200.0, 300.0, 400.0]
event_us = 12
""",
    "builds.csv": "workload,device,build,fps,fps_cap,time_ms\n"
    + "".join(f"town,Quest 3,{build},72,72,{9 + build % 2 / 10}\n" for build in range(1, 7)),
    "clpeak.log": """\
Platform: Synthetic
  Device: Synthetic
    Global memory bandwidth (GBPS)
      float   : 20.0
    Single-precision compute (GFLOPS)
      float   : 500.0
    Kernel launch latency : 40.0 us
""",
}


def capture(name, fps):
    """Synthetic: the GPU is 90% busy at 587 MHz, whatever the frame rate."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    metrics = {
        "FPS": [fps + index % 3 / 10 - 0.1 for index in range(40)],
        "Clocks / Second": 5.283e8,
        "Read Total (Bytes/sec)": 2e9,
        "Write Total (Bytes/sec)": 1e9,
        "Fragment ALU Instructions / Sec (Full)": 1e11,
    }
    if Path(name).parent.name:
        metrics = dict(list(metrics.items())[:4])
    realtime(Path(), metrics, name=name)


def write(name, lines):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def headset_log(name, slow_s):
    """Synthetic: 30 s at 72 FPS and 9 ms, of which the last `slow_s` are at 48 FPS and 19 ms."""
    seconds = [(72, 9.0)] * (30 - slow_s) + [(48, 19.0)] * slow_s
    lines = (
        f"01-01 12:00:{second:02}.000  4100  4109 I VrApi   : FPS={fps}/72,Stale={72 - fps},"
        f"CPU4/GPU=4/4,1478/525MHz,PLS=0,Temp=34.0C/0.0C,TW=1.00ms,"
        f"App={ms + second % 3 / 10:.2f}ms,GPU%={ms * fps / 1000 + 0.07:.2f},CPU%=0.40(W0.50)"
        for second, (fps, ms) in enumerate(seconds)
    )
    write(name, lines)


def frame_log(name):
    """Synthetic: 500 frames of 20 ms, with 12 ms of GPU time."""
    write(name, ["frame_ms,gpu_ms", *(f"20,{11.9 + index % 3 / 10:.1f}" for index in range(500))])


def latency_dump(name):
    """Synthetic: 30 FPS on a 60 Hz screen."""
    presents = (10**12 + round(index * 1e9 / 30) for index in range(127))
    write(name, ["16666667", *(f"{ns - 9_000_000}\t{ns}\t{ns - 4_000_000}" for ns in presents)])


class SyntheticPhone(Phone):
    """60 FPS, with the GPU 40% busy at 500 MHz, and 61.5 degrees."""

    def text(self, name):
        return {
            "getprop": "[ro.product.model]: [Synthetic Phone]\n[ro.soc.model]: [SM8250]\n"
            "[ro.serialno]: [SYNTHETIC]\n[ro.build.version.release]: [13]\n",
            "kgsl": "400000 1000000\n" if "gpubusy" in name else "Adreno650v2\n",
            "display": "Physical size: 1080x2340\n",
            "thermal": "Thermal Status: 0\nHAL Ready: true\nCurrent temperatures from HAL:\n"
            "\tTemperature{mValue=61.5, mType=1, mName=gpu, mStatus=0}\n",
            "battery": "Current Battery Service state:\n  level: 80\n  scale: 100\n",
        }[name.partition("/")[0]]


def write_recording():
    phone = SyntheticPhone(None, "", f"SurfaceView[{GAME}/{GAME}.Main](BLAST)#12\n")
    phone.files[f"{KGSL}/gpuclk"] = b"500000000\n"
    with (
        tempfile.TemporaryDirectory() as home,
        Server(home) as server,
        mock.patch.dict("os.environ", server.variables),
        server.plugged(phone) as cable,
    ):
        store(f"record -o run.zip --serial {cable.serial} --seconds 8 --label build=7")


def write_inputs():
    Path("exports").mkdir()
    for name in EXPORTS:
        shutil.copy(HERE.parent / "parsers/exports" / name, "exports")
    for name in ("budget.toml", "presets.csv", "players.csv"):
        shutil.copy(SAMPLES / name, name)
    shutil.copy(SAMPLES / "pocl-steps.log", "steps.log")
    shutil.copy(SAMPLES / "pocl-persistent.log", "persistent.log")
    for name, text in TYPED.items():
        Path(name).write_text(text, encoding="utf-8")
    capture("capture.csv", 50)
    capture("slower.csv", 25)
    for phone, fps in {"a": 50, "b": 50, "c": 40}.items():
        capture(f"captures/known/Quest 2/{phone}/town.csv", fps)
    capture("captures/check/Quest 3/d/town.csv", 90)
    Path("captures/known/Quest 2/a/cave.csv").write_text("no capture\n")
    headset_log("headset.log", slow_s=10)
    frame_log("frames.csv")
    latency_dump("latency.txt")
    for build, slow_s in ((1, 0), (2, 0), (3, 10)):
        headset_log(f"nights/{build}/Quest 2/harbour/headset.log", slow_s)
        frame_log(f"nights/{build}/Snapdragon 865/town/frames.csv")
        capture(f"nights/{build}/Snapdragon 865/cave/counters.csv", 50)


def store(line, code=0):
    result = run(*shlex.split(line))
    assert result.code == code, result.err


def write_stored_files():
    store("calibrate lab.csv -o calibration.toml")
    store(f'fleet captures -o fleet --pattern {cases.PATTERN} --to "Quest 3"', code=3)
    store(f"fleet nights -o nightly --pattern {cases.NIGHTS}")
    store("tiers presets.csv --target-fps 60 --to-file players.csv --lookup tiers.json")
    write_recording()
    Path("converted").mkdir()
    for kind, (export, _) in cases.CONVERTED.items():
        for extension in cases.FORMATS:
            store(f"convert {export} -o converted/{kind}.{extension}")


def outcome(line):
    shutil.rmtree("out", ignore_errors=True)
    code, table = surface.table_of(line)
    return {"code": code} | ({} if table is None else surface.shape(table))


def returned(name, arguments, keywords):
    shutil.rmtree("out", ignore_errors=True)
    table = getattr(framecast, name)(*arguments, **keywords)
    return {"type": type(table).__name__} | surface.shape(pl.DataFrame(table))


def promises():
    names = sorted(set(framecast.__all__) - {"InputError"})
    return {
        "commands": surface.commands(),
        "functions": {name: surface.signature(name) for name in names},
        "command lines": {line: outcome(line) for line in cases.COMMAND_LINES},
        "calls": {title: returned(*call) for title, call in cases.CALLS.items()},
        "follow": list(json.loads(run(*cases.FOLLOW.split()).out.splitlines()[0])),
        "device names": surface.table_of("devices")[1]["name"].to_list(),
    }


def as_json(parts):
    """A line for each entry."""

    def lines(part):
        if isinstance(part, list):
            return json.dumps(part)
        entries = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in part.items())
        return "{\n" + ",\n".join(entries) + "\n}"

    return "{" + ",\n".join(f'"{name}": {lines(part)}' for name, part in parts.items()) + "}\n"


if __name__ == "__main__":
    folder = HERE / version("framecast")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_inputs()
        write_stored_files()
        shutil.copytree(".", folder)
        (folder / "promised.json").write_text(as_json(promises()), encoding="utf-8")
