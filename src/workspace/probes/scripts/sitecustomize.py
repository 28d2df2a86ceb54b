"""Python imports this at its start. It starts paircode's probes, and then the module that it hides."""

import os
import sys


def start() -> None:
    if sys.version_info >= (3, 8) and "PAIRCODE_COVERAGE" in os.environ:
        import paircode_lines

        paircode_lines.start(os.environ["PAIRCODE_COVERAGE"])
    if sys.version_info >= (3, 7) and "PAIRCODE_TEST_REPORTS" in os.environ:
        import paircode_tests

        paircode_tests.await_unittest()


def run_the_hidden_module() -> None:
    import importlib.machinery

    here = os.path.dirname(__file__)
    others = [folder for folder in sys.path if folder != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is None or spec.loader is None:
        return
    import importlib.util

    module = importlib.util.module_from_spec(spec)
    sys.modules["sitecustomize"] = module
    spec.loader.exec_module(module)


start()
run_the_hidden_module()
