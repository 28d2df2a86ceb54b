//! What is known of a job besides its log.

use serde::Serialize;

use crate::engine::{Circumstance, DiffStat, Focus, FocusName};

/// What git and the daemon say about a job now.
#[derive(Clone, Default)]
pub struct JobFacts {
    pub circumstance: Circumstance,
    pub size: Option<DiffStat>,
    /// The job that this one builds on, as long as that has not landed.
    pub lands_after: Option<FocusName>,
    pub with_head: Option<Conflict>,
    pub with_jobs: Vec<Conflict>,
    /// The number of further jobs that change the same files and were not checked for conflicts.
    pub untried_rivals: usize,
    /// The unlanded jobs on which the train had it rebuilt.
    pub rides_behind: Vec<FocusName>,
    /// Its target, if the user is on another branch.
    pub other_branch: Option<String>,
    /// Set when the train had it rebuilt, and its first version is the one that would land.
    pub lands_as_first_built: bool,
    /// Set when the user has taken its landing off the branch.
    pub is_landing_undone: bool,
}

/// The files in which a job's change conflicts with a branch or another job.
#[derive(Clone, Serialize)]
pub struct Conflict {
    /// The name of the other branch or focus.
    pub with: String,
    pub files: Vec<String>,
}

impl JobFacts {
    /// Returns the version of the job's change that is shown, and that would land.
    pub fn version<'a>(&self, focus: &'a Focus) -> &'a Focus {
        if self.lands_as_first_built {
            focus.own_version()
        } else {
            focus
        }
    }

    pub(super) fn conflicts(&self) -> impl Iterator<Item = &Conflict> {
        self.with_head.iter().chain(&self.with_jobs)
    }

    pub(super) fn branch_to_fit(&self, focus: &Focus) -> String {
        let in_conflict = self.with_head.as_ref().map(|it| it.with.clone());
        let branch = in_conflict.or(focus.target().map(|it| it.name));
        branch.unwrap_or("HEAD".into())
    }
}
