"""Measure the memory and CPU time of a server and its child processes, on Linux."""

import os
import re
import subprocess
import time
from pathlib import Path

from tests.support.installation import Process


def process_tree(pid: int) -> list[int]:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(each for child in children for each in process_tree(int(child)))]


def megabytes(server: Process, measure: str = "Pss") -> float:
    """Add up the processes' memory. Pss counts a shared page once; Rss counts it per process."""
    totals = (
        Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in process_tree(server.process.pid)
    )
    return (
        sum(int(re.search(rf"^{measure}: +(\d+)", text, re.MULTILINE)[1]) for text in totals) / 1024
    )


def peak_megabytes(server: Process) -> float:
    """Add up the most that each process has ever had resident. A shared page counts in each."""
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in process_tree(server.process.pid))
    return sum(int(each.partition("VmHWM:")[2].split()[0]) for each in statuses) / 1024


def peak_megabytes_until_end(process: subprocess.Popen[bytes]) -> float:
    """Wait for a command. The peak that `wait4` gives would be at least this process's own."""
    status, kilobytes = Path(f"/proc/{process.pid}/status"), 0
    while process.poll() is None:
        if peak := re.search(r"VmHWM:\s+(\d+)", status.read_text()):
            kilobytes = int(peak[1])
        time.sleep(0.01)
    return kilobytes / 1024


def cpu_seconds(server: Process) -> float:
    """Add up the processes' time on a core, which other work on the machine hardly changes."""
    stats = (Path(f"/proc/{pid}/stat").read_text() for pid in process_tree(server.process.pid))
    ticks = sum(int(each) for stat in stats for each in stat.rpartition(")")[2].split()[11:13])
    return ticks / os.sysconf("SC_CLK_TCK")
