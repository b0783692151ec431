"""Writes a synthetic file of about a given size in each format that can be long.

Each has the layout of the real export. The headset's run has scenes of a minute, some too heavy.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import perfetto_scale
import polars as pl
from captures import LEVELS, write_capture

import framecast

_REFRESH_HZ, _SCENE_S, _COMPOSITOR_MS = 72, 60, 1.5
_VRAPI = (
    "{stamp}  4242  4300 I VrApi   : FPS={fps}/72,Prd=42ms,Tear=0,Early=0,Stale={stale},"
    "Stale2/5/10/max=0/0/0/0,VSnc=1,Lat=1,Fov=0D,CPU4/GPU=4/4,1478/525MHz,OC=FF,TA=0/0/0,SP=N/N/N,"
    "Mem=2092MHz,Free=1272MB,PLS=0,Temp=36.5C/0.0C,TW=1.50ms,App={app_ms}ms,GD=0.00ms,"
    "CPU&GPU=12.52ms,LCnt=1(DR73,LM0),GPU%={gpu},CPU%=0.50(W{core}),DSF=1.00,CFL=13.17/18.13,"
    "ICFLp95=16.46,LD=0,SF=1.00,LP=0,DVFS=0"
)
_OVR_COLUMNS = 89
_OVR_CONSTANTS = {
    "battery_level_percentage": 80,
    "battery_temperature_celcius": 36,
    "power_level_state": 0,
    "cpu_frequency_MHz": 1478,
    "gpu_frequency_MHz": 525,
    "mem_frequency_MHz": 2092,
    "minimum_vsyncs": 1,
    "display_refresh_rate": _REFRESH_HZ,
    "foveation_level": 2,
    "eye_buffer_width": 1440,
    "eye_buffer_height": 1584,
    "timewarp_gpu_time_microseconds": 1500,
    "guardian_gpu_time_microseconds": 288,
    "spacewarped_frames_per_second": 0,
    "render_scale": 100,
}
_OVR_NOT_COLLECTED = (
    *("avg_vertices_per_frame", "avg_fill_percentage", "avg_inst_per_frag", "avg_inst_per_vert"),
    *("avg_textures_per_frag", "percent_time_shading_frags", "percent_time_shading_verts"),
    *("percent_time_compute", "percent_vertex_fetch_stall", "percent_texture_fetch_stall"),
    *("percent_texture_l1_miss", "percent_texture_l2_miss", "percent_texture_nearest_filtered"),
    *("percent_texture_linear_filtered", "percent_texture_anisotropic_filtered"),
)


def _seconds(count: int, seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    scenes_ms = random.uniform(6, 14, count // _SCENE_S + 1).repeat(_SCENE_S)[:count]
    app_ms = scenes_ms * random.normal(1, 0.05, count)
    fps = np.minimum(_REFRESH_HZ, 1000 // (app_ms + _COMPOSITOR_MS)).astype(int)
    return pl.select(
        second=np.arange(count),
        fps=fps,
        stale=_REFRESH_HZ - fps,
        app_ms=app_ms.round(2),
        gpu=((app_ms + _COMPOSITOR_MS) * fps / 1000).round(2),
        core=random.uniform(0.5, 0.8, count).round(2),
    )


def _write_lines(path: Path, rows: pl.DataFrame, template: str, header: str = "") -> None:
    lines = (template.format(**row) + "\n" for row in rows.iter_rows(named=True))
    path.write_text(header + "".join(lines), "utf-8")


def write_vrapi(path: Path, size_bytes: int, seed: int) -> None:
    start = pl.datetime(2024, 1, 10) + pl.duration(seconds="second")
    rows = _seconds(size_bytes // len(_VRAPI), seed)
    _write_lines(path, rows.with_columns(stamp=start.dt.strftime("%m-%d %T.000")), _VRAPI)


def write_ovr_metrics(path: Path, size_bytes: int, seed: int) -> None:
    count, random = size_bytes // 260, np.random.default_rng(seed)
    loads = [
        "cpu_utilization_percentage",
        *(f"cpu_utilization_percentage_core{n}" for n in range(8)),
    ]
    rows = _seconds(count, seed).select(
        (pl.col("second") * 1000).alias("Time Stamp"),
        average_frame_rate="fps",
        stale_frame_count="stale",
        app_gpu_time_microseconds=(pl.col("app_ms") * 1000).cast(int),
        gpu_utilization_percentage=(pl.col("gpu") * 100).cast(int),
        power_wattage=random.integers(5500, 6500, count),
        **{name: random.integers(30, 70, count) for name in loads},
        **_OVR_CONSTANTS,
        **dict.fromkeys(_OVR_NOT_COLLECTED, 0),
    )
    # Memory, the screen and so on: as in real files, over half of them read 0.
    others = range(_OVR_COLUMNS - rows.width)
    rows.with_columns(
        **{f"other_{n}": random.integers(1000, 2000, count) * (n % 3 == 0) for n in others}
    ).write_csv(path)


def _counters(count: int, seed: int) -> pl.DataFrame:
    noise = partial(np.random.default_rng(seed).normal, 1, 0.02, count)
    return pl.DataFrame({name: level * noise() for name, level in LEVELS.items()})


def write_sdpcli(path: Path, size_bytes: int, seed: int) -> None:
    _counters(size_bytes // 220, seed).write_csv(path, float_precision=6, line_terminator=",\n")


def write_ovrgpuprofiler(path: Path, size_bytes: int, seed: int) -> None:
    sample = "".join(f"{name:43}:{{{name}:16.3f}}\n" for name in LEVELS)
    _write_lines(path, _counters(size_bytes // (61 * len(LEVELS)), seed), sample)


def write_render_stages(path: Path, size_bytes: int, seed: int) -> None:
    frame = "\n".join(
        f"Surface {n} | {size} | color 32bit, depth 24bit, stencil 0 bit, MSAA 4, Mode: 1 "
        f"(HwBinning) | 4 864x448 bins ( 4 rendered) | {{{ms}}} ms | 14 stages : "
        "Binning : 0.137ms Render : 0.329ms StoreColor : 0.012ms"
        for n, (size, ms) in enumerate((("512x512", "core"), ("1440x1584", "app_ms")))
    )
    _write_lines(path, _seconds(size_bytes // len(frame), seed), frame)


def write_draws(path: Path, size_bytes: int, seed: int) -> None:
    draw = (
        "Frame {frame} : Draw {draw} Label 0xffffffff\n    LRZ State: TestEnabled <0x01>\n"
        f"    {'Clocks':43}:{{clocks:16.3f}}\n    {'% Shaders Busy':43}:{70:16.3f}"
    )
    index = pl.col("second")
    rows = _seconds(size_bytes // len(draw), seed).select(
        frame=index // 200, draw=index % 200 + 1, clocks=pl.col("app_ms") * 2000
    )
    _write_lines(path, rows, draw)


def write_trace(path: Path, size_bytes: int, seed: int) -> None:
    header = "Process,Process ID,Track,Block Name,TimestampStart,TimestampEnd,Value,Extra Data\n"
    frame = (
        'Process,4242,Surfaces,Surface,{start},{end},,"Surface Width: 1920, Surface Height: 1080, '
        'MSAA: 4, Number of Bins: 12, Render Mode: HwBinning, Flush Reason: Swap"\n'
        "Process,4242,Binning,Binning,{start},{binned},,\n"
        "Process,4242,Render,Render,{binned},{end},,"
    )
    start = pl.col("second") * 16_667
    rows = _seconds(size_bytes // (len(frame) + 20), seed).select(
        start=start, binned=start + 1500, end=start + (pl.col("app_ms") * 1000).cast(int)
    )
    _write_lines(path, rows, frame, header)


def write_messy_capture(path: Path, size_bytes: int, seed: int) -> None:
    """A Realtime capture as a German spreadsheet saves it, with a title and an empty row."""
    write_capture(path, size_bytes, seed)
    header, rows = path.read_bytes().replace(b",", b";").split(b"\n", 1)
    rows = rows.replace(b".", b",").replace(b"com,example,", b"com.example.")
    path.write_bytes(b"Forest, second take;;;;\r\n" + header + b"\n;;;;\r\n" + rows)


def write_frame_times(path: Path, size_bytes: int, seed: int) -> None:
    frames = _seconds(size_bytes // 20, seed).select(frame_ms=pl.col("app_ms") + 8, gpu_ms="app_ms")
    frames.with_columns(time_s=pl.col("frame_ms").cum_sum() / 1000).write_csv(
        path, float_precision=2
    )


def write_perfdog(path: Path, size_bytes: int, seed: int) -> None:
    header = "Num,time,FPS,Jank,BigJank,AppCPU[%],GUsage[%],GClock[MHz],BTemp[℃],FPower[mW]\n"
    rows = _seconds(size_bytes // 50, seed).with_columns(pl.col("gpu") * 100)
    _write_lines(path, rows, "{second},{second}000,{fps},0,0,21.5,{gpu:.1f},587,36.5,71.2", header)


def write_perfetto(path: Path, size_bytes: int, _: int) -> None:
    perfetto_scale.write(path, "all", size_bytes)


def write_converted(path: Path, size_bytes: int, seed: int) -> None:
    write_capture(path, size_bytes * 5 // 4, seed)
    framecast.convert(path).write_csv(path)


WRITERS: dict[str, Callable[[Path, int, int], None]] = {
    "Realtime": write_capture,
    "Realtime, saved by a spreadsheet": write_messy_capture,
    "Trace": write_trace,
    "sdpcli": write_sdpcli,
    "VrApi": write_vrapi,
    "OVR Metrics": write_ovr_metrics,
    "ovrgpuprofiler": write_ovrgpuprofiler,
    "ovrgpuprofiler render stages": write_render_stages,
    "ovrgpuprofiler draws": write_draws,
    "Frame times": write_frame_times,
    "PerfDog CSV": write_perfdog,
    "Perfetto": write_perfetto,
    "Converted table, as CSV": write_converted,
}
