"""Reports each test of pytest and unittest, and keeps them from stopping at the first failure.

pytest loads this module as a plugin. It imports nothing at its top that a project could shadow.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Iterator

# Tests may replace the module's own.
write = os.write


class Report:
    """A file with one line of JSON for each test."""

    def __init__(self, folder: str) -> None:
        import json
        import time

        self.encode = json.JSONEncoder().encode
        self.root = os.path.join(os.environ["PAIRCODE_TEST_ROOT"], "")
        path = os.path.join(folder, f"{time.time_ns() // 1_000_000}-{os.getpid()}.tests")
        self.file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.add_line({"language": "python"})

    def add_line(self, record: dict[str, str]) -> None:
        try:
            write(self.file, self.encode(record).encode() + b"\n")
        except OSError:
            # A test has closed every file. The tests after it count as not run.
            pass

    def add(self, file: str, name: str, outcome: str) -> None:
        if file.startswith(self.root):
            file = file[len(self.root) :]
        self.add_line({"file": file, "name": name, "outcome": outcome})


def claim_the_report() -> Report | None:
    """Only the outermost runner reports. A runner that a test starts may fail on purpose."""
    folder = os.environ.pop("PAIRCODE_TEST_REPORTS", None)
    return Report(folder) if folder else None


def resume_tracing() -> None:
    """Python drops a tracer that raises, as it does in a test of too deep a recursion."""
    if "PAIRCODE_COVERAGE" in os.environ and sys.gettrace() is None:
        # paircode_lines has replaced this with a function that sets its tracer.
        sys.settrace(None)


def pytest_runtest_setup() -> None:
    resume_tracing()


class PytestListener:
    def __init__(self, report: Report, root: str) -> None:
        self.report = report
        self.root = root
        self.outcomes: dict[str, str] = {}

    def tell(self, node: str, outcome: str) -> None:
        file, _, name = node.partition("::")
        self.report.add(os.path.join(self.root, file), name, outcome)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.tell(report.nodeid, report.outcome)

    def pytest_runtest_logreport(self, report: Any) -> None:
        """A test has a report for its set-up, its call, each subtest, and its teardown."""
        node = report.nodeid
        if report.outcome == "rerun":
            self.outcomes.pop(node, None)
        elif report.failed:
            self.outcomes[node] = "failed"
        elif report.when == "teardown":
            pass
        elif self.outcomes.get(node) != "failed":
            self.outcomes[node] = report.outcome
        if report.when == "teardown" and node in self.outcomes:
            self.tell(node, self.outcomes.pop(node))


def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Iterator[None]:
    """Switches pytest-cov off while lines are measured. Its thresholds and warnings would fail that run."""
    if "PAIRCODE_COVERAGE" in os.environ and hasattr(early_config.known_args_namespace, "no_cov"):
        early_config.known_args_namespace.no_cov = True
        args.append("--no-cov")
    yield


# As a wrapper it runs before pytest-cov's own hook. This is what `pytest.hookimpl` would set.
setattr(pytest_load_initial_conftests, "pytest_impl", {"hookwrapper": True})


def pytest_configure(config: Any) -> None:
    report = claim_the_report()
    if report is not None:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(PytestListener(report, str(config.rootdir)))


def tally(result: Any) -> tuple[int, int]:
    """Returns how many tests have failed so far, and how many were skipped."""
    failed = len(result.failures) + len(result.errors) + len(result.unexpectedSuccesses)
    return failed, len(result.skipped) + len(result.expectedFailures)


def file_and_name(case: Any) -> tuple[str, str]:
    module = type(case).__module__
    name = case.id()
    if name.startswith(module + "."):
        name = name[len(module) + 1 :]
    is_a_stand_in = module in ("unittest.loader", "doctest")
    file = None if is_a_stand_in else getattr(sys.modules.get(module), "__file__", None)
    return (os.path.abspath(file) if file else ""), name


def listen_to_unittest(module: ModuleType) -> None:
    original = module.TestCase.run
    report: Report | None = None
    is_in_a_test = False

    def run(case: Any, result: Any = None) -> Any:
        nonlocal report, is_in_a_test
        resume_tracing()
        # The workers of Django's parallel runner keep no lists of their own.
        has_lists = isinstance(getattr(result, "expectedFailures", None), list)
        if is_in_a_test or not has_lists:
            return original(case, result)
        report = report or claim_the_report()
        if report is None:
            return original(case, result)
        result.failfast = False
        failed_before, skipped_before = tally(result)
        is_in_a_test = True
        try:
            returned = original(case, result)
        finally:
            is_in_a_test = False
        failed, skipped = tally(result)
        outcome = "skipped" if skipped > skipped_before else "passed"
        report.add(*file_and_name(case), "failed" if failed > failed_before else outcome)
        return returned

    module.TestCase.run = run


class UnittestWatch:
    """Waits for the import of unittest, so that other programs do not pay for it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        # unittest imports this part after the one that has `TestCase`.
        if name == "unittest.suite" and self in sys.meta_path:
            listen_to_unittest(sys.modules["unittest.case"])
        return None


def await_unittest() -> None:
    sys.meta_path.insert(0, UnittestWatch())
