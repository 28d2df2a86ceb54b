//! What may be done to a watched pull request with nobody there: a push, and a repair.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::engine::ids::{CommitId, StageId};
use crate::engine::input::Refusal;
use crate::engine::state::focus::Focus;
use crate::engine::state::hold::{Hold, HoldKind};
use crate::engine::state::lifecycle::State;
use crate::engine::verdict::holds::files_of;

/// How often a watch may have one pull request repaired.
const MOST_REPAIRS: usize = 3;
/// A repair waits this long for the checks that still run, so that one repair serves them all.
const WAIT_FOR_CHECKS: TimeDelta = TimeDelta::minutes(15);

/// GitHub shows a push within this time.
const LONGEST_LAG: TimeDelta = TimeDelta::minutes(5);

/// The repairs that a watch has started for one job, each by its first stage. A repair is counted
/// before it starts, and counting it again changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repairs(BTreeSet<usize>);

impl Repairs {
    pub fn count_one(&mut self, job: &Focus) -> Result<(), Refusal> {
        let stage = job.stages.len();
        if self.0.len() >= MOST_REPAIRS && !self.0.contains(&stage) {
            let number = job.brief.name.short();
            return Err(Refusal(format!(
                "it has had {MOST_REPAIRS} repairs, and `paircode land {number} --pr --watch` allows as many again"
            )));
        }
        self.0.insert(stage);
        Ok(())
    }
}

/// Returns whether a repair should wait for these checks to end.
pub fn waits_for_checks(pending: usize, quiet_for: TimeDelta) -> bool {
    pending > 0 && quiet_for < WAIT_FOR_CHECKS
}

/// Returns whether GitHub may only be slow to show a push, after showing an older one for this
/// long.
pub fn may_be_lagging(quiet_for: TimeDelta) -> bool {
    quiet_for < LONGEST_LAG
}

/// Whether a job's follow-up may begin.
#[derive(Debug, PartialEq)]
pub enum FollowUpBudget {
    /// The most that the job may have cost after it. `None` if there is no budget.
    UpTo(Option<f64>),
    /// Another job is spending the same budget, so nobody knows yet what is left.
    Later,
    Refused(Refusal),
}

/// Returns what is left of a budget that these jobs share. `None` if there is no budget.
pub fn budget_left<'a>(
    budget: Option<f64>,
    jobs: impl Iterator<Item = &'a Focus>,
) -> Result<Option<f64>, Refusal> {
    let spent: f64 = jobs.filter_map(|job| job.cost_usd).sum();
    match budget {
        Some(budget) if spent >= budget => {
            Err(Refusal(format!("the budget of ${budget} is used up")))
        }
        _ => Ok(budget.map(|budget| budget - spent)),
    }
}

impl Focus {
    /// Returns what a follow-up may spend of a budget that this job shares with some of `jobs`.
    pub fn follow_up_budget(&self, budget: Option<f64>, jobs: &[Focus]) -> FollowUpBudget {
        let sharing = || jobs.iter().filter(|it| it.shares_a_budget_with(self));
        let is_spending = |job: &Focus| job.brief.uid != self.brief.uid && job.may_go_on_spending();
        match budget_left(budget, sharing()) {
            Err(why) => FollowUpBudget::Refused(why),
            Ok(Some(_)) if sharing().any(is_spending) => FollowUpBudget::Later,
            Ok(left) => {
                FollowUpBudget::UpTo(left.map(|left| self.cost_usd.unwrap_or_default() + left))
            }
        }
    }

    /// Returns whether a follow-up of it is at work. That has been given all that was left.
    pub fn holds_the_rest_of_its_budget(&self) -> bool {
        self.queue_id().is_none() && self.may_go_on_spending()
    }

    fn may_go_on_spending(&self) -> bool {
        !self.is_idle_until_told() && self.state() != State::Paused
    }

    /// Returns whether the two jobs were submitted with one budget.
    fn shares_a_budget_with(&self, other: &Focus) -> bool {
        match (&self.brief.queued, &other.brief.queued) {
            (Some(own), Some(theirs)) => own.queue == theirs.queue,
            _ => self.brief.uid == other.brief.uid,
        }
    }

    /// Returns whether its change is meant for the remote's branch, which may be ahead of the
    /// user's.
    pub fn goes_through_github(&self) -> bool {
        self.brief.issue.is_some() || self.has_had_a_pull_request()
    }

    /// Returns whether a label that opens pull requests should look after this job's.
    pub fn is_wanted_in_a_pull_request(&self) -> bool {
        let is_ready = self.is_at_rest() && self.is_ready_to_land();
        !self.is_dropped() && (is_ready || self.pushed().is_some())
    }

    /// Refuses work that is not agreed, or has a hold that the user has not accepted.
    pub fn may_be_pushed_unasked(&self) -> Result<(), Refusal> {
        self.may_land(false)?;
        if self.holds().iter().all(|hold| self.was_accepted(hold)) {
            return Ok(());
        }
        let number = self.brief.name.short();
        Err(Refusal(format!(
            "it is held; `paircode show {number}` has the lines to read, and `paircode land {number} --pr` accepts them"
        )))
    }

    /// A hold stays accepted while no later build touches the files that it is about.
    fn was_accepted(&self, hold: &Hold) -> bool {
        let mut accepted = self.delivery.accepted_holds.iter();
        let Some((pushed, _)) = self.pushed() else {
            return false;
        };
        if hold.kind == HoldKind::NoTests {
            return accepted.any(|it| it.kind == hold.kind && it.text == hold.text);
        }
        accepted.any(|it| it == hold) && !self.may_have_touched(pushed.up_to, hold)
    }

    fn may_have_touched(&self, first: StageId, hold: &Hold) -> bool {
        self.stages.iter().skip(first.0).any(|build| {
            let files = files_of(build);
            let is_cut_short = build
                .last_checkpoint()
                .is_some_and(|it| it.total.files > files.len());
            let is_held = |path: &str| hold.places.iter().any(|it| it.path() == path);
            is_cut_short || files.iter().any(|file| is_held(file.path()))
        })
    }

    /// Returns whether GitHub's word on the head of its pull request is from before the last push.
    pub fn has_pushed_since(&self, head: &CommitId) -> bool {
        let Some((last, earlier)) = self.delivery.landings.split_last() else {
            return false;
        };
        last.commit != *head && earlier.iter().any(|it| it.commit == *head)
    }
}
