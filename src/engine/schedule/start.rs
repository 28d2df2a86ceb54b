//! When a job that was submitted ahead of its turn begins, and from what.

use chrono::TimeDelta;

use crate::engine::event::Event;
use crate::engine::ids::{CommitId, FocusName, Time};
use crate::engine::input::Predecessor;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{End, StartCondition};
use crate::engine::state::tree::Checkpoint;

/// How long a ticket waits for a user who is at the terminal. It never needs an answer.
const TIME_TO_ANSWER: TimeDelta = TimeDelta::minutes(10);

/// Whether a job that waits for its turn may begin.
#[derive(Debug, PartialEq)]
pub enum StartDecision {
    Wait(StartCondition),
    /// The job begins, with its worktree at this commit.
    Begin(Option<CommitId>),
    /// The job cannot begin, for this reason.
    Never(String),
}

impl Focus {
    /// Decides whether the job may begin, given the time and the job before it. `None` once it has
    /// begun.
    pub fn turn(&self, predecessor: Option<&Predecessor>, now: Time) -> Option<StartDecision> {
        let start = self.brief.start.as_ref().filter(|_| self.awaits_turn())?;
        if self.awaits_size() {
            return Some(StartDecision::Wait(StartCondition::Size));
        }
        if let Some(until) = self.waits_for_answers_until().filter(|until| *until > now) {
            return Some(StartDecision::Wait(StartCondition::Answers(until)));
        }
        let mut from = start.from.clone();
        if let Some(name) = &start.after {
            let never = |what: &str| {
                Some(StartDecision::Never(format!(
                    "it comes after {name}, which {what}; it goes on by itself once that is agreed"
                )))
            };
            match predecessor {
                Some(Predecessor::Live) => {
                    return Some(StartDecision::Wait(StartCondition::Job(name.clone())));
                }
                Some(Predecessor::Agreed(result)) => from = result.clone().or(from),
                Some(Predecessor::NotAgreed) => return never("was not agreed"),
                Some(Predecessor::Unfinished) => return never("did not finish"),
                Some(Predecessor::Dropped) => {
                    return Some(StartDecision::Never(format!(
                        "it comes after {name}, which you dropped; undo that, or take `after:` out of this ticket"
                    )));
                }
                None => {
                    return Some(StartDecision::Never(format!(
                        "it comes after {name}, which is gone"
                    )));
                }
            }
        }
        Some(match start.at.filter(|at| *at > now) {
            Some(at) => StartDecision::Wait(StartCondition::Time(at)),
            None => StartDecision::Begin(from),
        })
    }

    /// Returns whether this is a ticket that is to be sized before it begins, so that the user
    /// hears its questions at once. While alpha is away, it takes its place in line and is sized
    /// later.
    pub fn awaits_size(&self) -> bool {
        let is_unsized = self.is_a_ticket() && self.awaits_turn() && self.remaining().is_none();
        is_unsized && self.acting_alpha().is_some()
    }

    /// Returns the time until which the job waits for the user's answers, if it does.
    pub fn waits_for_answers_until(&self) -> Option<Time> {
        let is_attended = self.brief.queued.as_ref()?.is_attended;
        self.flow
            .asked_at
            .filter(|_| is_attended)
            .map(|at| at + TIME_TO_ANSWER)
    }

    /// Returns whether this job has stopped for that one, and so goes on when that does.
    pub fn is_stranded_by(&self, other: &FocusName) -> bool {
        self.schedule.is_stranded && self.after() == Some(other)
    }

    /// Returns whether the jobs that come after this one may wait for it, or begin.
    pub fn frees_its_followers(&self) -> bool {
        matches!(
            self.as_predecessor(),
            Predecessor::Live | Predecessor::Agreed(_)
        )
    }

    /// Returns the focus that this job comes after.
    pub fn after(&self) -> Option<&FocusName> {
        self.brief.start.as_ref()?.after.as_ref()
    }

    pub fn awaits_turn(&self) -> bool {
        self.brief.start.is_some() && self.schedule.began.is_none()
    }

    /// Returns whether the job is to have a worktree that has not been made yet.
    pub fn awaits_worktree(&self) -> bool {
        self.brief.start.is_some() && self.brief.worktree.is_some() && !self.schedule.has_branched
    }

    /// Returns the job's first base, if its result may hold untracked files of the user's. No
    /// branch may begin with those.
    pub fn base_with_untracked_files(&self) -> Option<&Checkpoint> {
        let is_on_no_branch = self.is_plain() && self.landed_on_a_branch().is_none();
        let first = self.stages.iter().find_map(|stage| stage.base.as_ref());
        first.filter(|_| is_on_no_branch)
    }

    /// Returns this job's state as a job that comes after it sees it. Work that the user has landed
    /// counts as agreed.
    pub fn as_predecessor(&self) -> Predecessor {
        if self.is_dropped() {
            return Predecessor::Dropped;
        }
        if let Some((landing, _)) = self.landed_on_a_branch() {
            return Predecessor::Agreed(Some(landing.commit.clone()));
        }
        match self.control.end {
            None => Predecessor::Live,
            Some(End::Done) if self.agreed() || self.is_landed() => {
                let began_at = self
                    .schedule
                    .began
                    .as_ref()
                    .and_then(|began| began.from.as_ref());
                Predecessor::Agreed(self.tip().map(|tip| &tip.commit).or(began_at).cloned())
            }
            Some(End::Done) => Predecessor::NotAgreed,
            Some(End::Stopped(_) | End::Failed(_)) => Predecessor::Unfinished,
        }
    }
}

/// Returns the events that begin or end a job that nothing else holds. The error is what it still
/// waits for.
pub fn take_turn(turn: StartDecision, has_room: bool) -> Result<Vec<Event>, StartCondition> {
    match turn {
        StartDecision::Wait(awaited) => Err(awaited),
        StartDecision::Begin(_) if !has_room => Err(StartCondition::Room),
        StartDecision::Begin(from) => Ok(vec![Event::Began { from }]),
        StartDecision::Never(why) => Ok(vec![
            Event::Stranded,
            Event::Ended {
                end: End::Stopped(why),
                caveats: vec![],
            },
        ]),
    }
}
