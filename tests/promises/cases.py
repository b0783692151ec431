"""Uses of the releases, run in a copy of the newest one's folder. Never edit one to pass."""

CAPTURE = 'capture.csv --device "Snapdragon 865"'
DESCRIBED = (
    "--gpu-mhz 587 --fps 50 --fps-cap 0 --process game --start 1 --end 9 --period 0.25 "
    "--idle-pct 0 --devices devices.toml"
)
TARGET = (
    '--to "Galaxy S23" --to "Adreno 66*" --to-mhz 600 --to-mem-gbs 50 --to-fps-cap 120 '
    "--pixel-scale 0.8 --target-fps 30 --model units"
)
PATTERN = "{role}/{device}/{phone}/{workload}.csv"
FLEET = f'--pattern {PATTERN} --exclude "*.png" --phone phone --jobs 1'
NIGHTS = "{build}/{device}/{scene}/{workload}.*"
LINK = "--chip-w 2 --up-kb 100 --up-mbps 8 --wait-ms 70 --promotion-ms 0 --tail-ms 0"

# Between them they give every option but those of `record` and --scheduler, and reach every table
# and exit code.
COMMAND_LINES = [
    f"analyze {CAPTURE} {DESCRIBED}",
    f"analyze {CAPTURE} --phases",
    'analyze exports/counters.log exports/vrapi.log --join --device "Quest 2"',
    "analyze exports/snapshot.csv",
    "analyze exports/snapshot.csv --by pass",
    "analyze exports/snapshot.csv --by DRAW --top 2",
    "analyze exports/trace.csv --by surface",
    "analyze exports/gfxbench.json sheet.csv",
    "analyze missing.csv",
    "analyze capture.csv --no-such-option",
    f"predict {CAPTURE} {DESCRIBED} {TARGET}",
    f'predict {CAPTURE} --to "Quest 3" --model gflops',
    f"predict {CAPTURE} --scale alu=0.5 --scale memory=2 --fp16 0.5",
    f"predict {CAPTURE} --sweep",
    f"predict {CAPTURE} --target-fps 60 --solve pixel-scale",
    f"predict {CAPTURE} --target-fps 30 --solve gpu-mhz",
    'predict sheet.csv --to "Adreno 750"',
    f'predict {CAPTURE} --to "No such phone"',
    "validate sheet.csv --split role --devices devices.toml",
    "validate sheet.csv --split pairs --summary workload,device",
    "validate sheet.csv --split leave-one-out --summary model",
    "validate sheet.csv --max-error 1000 --gate fps",
    "validate sheet.csv --max-error 0",
    "calibrate lab.csv --devices devices.toml",
    'calibrate exports/gfxbench.json --device "Quest 2"',
    f"diff capture.csv {CAPTURE} {DESCRIBED} --paired",
    f"diff capture.csv {CAPTURE} --before-window :5 --after-window 5: --max-regression 5",
    "diff capture.csv slower.csv --max-regression 5",
    "diff sheet.csv sheet.csv --by workload,device,build",
    "diff lab.csv lab.csv --max-regression 5 --fail-on undecided",
    "diff sheet.csv lab.csv --max-regression 5",
    "diff steps.log persistent.log",
    "diff fleet fleet",
    f"check {CAPTURE} {DESCRIBED} --budget budget.toml --fail-on undecided",
    'check slower.csv --device "Snapdragon 865" --budget budget.toml',
    "check lab.csv --budget measured-budget.toml",
    "check fleet --budget measured-budget.toml",
    "check capture.csv --budget devices.toml",
    f'fleet captures -o out {FLEET} --device "Quest 2" {DESCRIBED} {TARGET}',
    "fleet sheet.csv --output out",
    "timeline steps.log --top 1",
    "timeline steps.log --what-if persistent --against persistent.log --cost barrier_us=2:5:9",
    "timeline steps.log --what-if svm --what-if device-enqueue --what-if overlap "
    "--kernel-speedup 2 --clpeak clpeak.log --export simulated.json",
    "offload --chip-ms 500 --chip-w 2 --up-kb 100 --up-mbps 8 --wait-ms 70 "
    "--down-kb 1 --down-mbps 20 --server-ms 9 --batch 2 "
    "--requests 3 --interval-s 5 --radio lte --base-mw 1000 --up-mw-per-mbps 400 "
    "--down-mw-per-mbps 50 --promotion-mw 1200 --promotion-ms 260 --tail-mw 1000 --tail-ms 900",
    f"offload steps.log {LINK} --radio wifi",
    f"offload --chip-ms 500 {LINK} --radio 5g --base-mw 900",
    f"offload --chip-ms 500 {LINK} --radio 5g-mmwave --base-mw 900",
    "devices",
    "devices Galaxy S23",
    'devices "My Mali" --devices devices.toml --devices calibration.toml',
    # Since 0.2.0
    "analyze headset.log frames.csv latency.txt run.zip --target-fps 60 --encoding cp1252",
    "analyze headset.log --by stretch",
    f"predict {CAPTURE} --cpu-mhz 2000 --to-cpu-mhz 1500",
    f"predict {CAPTURE} --to-file players.csv --target-fps 60",
    "tiers presets.csv --target-fps 60 --to-file players.csv --lookup new.json",
    'tiers presets.csv --target-fps 30 --to "Galaxy S23" --native --margin 5 --to-fps-cap 0 '
    "--model units",
    "check headset.log --budget whole-run-budget.toml --target-fps 72",
    "diff headset.log headset.log --target-fps 72",
    "trend nightly --by build",
    "trend builds.csv --by build --since 2 --target-fps 72 --max-regression 5",
    "timeline steps.log --what-if work-group --kernel * --costs costs.toml",
]

_DESCRIBED = {
    **{"device": "Snapdragon 865", "gpu_mhz": 587, "fps": 50, "fps_cap": 0, "process": "game"},
    **{"start": 1, "end": 9, "period": 0.25, "idle_pct": 0, "devices": ["devices.toml"]},
}
_TARGET = {
    **{"to": ["Galaxy S23"], "to_mhz": 600, "to_mem_gbs": 50, "to_fps_cap": 120},
    **{"pixel_scale": 0.8, "target_fps": 30, "model": "units"},
}
_FLEET = {"pattern": PATTERN, "exclude": "*.png", "phone": "phone", "jobs": 1, "scheduler": None}
_OFFLOAD = {
    **{"chip_ms": 500, "chip_w": 2, "up_kb": 100, "down_kb": 1, "up_mbps": 8, "down_mbps": 20},
    **{"wait_ms": 70, "server_ms": 9, "batch": 2, "requests": 3, "interval_s": 5, "radio": "lte"},
    **{"base_mw": 1000, "up_mw_per_mbps": 400, "down_mw_per_mbps": 50, "promotion_mw": 1200},
    **{"promotion_ms": 260, "tail_mw": 1000, "tail_ms": 900},
}
_SOURCE = {"file": "capture.csv", "device": "Snapdragon 865"}
_SIDES = {"before": "capture.csv", "after": "slower.csv"}
_SIMULATION = {"kernel_speedup": 2, "clpeak": "clpeak.log", "export": "simulated.json", "top": 1}
_COSTS = {"costs": {"barrier_us": (2, 5, 9)}, "against": "persistent.log"}

# The function, its arguments and its keywords. Between them they give every keyword.
CALLS = {
    "analyze": ("analyze", ["capture.csv"], {**_DESCRIBED, "phases": True}),
    "analyze joined": ("analyze", ["exports/counters.log", "exports/vrapi.log"], {"join": True}),
    "analyze draws": ("analyze", ["exports/snapshot.csv"], {"by": "draw", "top": 2}),
    "predict": ("predict", ["capture.csv"], {**_DESCRIBED, **_TARGET}),
    "predict what-ifs": ("predict", [], {**_SOURCE, "scale": {"alu": 2}, "fp16": 1, "sweep": True}),
    "predict solve": ("predict", [], {**_SOURCE, "target_fps": 60, "solve": "pixel-scale"}),
    "predict one name": ("predict", ["sheet.csv"], {"to": "Adreno 750"}),
    "validate": ("validate", ["sheet.csv"], {"split": "pairs", "devices": ["devices.toml"]}),
    "validate summary": ("validate", [], {"sheet": "sheet.csv", "summary": "workload,device"}),
    "validate list": ("validate", ["sheet.csv"], {"summary": ["workload", "device"]}),
    "calibrate": ("calibrate", ["lab.csv", "new.toml"], {"devices": ["devices.toml"]}),
    "calibrate named": ("calibrate", [], {"sheet": "lab.csv", "output": None, "device": None}),
    "diff": ("diff", [], {**_SIDES, **_DESCRIBED, "paired": True, "max_regression": 5}),
    "diff windows": ("diff", [], {**_SIDES, "before_window": ":5", "after_window": (5, None)}),
    "diff groups": ("diff", ["sheet.csv", "sheet.csv"], {"by": ["workload", "device"]}),
    "check": ("check", [], {"file": "capture.csv", "budget": "budget.toml", **_DESCRIBED}),
    "check failing": ("check", ["slower.csv"], {"budget": "measured-budget.toml"}),
    "run_fleet": (
        "run_fleet",
        [],
        {"source": "captures", "output": "out", **_FLEET, **_DESCRIBED, **_TARGET},
    ),
    "timeline": ("timeline", [], {"path": "steps.log", "what_if": ["svm"], **_SIMULATION}),
    "timeline scored": ("timeline", ["steps.log"], {"what_if": "persistent", **_COSTS}),
    "offload": ("offload", [], {"trace": None, **_OFFLOAD}),
    "devices": ("devices", [], {"name": "Lab phone", "devices": ["devices.toml"]}),
    "convert": ("convert", [], {"path": "capture.csv"}),
    "read": ("read", [], {"path": "exports/realtime.csv"}),
    # Since 0.2.0
    "analyze stretches": ("analyze", ["headset.log"], {"by": "stretch", "target_fps": 72}),
    "tiers": ("tiers", ["presets.csv", 60], {"to": "Galaxy S23", "to_file": "players.csv"}),
    "trend": ("trend", [], {"source": "builds.csv", "by": "build", "since": 2}),
}

# One export for each kind of table that `convert` writes, and the command that uses such a table.
CONVERTED = {
    "samples": ("exports/realtime.csv", "analyze"),
    "untimed": ("exports/sdpcli.csv", "analyze"),
    "trace": ("exports/trace.csv", "analyze"),
    "draws": ("exports/snapshot.csv", "analyze"),
    "results": ("exports/gfxbench.json", "analyze"),
    "sheet": ("exports/sheet.csv", "convert"),
    "commands": ("persistent.log", "timeline"),
    # Since 0.2.0
    "frames": ("frames.csv", "analyze"),
    "latency": ("latency.txt", "analyze"),
    "headset": ("headset.log", "analyze"),
    "recording": ("run.zip", "analyze"),
}
FORMATS = ("csv", "json", "jsonl", "parquet", "arrow")
COMMAND_LINES += [f"convert {export}" for export, _ in CONVERTED.values()]

FOLLOW = "analyze exports/vrapi.log --follow --format jsonl"
