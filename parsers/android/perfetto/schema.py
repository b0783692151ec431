"""The few fields of Perfetto's schema that are read, under the makers' names and numbers.

Each is `name number type`, with `*` where it repeats. On the wire every integer, flag and enum
reads as an int64, and names are bytes so that bad UTF-8 spoils no packet.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

TRACE = {
    "TracePacket": (
        "timestamp 8 int64, timestamp_clock_id 58 int64, trusted_packet_sequence_id 10 int64, "
        "sequence_flags 13 int64, incremental_state_cleared 41 int64, "
        "previous_packet_dropped 42 int64, "
        "trace_packet_defaults 59 Defaults, clock_snapshot 6 Snapshot, interned_data 12 Interned, "
        "compressed_packets 50 bytes, zstd_compressed_packets 133 bytes, "
        "gpu_counter_event 52 CounterEvent, gpu_render_stage_event 53 StageEvent, "
        "frame_timeline_event 76 TimelineEvent, graphics_frame_event 57 GraphicsEvent, "
        "ftrace_events 1 FtraceBundle, sys_stats 7 SysStats, battery 38 Battery, "
        "power_rails 40 Rails, generic_gpu_frequency_event 129 GenericGpuFrequency, "
        "system_info 45 SystemInfo, gpu_info 128 GpuInfo, process_tree 2 ProcessTree, "
        "service_event 69 ServiceEvent, trace_stats 35 TraceStats"
    ),
    "Defaults": "timestamp_clock_id 58 int64",
    "Snapshot": "clocks* 1 Clock, primary_trace_clock 2 int64",
    "Clock": (
        "clock_id 1 int64, timestamp 2 int64, is_incremental 3 int64, unit_multiplier_ns 4 int64"
    ),
    "Interned": (
        "graphics_contexts* 23 Context, gpu_specifications* 24 Named, "
        "gpu_counter_descriptors* 47 InternedDescriptor"
    ),
    "Context": "iid 1 int64, pid 2 int64",
    "Named": "iid 1 int64, name 2 bytes",
    "InternedDescriptor": "iid 1 int64, counter_descriptor 2 Descriptor, gpu_id 3 int64",
    "CounterEvent": (
        "counter_descriptor 1 Descriptor, gpu_id 3 int64, counter_descriptor_iid 4 int64"
    ),
    # The same message. Its many values are parsed apart from the rest.
    "CounterValues": "counters* 2 Counter",
    "Counter": "counter_id 1 int64, int_value 2 int64, double_value 3 double",
    "Descriptor": "specs* 1 CounterSpec",
    "CounterSpec": (
        "counter_id 1 int64, name 2 bytes, numerator_units* 7 int64, denominator_units* 8 int64, "
        "value_direction 11 int64"
    ),
    "StageEvent": (
        "duration 2 int64, stage_id 4 int64, context 5 int64, extra_data* 6 Extra, "
        "specifications 7 Specifications, stage_iid 14 int64, name 17 bytes"
    ),
    "Extra": "name 1 bytes, value 2 bytes",
    "Specifications": "context_spec 1 ContextSpec, stage* 3 Description",
    "ContextSpec": "context 1 int64, pid 2 int64",
    "Description": "name 1 bytes",
    "TimelineEvent": (
        "actual_display_frame_start 2 DisplayFrame, actual_surface_frame_start 4 SurfaceFrame, "
        "frame_end 5 FrameEnd"
    ),
    "DisplayFrame": "cookie 1 int64, token 2 int64",
    "SurfaceFrame": (
        "display_frame_token 3 int64, pid 4 int64, layer_name 5 bytes, present_type 6 int64, "
        "is_buffer 11 int64"
    ),
    "FrameEnd": "cookie 1 int64",
    "GraphicsEvent": "buffer_event 1 BufferEvent",
    "BufferEvent": "type 2 int64, layer_name 3 bytes, duration_ns 4 int64",
    "FtraceBundle": (
        "cpu 1 int64, event* 2 FtraceEvent, lost_events 3 int64, ftrace_clock 5 int64, "
        "ftrace_timestamp 6 int64, boot_timestamp 7 int64"
    ),
    "FtraceEvent": (
        "timestamp 1 int64, cpu_frequency 11 CpuFrequency, gpu_frequency 332 GpuFrequency, "
        "thermal_temperature 341 Temperature, gpu_work_period 488 WorkPeriod, "
        "kgsl_gpu_frequency 509 KgslFrequency"
    ),
    "CpuFrequency": "state 1 int64, cpu_id 2 int64",
    "GpuFrequency": "gpu_id 1 int64, state 2 int64",
    "KgslFrequency": "gpu_freq 1 int64, gpu_id 2 int64",
    "GenericGpuFrequency": "gpu_id 1 int64, frequency_khz 2 int64",
    "Temperature": "temp 2 int64, thermal_zone 4 bytes",
    "WorkPeriod": "start_time_ns 3 int64, end_time_ns 4 int64, total_active_duration_ns 5 int64",
    "SysStats": (
        "cpu_stat* 3 CpuTimes, cpufreq_khz* 11 int64, thermal_zone* 15 Zone, gpufreq_mhz* 17 int64"
    ),
    "CpuTimes": (
        "cpu_id 1 int64, user_ns 2 int64, user_nice_ns 3 int64, system_mode_ns 4 int64, "
        "irq_ns 7 int64, softirq_ns 8 int64"
    ),
    "Zone": "name 1 bytes, temp 2 int64, type 3 bytes",
    "Battery": "charge_counter_uah 1 int64, capacity_percent 2 float, current_ua 3 int64, "
    "voltage_uv 7 int64",
    "Rails": "rail_descriptor* 1 Rail, energy_data* 2 Energy",
    "Rail": "index 1 int64, rail_name 2 bytes, subsys_name 3 bytes",
    "Energy": "index 1 int64, timestamp_ms 2 int64, energy 3 int64",
    "SystemInfo": "android_build_fingerprint 2 bytes, android_soc_model 9 bytes",
    "GpuInfo": "gpus* 1 Description",
    "ProcessTree": "processes* 1 Process",
    "Process": "pid 1 int64, cmdline* 3 bytes",
    "ServiceEvent": "tracing_disabled 5 int64",
    "TraceStats": "buffer_stats* 1 BufferStats",
    "BufferStats": (
        "chunks_overwritten 3 int64, chunks_discarded 18 int64, trace_writer_packet_loss 19 int64"
    ),
}


class Field(NamedTuple):
    name: str
    number: int
    type: str
    repeats: bool


def fields_in(text: str) -> list[Field]:
    triples = (each.split() for each in text.split(",") if each.strip())
    return [Field(name.rstrip("*"), int(n), type_, name[-1] == "*") for name, n, type_ in triples]


def messages(schema: Mapping[str, str]) -> dict[str, Any]:
    """A message class for each name. A type is one of protobuf's scalars, or another name."""
    file = descriptor_pb2.FileDescriptorProto(name="framecast.proto")
    for name, text in schema.items():
        message = file.message_type.add(name=name)
        for each in fields_in(text):
            field = message.field.add(name=each.name, number=each.number)
            field.label = field.LABEL_REPEATED if each.repeats else field.LABEL_OPTIONAL
            if each.type in schema:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{each.type}"
            else:
                field.type = getattr(field, f"TYPE_{each.type.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {
        name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in schema
    }
