//! The train: the jobs that are to land on one branch, laid on it in order and tested together.
//!
//! Each ticket runs the train when it ends. That goes as far as the first ticket which is still at
//! work, so the order is that of the list, and each job is tested once.

use chrono::TimeDelta;

use crate::engine::event::Event;
use crate::engine::ids::{FocusName, StageId, Time};
use crate::engine::input::Refusal;
use crate::engine::ledger::Fate;
use crate::engine::protocol;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{Delay, StartCondition, State, Wait};
use crate::engine::state::tree::CommitRange;
use crate::engine::state::update::{RepairRequest, Update, UpdateStep};

/// How often the train may send one change back.
const MOST_REPAIRS: u32 = 2;
/// The train goes on without a ticket that waits longer than this for an agent.
const LONG_WAIT: TimeDelta = TimeDelta::minutes(30);

/// Returns the jobs that can ride to this branch now, in order. Held tickets and those that build
/// on them come last, so that no ready job rests on one.
pub fn riders<'a>(jobs: &'a [Focus], target: &str) -> Vec<&'a Focus> {
    let (mut front, mut rear): (Vec<&Focus>, Vec<&Focus>) = (vec![], vec![]);
    let is_bound_there =
        |job: &&Focus| job.target().is_none_or(|it| it.name == target) && job.pushed().is_none();
    for job in jobs.iter().filter(is_bound_there) {
        let rests_on = |riders: &[&Focus]| {
            let is_among_them =
                |parent: &Focus| riders.iter().any(|it| it.brief.name == parent.brief.name);
            job.unlanded_parent(jobs).is_none_or(is_among_them)
        };
        let is_agreed_work = job.agreed() && job.may_land(false).is_ok();
        if job.is_on_its_way() && rests_on(&front) {
            return front;
        } else if job.is_ready_to_land() && rests_on(&front) {
            front.push(job);
        } else if is_agreed_work && job.is_a_ticket() && (rests_on(&front) || rests_on(&rear)) {
            rear.push(job);
        }
    }
    [front, rear].concat()
}

/// Returns these jobs in the order in which to land them: that of the train, and then the others as
/// they were given.
pub fn in_landing_order(mut names: Vec<FocusName>, jobs: &[Focus], target: &str) -> Vec<FocusName> {
    let riders = riders(jobs, target);
    let place = |name: &FocusName| riders.iter().position(|it| it.brief.name == *name);
    names.sort_by_key(|name| place(name).unwrap_or(usize::MAX));
    names
}

impl Focus {
    /// Returns whether this is a ticket that will end by itself, and soon enough to be waited for.
    fn is_on_its_way(&self) -> bool {
        let is_for_later = matches!(
            self.control.delay,
            Some(Delay::Turn(StartCondition::Time(_)))
        );
        let goes_on = self.control.end.is_none() && !self.is_dropped();
        self.is_a_ticket() && goes_on && !is_for_later && !self.is_held_up()
    }

    /// Returns whether the job waits for the user, or long for an agent.
    pub(in crate::engine) fn is_held_up(&self) -> bool {
        let is_long = |wait: &Wait| {
            wait.until
                .is_none_or(|until| until - self.updated > LONG_WAIT)
        };
        self.state() == State::Paused || self.control.wait.as_ref().is_some_and(is_long)
    }

    /// Returns the nearest job that this one builds on, if its work has yet to land.
    pub fn unlanded_parent<'a>(&self, jobs: &'a [Focus]) -> Option<&'a Focus> {
        let parent_of = |job: &Focus| jobs.iter().find(|it| Some(&it.brief.name) == job.after());
        // The walk is bounded, since edited logs could form a cycle.
        let mut ancestors =
            std::iter::successors(parent_of(self), |it| parent_of(it)).take(jobs.len());
        let has_work = |job: &&Focus| !job.agreed() || !job.ranges_from(StageId(0)).is_empty();
        ancestors
            .find(has_work)
            .filter(|it| it.landed_on_a_branch().is_none())
    }

    /// Returns the versions of the change that may land, in the order in which to try them.
    /// `is_below` says whether the commit to land on has another job's work.
    pub fn versions_to_land(&self, is_below: impl Fn(&FocusName) -> bool) -> Vec<&Focus> {
        let Some(own) = self.standing_own_version() else {
            return vec![self];
        };
        if self.is_ready() && !own.is_ready() {
            vec![self]
        } else if self.agreed() && self.rebuilt_behind().iter().all(is_below) {
            vec![self, own]
        } else {
            vec![own, self]
        }
    }

    /// Returns the job as it was first built, if that may still land. What a later review found may
    /// be wrong with that version too.
    fn standing_own_version(&self) -> Option<&Focus> {
        let own = self
            .own_version
            .as_deref()
            .filter(|_| self.control.end.is_some())?;
        let mut found_since = self.ledger.iter().skip(own.ledger.iter().len());
        let is_faulted = found_since.any(|it| it.serious() && it.fate != Fate::Withdrawn);
        (!is_faulted).then_some(own)
    }

    /// Returns why the last train left the change off, if it did.
    pub fn left_off_the_train(&self) -> Option<&str> {
        self.delivery.left_off.as_deref()
    }

    /// Returns the job as it was before the train sent it back.
    pub fn own_version(&self) -> &Focus {
        self.standing_own_version().unwrap_or(self)
    }

    /// Returns the jobs on which the train has had the change rebuilt.
    pub fn rebuilt_behind(&self) -> &[FocusName] {
        &self.delivery.rebuilt_behind
    }

    /// Returns whether the train has sent the change back, and its repair was not agreed.
    pub fn has_only_its_own_version(&self) -> bool {
        self.standing_own_version().is_some() && !self.agreed()
    }
}

/// Returns the events that have alpha rebuild the change.
pub fn send_back(focus: &Focus, request: RepairRequest, now: Time) -> Result<Vec<Event>, Refusal> {
    let refuse = |why: &str| Err(Refusal(why.into()));
    let first_stage = focus.unlanded_from();
    let spans = focus.ranges_from(first_stage);
    let is_as_tried = focus.agreed() && focus.tip().is_some_and(|tip| tip.commit == request.tried);
    let Some(first) = spans.first().filter(|_| is_as_tried) else {
        return refuse("it has moved on meanwhile");
    };
    if focus.delivery.times_sent_back >= MOST_REPAIRS {
        return refuse("alpha has rebuilt it twice already");
    }
    if protocol::is_near_a_limit(focus, now) {
        return refuse("its time or budget is used up");
    }
    let update = Update {
        onto: request.onto,
        change: CommitRange {
            from: first.from.clone(),
            to: request.tried,
        },
        first_stage,
        target: None,
        failure: request.failure,
        step: UpdateStep::Asked,
    };
    Ok(vec![
        Event::SentBack {
            ahead: request.ahead,
            why: request.why,
        },
        Event::UpdateAsked { update },
    ])
}
