//! A small Python project, and a night on it whose jobs end in each of five ways.

use super::{World, write};

const CODE: &str = r#"import re

UNITS = ["B", "KB", "MB", "GB"]


def parse(text):
    """Return the number of bytes in a size such as "2MB"."""
    match = re.fullmatch(r"(\d+)([A-Z]+)", text)
    if not match:
        return None
    number, unit = match.groups()
    return int(number) * 1024 ** UNITS.index(unit)
"#;

const TESTS: &str = r#"import unittest

from sizes import parse


class Parse(unittest.TestCase):
    def test_kilobytes(self):
        self.assertEqual(parse("2KB"), 2048)

    def test_space(self):
        self.assertEqual(parse("1 KB"), None)
"#;

/// The scripted agent in the place of `claude`, so that it can report a quota.
const CLAUDE: &str = r#"[ -n "$PAIRCODE_STEP" ] || exit 0
reply=$(sh "$NOTES/../agent.sh") || exit
jq -cn '{type: "rate_limit_event", rate_limit_info: {status: "allowed",
  unifiedWindows: {five_hour: {utilization: 0.42, resetsAt: (now + 7200 | floor)}}}}'
jq -cn --arg reply "$reply" '{type: "result", result: $reply}'"#;

pub const READY: &str = "## Parse terabytes\n";
pub const HELD: &str = "## Accept a space before the unit\nUsers type \"1 KB\", and get nothing.\n";
pub const ASKING: &str = "## Export the units as a table\n";
pub const DISPUTED: &str = "## Round to one decimal\n";
/// It fails until the note `mended` is there.
pub const FAILING: &str = "## List the units in the README\n";
/// It runs until the note `faster` is there.
pub const RUNNING: &str = "## Make parsing faster\n";

impl World {
    pub fn sizes() -> Self {
        let mut world = Self::empty();
        world.project = world.dir.join("sizes");
        world.write("README.md", "# sizes\n");
        world.write(".gitignore", "__pycache__\n");
        world.write("sizes.py", CODE);
        world.write("test_sizes.py", TESTS);
        world.git("init -q -b main");
        world.commit();
        let world = world.with_orchard("");
        write(
            &world.dir.join("notes/script.sh"),
            include_str!("morning.sh"),
        );
        world.program("claude", CLAUDE);
        let peer = world.agent_yaml();
        world.peers_file(&format!(
            "alpha: {{cli: claude}}\npeers:\n- {{{peer}, id: codex}}\n"
        ));
        world.config("verify: python3 -m unittest");
        world
    }

    /// The project after a night with these tickets.
    pub fn morning(tickets: &[&str]) -> Self {
        let world = Self::sizes();
        world
            .queue_by_size(&tickets.concat(), "--rounds 5")
            .exits(0);
        world.wait_for_morning();
        world
    }
}
