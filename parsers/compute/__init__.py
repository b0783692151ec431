"""Traces of OpenCL programs. Each becomes a table of `models.compute.commands.COMMANDS`."""

from framecast.parsers.compute import (
    chrome_trace,
    clpeak,
    commands_csv,
    device_timeline,
    gem5,
    pocl,
)

TRACES = (
    commands_csv.CONVERTED,
    *(module.FORMAT for module in (chrome_trace, pocl, device_timeline, gem5)),
    *commands_csv.CSV,
)
FORMATS = (*TRACES, clpeak.FORMAT)
