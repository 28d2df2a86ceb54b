//! Dropping a job. Its work stays in git until `paircode clean`, so that a drop can be undone.

use crate::engine::event::Event;
use crate::engine::input::Refusal;
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::Stage;
use crate::engine::state::tree::CommitRange;

impl Focus {
    pub fn is_dropped(&self) -> bool {
        self.delivery.is_dropped
    }

    /// `branch_has_it` is called only for a job that has landed. The user may have reset that away.
    pub fn may_be_dropped(&self, branch_has_it: impl FnOnce() -> bool) -> Result<(), Refusal> {
        let Some((landing, branch)) = self.landed_on_a_branch().filter(|_| branch_has_it()) else {
            return Ok(());
        };
        Err(Refusal(format!(
            "{} has landed on {branch}; `git revert {}` takes it back",
            self.brief.name,
            landing.commit.short()
        )))
    }

    /// Refuses to land a job that is dropped, or to spend anything on it.
    pub fn require_not_dropped(&self) -> Result<(), Refusal> {
        if !self.is_dropped() {
            return Ok(());
        }
        let name = &self.brief.name;
        Err(Refusal(format!(
            "you dropped {name}; `paircode drop --undo {}` brings it back",
            name.short()
        )))
    }

    /// Returns the job's work that it has merged into the user's files, and that has not landed. A
    /// drop takes that out again. The change under a review is the user's own, and stays.
    pub fn work_in_the_checkout(&self) -> Vec<CommitRange> {
        if !self.is_plain() || self.brief.review.is_some() || self.delivery.unmerged.is_some() {
            return vec![];
        }
        let has_merged =
            |stage: &Stage| stage.base.is_some() && (stage.has_tried_to_merge || !stage.has_copy());
        let merged_stages = self
            .stages
            .iter()
            .rposition(has_merged)
            .map_or(0, |last| last + 1);
        let mut as_merged = self.clone();
        as_merged.stages.truncate(merged_stages);
        as_merged.ranges_from(self.unlanded_from())
    }
}

/// Returns the events that drop the job. `stop` are those that would stop it.
pub fn drop(focus: &Focus, stop: Vec<Event>) -> Vec<Event> {
    if focus.is_dropped() {
        return vec![];
    }
    // A ticket that has ended still runs the train, for the sake of the others.
    let stop = stop.into_iter().filter(|it| *it != Event::WrappedUp);
    [Event::Dropped].into_iter().chain(stop).collect()
}

pub fn undo(focus: &Focus) -> Result<Vec<Event>, Refusal> {
    if focus.is_dropped() {
        Ok(vec![Event::Undropped])
    } else {
        Err(Refusal(format!("{} is not dropped", focus.brief.name)))
    }
}
