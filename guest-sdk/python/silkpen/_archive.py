"""Python's source files, kept in memory. A built spider has no file system, yet must import and show tracebacks."""

import linecache
import os
import sys
import zlib
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location

# componentize-py mounts each folder that `build.py` names under its position.
STANDARD, SDK, SPIDER, PACKAGES = "/python", "/0", "/1", "/2"
# These need a screen, a terminal or other processes.
UNUSABLE = {"idlelib", "tkinter", "turtledemo", "curses", "_pyrepl", "ensurepip", "venv", "pydoc_data", "test"}

files: dict[str, bytes] = {}
folders: set[str] = set()


def pack() -> None:
    for root in (STANDARD, SPIDER, PACKAGES):
        for folder, inner, names in os.walk(root):
            inner[:] = sorted(set(inner) - {"__pycache__"} - (UNUSABLE if folder == STANDARD else set()))
            folders.add(folder)
            for name in sorted(names):
                if name.endswith(".py"):
                    with open(f"{folder}/{name}", "rb") as file:
                        files[file.name] = zlib.compress(file.read(), 3)


def source(path: str) -> bytes:
    if path not in files:
        raise FileNotFoundError(2, os.strerror(2), path)
    return zlib.decompress(files[path])


def cache_lines(path: str) -> None:
    if path in files:
        # With no modification time, linecache never looks for the file.
        text = decode_source(source(path))
        linecache.cache[path] = (len(text), None, [line + "\n" for line in text.split("\n")], path)


class Loader(SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        return source(path)


class Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        places = [f"{folder}/{name.rpartition('.')[2]}" for folder in (sys.path if path is None else path)]
        for place in places:
            for file in (f"{place}/__init__.py", f"{place}.py"):
                if file in files:
                    return spec_from_file_location(name, file, loader=Loader(name, file))
        namespace = ModuleSpec(name, None)
        namespace.submodule_search_locations = [place for place in places if place in folders]
        return namespace if namespace.submodule_search_locations else None


def serve_imports() -> None:
    sys.meta_path[sys.meta_path.index(PathFinder)] = Finder()
