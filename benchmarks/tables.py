"""Markdown for the benchmark reports."""

import os
import platform
from pathlib import Path

import numpy as np


def figure(value):
    """Three significant digits, without an exponent."""
    return (
        f"{float(f'{value:.3g}'):,.0f}" if value >= 999.5 else np.format_float_positional(value, 3, False, False, "-")
    )


def against(value, target):
    """A figure that should not exceed its target, in bold if it does."""
    return figure(value) if value <= target else f"**{figure(value)}**"


def print_table(title, headings, rows):
    """Rows are printed as they come, so a slow table can be watched."""
    print(f"\n### {title}\n")
    for line in ([headings, ["---"] * len(headings)], rows):
        for cells in line:
            print("| " + " | ".join(cells) + " |", flush=True)


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    cpu = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    load = os.getloadavg()[0]
    return f"{cpu}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}, load {load:.1f}."
