//! Which branch a job may land on.

use crate::engine::input::Refusal;
use crate::engine::state::brief::TargetBranch;
use crate::engine::state::focus::Focus;
use crate::text;

/// What git says about a job's target, when the user is on another branch.
pub enum TargetInGit {
    /// It has been renamed or deleted.
    Gone,
    /// The current branch has all of it, as after `git switch -c`.
    InCurrentBranch,
    Elsewhere,
}

/// How the user chose a job for landing.
#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    All,
    ByName,
}

impl Focus {
    /// Returns the branch that the job's change is for. A log of format 2 has only its `--base`.
    pub fn target(&self) -> Option<TargetBranch> {
        let base = self.brief.start.as_ref().and_then(|it| it.base.clone());
        let of_the_base = base.map(|name| TargetBranch {
            name,
            was_named: true,
        });
        self.brief.target.clone().or(of_the_base)
    }

    /// Refuses a landing on a branch that the job is not for. `ask_git` is called only if that
    /// branch is not the job's target.
    pub fn may_land_on(
        &self,
        branch: &str,
        selection: Selection,
        ask_git: impl FnOnce(&str) -> TargetInGit,
    ) -> Result<(), Refusal> {
        let Some(target) = self.target().filter(|it| it.name != branch) else {
            return Ok(());
        };
        let follows_the_user = selection == Selection::ByName && !target.was_named;
        match ask_git(&target.name) {
            TargetInGit::Gone => Ok(()),
            TargetInGit::InCurrentBranch if follows_the_user => Ok(()),
            _ => Err(Refusal(format!(
                "{} is for the branch {}; switch to that, or add --here to land it on {branch}",
                self.brief.name,
                text::line(&target.name, 100)
            ))),
        }
    }
}
