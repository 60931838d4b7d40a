"""The steps of `silkpen build` for a Python spider."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

SDK = Path(__file__).resolve().parent
GUEST_PYTHON = "3.14"
USAGE = "usage: build.py install TOOLS | gather TOOLS SOURCE STAGE | wrap TOOLS STAGE OUTPUT"


class Refusal(Exception):
    """Why a step can't go on, worded for the spider's author."""


def run(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> str | None:
    """Gives the command's output if it failed."""
    done = subprocess.run(
        command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace"
    )
    return done.stdout.strip() if done.returncode else None


def python(tools: Path) -> list[str | Path]:
    # -I keeps the spider's files and PYTHONPATH from standing in for the tools' own modules.
    return [tools / "bin" / "python", "-I"]


def pip(tools: Path, *arguments: str | Path, cwd: Path | None = None) -> str | None:
    return run(*python(tools), "-m", "pip", "--quiet", "--disable-pip-version-check", "--no-input", *arguments, cwd=cwd)


def install(tools: Path) -> None:
    if (output := run(sys.executable, "-I", "-m", "venv", tools)) is not None:
        raise Refusal(f"Python can't make a virtual environment. On Debian, install python3-venv.\n{output}")
    if (output := pip(tools, "install", "--only-binary=:all:", "-r", SDK / "tools" / "requirements.txt")) is not None:
        raise Refusal(f"pip can't install componentize-py. Check the network and pip's configuration.\n{output}")


def strays(folder: str, names: list[str]) -> list[str]:
    def is_stray(path: Path) -> bool:
        is_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
        return path.name.startswith(".") or path.name in ("__pycache__", "node_modules") or is_environment

    return [name for name in names if is_stray(Path(folder, name))]


def gather(tools: Path, source: Path, stage: Path) -> None:
    shutil.copytree(source, stage / "spider", ignore=strays)
    requirements = source / "requirements.txt"
    listed = requirements.read_bytes() if requirements.exists() else b""
    if not re.search(rb"(?m)^\s*[^#\s]", listed):
        (stage / "packages").mkdir()
    elif re.search(rb"(?m)^\s*(-[rce]|--(requirement|constraint|editable)|[./]|[\w.-]+/)|file:", listed):
        # What it points to can change while its own text doesn't, so it can't be cached.
        fetch(tools, requirements, stage / "packages")
    else:
        cached = tools / "packages" / hashlib.sha256(listed).hexdigest()
        if not cached.exists():
            cached.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
                fetch(tools, requirements, Path(scratch, "packages"))
                if not cached.exists():
                    Path(scratch, "packages").rename(cached)
        shutil.copytree(cached, stage / "packages")


def fetch(tools: Path, requirements: Path, packages: Path) -> None:
    print("Fetching the packages of requirements.txt.", file=sys.stderr)
    packages.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        wheels = Path(scratch)
        output = pip(tools, "wheel", "--prefer-binary", "-w", wheels, "-r", requirements.name, cwd=requirements.parent)
        if output is not None:
            raise Refusal(f"pip can't fetch what requirements.txt lists:\n{output}")
        needs = {wheel: requirements_of(wheel) for wheel in sorted(wheels.glob("*.whl"))}
        if native := [wheel for wheel in needs if not make_pure(tools, wheel)]:
            names = "; ".join(with_dependents(wheel, needs) for wheel in native)
            raise Refusal(
                f"requirements.txt brings in native code, which can't run in a spider's sandbox: {names}. "
                "Use a pure-Python package, or pin an older release that is pure. "
                "response.css() and response.xpath() need no package."
            )
        for wheel in sorted(wheels.glob("*.whl")):
            shutil.unpack_archive(wheel, packages, "zip")
    for library in packages.glob("*.data/p*lib"):
        shutil.copytree(library, packages, dirs_exist_ok=True)


def release(wheel: Path) -> str:
    return "==".join(wheel.name.split("-")[:2])


def requirements_of(wheel: Path) -> set[str]:
    """The packages that it needs without extras, spelt as in a wheel's file name."""
    with zipfile.ZipFile(wheel) as archive:
        metadata = b"".join(archive.read(name) for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
    names = re.findall(rb"(?m)^Requires-Dist: ([\w.-]+)(?!.*extra ==)", metadata)
    return {re.sub(r"[-.]", "_", name.decode()).lower() for name in names}


def with_dependents(wheel: Path, needs: dict[Path, set[str]]) -> str:
    dependents = [release(other) for other, names in needs.items() if wheel.name.split("-")[0].lower() in names]
    return release(wheel) + (f" (needed by {', '.join(dependents)})" if dependents else "")


def make_pure(tools: Path, wheel: Path) -> bool:
    """Whether the wheel is pure Python, or could be replaced by a pure one of the same release."""
    with zipfile.ZipFile(wheel) as archive:
        if not any(re.search(r"\.(so(\.\d+)*|pyd|dylib|dll)$", name) for name in archive.namelist()):
            return True
    wheel.unlink()
    pure = ["--only-binary=:all:", "--platform=any", "--implementation=py", f"--python-version={GUEST_PYTHON}"]
    return pip(tools, "download", "--no-deps", *pure, "-d", wheel.parent, release(wheel)) is None


def wrap(tools: Path, stage: Path, output: Path) -> None:
    # The interpreter writes bytecode beside what it imports, so it gets copies.
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        shutil.copytree(SDK / "silkpen", work / "sdk" / "silkpen", ignore=strays)
        for part in ("spider", "packages"):
            shutil.copytree(stage / part, work / part)
        (work / "sdk" / "silkpen_component.py").write_text("from silkpen._boot import Handler\n")
        # Without a virtual environment, componentize-py would take in the packages of the machine's Python.
        (work / "empty" / "lib" / "site-packages").mkdir(parents=True)
        failure = run(
            *python(tools),
            *("-c", "import componentize_py; componentize_py.script()"),
            *("--wit-path", SDK.parent.parent / "wit" / "spider.wit", "--world", "spider", "componentize"),
            # `silkpen._archive` knows these folders by their order.
            *("-p", "sdk", "-p", "spider", "-p", "packages", "silkpen_component", "--output", output),
            cwd=work,
            env={**os.environ, "VIRTUAL_ENV": str(work / "empty"), "RUST_BACKTRACE": "0"},
        )
        if failure is not None:
            report = work / "sdk" / "failure.txt"
            raise Refusal(report.read_text("utf-8") if report.exists() else explain(failure))


def explain(failure: str) -> str:
    if call := re.search(r"trapping stub: (\S+)", failure):
        return f"The spider calls the host ({call[1]}) while it is imported. Move that call into a callback."
    return "componentize-py failed: " + failure.rpartition("AssertionError: ")[2].partition("Stack backtrace:")[0]


def main() -> None:
    step, paths = sys.argv[1:2], [Path(argument).absolute() for argument in sys.argv[2:]]
    try:
        if step == ["install"] and len(paths) == 1:
            install(*paths)
        elif step == ["gather"] and len(paths) == 3:
            gather(*paths)
        elif step == ["wrap"] and len(paths) == 3:
            wrap(*paths)
        else:
            raise Refusal(USAGE)
    except (Refusal, OSError) as error:
        sys.exit(str(error).rstrip())
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
