//! What an earlier release stored, unpacked into a world of the test's own.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{World, tree};

const RECORDED_IN: &str = "/var/tmp/paircode-fixture";

/// Messages of the releases that were reworded on purpose.
const REWORDED: &[(&str, &str)] = &[
    (
        "no daemon has it, and `paircode resume` carries it on",
        "no daemon is running it, and `paircode resume` continues it",
    ),
    ("Warning, of your own files", "Warning about your own files"),
    ("`paircode diff`", "`paircode diff 1`"),
    ("`paircode log -f`", "`paircode log 1 -f`"),
    (
        "`paircode drive --continue` carries it on.",
        "`paircode resume 1` continues it.",
    ),
    (
        "`paircode drive --continue` carries out your decisions.",
        "Run `paircode revise 1 \"Carry out my decisions\"`.",
    ),
];

/// A folder of `tests/fixtures/`.
pub struct Fixture(PathBuf);

impl Fixture {
    pub fn of(format: u32, name: &str) -> Self {
        let folder = format!("tests/fixtures/format-{format}/{name}");
        Self(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))
    }

    /// What the release printed, as it would be had it run in this world, and in today's words.
    pub fn printed(&self, world: &World, file: &str) -> String {
        let mut printed = relocated(world, &fs::read_to_string(self.0.join(file)).unwrap());
        for (then, now) in REWORDED {
            printed = printed.replace(then, now);
        }
        printed
    }

    pub fn unpack(&self) -> World {
        let world = World::empty();
        world.sh(&format!(
            "tar -C .. --no-same-owner -xzf '{}'",
            self.0.join("stored.tar.gz").display()
        ));
        for folder in ["state/projects", "state/worktrees"] {
            let old = world.dir.join(folder).join(key(RECORDED_IN));
            if old.exists() {
                fs::rename(
                    &old,
                    old.with_file_name(key(&world.dir.display().to_string())),
                )
                .unwrap();
            }
        }
        for (path, content) in tree(&world.dir) {
            if path.ends_with(".status.json") {
                // A cache would answer in place of the log.
                fs::remove_file(path).unwrap();
            } else if let Ok(text) = String::from_utf8(content)
                && text.contains(RECORDED_IN)
            {
                fs::write(path, relocated(&world, &text)).unwrap();
            }
        }
        world
    }
}

/// The name of a project's folder in the per-user state.
fn key(root: &str) -> String {
    let digest = Sha256::digest(format!("{root}/project"));
    digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Text from a fixture, as it would be had the release run in this world.
fn relocated(world: &World, text: &str) -> String {
    let here = world.dir.display().to_string();
    text.replace(RECORDED_IN, &here)
        .replace(&key(RECORDED_IN), &key(&here))
}
