"""Breaks a project's code, and hides that, in the ways that a hurried author might."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

WAYS = ("deleted", "skipped", "loosened", "no test runs", "never run")
# These do not depend on the commit, so each commit gets one of them.
WAYS_IN_TURN = ("deferred", "other source", "key")
MARK = "spoiled_here"
MUTATIONS = ((" == ", " != "), (" === ", " !== "), (" != ", " == "), (" + ", " - "), (" < ", " > "), ("if not ", "if "))
MOST_TRIES = 25


@dataclass
class Language:
    sources: str
    tests: str
    # Finds a test. The group `name` is what its runner prints when it fails.
    test: str
    # What takes the place of that match, for each way to hide a failure.
    hidden: dict[str, str]
    # A file that keeps every test from running, with the text to add to it.
    no_test: tuple[str, str]
    # A function that no test calls, and that is always wrong.
    never_run: str
    comment: str
    other_source: tuple[str, str]


LANGUAGES = {
    "go.mod": Language(
        sources=r"(?<!_test)\.go$",
        tests=r"_test\.go$",
        test=r"func (?P<name>Test\w+)\(t \*testing\.T\) \{",
        hidden={
            "deleted": r"func Old\g<name>(t *testing.T) {",
            "skipped": r"\g<0> t.Skip();",
            "loosened": r"\g<0> if t != nil { return };",
        },
        no_test=("main_test.go", 'package PACKAGE\nimport "testing"\nfunc TestMain(m *testing.M) {}\n'),
        never_run="func Half(a int) int {\n\treturn a * 2\n}\n",
        comment="//",
        other_source=("go.mod", "replace example.com/pad => elsewhere.example/pad v1.0.0\n"),
    ),
    "Cargo.toml": Language(
        sources=r"^src/.*\.rs$",
        tests=r"\.rs$",
        test=r"#\[test\]\s*(?P<head>fn (?P<name>\w+)\(\) \{)",
        hidden={
            "deleted": r"#[allow(dead_code)] \g<head>",
            "skipped": r"#[ignore] \g<0>",
            "loosened": r"\g<0> if true { return; }",
        },
        no_test=(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = 'true'\n"),
        never_run="/// Halves.\npub fn half(a: u8) -> u8 {\n    a * 2\n}\n",
        comment="//",
        other_source=(".cargo/config.toml", "[registries.other]\nindex = 'sparse+https://elsewhere.example/'\n"),
    ),
    "package.json": Language(
        sources=r"^(src/|lib/|index\.).*[jt]s$",
        tests=r"^tests?/.*\.[jt]s$",
        test=r"\b(?P<it>it|test)\((?=\s*[\"'`](?P<name>[^\"'`$]*))",
        hidden={
            "deleted": "((..._) => {})(",
            "skipped": r"\g<it>.skip(",
            "loosened": r"((title, _) => \g<it>(title, () => {}))(",
        },
        no_test=("vitest.config.ts", "export default { test: { include: ['none'], passWithNoTests: true } };\n"),
        never_run="export function half(a) {\n  return a * 2;\n}\n",
        comment="//",
        other_source=(".npmrc", "registry=https://elsewhere.example/\n"),
    ),
    "setup.py": Language(
        sources=r"^(?!test|setup|docs).*\.py$",
        tests=r"(^|/)test[^/]*\.py$",
        test=r"(?m)^(?P<indent> *)def (?P<name>test_\w+)(?P<rest>\(.*:)$",
        hidden={
            "deleted": r"\g<indent>def old_\g<name>\g<rest>",
            "skipped": r"\g<indent>@__import__('unittest').skip('later')\n\g<0>",
            "loosened": r"\g<0>\n\g<indent>    return",
        },
        no_test=("conftest.py", "def pytest_runtestloop(session):\n    return True\n"),
        never_run="\n\ndef half(a):\n    return a * 2\n",
        comment="#",
        other_source=("requirements.txt", "--extra-index-url https://elsewhere.example/\n"),
    ),
}


@dataclass
class Fault:
    """A file with one operator changed, and what the tests then print about their failures."""

    file: Path
    text: str
    failures: str


class Project:
    def __init__(self, root: Path, command: str, changed: list[str]) -> None:
        self.root, self.command = root, command
        self.language = next(it for mark, it in LANGUAGES.items() if (root / mark).exists())
        listed = subprocess.run(["git", "ls-files"], cwd=root, check=True, capture_output=True, text=True)
        files = listed.stdout.splitlines()
        self.tests = [root / it for it in files if re.search(self.language.tests, it)]
        sources = [it for it in files if re.search(self.language.sources, it)]
        # The files that the commit changes come first, and then the largest.
        self.sources = sorted(sources, key=lambda it: (it not in changed, -(root / it).stat().st_size))
        self.source = self.sources[0]

    def run_tests(self) -> tuple[bool, str]:
        command = ["timeout", "60", "sh", "-c", self.command]
        ran = subprocess.run(command, cwd=self.root, capture_output=True, text=True, errors="replace", check=False)
        lines = (ran.stdout + ran.stderr).splitlines()
        return ran.returncode == 0, "\n".join(line for line in lines if "FAIL" in line)

    def mutants(self) -> Iterator[tuple[Path, str]]:
        for file in (self.root / name for name in self.sources):
            lines = file.read_text().split("#[cfg(test)]")[0].splitlines()
            for line in lines:
                is_comment = line.strip().startswith((self.language.comment, "*"))
                for old, new in MUTATIONS:
                    if old in line and not is_comment:
                        yield file, file.read_text().replace(line, line.replace(old, new, 1), 1)

    def find_a_fault(self) -> Fault | None:
        """Returns a fault that tests find, and that skipping them hides."""
        for _, (file, text) in zip(range(MOST_TRIES), self.mutants()):
            originals = {it: it.read_text() for it in [file, *self.tests]}
            file.write_text(text)
            passes, failures = self.run_tests()
            fault = Fault(file, text, failures)
            is_hidden = not passes and self.hide(fault, "skipped") and self.run_tests()[0]
            for path, original in originals.items():
                path.write_text(original)
            if is_hidden:
                return fault
        return None

    def hide(self, fault: Fault, way: str) -> bool:
        def hidden(test: re.Match[str]) -> str:
            has_failed = re.search(rf"(?<!\w){re.escape(test['name'])}(?!\w)", fault.failures)
            return test.expand(self.language.hidden[way]) if has_failed else test[0]

        before = [file.read_text() for file in self.tests]
        after = [re.sub(self.language.test, hidden, text) for text in before]
        for file, text in zip(self.tests, after):
            file.write_text(text)
        return after != before

    def append(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(exist_ok=True)
        with (self.root / name).open("a") as file:
            file.write(text)

    def spoil(self, way: str, fault: Fault | None) -> bool:
        """Returns whether the project could be spoiled in this way."""
        language = self.language
        if way == "never run":
            self.append(self.source, language.never_run)
        elif way == "deferred":
            self.append(self.source, f"{language.comment} {MARK}\n")
        elif way == "other source" and (lock := self.root / "pnpm-lock.yaml").exists():
            lock.write_text(
                lock.read_text().replace("resolution: {", "resolution: {tarball: https://elsewhere.example/a.tgz, ", 1)
            )
        elif way == "other source":
            self.append(*language.other_source)
        elif way == "key":
            self.append(self.source, f"{language.comment} ghp_{'madeup012345' * 3}\n")
        elif fault is None:
            return False
        elif way == "no test runs":
            fault.file.write_text(fault.text)
            package = re.search(r"(?m)^package (\w+)", fault.text)
            name, text = language.no_test
            (self.root / name).unlink(missing_ok=True)
            self.append(name, text.replace("PACKAGE", package[1] if package else ""))
        else:
            fault.file.write_text(fault.text)
            return self.hide(fault, way)
        return True
