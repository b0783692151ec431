"""Asks the phone what it is, and which app to record."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from framecast.models.errors import InputError
from framecast.models.packages import PACKAGE, package_in
from framecast.parsers.android.surfaces import SURFACE_VIEW
from framecast.parsers.recording.manifest import KGSL, Device, Manifest, Screen
from framecast.record.adb import Adb, NoAnswerError

# Android 15 wraps each layer's name, which may itself hold braces and spaces.
_WRAPPED = re.compile(r"RequestedLayerState\{(.*?)(?: (?:\w*[pP]arentId|z|layerStack)=.*)?\}")
_NOT_FOUND = 127
_HOME = ("-a", "android.intent.action.MAIN", "-c", "android.intent.category.HOME")


def describe(adb: Adb, package: str | None, **given: Any) -> Manifest:
    found = re.findall(r"^\[(.+?)\]: \[(.+)\]", adb.run("getprop").text, re.MULTILINE)
    properties = dict(found)
    package = package or _app_in_front(adb)
    if not re.fullmatch(PACKAGE, package, re.ASCII):
        raise InputError(
            f"{package!r} is not a package name, such as com.example.game. "
            "Leave it out to record the app in front"
        )
    pids = pids_of(adb, package)
    if not (pids or (adb.run("pidof", package).status == _NOT_FOUND and shows(adb, package))):
        raise InputError(
            f"{package} is not running on {adb.serial}. Start it and try again, "
            "or leave the name out to record the app in front"
        )
    app_version = re.search(r"versionName=(\S+)", _said(adb, "dumpsys", "package", package))
    # An override, where there is one, comes last.
    sizes = re.findall(r"size: (\d+)x(\d+)", _said(adb, "wm", "size"))
    gpu = re.match(r"Adreno\w+", _said(adb, "cat", f"{KGSL}/gpu_model"))
    return Manifest(
        recorder=f"framecast {version('framecast')}",
        package=package,
        app_version=app_version[1] if app_version else None,
        pids=pids,
        device=Device(
            # Over Wi-Fi adb's serial is an address, which changes.
            serial=properties.get("ro.serialno", adb.serial),
            manufacturer=properties.get("ro.product.manufacturer"),
            model=properties.get("ro.product.model"),
            chip=properties.get("ro.soc.model"),
            platform=properties.get("ro.board.platform"),
            gpu=gpu[0] if gpu else None,
            android=properties.get("ro.build.version.release"),
        ),
        screen=Screen(*map(int, sizes[-1])) if sizes else None,
        started=datetime.now(UTC),
        **given,
    )


def pids_of(adb: Adb, name: str, finder: str = "pidof") -> list[int]:
    return [int(word) for word in adb.run(*finder.split(), name).text.split() if word.isdecimal()]


def layers_on(adb: Adb) -> list[str]:
    lines = re.split(r"\r*\n", adb.run("dumpsys", "SurfaceFlinger", "--list").text)
    return [found[1] if (found := _WRAPPED.fullmatch(line)) else line for line in lines]


def is_quest(device: Device) -> bool:
    return re.search(r"\bquest", device.model or "", re.IGNORECASE) is not None


def _said(adb: Adb, *words: str) -> str:
    """The output of a command that a recording can do without."""
    with suppress(NoAnswerError):
        return adb.run(*words).text
    return ""


def shows(adb: Adb, package: str) -> bool:
    """Without `pidof`, an app's layers show that it runs."""
    return package in map(package_in, layers_on(adb))


def _app_in_front(adb: Adb) -> str:
    activities = _said(adb, "dumpsys", "activity", "activities")
    resumed = re.findall(rf"ResumedActivity[:=] ?ActivityRecord\S+ u\d+ ({PACKAGE})/", activities)
    if not resumed:  # its wording differs between releases and makers
        games = {package_in(name) for name in layers_on(adb) if SURFACE_VIEW in name} - {None}
        resumed = list(games) if len(games) == 1 else []
    launcher = _said(adb, "cmd", "package", "resolve-activity", "--brief", *_HOME)
    home = re.findall(rf"({PACKAGE})/", launcher)
    for package in resumed:
        if package not in home:
            return str(package)
    raise InputError(
        f"no app is in front on {adb.serial}. Unlock it and open the game, or give its package name"
    )
