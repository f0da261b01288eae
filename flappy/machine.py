"""What this process may use, which in a container or a batch job is less than the machine has."""

from pathlib import Path

import psutil

TENSORFLOW_BYTES = 800_000_000  # what a process needs before it stores any play
_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

process_is_ours = False  # set by the command line


def cores() -> int:
    import joblib  # it heeds CPU affinity and container quotas

    return int(joblib.cpu_count())


def memory_bytes() -> int:
    limits = [path.read_text().strip() for path in map(Path, _MEMORY_LIMITS) if path.exists()]
    return min([int(psutil.virtual_memory().total), *(int(n) for n in limits if n.isdigit())])
