//! Leaves the denied files out of a copy, so that no command in it can read them.
//!
//! They get git's skip-worktree flag, as in a sparse checkout, and so count as unchanged.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;

use crate::store::files;
use crate::workspace::patterns::Patterns;
use crate::workspace::repo::Repo;
use crate::workspace::snapshot;

/// The side file that lists the files withheld from a copy.
const LIST: &str = "withheld";

/// The files to leave out of a copy, as patterns relative to the project's folder.
#[derive(Clone, Debug)]
pub struct WithheldFiles {
    pub denied: Vec<String>,
    /// Patterns for files that stay in every copy, even if they are denied.
    pub wanted: Vec<String>,
}

impl WithheldFiles {
    /// Removes the denied files from the copy, and puts back those that are no longer denied. An
    /// edited file stays, since it is part of a change.
    pub fn take_out_of(&self, copy: &Repo) -> Result<()> {
        let before: Vec<PathBuf> = files::read_json(&copy.side_file(LIST)).unwrap_or_default();
        if self.denied.is_empty() && before.is_empty() {
            return Ok(());
        }
        let denied = Patterns::new(&copy.prefix, &self.denied);
        let wanted = Patterns::new(&copy.prefix, &self.wanted);
        // These hold no secret, and a project often needs them.
        let samples = Patterns::new(
            &copy.prefix,
            [".env.example", ".env.sample", ".env.template"],
        );
        let is_withheld = |path: &PathBuf| {
            denied.match_file(path) && !wanted.match_file(path) && !samples.match_file(path)
        };
        let indexed = copy.git().args(["ls-files", "-z"]).paths()?.into_iter();
        let (mut now, mut others): (Vec<_>, Vec<_>) = indexed.partition(is_withheld);
        others.retain(|path| before.contains(path));
        put_back(copy, &others)?;

        let git = copy
            .git()
            .args(["diff-files", "-z", "--name-only", "--ignore-submodules"]);
        let mut edited = git.paths()?;
        if let Some(head) = copy.head().commit {
            let git = copy
                .git()
                .args(["diff-index", "-z", "--name-only", "--cached", &head.0]);
            edited.extend(git.paths()?);
        }
        now.retain(|path| !edited.contains(path) && !copy.top.join(path).is_dir());
        files::write_json(&copy.side_file(LIST), &now)?;
        snapshot::update_index(copy, &["--skip-worktree"], &now)?;
        for path in &now {
            files::remove(&files::beside_inside(&copy.top, path)?)?;
        }
        Ok(())
    }
}

fn put_back(copy: &Repo, paths: &[PathBuf]) -> Result<()> {
    snapshot::update_index(copy, &["--no-skip-worktree"], paths)?;
    let missing = paths
        .iter()
        .filter(|path| copy.top.join(path).symlink_metadata().is_err());
    let git = copy.git().args(["checkout-index", "-u", "-z", "--stdin"]);
    git.records(missing.map(|path| path.as_os_str().as_bytes()))?
        .run()?;
    Ok(())
}
