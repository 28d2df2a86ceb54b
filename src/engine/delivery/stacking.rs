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

/// What the forge says now about the pull request of the job that this one builds on.
pub struct ParentPull {
    pub state: PullState,
    /// The branch that it goes into.
    pub base: String,
}

/// A job that is being landed, and the nearest job before it that has built anything.
pub struct Stack<'a> {
    pub job: &'a Focus,
    pub parent: &'a Focus,
    /// Set when the user has said to land the job without its parent.
    pub is_forced: bool,
}

impl Stack<'_> {
    /// Returns the branch that the job's pull request goes into. `None` if its parent does not
    /// decide that.
    pub fn pull_request_base(&self, pull: ParentPull) -> Result<Option<String>, Refusal> {
        let Some((_, pushed)) = self.parent.pushed() else {
            return Ok(None);
        };
        if !self.parent.is_landed() {
            let number = self.parent.brief.name.short();
            self.refuse(&format!("run `paircode land {number} --pr` first"))?;
        }
        match pull.state {
            PullState::Open => Ok(Some(pushed.branch.clone())),
            PullState::Merged => Ok(Some(pull.base)),
            PullState::Closed => {
                self.refuse("its pull request has been closed")?;
                Ok(None)
            }
        }
    }

    /// Refuses a landing on a branch that lacks the parent's change, unless it is forced.
    pub fn require_landed_parent(&self) -> Result<(), Refusal> {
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
