"""The cores, memory and GPUs that this process is allowed."""

import math
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

MEMBERSHIPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    own = os.process_cpu_count() or 1
    for group in _control_groups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                own = min(own, math.ceil(quota / period))
    return own


def memory_limit() -> float:
    """The bytes that a container or Slurm allows."""
    caps: list[float] = []
    for group in _control_groups("memory"):
        caps += _numbers(group, "memory.max", "memory.limit_in_bytes")
    per_node, per_cpu = (float(os.getenv(f"SLURM_MEM_PER_{x}", "0")) for x in ("NODE", "CPU"))
    granted = per_node or per_cpu * int(os.getenv("SLURM_CPUS_ON_NODE") or usable_cores())
    return min([*caps, granted * 2**20 or math.inf])


def visible_gpus() -> dict[str, float]:
    """The bytes of each GPU that JAX would use, by its entry in `CUDA_VISIBLE_DEVICES`.

    The driver is asked, because JAX reads its settings only once, when it first looks itself.
    """
    if os.getenv("JAX_PLATFORMS", "").startswith("cpu"):
        return {}
    query = ["nvidia-smi", "--query-gpu=index,uuid,memory.total", "--format=csv,noheader,nounits"]
    try:
        lines = subprocess.run(query, capture_output=True, text=True, check=True).stdout
        rows = [line.split(", ") for line in lines.splitlines()]
        sizes = {name: float(size) * 2**20 for *names, size in rows for name in names}
    except OSError, ValueError, subprocess.CalledProcessError:
        return {}
    listed = os.getenv("CUDA_VISIBLE_DEVICES", ",".join(row[0] for row in rows))
    return {name: sizes[name] for name in listed.split(",") if name in sizes}


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and its ancestors, under either version."""
    for line in MEMBERSHIPS.read_text().splitlines() if MEMBERSHIPS.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            path = Path(name.lstrip("/"))
            yield from (CGROUPS / controllers / part for part in (path, *path.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """The limits in these files. No limit is written as "max" or -1."""
    files = [folder / name for name in names if (folder / name).exists()]
    return [int(word) for file in files for word in file.read_text().split() if word.isdigit()]
