//! GitHub issues, pull requests and their feedback, through the user's own `gh` and its login. All
//! text that comes from here was written by strangers.

mod checks;
mod comments;
mod feedback;
mod issue;
mod job_log;
mod program;
mod pulls;
mod repository;
mod reviews;

use std::path::Path;

use anyhow::Result;

pub use self::comments::{CommentLine, inert};
pub use self::feedback::{Complaint, PullFeedback};
pub use self::issue::IssueText;
pub use self::pulls::Pull;
use self::repository::Repository;
use crate::store::env::Env;

/// A project's GitHub repository, reached through `gh`.
pub struct Gh {
    repository: Repository,
}

impl Gh {
    /// Finds this folder's repository. Fails, with the fix, unless `gh` is installed, is logged in,
    /// and knows the repository.
    pub fn ready(dir: &Path, env: &Env) -> Result<Gh> {
        let repository = Repository::find(dir, env)?;
        Ok(Gh { repository })
    }

    pub fn default_branch(&self) -> &str {
        &self.repository.default_branch
    }

    pub fn issue(&self, number: u64) -> Result<IssueText> {
        issue::read(&self.repository, number)
    }

    /// Returns the open pull request from this branch, or else the latest one. Pull requests from a
    /// stranger's fork are ignored.
    pub fn pull_request_from(&self, branch: &str) -> Result<Option<Pull>> {
        pulls::from_branch(&self.repository, branch)
    }

    pub fn pull_request(&self, number: u64) -> Result<Pull> {
        pulls::by_number(&self.repository, number)
    }

    pub fn comments(&self, pull: u64) -> Result<Vec<String>> {
        comments::all(&self.repository, pull)
    }

    pub fn comment(&self, pull: u64, line: Option<CommentLine>, body: &str) -> Result<()> {
        comments::post(&self.repository, pull, line, body)
    }

    /// Opens a pull request. The branch must have been pushed already.
    pub fn open_pull_request(
        &self,
        branch: &str,
        base: &str,
        title: &str,
        body: &str,
    ) -> Result<Pull> {
        pulls::open(&self.repository, branch, base, title, body)
    }

    pub fn update_pull_request(&self, number: u64, base: &str, body: &str) -> Result<()> {
        pulls::update(&self.repository, number, base, body)
    }

    /// Failing checks, unresolved threads, and requests for changes, in that order.
    pub fn feedback(&self, number: u64) -> Result<PullFeedback> {
        let head = self.pull_request(number)?.head_commit;
        let mut feedback = checks::of_commit(&self.repository, &head)?;
        let threads = reviews::unresolved_threads(&self.repository, number)?;
        let requests = reviews::requested_changes(&self.repository, number)?;
        feedback.complaints.extend(threads);
        feedback.complaints.extend(requests);
        Ok(feedback)
    }
}
