"""Traces of OpenCL programs. Each becomes a table of `models.compute.commands.COMMANDS`."""

from framecast.parsers.compute import chrome_trace, commands_csv, device_costs, gem5, text_logs

_OF_TRACERS = chrome_trace.FORMAT, *text_logs.FORMATS, gem5.FORMAT
TRACES = (commands_csv.CONVERTED, *_OF_TRACERS, *commands_csv.CSV)
FORMATS = (*TRACES, device_costs.CLPEAK)
