"""Times one command."""

import os
import signal
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .tools import Failure

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def measure(command: Command, folder: Path) -> Cost:
    """Runs `command` in `folder`, where it leaves what the command printed."""
    usage, printed = folder / "usage.txt", folder / "printed.txt"
    # A direct child's peak memory would start from this process's own, so GNU time stands in between.
    timed = ["time", "--format", "%U %S %M", "--output", usage, *command]
    with printed.open("wb") as log:
        started = time.perf_counter()
        child = subprocess.Popen(timed, cwd=folder, stdout=log, stderr=log, start_new_session=True)
        try:
            status = child.wait()
        except KeyboardInterrupt:
            os.killpg(child.pid, signal.SIGKILL)
            raise
        seconds = time.perf_counter() - started
    if status:
        raise Failure(f"{command[0]} ended with status {status}:\n{printed.read_text(errors='replace')[-2000:]}")
    user, system, kibibytes = usage.read_text().split()
    return Cost(seconds, float(user) + float(system), int(kibibytes) * 1024)
