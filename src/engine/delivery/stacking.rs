//! Where a job that builds on another one may land, and which branch its pull request goes into.

use crate::engine::input::Refusal;
use crate::engine::state::focus::Focus;

/// The state of a pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

/// What has become of the work in a job's pull request.
#[derive(Clone, Debug, PartialEq)]
pub enum PullFate {
    /// It is in an open pull request from this branch: its own, or one that it was merged into.
    Open(String),
    Closed,
    /// It has reached this branch, which is no job's.
    Landed(String),
    /// It was merged into this branch of another job, from which nothing reaches the base any more.
    Stranded(String),
}

impl PullFate {
    /// Returns the fate of work that was merged into the branch of another pull request.
    /// `went_along` says whether it was there when that one was merged.
    pub fn of_merge_into(
        branch: &str,
        theirs: PullFate,
        went_along: impl FnOnce() -> bool,
    ) -> Self {
        match theirs {
            Self::Open(_) => theirs,
            Self::Landed(_) if went_along() => theirs,
            Self::Landed(_) | Self::Closed | Self::Stranded(_) => Self::Stranded(branch.into()),
        }
    }
}

/// A job that is being landed, and the nearest job before it that has built anything.
pub struct Stack<'a> {
    pub job: &'a Focus,
    pub parent: &'a Focus,
    /// Set when the user has said to land the job without its parent.
    pub is_forced: bool,
}

impl Stack<'_> {
    /// Returns the branch that the job's pull request goes into, given the fate of its parent's.
    /// `None` if that does not decide it.
    pub fn pull_request_base(
        &self,
        fate: PullFate,
        is_from_a_fork: bool,
    ) -> Result<Option<String>, Refusal> {
        let land_it = format!(
            "run `paircode land {} --pr` first",
            self.parent.brief.name.short()
        );
        if !self.parent.is_landed() {
            self.refuse(&land_it)?;
        }
        let why = match fate {
            PullFate::Open(_) if is_from_a_fork => "a fork's branch cannot be the base of a pull request, so wait until that one is merged".into(),
            PullFate::Open(branch) | PullFate::Landed(branch) => return Ok(Some(branch)),
            PullFate::Closed => "its pull request has been closed".into(),
            PullFate::Stranded(branch) => format!("that was merged into {branch} too late to go any further, so {land_it}"),
        };
        self.refuse(&why)?;
        Ok(None)
    }

    /// Refuses a landing on a branch that lacks the parent's change, unless it is forced.
    pub fn require_landed_parent(&self) -> Result<(), Refusal> {
        if self.parent.merged_in().is_some() {
            return self.refuse("that has been merged on GitHub, so pull first");
        }
        let number = self.parent.brief.name.short();
        self.refuse(&format!("run `paircode land {number}` first"))
    }

    /// Refuses a landing whose parent the user has thrown away, unless it is forced.
    pub fn require_kept_parent(&self) -> Result<(), Refusal> {
        let number = self.job.brief.name.short();
        self.refuse(&format!(
            "you threw that away, and `paircode land {number} --force` lands it alone"
        ))
    }

    /// Refuses a pull request into a `base` that lacks the parent's change, unless it is forced.
    pub fn require_parent_in(&self, base: &str) -> Result<(), Refusal> {
        let number = self.parent.brief.name.short();
        self.refuse(&format!(
            "run `paircode land {number} --pr` first, or push it to {base}"
        ))
    }

    fn refuse(&self, fix: &str) -> Result<(), Refusal> {
        if self.is_forced {
            return Ok(());
        }
        let name = &self.job.brief.name;
        let parent = &self.parent.brief.name;
        Err(Refusal(format!("{name} builds on {parent}; {fix}")))
    }
}
