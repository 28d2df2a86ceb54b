//! What paircode's git ignores beyond the project's own rules: common leftovers of tools, and the
//! files that were brought into a copy.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::repo::Repo;
use crate::store::files;
use crate::text::pattern;

/// Patterns for what builds, tests, editors and redirected output leave behind. Projects often
/// forget to ignore these.
const LITTER: &str = "__pycache__/\n.pytest_cache/\n.mypy_cache/\nnode_modules\n.venv\n/target/debug/\n\
    /target/release/\n/target/tmp/\n/target/CACHEDIR.TAG\n/target/.rustc_info.json\n/HUMAN-GATE*\n\
    /nohup.out\n/*.log\n.*.sw[op]\n.DS_Store\n.coverage\n";

/// The side file with the patterns for what was brought into a copy.
const BROUGHT: &str = "brought";

impl Repo {
    /// Writes our default ignore patterns. Our file replaces the user's `core.excludesFile`, so it
    /// includes the user's patterns too.
    pub(super) fn write_usual_excludes(&self) -> Result<()> {
        let env = &self.env;
        let theirs = match self
            .plain(&self.top)
            .args(["config", "--path", "core.excludesFile"])
            .line()
        {
            Ok(path) => PathBuf::from(path),
            Err(_) => env.dir("XDG_CONFIG_HOME", ".config").join("git/ignore"),
        };
        self.write_excludes(&[LITTER.as_bytes(), &fs::read(theirs).unwrap_or_default()].concat())
    }

    /// Returns the patterns for what was brought into this copy, one on each line.
    pub(super) fn brought(&self) -> String {
        fs::read_to_string(self.side_file(BROUGHT)).unwrap_or_default()
    }

    /// Makes our git ignore these patterns, and what has been brought into this copy.
    pub(super) fn write_excludes(&self, patterns: &[u8]) -> Result<()> {
        let brought = self.brought();
        Ok(files::write(
            &self.excludes,
            [patterns, b"\n", brought.as_bytes()].concat(),
        )?)
    }

    /// Records these paths as brought into the copy. They are then in no change, and are not
    /// cleaned.
    pub fn ignore_also(&self, paths: &[PathBuf]) -> Result<()> {
        let known = self.brought();
        let known: HashSet<_> = known.lines().collect();
        let mut lines = String::new();
        for path in paths {
            let path = path.to_string_lossy();
            let literal = pattern!(r"[\\*?\[{} ]").replace_all(&path, r"\$0");
            let line = format!("/{}", literal.replace('\n', "?"));
            if !known.contains(line.as_str()) {
                lines += &format!("{line}\n");
            }
        }
        for file in [&self.side_file(BROUGHT), &self.excludes] {
            files::append(&mut files::open_to_append(file)?, lines.as_bytes())?;
        }
        Ok(())
    }

    pub(super) fn forget_what_was_brought(&self) -> Result<()> {
        Ok(files::remove(&self.side_file(BROUGHT))?)
    }
}
