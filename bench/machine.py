"""The hardware that a run had."""

import os
import platform
import re
from pathlib import Path


def cores() -> int:
    return len(os.sched_getaffinity(0))


def memory_gib() -> float:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30


def describe() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{cores()} cores ({processor}), {memory_gib():.0f} GiB, {platform.system()} {platform.release()}"


def _status_mb(process: int, name: str) -> int:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(int(line.split()[1]) // 1024 for line in lines if name in line)


def peak_mb(process: int) -> int:
    """Resident, mapped files included."""
    return _status_mb(process, "VmHWM")


def own_mb(process: int) -> int:
    """Resident now, without the mapped files, whose pages the kernel can take back."""
    return _status_mb(process, "RssAnon")
