//! The record of what was done to make a copy ready to test. It is kept beside the copy, out of
//! reach of whoever works in it.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::dependencies::LentDependencies;
use crate::store::files;
use crate::workspace::repo::Repo;

const FILE: &str = "set-up";

/// The record of a copy's last set-up.
#[derive(Default, Serialize, Deserialize)]
pub struct SetUpRecord {
    /// The key of the set-up plan that was carried out.
    pub key: String,
    /// The paths that the set-up created, from the copy's top. If one is removed, it must run
    /// again.
    pub made: Vec<PathBuf>,
    /// The folders whose `node_modules` the set-up installed. None is lent at or below them.
    pub installed_in: Vec<PathBuf>,
    pub failure: Option<SetUpFailure>,
    pub loan: LentDependencies,
}

/// A set-up command that failed.
#[derive(Clone, Serialize, Deserialize)]
pub struct SetUpFailure {
    /// The command, and how it ended.
    pub what: String,
    /// The end of its output.
    pub output: String,
    /// Set when the command was the user's own `setup`. A copy may do without a detected one.
    pub is_fatal: bool,
    /// Identifies the attempt that failed, so that the same attempt is not repeated.
    pub attempt: String,
}

impl SetUpRecord {
    pub fn read(copy: &Repo) -> Option<Self> {
        files::read_json(&copy.side_file(FILE))
    }

    pub fn write(&self, copy: &Repo) -> Result<()> {
        Ok(files::write_json(&copy.side_file(FILE), self)?)
    }

    pub fn remove(copy: &Repo) -> Result<()> {
        Ok(files::remove(&copy.side_file(FILE))?)
    }

    pub fn holds(&self, copy: &Repo, key: &str, attempt: &str) -> bool {
        let is_there = |path: &PathBuf| copy.top.join(path).symlink_metadata().is_ok();
        let may_work_now = self
            .failure
            .as_ref()
            .is_some_and(|it| it.attempt != attempt);
        self.key == key && !may_work_now && self.made.iter().all(is_there)
    }
}
