"""Android's traces, and other sources of single frames."""

from framecast.parsers.android import frame_csv, latency, perfdog, perfetto

FORMATS = (*perfetto.FORMATS, *frame_csv.FORMATS, *perfdog.FORMATS, *latency.FORMATS)
