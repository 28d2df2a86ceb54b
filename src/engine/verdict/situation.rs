//! A job's status in a word or two, and the verbs that apply to it.

use super::next_action::{Circumstance, NextAction, Standing};
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{End, State};
use crate::engine::words::words;

words!(
    /// What a job's line in `paircode list` says of it.
    Situation {
        Ready = "ready",
        Held = "held",
        Asks = "asks",
        Disputed = "disputed",
        NotAgreed = "not agreed",
        /// It was agreed, and cannot land or be merged as things now are.
        DoesNotFit = "does not fit",
        Paused = "paused",
        Failed = "failed",
        Stopped = "stopped",
        CutOff = "cut off",
        Queued = "queued",
        Waiting = "waiting",
        Running = "running",
        Pushed = "pushed",
        Landed = "landed",
        Dropped = "dropped",
        /// It has ended, and has nothing to land.
        Done = "done",
    }
);

words!(
    /// Something that the user can do to one job.
    JobVerb {
        Land = "land",
        Answer = "answer",
        Resume = "resume",
        Revise = "revise",
        Pause = "pause",
        Steer = "steer",
        Stop = "stop",
        Drop = "drop",
        Undrop = "undrop",
    }
);

impl Focus {
    pub fn situation(&self, circumstance: Circumstance) -> Situation {
        let is_thrown_away = self.is_dropped() || circumstance == Circumstance::Cleaned;
        match self.standing(circumstance) {
            Standing::Ready => Situation::Ready,
            Standing::NeedsYou => self.why_it_needs_the_user(circumstance),
            Standing::Failed => match self.control.end {
                Some(End::Failed(_)) => Situation::Failed,
                _ => Situation::Stopped,
            },
            Standing::UnderWay if circumstance == Circumstance::CutOff => Situation::CutOff,
            Standing::UnderWay => match self.state() {
                State::Queued => Situation::Queued,
                State::Waiting => Situation::Waiting,
                _ => Situation::Running,
            },
            Standing::Pushed => Situation::Pushed,
            Standing::Landed => Situation::Landed,
            Standing::Finished if is_thrown_away => Situation::Dropped,
            Standing::Finished => Situation::Done,
        }
    }

    fn why_it_needs_the_user(&self, circumstance: Circumstance) -> Situation {
        if self.control.end.is_none() {
            return Situation::Paused;
        }
        match self.next_action(circumstance) {
            NextAction::DecideDisputes(_) => Situation::Disputed,
            NextAction::Unblock => Situation::Asks,
            NextAction::ReadTheHolds => Situation::Held,
            _ if self.agreed() || self.has_only_its_own_version() => Situation::DoesNotFit,
            _ => Situation::NotAgreed,
        }
    }

    /// Returns whether `paircode list` has the job without `--all`.
    pub fn is_listed(&self, circumstance: Circumstance) -> bool {
        let is_settled = matches!(
            self.situation(circumstance),
            Situation::Landed | Situation::Dropped
        );
        !is_settled && !self.is_a_closed_review()
    }

    /// Returns what the user can do to the job now, the likeliest first.
    pub fn verbs(&self, circumstance: Circumstance) -> Vec<JobVerb> {
        use JobVerb::{Answer, Drop, Land, Pause, Resume, Revise, Steer, Stop, Undrop};

        let mut verbs = match self.situation(circumstance) {
            Situation::Dropped if circumstance != Circumstance::Cleaned => return vec![Undrop],
            _ if !self.is_listed(circumstance) => return vec![],
            Situation::Ready | Situation::Held if self.pushed().is_none() => {
                vec![Land, Answer, Revise, Drop]
            }
            Situation::DoesNotFit
                if self.has_only_its_own_version() && circumstance == Circumstance::AsLogged =>
            {
                vec![Land, Answer, Revise, Drop]
            }
            Situation::Failed | Situation::Stopped => vec![Resume, Answer, Revise, Drop],
            Situation::Paused | Situation::CutOff => vec![Resume, Answer, Steer, Stop, Drop],
            Situation::Queued | Situation::Waiting | Situation::Running => {
                vec![Answer, Steer, Pause, Stop, Drop]
            }
            _ => vec![Answer, Revise, Drop],
        };
        verbs.retain(|verb| *verb != Answer || self.has_something_to_answer());
        verbs
    }
}
