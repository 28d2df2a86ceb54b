//! What `land` is asked for, and what it returns.

use anyhow::Result;

use crate::daemon::job_worktree::WorktreeCleanup;
use crate::engine::{CommitId, DiffStat, FocusName, Landing, PullRequest};

#[derive(Default)]
pub struct LandRequest {
    /// Push a branch, and open or update its pull request.
    pub as_pull_request: bool,
    /// Make one commit for each task of the plan.
    pub by_task: bool,
    /// Land the job even if it was not agreed, or the job that it builds on has not landed.
    pub force: bool,
    /// Land on the current branch, whichever branch the job is for.
    pub here: bool,
    /// The commit's message, in place of alpha's.
    pub message: Option<String>,
    /// The command that tests the change first, in place of the job's. `none` runs no tests.
    pub verify: Option<String>,
}

/// A job that has landed.
pub struct Landed {
    /// The job's name.
    pub job: FocusName,
    pub outcome: LandOutcome,
    /// What happened to the job's worktree, if it was due for removal. The job has landed even if
    /// this is an error.
    pub cleanup: Result<Option<WorktreeCleanup>>,
}

/// Where a job's change landed.
pub enum LandOutcome {
    /// The job had already landed before this request.
    Earlier(Landing),
    OnBranch {
        branch: String,
        commit: CommitId,
        /// The files that changed. `None` if this request made no new commit.
        stat: Option<DiffStat>,
    },
    PullRequestOpened(PullRequest),
    PullRequestUpdated(PullRequest),
}
