"""Runs once, during the build: it imports the spider, and componentize-py then takes a snapshot of the interpreter."""

import ast
import gc
import importlib
import io
import logging
import sys
from collections.abc import Iterator
from types import ModuleType

from . import _archive
from ._report import SPIDER, LogHandler, Place, report
from ._runtime import Runtime
from ._types import is_record
from .spider import Spider

# The standard library imports these on first use. Any module can be imported later, but each instance then compiles it.
OFTEN_NEEDED = [
    "_strptime",
    "unicodedata",
    *(f"encodings.{name}" for name in ("ascii", "latin_1", "cp1252", "utf_8_sig", "utf_16", "unicode_escape", "idna")),
    *(f"encodings.{name}" for name in ("gb2312", "gbk", "gb18030", "big5")),
]


class Boot:
    def __init__(self) -> None:
        # What to blame for an error that none of the author's code raised.
        self.place: Place | None = None

    def run(self) -> Runtime:
        _archive.pack()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        logging.basicConfig(level=logging.INFO, handlers=[LogHandler()])
        for name in OFTEN_NEEDED:
            importlib.import_module(name)
        for path in _archive.files:
            name = path.removeprefix(SPIDER).removesuffix(".py").removesuffix("/__init__")
            if path.startswith(SPIDER) and name in (*sys.stdlib_module_names, "silkpen"):
                raise ImportError(f"{path.removeprefix(SPIDER)} has the name of the module `{name}`: rename it")
        entry = importlib.import_module("spider")
        done: list[ModuleType] = []
        while fresh := [module for module in _own_modules() if module not in done]:
            done += fresh
            for module in fresh:
                self.preload(module)
        spider = _the_spider(entry)
        self.place = (f"{SPIDER}{spider.__module__.replace('.', '/')}.py", vars(spider)["__firstlineno__"], "<module>")
        names = {module.__name__ for module in done}
        found = (each for module in done for each in vars(module).values() if is_record(each))
        return Runtime(spider, [record for record in dict.fromkeys(found) if record.__module__ in names])

    def preload(self, module: ModuleType) -> None:
        """Runs the imports inside functions, so that a missing module fails the build and not a page."""
        path = str(module.__file__)
        _archive.cache_lines(path)
        for statement, is_optional in _late_imports(ast.parse(_archive.source(path))):
            try:
                code = compile(ast.Module([statement], []), path, "exec")
                exec(code, {"__name__": module.__name__, "__package__": module.__package__})
            except ImportError:
                if not is_optional:
                    raise


def _late_imports(
    node: ast.AST, in_function: bool = False, is_optional: bool = False
) -> Iterator[tuple[ast.stmt, bool]]:
    if in_function and isinstance(node, ast.Import | ast.ImportFrom):
        yield node, is_optional
    in_function = in_function or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    is_guard = isinstance(node, ast.Try | ast.With) or (
        isinstance(node, ast.If)
        and any(word in ast.unparse(node.test) for word in ("TYPE_CHECKING", "sys.", "__name__"))
    )
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _late_imports(child, in_function, is_optional or is_guard)


def _own_modules() -> list[ModuleType]:
    modules = [module for module in sys.modules.values() if isinstance(module, ModuleType)]
    return [module for module in modules if str(vars(module).get("__file__")).startswith(SPIDER)]


def _the_spider(entry: ModuleType) -> type[Spider]:
    classes = {each for each in vars(entry).values() if isinstance(each, type) and issubclass(each, Spider)} - {Spider}
    leaves = [each for each in classes if not any(each in other.__mro__[1:] for other in classes)]
    if len(leaves) != 1:
        found = ", ".join(sorted(each.__name__ for each in leaves)) or "none"
        raise TypeError(f"spider.py needs exactly one subclass of silkpen.Spider, and has {found}")
    return leaves[0]


def _boot() -> Runtime:
    boot = Boot()
    try:
        return boot.run()
    except BaseException as error:
        # `build.py` shows this file in place of componentize-py's own output.
        with open(f"{_archive.SDK}/failure.txt", "w", encoding="utf-8") as file:
            file.write(report(error, boot.place))
        raise


runtime = _boot()
# The collector would otherwise walk, and so copy, the whole snapshot in each instance.
gc.collect()
gc.freeze()


class Handler:
    def describe(self, context: str) -> str:
        return runtime.export(runtime.describe, context)

    def start(self, urls: list[str]) -> None:
        runtime.export(runtime.start, urls)

    def handle(self, callback: str, state: str) -> None:
        runtime.export(runtime.handle, callback, state)

    def handle_row(self, row: str) -> None:
        runtime.export(runtime.handle_row, row)

    def handle_failure(self, callback: str, state: str, failure: str) -> None:
        runtime.export(runtime.handle_failure, callback, state, failure)

    def prepare(self, request: str) -> str:
        return runtime.export(runtime.prepare, request)
