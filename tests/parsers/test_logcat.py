"""What headsets write to logcat, in each of its layouts."""

import json

import pytest

from framecast import analyze
from framecast.parsers.registry import parse, parse_together

VRAPI = (
    "FPS=71/72,Prd=43ms,Tear=0,Early=73,Stale=3,Stale2/5/10/max=1/0/0/2,VSnc=1,Lat=1,Fov=2D,"
    "CPU4/GPU=5/2,1478/490MHz,OC=FF,TA=0/70/70,SP=N/F/F,Mem=2092MHz,Free=2065MB,PLS=1,"
    "Temp=41.0C/0.0C,TW=1.50ms,App=-2.37ms,GD=0.29ms,CPU&GPU=10.52ms,LCnt=2(DR73,LM2),GPU%=0.57,"
    "CPU%=0.61(W0.65),DSF=1.03,CFL=12.64/18.44,ICFLp95=16.21,LD=0,SF=0.91,LP=0,DVFS=0"
)
PICO = (
    "FPS=36/72,MTP=40.60ms,AppSW=on,FrmEarly=0,FrmLate=0,FrmCpu=2.33ms,FrmGpu=7.16ms,"
    "FrmTime=9.50ms,VsyncDelay=1,GPU=43%/441Mhz,GPUTemp=55.2C,LayerCnt=3"
)
# layout: the line, whether it has a time, and whether a process id.
LAYOUTS = {
    "brief": ("I/VrApi   ({uid} 4242): {text}", False, True),
    "long": ("[ {at} {uid} 4242: 4300 I/VrApi    ]\n{text}\n", True, True),
    "process": ("I({uid} 4242) {text}  (VrApi)", False, True),
    "raw": ("{text}", False, False),
    "tag": ("I/VrApi   : {text}", False, False),
    "thread": ("I({uid} 4242: 4300) {text}", False, True),
    "threadtime": ("{at} {plain_uid} 4242  4300 I VrApi   : {text}", True, True),
    "time": ("{at} I/VrApi   ({uid} 4242): {text}", True, True),
    "Android Studio": ("{at}  4242-4300  VrApi  com.example  I  {text}", True, True),
    "older Android Studio": ("{at} 4242-4300/com.example I/VrApi: {text}", True, True),
}
STAMPS = {
    "default": ("01-30 10:00:59.500", "01-30 10:01:01.000"),
    "year, usec, zone": ("2023-12-31 23:59:59.500000 +0100", "2024-01-01 00:00:01.000000 +0100"),
    "epoch": ("         1700000000.500", "         1700000002.000"),
    "monotonic, nsec": ("    99.500000000", "   101.000000000"),
}
BATTERY = "01-30 10:00:{:06.3f}  68  69 I BatteryMgr:DataCollectionService: {}\n"
FIELDS = "onStartCommand: rawFields => Timestamp,BATTERY_PROPERTY_CURRENT_NOW,EXTRA_VOLTAGE"


def at(second, text, pid=4242):
    return f"01-30 10:00:{second:06.3f}  {pid}  4300 I VrApi   : {text}\n"


def readings(table, metric):
    return table.filter(metric=metric)["process", "time_s", "value"].rows()


@pytest.fixture
def parsed(saved):
    return lambda content: parse(saved(content))


def test_vrapi_fields_are_in_the_catalogue_units(parsed):
    assert set(parsed(at(0, VRAPI)).table["scope", "metric", "value"].rows()) == {
        ("app", "fps", 71),
        ("app", "fps_cap", 72),
        ("app", "stale_frames", 3),
        ("app", "swap_interval", 1),
        ("app", "foveation", 2),
        ("app", "cpu_hz", 1478e6),
        ("app", "gpu_hz", 490e6),
        ("app", "memory_hz", 2092e6),
        ("app", "throttle_level", 1),
        ("app", "temperature", 41),
        ("app", "timewarp_ms", 1.5),
        ("app", "gpu_time_ms", -2.37),
        ("app", "boundary_ms", 0.29),
        ("app", "render_scale", 91),
        ("system", "gpu_utilization", 57),
        ("system", "cpu_utilization", 61),
        ("system", "busiest_core", 65),
    }


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("stamps", "uid", "colour"),
    [
        ("default", "", ""),
        ("default", "shell:", "\x1b[38;5;40m"),
        ("year, usec, zone", "10123:", ""),
        ("epoch", "", "\x1b[32m"),
        ("monotonic, nsec", " 1000:", ""),
    ],
)
def test_every_layout_and_modifier(saved, layout, stamps, uid, colour):
    line, has_time, has_pid = LAYOUTS[layout]
    lines = (
        line.format(at=stamp, uid=uid, plain_uid=uid.replace(":", " "), text=VRAPI)
        for stamp in STAMPS[stamps]
    )
    path = saved("".join(f"{colour}{each}{colour and chr(27) + '[0m'}\n" for each in lines))
    process = "4242" if has_pid else None
    expected = [(process, time_s if has_time else None, 91) for time_s in (0, 1.5)]
    assert readings(parse(path).table, "render_scale") == expected
    followed = analyze(path, follow=True).filter(quantity="fps").to_dicts()
    assert [(row["process"], row["value"]) for row in followed] == [(process, 71)] * 2
    assert not has_time or [row["start_s"] for row in followed] == [0, 1.5]


def test_spacewarp_holds_for_the_seconds_that_have_its_line(parsed):
    warp = "ASW=72, Type=App E=-0.000/0.250,D=0.000/0.000"
    lines = [at(0, VRAPI), at(1, VRAPI), at(1, VRAPI, 9), at(1.001, warp), at(2, VRAPI)]
    table = parsed("".join([*lines, at(3, VRAPI), at(3.001, warp), at(4, VRAPI)])).table
    assert readings(table, "spacewarp_fps") == [
        *(("4242", second, fps) for second, fps in enumerate((0, 72, 0, 72, 72))),
        ("9", 1, 0),
    ]


def test_pico(parsed):
    result = parsed(f"01-10 10:00:00.000 1000-1001/com.example.app I/PxrMetric: {PICO}\n")
    assert result.format == "PxrMetric"
    assert dict(result.table["metric", "value"].rows()) == {
        "fps": 36,
        "fps_cap": 72,
        "gpu_time_ms": 7.16,
        "gpu_hz": 441e6,
        "temperature": 55.2,
        "gpu_utilization": 43,
        "spacewarp_fps": 72,
    }


def test_pico_names_the_app_that_its_compositor_logs_for(parsed):
    text = PICO.replace("=on", "=off").replace(",", ", ") + ", Pkg=com.Example.game"
    assert readings(parsed(at(0, text)).table, "spacewarp_fps") == [("com.Example.game", 0, 0)]


def battery_log(*stats, fields=FIELDS):
    lines = (BATTERY.format(10.5 + n, f"stats => 1706572564792,{s}") for n, s in enumerate(stats))
    return BATTERY.format(10, fields) + "".join(lines)


def test_a_battery_log_gives_watts_on_logcats_clock(parsed):
    result = parsed(battery_log("-1500000,4000", "-2000000,3500"))
    assert result.table["scope", "metric", "time_s", "value"].rows() == [
        ("system", "power_w", 0, 6),
        ("system", "power_w", 1, 7),
    ]
    assert result.started_s - parsed(at(2, VRAPI)).started_s == 8.5


def test_ovr_metrics_named_as_the_tool_does_is_on_logcats_clock(parsed, tmp_path):
    path = tmp_path / "com.game#Main-20240301_100000.csv"
    path.write_text("Time Stamp,average_frame_rate\n1500,72\n2500,72\n")
    log = parsed(f"03-01 10:00:05.000  1  2 I VrApi   : {VRAPI}\n")
    assert log.started_s - parse(path).started_s == 3.5
    assert parsed(path.read_text()).started_s is None


def test_battery_columns_go_by_their_names(parsed):
    fields = "rawFields => Timestamp,EXTRA_VOLTAGE,EXTRA_LEVEL,BATTERY_PROPERTY_CURRENT_NOW"
    assert parsed(battery_log("4000,80,-1500000", fields=fields)).table["value"].to_list() == [6]


def test_battery_lines_among_the_runtimes(parsed):
    result = parsed(at(9, VRAPI) + battery_log("-1500000,4000"))
    assert (result.format, readings(result.table, "power_w")) == ("VrApi", [(None, 1.5, 6)])


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (battery_log("-1500000,4000", "-1500000,4000")[:-3], "cut-off"),
        (battery_log("900000,4000"), "charging"),
    ],
)
def test_battery_readings_that_are_no_power(parsed, text, code):
    result = parsed(text)
    assert (len(result.table), result.notes[0].code) == (1, code)


def test_a_battery_log_that_never_names_its_columns(refused):
    assert "needs the rawFields line" in refused(battery_log("-1500000,4000", fields="begin"))


@pytest.mark.parametrize(("headset", "power_w"), [("quest2", 5.81), ("quest3", 7.17)])
def test_real_battery_logs_line_up_with_their_runs(shared, headset, power_w):
    run = parse(shared / f"corpus/quest/{headset}-moss.vrapi.log")
    log = parse(shared / f"corpus/battery/{headset}-moss.battery.log")
    time_s = log.table["time_s"] + log.started_s - run.started_s
    assert log.table["value"].filter(time_s.is_between(120, 540)).mean() == pytest.approx(
        power_w, rel=0.005
    )


def saved_by_android_studio(*messages):
    listed = [
        {"header": {"pid": 7, "timestamp": {"seconds": 1767268800 + n, "nanos": 5 * 10**8}}}
        | {"message": text}
        for n, text in enumerate(messages)
    ]
    return json.dumps({"logcatMessages": listed, "metadata": {"device": {"model": "Quest 3"}}})


def test_android_studios_saved_log(parsed):
    found = parsed(saved_by_android_studio(VRAPI, "a trace\n\tat Main", VRAPI))
    assert readings(found.table, "fps") == [("7", 0, 71), ("7", 2, 71)]
    assert (found.device, found.started_s) == ("Quest 3", 1767268800.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (saved_by_android_studio("hello"), "VrApi"),
        (saved_by_android_studio(None), "lacks"),
        (saved_by_android_studio(VRAPI)[:-30], "cut off"),
    ],
    ids=range(3),
)
def test_a_saved_log_with_nothing_to_read(refused, text, cause):
    assert cause in refused(text)


@pytest.mark.parametrize("tag", ["游戏é".encode(), b"Vr\xff\xfe"])
def test_any_text_may_stand_before_a_message(tmp_path, tag):
    text = "".join(at(second, VRAPI) for second in range(3))
    (tmp_path / "a.log").write_bytes(text.encode().replace(b"VrApi", tag))
    assert parse(tmp_path / "a.log").table.filter(metric="fps")["value"].to_list() == [71] * 3


def test_logs_read_together_are_as_read_alone(tmp_path):
    text = "".join(at(second, VRAPI) for second in range(3))
    texts = [text.replace("\n", "  (x)\n"), f"\ufeff{text}", text.replace("\n", "\r\n")]
    for number, each in enumerate(texts):
        (tmp_path / f"{number}.log").write_bytes(each.encode())
    found = parse_together(sorted(map(str, tmp_path.iterdir()))).values()
    times_s = [each.streams["4242", None, "app", "fps"].time_s.tolist() for each in found]
    assert times_s == [[0, 1, 2]] * 3
