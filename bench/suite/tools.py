"""Builds and installs what the benchmarks run, outside the checkout."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ["SILKPEN_CACHE"]) / "bench"


class Failure(Exception):
    """Ends the benchmark with a message."""


def output(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise Failure(f"`{' '.join(map(str, command))}` ended with status {done.returncode}")
    return done.stdout.strip()


def install(*packages: str) -> None:
    output(ROOT / "scripts/install-packages", *packages)


def cargo_build(workspace: Path, binary: str) -> Path:
    output("cargo", "build", "--release", "--locked", "--manifest-path", workspace / "Cargo.toml", "--bin", binary)
    return Path(os.environ["CARGO_TARGET_DIR"]).resolve() / "release" / binary


def go_build(module: Path) -> Path:
    if not shutil.which("go"):
        raise Failure(f"{module.name} needs Go 1.24 or later: install it, or leave this peer out with --peers")
    output("go", "build", "-C", module, "-buildvcs=false", "-o", CACHE / module.name)
    return CACHE / module.name


def python_with(requirements: Path) -> Path:
    return Path(output(ROOT / "scripts/python-venv", requirements)) / "python"


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder on a real disk: /tmp may be in memory, where durable writes cost nothing."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        yield Path(folder)
