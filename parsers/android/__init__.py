"""Android's traces, and SurfaceFlinger's dumps."""

from framecast.parsers.android import latency, perfetto

FORMATS = (*perfetto.FORMATS, *latency.FORMATS)
