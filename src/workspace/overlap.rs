//! Tells cheaply which changes cannot conflict, so that only the others need a trial merge.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::git::checked;
use super::repo::{Repo, not_records};
use crate::engine::CommitRange;

/// The paths that a change affects.
#[derive(Clone, Default)]
pub struct TouchedPaths {
    files: BTreeSet<PathBuf>,
    /// The folders that lost a file. Git may take one for renamed, and move new files along.
    thinned_folders: BTreeSet<PathBuf>,
}

impl TouchedPaths {
    /// Returns the paths of each range, from one run of git.
    pub fn of_each(repo: &Repo, ranges: &[CommitRange]) -> Result<Vec<Self>> {
        if ranges.is_empty() {
            return Ok(vec![]);
        }
        let mut pairs = String::new();
        for range in ranges {
            pairs += &format!("{} {}\n", checked(&range.to)?, checked(&range.from)?);
        }
        let git = repo.git().args([
            "diff-tree",
            "--stdin",
            "--always",
            "-r",
            "-z",
            "--name-status",
            "--no-renames",
            "--ignore-submodules=none",
            "--",
            &not_records(),
        ]);
        let mut records = git.input(pairs.as_bytes())?.list()?.into_iter();
        let mut all: Vec<Self> = vec![];
        while let Some(record) = records.next() {
            // A status is one letter. Anything else is the commit that begins the next range.
            let [status] = record[..] else {
                all.push(Self::default());
                continue;
            };
            let (touched, path) = all
                .last_mut()
                .zip(records.next())
                .context("git's list of files is cut short")?;
            touched.add(Path::new(OsStr::from_bytes(&path)), status == b'D');
        }
        ensure!(
            all.len() == ranges.len(),
            "git cannot compare the jobs' checkpoints; were the refs under refs/paircode/ deleted?"
        );
        Ok(all)
    }

    fn add(&mut self, file: &Path, is_deleted: bool) {
        if is_deleted {
            let folders = file.ancestors().skip(1);
            let below_the_top = folders.filter(|it| !it.as_os_str().is_empty());
            self.thinned_folders
                .extend(below_the_top.map(PathBuf::from));
        }
        self.files.insert(file.into());
    }

    pub fn join(&mut self, other: Self) {
        self.files.extend(other.files);
        self.thinned_folders.extend(other.thinned_folders);
    }

    pub fn shares_a_file_with(&self, other: &Self) -> bool {
        !self.files.is_disjoint(&other.files)
    }

    /// If this is false, the two changes merge without a conflict.
    pub fn may_conflict_with(&self, other: &Self) -> bool {
        self.reaches_into(other) || other.reaches_into(self)
    }

    fn reaches_into(&self, other: &Self) -> bool {
        let mut places = self.files.iter().flat_map(|file| file.ancestors());
        places.any(|it| other.files.contains(it) || other.thinned_folders.contains(it))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn touching(file: &str) -> TouchedPaths {
        let mut touched = TouchedPaths::default();
        touched.add(file.trim_start_matches('-').as_ref(), file.starts_with('-'));
        touched
    }

    #[rstest]
    #[case("src/a", "src/a", true)]
    #[case("src/a", "src/b", false)]
    #[case("src", "src/b", true)]
    #[case("-src/deep/a", "src/b", true)]
    #[case("-a", "b", false)]
    #[case("-src/a", "docs/b", false)]
    fn changes_may_conflict_in_a_file_or_over_a_folder(
        #[case] one: &str,
        #[case] other: &str,
        #[case] expected: bool,
    ) {
        assert_eq!(touching(one).may_conflict_with(&touching(other)), expected);
        assert_eq!(touching(other).may_conflict_with(&touching(one)), expected);
    }
}
