//! What `land` is asked for, and what it returns.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::daemon::job_worktree::WorktreeCleanup;
use crate::engine::VersionMark;
use crate::engine::{CommitId, DiffStat, FocusName, Landing, PullRequest};
use crate::{report, text};

#[derive(Default)]
pub struct LandRequest {
    /// Push a branch, and open or update its pull request.
    pub as_pull_request: bool,
    /// Set when nobody is there. Nothing held is pushed, and a pull request is tested on its base
    /// as that is now.
    pub is_for_a_watch: bool,
    /// Set when the pull requests are watched afterwards, so that none need be new.
    pub then_watches: bool,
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
    /// The version of each job that the user was shown. No other version of it lands.
    pub shown: Option<BTreeMap<FocusName, VersionMark>>,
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

impl Landed {
    /// Lists the files of the commit.
    pub fn files(&self) -> Vec<String> {
        let LandOutcome::OnBranch {
            stat: Some(stat), ..
        } = &self.outcome
        else {
            return vec![];
        };
        let mut lines: Vec<_> = stat.list.iter().map(|line| format!("  {line}")).collect();
        if stat.files > lines.len() {
            lines.push(format!("  and {} more", stat.files - lines.len()));
        }
        lines
    }

    /// Says what has landed where, and what became of the worktree.
    pub fn lines(&self) -> Vec<String> {
        let name = &self.job;
        let mut lines = vec![];
        match &self.outcome {
            LandOutcome::Earlier(landing) if landing.merged_in.is_some() => lines.push(format!(
                "{name} has been {}",
                text::unescaped(&report::landing(landing))
            )),
            LandOutcome::Earlier(landing) => lines.push(format!(
                "{name} has already {}; if you reset that away, `paircode land {}` lands it again",
                text::unescaped(&report::landing(landing)),
                name.short()
            )),
            LandOutcome::OnBranch { branch, commit, .. } => {
                lines.push(format!("{name} landed on {branch} as {}", commit.short()));
            }
            LandOutcome::PullRequestOpened(pull) => {
                lines.push(format!("{name}: opened {}, into {}", pull.url, pull.base))
            }
            LandOutcome::PullRequestUpdated(pull) => {
                lines.push(format!("{name}: updated {}, into {}", pull.url, pull.base))
            }
        }
        lines.extend(
            self.cleanup
                .iter()
                .flatten()
                .filter_map(WorktreeCleanup::line),
        );
        lines
    }
}
