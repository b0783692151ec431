"""As much of a shell as the recorder needs: quotes, `;`, `|`, `||`, `>`, `$?` and its loops.

Any other character that a real shell would act on is a fault, which fails the test.
`test_parts` runs the same scripts under a real shell.
"""

import base64
import re
import shlex

from standin.wire import STDERR, STDOUT, in_background

TOKEN = re.compile(r"""\s*(\|\||[;|>]|\$\?|(?:'[^']*'|"'"|[\w@%+=:,./^*-])+(?![^\s;|>]))""")
LOOP = re.compile(r"while (.*) && sleep ([\d.]+); do :; done")
TETHERED = re.compile(r"trap '' HUP; \((.*); kill -9 -\$\$\) & read line; kill -9 -\$\$")
COPY = re.compile(
    r"\{ rm -f (\S+); while test -d /proc/(\d+); do base64; sleep 1; done; base64; \} < \1"
)


class ProgramError(Exception):
    def __init__(self, message="", status=1):
        self.message, self.status = message, status


def split(tokens, separator):
    parts = [[]]
    for token in tokens:
        parts.append([]) if token == separator else parts[-1].append(token)
    return parts


class Shell:
    def __init__(self, phone):
        self.phone, self.running, self.scripts = phone, [], []

    def run(self, script, channel):
        self.running.append(script)
        self.scripts.append(script)
        try:
            return self._run(script, channel)
        finally:
            self.running.remove(script)

    def _run(self, script, channel):
        if tethered := TETHERED.fullmatch(script):
            in_background(lambda: (channel.stdin(), channel.close()))
            return self._run(tethered[1], channel)
        if copy := COPY.fullmatch(script):
            return self._copy(copy[1], int(copy[2]), channel)
        if not (loop := LOOP.fullmatch(script)):
            return self._list(script, channel, None)
        while True:
            self.phone.on_loop(loop[1])
            self._list(loop[1], channel, b"")
            if channel.closed.wait(float(loop[2])):
                return 129

    def _copy(self, path, pid, channel):
        del self.phone.files[path]
        offset, is_last = 0, False
        while not (is_last or channel.closed.wait(0.1)):
            is_last = pid not in self.phone.processes
            new = self.phone.traced(offset)
            offset += len(new)
            channel.packet(STDOUT, base64.encodebytes(new))
        return 0

    def _list(self, script, channel, stdin):
        tokens = TOKEN.findall(script)
        assert not TOKEN.sub("", script).strip(), "unquoted text"
        status, survives = 0, False
        for choices in split(tokens, ";"):
            if channel.closed.is_set() and not survives:
                return 129
            survives |= choices == ["trap", "''", "HUP"]
            for pipeline in split(choices, "||"):
                if not (status := self._pipeline(pipeline, stdin, status, channel)):
                    break
        return status

    def _pipeline(self, pipeline, data, status, channel):
        for step in split(pipeline, "|"):
            words, *target = split(step, ">")
            words = [str(status) if word == "$?" else shlex.split(word)[0] for word in words]
            try:
                data, status = self._output(words, data, channel), 0
                if target:
                    data = self.phone.write(target[0][0], data)
            except ProgramError as error:
                channel.packet(STDERR, f"{error.message}\n".encode())
                data, status = b"", error.status
        channel.packet(STDOUT, data or b"")
        return status

    def _output(self, words, piped, channel):
        def stdin():
            return channel.stdin() if piped is None else piped

        if words[0] in self.phone.lacks or " ".join(words[:2]) in self.phone.lacks:
            if self.phone.complains:
                raise ProgramError(f"/system/bin/sh: {words[0]}: inaccessible or not found", 127)
            return b""
        match words:
            case ["trap", *_]:
                return b""
            case ["read", _]:
                return stdin() and b""
            case ["echo", *rest]:
                return " ".join(rest).encode() + b"\n"
            case ["base64"]:
                return base64.encodebytes(stdin())
            case ["base64", "-d"]:
                return base64.b64decode(stdin())
        output = self.phone.answer(words, stdin, channel) or b""
        return output.encode() if isinstance(output, str) else output
