//! What has been done to make a copy ready to test. It is kept beside the copy, out of reach of
//! whoever works in it.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::dependencies::Loan;
use crate::store::files;
use crate::workspace::repo::Repo;

const FILE: &str = "set-up";

#[derive(Default, Serialize, Deserialize)]
pub struct Stamp {
    /// That of the plan which was carried out.
    pub key: String,
    /// What that left in the copy, from its top. Whoever removes one has undone the set-up.
    pub made: Vec<PathBuf>,
    /// Folders whose `node_modules` it installed, so that none is lent at or below them.
    pub installed_in: Vec<PathBuf>,
    pub failure: Option<SetUpFailure>,
    pub loan: Loan,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SetUpFailure {
    /// The command, and how it ended.
    pub what: String,
    /// The end of its output.
    pub output: String,
    /// It was the user's own `setup`, and not a guess that the copy may do without.
    pub is_fatal: bool,
    /// The same attempt is not made again.
    pub attempt: String,
}

impl Stamp {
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
