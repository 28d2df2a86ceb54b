//! What `paircode clean` may remove.

use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{End, State};
use crate::engine::state::stage::Stage;

/// Why a job's worktree and refs are kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeepReason {
    /// The job has not ended.
    Live(State),
    /// Another job is to start from its result.
    Awaited,
    NotLanded,
    /// It has landed, and the user has since taken that commit off its branch.
    LandingIsGone,
}

/// What [`Focus::why_it_is_kept`] needs to know besides the job.
pub struct CleanFacts<F> {
    /// Set when the user has agreed to lose work that has not landed.
    pub drops_unlanded: bool,
    /// Set when another job [waits to start from this one](Focus::waits_to_start_from).
    pub is_awaited: bool,
    /// Says whether a branch of the user's has all of the change. That takes a merge, so it is
    /// called only if it matters.
    pub user_has_change: F,
}

impl Focus {
    /// Returns why the job's worktree and refs are kept, or `None` if they may be removed.
    pub fn why_it_is_kept(&self, facts: CleanFacts<impl FnOnce() -> bool>) -> Option<KeepReason> {
        if self.control.end.is_none() {
            return Some(KeepReason::Live(self.state()));
        }
        let is_on_a_branch = self.landed_on_a_branch().is_some();
        let has_built =
            self.control.end == Some(End::Done) && self.stages.iter().any(Stage::executes);
        let is_a_finished_review = has_built && self.review_only();
        if is_a_finished_review || self.is_dropped() || facts.drops_unlanded {
            None
        } else if is_on_a_branch {
            // The job's refs may be all that is left of a landing that was reset away.
            (!(facts.user_has_change)()).then_some(KeepReason::LandingIsGone)
        } else if facts.is_awaited {
            Some(KeepReason::Awaited)
        } else if has_built && (facts.user_has_change)() {
            None
        } else {
            Some(KeepReason::NotLanded)
        }
    }

    pub fn has_had_refs(&self) -> bool {
        self.tip().is_some() || self.brief.start.is_some()
    }

    /// Returns whether `clean` has removed work of the job's that had not landed.
    pub fn is_cleaned_away(&self, has_refs: bool) -> bool {
        self.has_had_refs()
            && !has_refs
            && self.control.end.is_some()
            && !self.is_landed()
            && self.brief.review.is_none()
    }

    pub fn is_thrown_away(&self, has_refs: bool) -> bool {
        self.is_dropped() || self.is_cleaned_away(has_refs)
    }

    /// Whether its worktree is yet to be made from the other job's result.
    pub fn waits_to_start_from(&self, other: &Focus) -> bool {
        self.after() == Some(&other.brief.name) && self.awaits_worktree()
    }
}
