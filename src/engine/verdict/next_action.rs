//! Where a job stands, and the one thing that the user should do about it.
//!
//! Every report, digest and message takes these from here, and only puts them into words.

use serde::Serialize;

use super::approval::Shortfall;
use crate::engine::ids::{FindingId, FocusName};
use crate::engine::ledger::Fate;
use crate::engine::settings::choices::StageKind;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{Caveat, End, Limit, State};
use crate::engine::state::stage::{Outcome, Stage};

/// A job's group in the digest. The groups are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Ready,
    NeedsYou,
    Failed,
    UnderWay,
    Pushed,
    Landed,
    /// It is done, and has nothing to land.
    Finished,
}

/// What git or the daemon says about a job now, and what its log cannot know.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Circumstance {
    /// Nothing is known against what the log says.
    #[default]
    AsLogged,
    /// It has not ended, and no process is running it.
    CutOff,
    ConflictsWithHead,
    /// HEAD has all of it, as after a merge by hand.
    InHead,
    /// `paircode clean` has removed its checkpoints.
    Cleaned,
    /// It builds on a job that the user has thrown away.
    LacksItsParent,
    /// Its worktree or its branch has been edited since the job ended.
    Edited,
}

/// The one thing that the user should do next about a job.
#[derive(Clone, Debug, PartialEq)]
pub enum NextAction {
    /// The job is running.
    Wait,
    LiftThePause,
    ResumeWhenAgentIsBack,
    /// The job stopped, failed or was cut off.
    CarryOn,
    /// The job stopped because its budget was spent.
    RaiseTheBudget,
    /// The job goes on by itself once the one that it comes after is agreed.
    FreeItsPredecessor(FocusName),
    /// Alpha cannot go on without the user.
    Unblock,
    /// The job stopped before it began, because of the job that it comes after.
    StartAgain,
    /// The job is `paircode ask`, whose answers nobody has reviewed.
    ReviewAnAnswer,
    DecideDisputes(Vec<FindingId>),
    CarryOutDecisions,
    /// The change was agreed, and has since been edited or conflicts with its target.
    UpdateToHead,
    MergeBack,
    TakeUpFeedback,
    Nothing,
    UpdatePullRequest,
    Land,
    LandWithoutItsParent,
    /// The change was agreed, and the program could not prove all of it.
    ReadTheHolds,
    /// The job was agreed and has nothing to land, or alpha advised against going on. The user
    /// should follow alpha's advice.
    FollowAlpha,
    ReviewAgain,
    FixFindings,
    /// Alpha changed nothing, and did not say why.
    AnswerAlpha,
    FixFailuresOfTheBase,
    /// Nothing is open, but the rounds ran out.
    HaveItReviewed,
    RunStageAgain(StageKind),
    BuildWhatIsMissing,
    /// The user's words came too late for any agent.
    PassOnSteering,
    /// The tree changed after it was agreed, or may have.
    ReviewTheTree,
    ReadWhatIsOpen,
}

impl Focus {
    pub fn standing(&self, circumstance: Circumstance) -> Standing {
        match &self.control.end {
            _ if self.is_dropped() || self.is_a_closed_review() => Standing::Finished,
            _ if circumstance == Circumstance::InHead => Standing::Landed,
            _ if circumstance == Circumstance::Cleaned => Standing::Finished,
            None if self.state() == State::Paused || self.waits_for_resume() => Standing::NeedsYou,
            None => Standing::UnderWay,
            Some(_) if self.is_all_pushed() => Standing::Pushed,
            Some(_) if self.is_landed() => Standing::Landed,
            Some(End::Stopped(_) | End::Failed(_)) => Standing::Failed,
            _ if self.is_question() => Standing::Finished,
            _ if !self.agreed() => Standing::NeedsYou,
            _ if self.may_land(false).is_err() => Standing::Finished,
            _ if !self.is_ready() || self.delivery.unmerged.is_some() => Standing::NeedsYou,
            _ if circumstance != Circumstance::AsLogged || self.delivery.left_off.is_some() => {
                Standing::NeedsYou
            }
            _ => Standing::Ready,
        }
    }

    /// Returns whether the job has a change of its own that the user may yet land.
    pub fn awaits_landing(&self) -> bool {
        let is_open = matches!(
            self.standing(Circumstance::AsLogged),
            Standing::Ready | Standing::NeedsYou | Standing::Pushed
        );
        is_open && self.brief.review.is_none() && !self.ranges_from(self.unlanded_from()).is_empty()
    }

    pub fn next_action(&self, circumstance: Circumstance) -> NextAction {
        match &self.control.end {
            _ if self.is_dropped() => NextAction::Nothing,
            None if circumstance == Circumstance::CutOff => NextAction::CarryOn,
            None if self.state() == State::Paused => NextAction::LiftThePause,
            None if self.waits_for_resume() => NextAction::ResumeWhenAgentIsBack,
            None => NextAction::Wait,
            Some(End::Done) => self.action_when_done(circumstance),
            Some(_)
                if self.schedule.is_stranded
                    && let Some(job) = self.after() =>
            {
                NextAction::FreeItsPredecessor(job.clone())
            }
            Some(End::Stopped(_)) if self.control.limit_reached == Some(Limit::Budget) => {
                NextAction::RaiseTheBudget
            }
            Some(_) if self.awaits_turn() => NextAction::StartAgain,
            Some(_) => NextAction::CarryOn,
        }
    }

    fn action_when_done(&self, circumstance: Circumstance) -> NextAction {
        let disputed = self.ledger.with_fate(Fate::Disputed);
        let disputes: Vec<_> = disputed.map(|finding| finding.id).collect();
        let verdict = self.stages.last().and_then(|stage| self.verdict(stage));
        let has_halted = verdict.is_some_and(|verdict| verdict.halts());
        let is_agreed = self.agreed();
        let is_outdated = matches!(
            circumstance,
            Circumstance::ConflictsWithHead | Circumstance::Edited
        ) || self.delivery.left_off.is_some();
        if self.is_question() {
            NextAction::ReviewAnAnswer
        } else if !disputes.is_empty() {
            NextAction::DecideDisputes(disputes)
        } else if self.has_unheard_decision() {
            NextAction::CarryOutDecisions
        } else if is_agreed && circumstance == Circumstance::LacksItsParent {
            NextAction::LandWithoutItsParent
        } else if is_agreed && is_outdated && !self.is_plain() {
            NextAction::UpdateToHead
        } else if is_agreed && self.delivery.unmerged.is_some() {
            NextAction::MergeBack
        } else if self.is_all_pushed() {
            NextAction::TakeUpFeedback
        } else if self.is_landed() {
            NextAction::Nothing
        } else if !self.is_ready() && self.may_land(false).is_ok() {
            NextAction::ReadTheHolds
        } else if is_agreed && (self.pushed().is_some() || self.was_merged_in_part()) {
            NextAction::UpdatePullRequest
        } else if self.standing(circumstance) == Standing::Ready {
            NextAction::Land
        } else if self.blocking_reply().is_some() {
            NextAction::Unblock
        } else if is_agreed || has_halted {
            NextAction::FollowAlpha
        } else if !self.review_only() {
            self.action_without_agreement()
        } else if self.has_open_findings() {
            NextAction::FixFindings
        } else {
            NextAction::ReviewAgain
        }
    }

    fn action_without_agreement(&self) -> NextAction {
        if let Some(stage) = self.current_pass().iter().rfind(|stage| stage.fell_short()) {
            return self.action_for_shortfall(stage);
        }
        match self.control.caveats.first() {
            Some(Caveat::EarlierStage(id)) => match self.stage_at(*id) {
                Some(stage) => NextAction::RunStageAgain(stage.kind),
                None => NextAction::ReadWhatIsOpen,
            },
            Some(Caveat::Unmet(_)) => NextAction::BuildWhatIsMissing,
            Some(Caveat::LateSteering(_)) => NextAction::PassOnSteering,
            Some(Caveat::TreeMoved(_) | Caveat::TreeUnseen) => NextAction::ReviewTheTree,
            _ => NextAction::ReadWhatIsOpen,
        }
    }

    fn action_for_shortfall(&self, stage: &Stage) -> NextAction {
        let ran_out_of_rounds = stage.executes() && stage.outcome == Some(Outcome::RoundLimit);
        match &stage.shortfall {
            Some(Shortfall::NoWork) => NextAction::AnswerAlpha,
            Some(Shortfall::Red) if stage.inherited_red() => NextAction::FixFailuresOfTheBase,
            None if ran_out_of_rounds && !stage.red() && !self.has_open_findings() => {
                NextAction::HaveItReviewed
            }
            _ if !self.stages.iter().any(Stage::executes) => NextAction::RunStageAgain(stage.kind),
            _ => NextAction::ReadWhatIsOpen,
        }
    }

    /// Returns whether this is a review of the user's own change that has ended, with no dispute.
    /// Its findings are about that change, and not about a job.
    pub(super) fn is_a_closed_review(&self) -> bool {
        self.brief.review.is_some() && self.control.end.is_some() && !self.has_disputes()
    }

    pub(in crate::engine) fn has_disputes(&self) -> bool {
        self.ledger.with_fate(Fate::Disputed).next().is_some()
    }

    fn has_open_findings(&self) -> bool {
        self.ledger.with_fate(Fate::Open).next().is_some()
    }
}
