"""The table of commands and their options, from which the command line and the reference are made.

An option is a keyword of the command's function, with `-` for `_`. Only what was typed is passed,
so the defaults are the function's. Nothing here loads Polars, since `--help` reads it.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, NamedTuple

# Each format, and the endings of a file that choose it. A report in one of the first four is
# written by the module of its name in `reports/writers`.
FORMATS = {
    "table": (".txt",),
    "markdown": (".md",),
    "html": (".html",),
    "junit": (".xml",),
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "csv": (".csv",),
    "parquet": (".parquet",),
    "arrow": (".arrow", ".feather"),
}
Kind = Literal["switch", "text", "device", "input", "output", "above 0", "from 0", "count"]


class Option(NamedTuple):
    name: str
    metavar: str
    help: str
    # A kind of value, or the words to choose from.
    takes: Kind | tuple[str, ...] = "above 0"
    # It may be given several times, and the function gets a list.
    many: bool = False
    required: bool = False
    panel: str | None = None
    # It has no flag, and is passed by position.
    is_argument: bool = False

    @property
    def flags(self) -> tuple[str, ...]:
        flag = f"--{self.name.replace('_', '-')}"
        return () if self.is_argument else (flag, "-o") if self.name == "output" else (flag,)

    @property
    def description(self) -> str:
        return self.help + " Repeatable." * (self.many and not self.is_argument)


class Command:
    """Its function is `run` in `api/NAME.py`, and its report is `build` in `reports/NAME.py`.

    The report's module of a `gate` also has `gate_cases`, which set the exit code.
    """

    def __init__(self, name: str, help_: str, *options: Option, gate: bool = False):
        self.name, self.help, self.options, self.gate = name, help_, options, gate
        # These two are packages, so their public functions cannot have their names.
        is_package = name in ("fleet", "record")
        self.home = f"framecast.{name}.running" if is_package else f"framecast.api.{name}"
        self.public_name = f"run_{name}" if is_package else name

    @property
    def run(self) -> Callable[..., Any]:
        return import_module(self.home).run  # type: ignore[no-any-return]

    @property
    def reports(self) -> Any:
        return import_module(f"framecast.reports.{self.name}")


def _file(metavar: str, help_: str, *, many: bool = False, required: bool = True) -> Option:
    return Option(metavar.lower(), metavar, help_, "input", many, required, is_argument=True)


def _switch(name: str, help_: str) -> Option:
    return Option(name, "", help_, "switch")


def _panel(title: str, *options: Option) -> tuple[Option, ...]:
    return tuple(each._replace(panel=title) for each in options)


_FORMAT, _OUTPUT = _REPORT = _panel(
    "Output",
    Option("format", "FORMAT", f"One of {', '.join(FORMATS)}. Default: table.", tuple(FORMATS)),
    Option("output", "FILE", "Write to this file; its extension gives the format.", "output"),
)
_DEVICES = Option("devices", "FILE", "A TOML file of your own devices.", "input", many=True)
_ENCODING = Option(
    "encoding", "NAME", "The code page of text that is not Unicode, such as cp1252 or gbk.", "text"
)
_DEVICE = Option("device", "NAME", "The phone, SoC, part or GPU that it ran on.", "device")
_FPS_CAP = Option("fps_cap", "N", "The game's frame-rate cap; 0 for none.", "from 0")
_COLUMN = Option("column", "ID=HEADER", "Read a table's column as this metric.", "text", many=True)
_PARTS = (
    Option("window", "S:E", "Use these seconds. Either end may be left out.", "text", many=True),
    Option("scene", "GLOB", "Use these scenes.", "text", many=True),
    Option("skip", "S:E|GLOB", "Leave out these seconds, or scenes.", "text", many=True),
    _COLUMN,
)
_CAPTURE = _panel(
    "The capture",
    _DEVICE,
    Option("gpu_mhz", "N", "Its GPU clock. Default: the file's, else the device's maximum."),
    Option("cpu_mhz", "N", "Its CPU clock. Default: the file's."),
    Option("fps", "N", "Its frame rate; this wins over the file's."),
    _FPS_CAP,
    Option("process", "NAME", "Use this process only.", "text"),
    Option("start", "S", "Start, in seconds from the first sample.", "from 0"),
    Option("end", "S", "End, in seconds from the first sample.", "from 0"),
    *_PARTS,
    Option("period", "S", "Seconds between samples, for a file with no time axis (sdpcli)."),
    Option("idle_pct", "PCT", "Drop samples with the GPU less busy; 0 keeps them all.", "from 0"),
    _DEVICES,
    _ENCODING,
)
_TARGET_FPS = Option(
    "target_fps", "N", "The frame rate to judge a run by. Default: its cap, or inferred."
)
_TO = Option(
    "to", "NAME", 'A device, a glob ("Adreno 6*") or all. Default: the source.', "device", many=True
)
_TO_FILE = Option(
    "to_file", "FILE", "Devices: a Play Console export, a table, or one name a line.", "input"
)
_TO_FPS_CAP = Option(
    "to_fps_cap", "N", "The cap there; 0 for none. Default: the source's.", "from 0"
)
_MODEL = Option("model", "NAME", "units (the default), or gflops to scale by peak GFLOPS.", "text")
_TARGET = (
    _TO,
    Option("to_mhz", "N", "Its GPU clock."),
    Option("to_mem_gbs", "N", "Its peak memory bandwidth in GB/s."),
    Option("to_cpu_mhz", "N", "Its CPU clock, on the source's chip."),
    _TO_FPS_CAP,
    Option(
        "pixel_scale",
        "X",
        "Its pixel count over the source's (by area). "
        "Default: 1, or between headsets the ratio of their eye buffers.",
    ),
    _TARGET_FPS._replace(help="Say whether each target holds this frame rate."),
    _MODEL,
)
_FAIL_ON = Option("fail_on", "undecided", "Also fail where the data cannot tell.", ("undecided",))
_MAX_REGRESSION = Option(
    "max_regression", "PCT", "Fail on GPU time or mean FPS worse by more, or on stutter.", "from 0"
)
_SHEET = _file("SHEET", "A run sheet or GFXBench results; - for a pipe.")

_ALL = (
    Command(
        "record",
        "Record an app on an Android phone or a Quest, and give the run's verdict.",
        Option("package", "PACKAGE", "Default: the app in front.", "text", is_argument=True),
        Option("output", "RUN.zip", "The recording to write.", "output", required=True),
        Option("serial", "S", "The device, where adb lists several.", "text"),
        Option("seconds", "N", "How long to record. Default: until Ctrl-C, an hour at most."),
        Option("label", "NAME=VALUE", "Such as build=1042.", "text", many=True),
        _TARGET_FPS,
        _FPS_CAP,
        _switch("force", "Replace an earlier file of that name."),
        _FORMAT,
    ),
    Command(
        "analyze",
        "Say whether a run went well and why not, and what each GPU unit did.",
        _file("FILE", "Captures, results or run sheets; - for a pipe.", many=True),
        _switch("join", "The files record one run; share its FPS, clock and power."),
        _switch("phases", "Split into steady phases."),
        Option(
            "by",
            "PART",
            "List each stretch that missed the target, each scene, or the costliest pass or draw "
            "of a Snapshot, or surface of a Trace.",
            ("stretch", "scene", "pass", "draw", "surface"),
        ),
        Option("top", "N", "How many to list; 0 for all. Default: 10, or every stretch.", "count"),
        _TARGET_FPS,
        _switch("follow", "Print each sample of a live stream as it arrives."),
        *_CAPTURE,
        *_REPORT,
    ),
    Command(
        "advise",
        "Say what to fix first, what it would save, and whether that is enough.",
        _file("FILE", "A capture or a run sheet; - for a pipe."),
        _TARGET_FPS,
        Option("to", "NAME", "The device to reach the target on. Default: the source.", "device"),
        *_CAPTURE,
        *_REPORT,
    ),
    Command(
        "predict",
        "Predict the frame rate and unit rates on another device, clock or resolution.",
        _file("FILE", "A capture or a run sheet; - for a pipe."),
        *_panel("The target", *_TARGET, _TO_FILE),
        *_panel(
            "What-ifs",
            Option(
                "scale",
                "UNIT=X",
                "Scale the work of alu, efu, texture, geometry or memory.",
                "text",
                many=True,
            ),
            Option("fp16", "SHARE", "Move this share (0 to 1) of the FP32 work to FP16.", "from 0"),
            _switch("sweep", "Predict at each of the target's clock steps."),
            Option(
                "solve",
                "WHAT",
                "Find the highest pixel-scale, or the lowest gpu-mhz, that holds --target-fps.",
                ("pixel-scale", "gpu-mhz"),
            ),
        ),
        *_CAPTURE,
        *_REPORT,
    ),
    Command(
        "tiers",
        "Give each of your players' phones the heaviest quality preset that it holds.",
        _file("SHEET", "A run sheet with a preset column; - for a pipe."),
        _TARGET_FPS._replace(help="The frame rate to hold.", required=True),
        _TO._replace(help='A device, a glob ("Galaxy A*") or all. Default: every chip.'),
        _TO_FILE,
        _switch("native", "Render at each phone's own screen size, not as measured."),
        Option(
            "margin", "PCT", "How far above the target a preset must be. Default: 10.", "from 0"
        ),
        _TO_FPS_CAP,
        _MODEL,
        Option("lookup", "FILE", "Write the .json table that your game ships.", "output"),
        *_PARTS,
        _DEVICES,
        _ENCODING,
        *_REPORT,
    ),
    Command(
        "validate",
        "Report the error of predictions against what was measured.",
        _SHEET,
        Option(
            "split",
            "HOW",
            "role (the default): check runs from known ones. pairs: each run from each other one "
            "alone. leave-one-out: each run from all the others.",
            ("role", "pairs", "leave-one-out"),
        ),
        Option("summary", "COLUMNS", "Give the errors by these, as in workload,device.", "text"),
        Option("max_error", "PCT", "Exit 1 if the units model's mean error is above it.", "from 0"),
        Option("gate", "QUANTITY", "What --max-error tests. Default: GPU time, else FPS.", "text"),
        *_PARTS,
        _DEVICES,
        _ENCODING,
        *_REPORT,
        gate=True,
    ),
    Command(
        "calibrate",
        "Learn devices' real speeds from a run sheet, and add phones that the catalogue lacks.",
        _SHEET,
        _DEVICE,
        *_PARTS,
        _DEVICES,
        _ENCODING,
        _FORMAT,
        _OUTPUT._replace(help="The .toml file for --devices. Another extension gets the table."),
    ),
    Command(
        "diff",
        "Tell whether one build runs worse than another, or costs the GPU more.",
        _file("BEFORE", "A capture, results file, sheet, fleet output, trace or folder of traces."),
        _file("AFTER", "Another of the same kind."),
        Option("before_window", "S:E", "Seconds of BEFORE, in place of --start and --end.", "text"),
        Option("after_window", "S:E", "Seconds of AFTER, in place of --start and --end.", "text"),
        Option("names", "A,B", "What the report calls the sides. Default: before,after.", "text"),
        _switch("paired", "Both replay one input; line them up in time."),
        Option("by", "COLUMNS", "What makes a group of runs. Default: device,workload.", "text"),
        _MAX_REGRESSION,
        _TARGET_FPS,
        _FAIL_ON,
        *_CAPTURE,
        *_REPORT,
        gate=True,
    ),
    Command(
        "check",
        "Check measurements, or else predictions, against a budget.",
        _file("FILE|OUT", "A capture, results file, run sheet or fleet output."),
        Option("budget", "FILE", "A TOML file of limits.", "input", many=True, required=True),
        _TARGET_FPS,
        _FAIL_ON,
        *_CAPTURE,
        *_REPORT,
        gate=True,
    ),
    Command(
        "trend",
        "Follow builds over time, name the one that brought a change, and gate the newest.",
        _file("OUT|SHEET", "A fleet output or run sheet of many builds."),
        Option("by", "LABEL", "The label that names the builds.", "text", required=True),
        Option("since", "VALUE", "Start the history afresh at this build.", "text"),
        Option(
            "order",
            "HOW",
            "What orders the builds: label (the default), a sheet's rows, or the time of capture.",
            ("label", "rows", "time"),
        ),
        _MAX_REGRESSION,
        _TARGET_FPS,
        _FAIL_ON,
        *_CAPTURE,
        *_REPORT,
        gate=True,
    ),
    Command(
        "fleet",
        "Analyze a folder of captures, or a run sheet, into one set of tables.",
        _file("FOLDER|SHEET", "A folder of captures, or a run sheet."),
        Option(
            "output", "OUT", "The results' folder; a rerun updates it.", "output", required=True
        ),
        *_panel(
            "The files",
            Option("pattern", "P", 'Labels from paths, as in "{device}/{build}.csv".', "text"),
            Option("exclude", "GLOB", "Leave out these files or folders.", "text", many=True),
            Option("phone", "LABEL", "What tells phones apart. Default: phone or serial.", "text"),
        ),
        *_panel(
            "The workers",
            Option("jobs", "N", "Processes. Default: every core, for a large fleet.", "count"),
            Option("scheduler", "ADDRESS", "Use this Dask scheduler's workers.", "text"),
        ),
        *_CAPTURE,
        *_panel("The target", *_TARGET),
        _FORMAT,
    ),
    Command(
        "timeline",
        "Split an OpenCL trace's time by cause, and rank or simulate rewrites.",
        _file("TRACE", "An OpenCL trace, a gem5-gpu folder, or -."),
        Option("top", "N", "List this many kernels. Default: 5.", "count"),
        _ENCODING,
        *_panel(
            "What if",
            Option(
                "what_if",
                "NAME",
                "svm, fine-svm, device-enqueue, persistent, overlap, atomics or work-group. "
                "Default: rank them all.",
                "text",
                many=True,
            ),
            Option("kernel", "GLOB", "Those that atomics or work-group change.", "text", many=True),
            Option("kernel_speedup", "X", "Kernels run this many times as fast."),
            Option("cost", "NAME=N", "As in barrier_us=5 or barrier_us=2:5:9.", "text", many=True),
            Option("costs", "FILE", "Your device's costs, as TOML. Default: an Adreno's.", "input"),
            Option("clpeak", "LOG", "Its clpeak log, for its peaks and launch latency.", "input"),
            Option("against", "TRACE", "The rewritten program, to score the prediction.", "input"),
            Option("export", "FILE", "Write the simulated timeline as Perfetto's JSON.", "output"),
        ),
        *_REPORT,
    ),
    Command(
        "offload",
        "Weigh a job's energy and latency on the chip against sending it to the cloud.",
        _file("TRACE", "A compute trace of one job, for its time.", required=False),
        _ENCODING,
        *_panel(
            "One job",
            Option("chip_ms", "N", "Its time on the chip, with no trace.", "from 0"),
            Option("chip_w", "N", "Its power on the chip, above idle.", "from 0"),
            Option("up_kb", "N", "Kilobytes sent.", "from 0"),
            Option("down_kb", "N", "Kilobytes received. Default: 0.", "from 0"),
            Option("server_ms", "N", "Its time on the server. Default: 0.", "from 0"),
        ),
        *_panel(
            "The link",
            Option("up_mbps", "N", "Uplink speed in Mbit/s.", "from 0"),
            Option("down_mbps", "N", "Downlink speed in Mbit/s.", "from 0"),
            Option("wait_ms", "N", "Round trip, once per request.", "from 0"),
        ),
        *_panel(
            "The requests",
            Option("batch", "N", "Jobs in each request. Default: 1.", "count"),
            Option("requests", "N", "How many. Default: 1.", "count"),
            Option("interval_s", "N", "Seconds from one to the next.", "from 0"),
        ),
        *_panel(
            "The radio",
            Option("radio", "NAME", "lte (the default), wifi, 5g or 5g-mmwave.", "text"),
            Option("base_mw", "N", "Power during any transfer.", "from 0"),
            Option("up_mw_per_mbps", "N", "Added power when sending.", "from 0"),
            Option("down_mw_per_mbps", "N", "Added power when receiving.", "from 0"),
            Option("promotion_mw", "N", "Power while it wakes.", "from 0"),
            Option("promotion_ms", "N", "Time that it takes to wake.", "from 0"),
            Option("tail_mw", "N", "Power while it stays awake.", "from 0"),
            Option("tail_ms", "N", "Time awake after a transfer.", "from 0"),
        ),
        *_REPORT,
    ),
    Command(
        "devices",
        "List the known devices, or show one's specifications and sources.",
        Option(
            "name",
            "NAME",
            'A phone, model code, chip, renderer or glob ("Galaxy S2*"). Default: all.',
            "device",
            many=True,
            is_argument=True,
        ),
        _DEVICES,
        *_REPORT,
    ),
    Command(
        "convert",
        "Turn any export into one tidy table, which every command reads again.",
        _file("FILE", "An export, a run sheet or a GFXBench folder; - for stdin."),
        _COLUMN,
        _ENCODING,
        *_REPORT,
    ),
)
COMMANDS = {each.name: each for each in _ALL}
