"""Records which statements of the changed files run. `probes/lines.rs` describes the records."""

from __future__ import annotations

import ast
import functools
import json
import os
import subprocess
import sys
import threading
from types import CodeType, FrameType
from typing import Any, Iterator

# Tests may replace these.
write, open_file, real_path = os.write, open, os.path.realpath
encode = json.JSONEncoder().encode

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# The slot in `sys.monitoring` that no debugger, profiler or coverage tool has by convention.
FREE_TOOL = 4


def does_nothing(node: ast.stmt) -> bool:
    """Python runs no code for these, or they only mark a place for a subclass to fill."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    if isinstance(node, ast.AnnAssign):
        return node.value is None
    if isinstance(node, ast.Raise):
        return "NotImplementedError" in ast.dump(node)
    return isinstance(node, (ast.Pass, ast.Global, ast.Nonlocal))


def is_only_for_types(node: ast.AST) -> bool:
    if not isinstance(node, ast.If):
        return False
    return getattr(node.test, "id", getattr(node.test, "attr", "")) == "TYPE_CHECKING"


def inner_statements(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif not isinstance(child, ast.expr):
            yield from inner_statements(child)


def statements(node: ast.AST, scope: str) -> Iterator[tuple[str, range]]:
    """Yields each statement's scope, and its lines without those of the statements in it."""
    for child in inner_statements(node):
        if does_nothing(child) or is_only_for_types(child):
            continue
        inner = next(inner_statements(child), None)
        last = max(child.lineno, inner.lineno - 1) if inner else child.end_lineno
        if not hasattr(child, "handlers"):
            yield scope, range(child.lineno, (last or child.lineno) + 1)
        has_scope = isinstance(child, (*FUNCTIONS, ast.ClassDef))
        yield from statements(child, getattr(child, "name", scope) if has_scope else scope)


class Recorder:
    def __init__(self, folder: str) -> None:
        with open_file(os.path.join(folder, "wanted.json"), encoding="utf-8") as file:
            wanted = json.load(file)
        self.root = os.path.join(wanted["root"], "")
        self.wanted = set(wanted["files"])
        path = os.path.join(folder, f"{os.getpid()}.lines")
        self.file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.has_seen_the_project = False
        # By the name that Python has for a file: its path in the project, if it is wanted.
        self.paths: dict[str, str | None] = {}
        self.units_not_run: dict[tuple[str, str, int], str] = {}

    def add(self, record: dict[str, Any]) -> None:
        # Each record is written at once, since the process may be killed.
        try:
            write(self.file, encode(record).encode() + b"\n")
        except OSError:
            pass

    def path_of(self, code: CodeType) -> str | None:
        name = code.co_filename
        if name not in self.paths:
            self.paths[name] = None
            self.paths[name] = self.meet(name)
        return self.paths[name]

    def meet(self, name: str) -> str | None:
        full = real_path(name)
        if name.startswith("<") or not full.startswith(self.root) or "site-packages" in full:
            return None
        if not self.has_seen_the_project:
            self.has_seen_the_project = True
            self.add({"language": "python"})
        path = full[len(self.root) :]
        if path not in self.wanted:
            return None
        try:
            with open_file(full, "rb") as file:
                tree = ast.parse(file.read())
        except (OSError, SyntaxError, ValueError):
            return None
        units = {}
        for scope, lines in statements(tree, "<module>"):
            unit = f"{scope} {lines.start}"
            units[unit] = list(lines)
            self.units_not_run.update({(path, scope, line): unit for line in lines})
        self.add({"file": path, "units": units})
        return path

    def line_runs(self, code: CodeType, line: int) -> None:
        path = self.path_of(code)
        unit = self.units_not_run.pop((path, code.co_name, line), None) if path else None
        if unit is not None:
            self.add({"file": path, "run": [unit]})


def monitor(recorder: Recorder, monitoring: Any) -> None:
    def on_line(code: CodeType, line: int) -> Any:
        recorder.line_runs(code, line)
        return monitoring.DISABLE

    monitoring.use_tool_id(FREE_TOOL, "paircode")
    monitoring.register_callback(FREE_TOOL, monitoring.events.LINE, on_line)
    monitoring.set_events(FREE_TOOL, monitoring.events.LINE)


def trace(recorder: Recorder) -> None:
    """Before 3.12 Python has one tracer, so the project's own coverage tool must not take it."""

    def on_line(frame: FrameType, event: str, _: Any) -> Any:
        if event == "line":
            recorder.line_runs(frame.f_code, frame.f_lineno)
        return on_line

    def on_call(frame: FrameType, event: str, _: Any) -> Any:
        return on_line if recorder.path_of(frame.f_code) else None

    set_trace = sys.settrace
    set_trace(on_call)
    threading.settrace(on_call)
    setattr(sys, "settrace", lambda _: set_trace(on_call))
    # Without its part in C, coverage.py goes through `sys.settrace`.
    modules: dict[str, Any] = sys.modules
    modules["coverage.tracer"] = None
    os.environ["COVERAGE_CORE"] = "pytrace"


def follow_children(folder: str) -> None:
    """A test may give a child process an environment of its own, which would lack the probe."""
    original: Any = subprocess.Popen.__init__
    here = os.path.dirname(__file__)

    @functools.wraps(original)
    def start_child(self: Any, *arguments: Any, **options: Any) -> None:
        given = options.get("env")
        if given is not None and here not in str(given.get("PYTHONPATH", "")):
            path = os.pathsep.join(filter(None, [here, str(given.get("PYTHONPATH", ""))]))
            options["env"] = {**given, "PYTHONPATH": path, "PAIRCODE_COVERAGE": folder}
        original(self, *arguments, **options)

    setattr(subprocess.Popen, "__init__", start_child)


def start(folder: str) -> None:
    follow_children(folder)
    recorder = Recorder(folder)
    monitoring = getattr(sys, "monitoring", None)
    if monitoring:
        monitor(recorder, monitoring)
    else:
        trace(recorder)
