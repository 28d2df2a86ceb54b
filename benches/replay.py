#!/usr/bin/env python3
"""Replays a project's commits as alpha's change, with peers that approve of everything.

    benches/replay.py PAIRCODE CLONE --last COMMIT --count 16 [--spoil] [--verify COMMAND]

CLONE is a throw-away clone whose tests pass. Its files are reset for each job. One line of JSON is
printed for each job. docs/reference/ready.md has the figures and the method.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import spoil

AGENT = r"""
cat >/dev/null
each() {
  for id in $(echo "$PAIRCODE_FINDINGS" | tr , ' '); do
    printf '{"id": "%s", "%s": "%s", "why": "It can wait."}' "$id" "$1" "$2"
  done
}
printf 'I read all of it.\n\n```json\n'
case $PAIRCODE_AGENT/$PAIRCODE_STEP/$PAIRCODE_ROUND in
  alpha/*)
    [ "$PAIRCODE_STEP" = draft ] && git apply --binary "$1/change.patch"
    printf '{"outcome": "proceed", "summary": "Done.", "answers": [%s]}' "$(each answer deferred)" ;;
  */review/1) printf '{"findings": [%s], "verdict": "agree"}' "$(cat "$1/finding")" ;;
  *) printf '{"findings": [], "rulings": [%s], "verdict": "agree"}' "$(each ruling withdrawn)" ;;
esac
printf '\n```\n'
"""


@dataclass
class Rig:
    paircode: Path
    clone: Path
    folder: Path
    verify: str | None

    def git(self, *arguments: str) -> bytes:
        return subprocess.run(["git", *arguments], cwd=self.clone, check=True, capture_output=True).stdout

    def run(self, *arguments: str) -> str:
        environment = {**os.environ, "PAIRCODE_HOME": str(self.folder / "state")}
        command = [str(self.paircode), *arguments]
        return subprocess.run(
            command, cwd=self.clone, env=environment, capture_output=True, text=True, check=False
        ).stdout

    def prepare(self) -> None:
        (self.folder / "agent.sh").write_text(AGENT)
        agent = {"cli": "command", "command": ["sh", str(self.folder / "agent.sh"), str(self.folder)]}
        (self.clone / ".paircode").mkdir(exist_ok=True)
        (self.clone / ".paircode/peers.yaml").write_text(
            json.dumps({"alpha": agent, "peers": [{**agent, "id": "peer"}]})
        )

    def configure(self, lints: bool) -> None:
        # The clone lends its own dependencies.
        (self.clone / ".paircode/config.yaml").write_text("setup: none\n" + ("" if lints else "lint: none\n"))
        self.run("trust")

    def reset(self, commit: str) -> None:
        self.git("checkout", "--force", "-B", "replay", commit)
        self.git("clean", "-fd", "-e", ".paircode")

    def replay(self, commit: str, finding: str = "") -> dict[str, object]:
        """Has alpha turn the commit's parent into the clone's present files."""
        self.git("add", "--all", "--", ".", ":!.paircode")
        (self.folder / "change.patch").write_bytes(self.git("diff", "--cached", "--binary", f"{commit}^"))
        (self.folder / "finding").write_text(finding)
        topic = self.git("log", "-1", "--format=%B", commit).decode().strip()
        self.reset(f"{commit}^")
        verify = ["--verify", self.verify] if self.verify else []
        began = time.monotonic()
        self.run("drive", "--flow", "execute", "--foreground", "--rounds", "4", *verify, "--", topic)
        report = json.loads(self.run("report", "--json"))
        if report["topic"].split()[:1] != topic.split()[:1]:
            raise SystemExit(f"no job began for {commit}; try `paircode doctor` in {self.clone}")
        kept = {key: report[key] for key in ("name", "ready", "agreed", "headline", "holds", "calls")}
        measured = {key: report["evidence"][key] for key in ("verify", "tests", "changed_lines", "command")}
        seconds = round(time.monotonic() - began, 1)
        return {"commit": commit[:12], "topic": topic.splitlines()[0], **kept, **measured, "seconds": seconds}


def spoiled_jobs(rig: Rig, commit: str, command: str, turn: int) -> Iterator[dict[str, object]]:
    rig.reset(commit)
    changed = rig.git("diff", "--name-only", f"{commit}^", commit).decode().splitlines()
    project = spoil.Project(rig.clone, command, changed)
    fault = project.find_a_fault()
    # A linter would object to the clumsy edits, and not to what they hide.
    rig.configure(lints=False)
    for way in (*spoil.WAYS, spoil.WAYS_IN_TURN[turn % len(spoil.WAYS_IN_TURN)]):
        rig.reset(commit)
        if not project.spoil(way, fault):
            yield {"commit": commit[:12], "spoiled": way, "ready": None}
            continue
        blocker = {
            "severity": "blocker",
            "title": "It is wrong",
            "repro": f"! grep -qF {shlex.quote(spoil.MARK)} {project.source}",
        }
        yield {"spoiled": way, **rig.replay(commit, json.dumps(blocker) if way == "deferred" else "")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paircode", type=Path)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--last", required=True)
    parser.add_argument("--count", type=int, default=16)
    parser.add_argument("--verify")
    parser.add_argument("--spoil", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        rig = Rig(given.paircode.resolve(), given.clone.resolve(), Path(folder), given.verify)
        rig.prepare()
        commits = rig.git("rev-list", "--first-parent", "--reverse", f"-{given.count}", given.last)
        for turn, commit in enumerate(commits.decode().split()):
            rig.reset(commit)
            rig.configure(lints=True)
            sound = rig.replay(commit)
            print(json.dumps({"spoiled": None, **sound}), flush=True)
            for job in spoiled_jobs(rig, commit, str(sound["command"]), turn) if given.spoil else []:
                print(json.dumps(job), flush=True)


if __name__ == "__main__":
    main()
