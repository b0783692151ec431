"""Commands on one Android device, through the user's `adb` program."""

import os
import re
import shlex
import shutil
import subprocess
from typing import NamedTuple

from framecast.models.errors import InputError

# `dumpsys` gives up on a service after 10 s.
TIMEOUT_S = 15
# adb can exit 0 when the device is lost in mid-command, so each command ends by printing this.
_MARKER = "framecast-status"
_ENDED = re.compile(rf"(.*){_MARKER} (\d+)\s*", re.DOTALL)
# A wireless serial may hold a space, so it ends only where adb's word for the state begins.
_LISTED = re.compile(r"^(.+?)[ \t]+(no permissions|[a-z]+)(?=\s|$)(?:.*model:(\S+))?", re.M)
_ADVICE = {
    "unauthorized": 'is unauthorised. Unlock it, and accept "Allow USB debugging?" on its screen',
    "no permissions": "may not be opened by this user. Add a udev rule for it, and plug it again",
    "offline": "is offline. Unplug it and plug it in again, or run `adb reconnect offline`",
}

Process = subprocess.Popen[bytes]


class NoAnswerError(InputError):
    """A command did not run to its end: the device is gone, or it hangs."""


class Answer(NamedTuple):
    """Binary data travels as base64, since on Windows adb would change it."""

    text: str
    status: int
    errors: str

    @property
    def complaint(self) -> str:
        """The last thing that a failed command said."""
        said = (self.errors.strip() or self.text.strip()).splitlines()
        return said[-1] if said else "no output"


def command(*words: object) -> str:
    """A line for the device's shell, in which each word stays text."""
    return shlex.join(map(str, words))


class Adb:
    def __init__(self, serial: str | None):
        """Finds the device: `serial`, else `ANDROID_SERIAL`, else the only one."""
        program = shutil.which("adb")
        if program is None:
            raise InputError(
                "adb is not on the PATH. Install Android's SDK Platform Tools "
                "(on Debian or Ubuntu, `apt install adb`) and add their folder to the PATH"
            )
        self._prefix, self.timeout_s = [program], TIMEOUT_S
        listing = self._answer(self.start("devices", "-l"))
        if listing.status:
            raise InputError(f"`adb devices` failed: {listing.complaint}. Try `adb kill-server`")
        self.serial = chosen_device(listing.text, serial or os.environ.get("ANDROID_SERIAL"))
        self._prefix += ["-s", self.serial]

    def start(self, *arguments: str, errors: int = subprocess.PIPE) -> Process:
        # Ctrl-C goes to the terminal's whole process group, and must leave adb to tidy up.
        return subprocess.Popen(
            [*self._prefix, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def begin(self, script: str) -> Process:
        """Starts a script, whose standard input stays open until `finish`."""
        return self.start("shell", f"{script}; echo {_MARKER} $?")

    def finish(self, process: Process, stdin: bytes = b"") -> Answer:
        answer = self._answer(process, stdin)
        if ended := _ENDED.fullmatch(answer.text):
            return Answer(ended[1], int(ended[2]), answer.errors)
        raise NoAnswerError(f"{self.serial} stopped answering. Check its cable, and try again")

    def shell(self, script: str) -> Answer:
        return self.finish(self.begin(script))

    def run(self, *words: object) -> Answer:
        return self.shell(command(*words))

    def _answer(self, process: Process, stdin: bytes = b"") -> Answer:
        with process:
            try:
                said = process.communicate(stdin, self.timeout_s)
            except subprocess.TimeoutExpired:
                raise NoAnswerError("adb gave no answer. Check the cable, and try again") from None
            finally:
                process.kill()
        out, errors = (each.decode(errors="replace") for each in said)
        return Answer(out, process.returncode, errors)


def chosen_device(listing: str, wanted: str | None) -> str:
    """The serial to use, from the output of `adb devices -l`."""
    rows = listing.partition("List of devices attached")[2]
    devices = {serial: (state, model) for serial, state, model in _LISTED.findall(rows)}
    listed = ", ".join(f"{shlex.quote(s)} ({m or state})" for s, (state, m) in devices.items())
    if not devices:
        raise InputError(
            "no device is connected. Plug in the phone, turn on USB debugging in its "
            "Developer options, and check that `adb devices` lists it"
        )
    if wanted and wanted not in devices:
        raise InputError(f"no device has the serial {wanted}. Give --serial one of: {listed}")
    if not wanted and len(devices) > 1:
        raise InputError(f"{len(devices)} devices are connected. Choose with --serial: {listed}")
    serial = wanted or str(next(iter(devices)))
    if (state := devices[serial][0]) != "device":
        advice = _ADVICE.get(state, f"is not ready ({state}). Let Android start, and try again")
        raise InputError(f"the device {serial} {advice}")
    return serial
