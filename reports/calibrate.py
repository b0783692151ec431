"""The report of `calibrate`."""

from framecast.api.calibrate import Calibration
from framecast.reports.columns import Columns, Table
from framecast.reports.formatting import span
from framecast.reports.report import Headline, Report, noted

_COLUMNS: Columns = {
    "Device": "device",
    "New": (lambda added: "yes" if added else "", "added"),
    "Runs": "runs",
    "Real over listed speed": (lambda ratio: ratio and f"{ratio:.2f}", "efficiency"),
    "Manhattan FPS": "score_fps",
    "90% range": (span, "score_low", "score_high"),
}


def build(result: Calibration) -> Report:
    table, files = result.table, result.files
    placed, added = table["score_fps"].count(), table["added"].sum()
    noun = "device" if table.height == 1 else "devices"
    said = f"The runs give the real speed of {placed} of {table.height} {noun}"
    said += f"; {added} {'is' if added == 1 else 'are'} new to the catalogue." if added else "."
    options = " ".join(f"--devices {file}" for file in files)
    said += f" Use it with {options}." if files else " Give -o FILE.toml to store it."
    remarks = [
        "A device gets a speed from 1080p Manhattan Offscreen, or from a workload that also "
        "ran on a device that has one."
    ] * (placed < table.height)
    for row in table.drop_nulls("next_workload").iter_rows(named=True):
        clock = f" at {row['next_gpu_mhz']:g} MHz" if row["next_gpu_mhz"] else ""
        remarks.append(
            f"The most useful next run is {row['next_workload']} on {row['device']}{clock}. It "
            f"would narrow the average range from {row['half_width_pct']:.1f}% to "
            f"{row['next_half_width_pct']:.1f}% each way."
        )
    listed = Table(table, _COLUMNS, brief=None)
    return Report("calibrate", [Headline(said), listed, *noted(result.notes, *remarks)])
