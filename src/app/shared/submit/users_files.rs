//! The banner lines that say which of the user's files a job will not have.

use anyhow::Result;

use crate::workspace::{Repo, snapshot};
use crate::{report, text};

const NAMED: usize = 8;

pub fn in_place(repo: &Repo) -> Result<Vec<String>> {
    Ok(report::kept_out(&snapshot::untracked_files(repo)?.kept_out)
        .into_iter()
        .collect())
}

pub fn with_worktree(repo: &Repo) -> Result<Vec<String>> {
    let untracked = snapshot::untracked_files(repo)?;
    let plain = untracked
        .let_in
        .iter()
        .map(|path| path.display().to_string());
    let mut paths: Vec<_> = plain
        .chain(untracked.kept_out.into_iter().map(|it| it.path))
        .collect();
    if paths.is_empty() {
        return Ok(vec![]);
    }
    if paths.len() > NAMED {
        let more = paths.split_off(NAMED).len();
        paths.push(format!("and {more} more"));
    }
    Ok(vec![format!(
        "untracked, and so not on the job's branch: {}. To put a file on the branch, `git add` \
         it. If only the tests need it, list it under `copy` in .paircode/config.yaml",
        text::line(&paths.join(", "), 600)
    )])
}
