//! The types in which the protocol says what a job does next.

use crate::engine::agents::call::CallOrder;
use crate::engine::checks::check::CheckReason;
use crate::engine::event::Event;
use crate::engine::ids::{CallId, CommitId, FindingId, Time};
use crate::engine::ledger::Synthesis;
use crate::engine::op::SnapshotReason;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::GateFile;
use crate::engine::state::stage::Phase;
use crate::engine::state::tree::CommitRange;

/// What a job does next.
#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// A decision of the engine's own, for the log.
    Decide(Vec<Event>),
    /// What is in flight goes on, and these are to begin.
    Run(Vec<WantedOp>),
    /// What is in flight is to be ended, and nothing is to begin.
    EndAll,
}

/// An op that the protocol asks for. [`Focus::poll`] fills in the details.
#[derive(Clone, Debug, PartialEq)]
pub enum WantedOp {
    Call(CallOrder),
    Look(SnapshotReason),
    Branch {
        at: CommitId,
        lay_on: Option<CommitRange>,
    },
    CopyIn,
    MergeBack,
    Diagnose,
    GiveBack,
    Train,
    OpenDrafts(Vec<CallId>),
    WriteGate(GateFile),
    DrawCrux(FindingId, Synthesis),
    Wake(Time),
}

impl Next {
    /// Wait for what is in flight.
    pub(super) const IDLE: Next = Next::Run(vec![]);

    pub(super) fn decide(event: Event) -> Self {
        Next::Decide(vec![event])
    }

    pub(super) fn want(want: WantedOp) -> Self {
        Next::Run(vec![want])
    }

    pub(super) fn enter(phase: Phase) -> Self {
        Next::decide(Event::Entered { phase })
    }

    /// Starts a check, or waits if one is running. Checks run one at a time.
    pub(super) fn check(focus: &Focus, check: CheckReason) -> Self {
        if focus.checks.running.is_some() {
            return Next::IDLE;
        }
        Next::decide(Event::CheckStarted { check })
    }

    /// Adds more wants. A decision or an end is returned unchanged, and the wants are asked for
    /// again after it.
    pub(super) fn and(self, more: Vec<WantedOp>) -> Self {
        match self {
            Next::Run(wants) => Next::Run([wants, more].concat()),
            other => other,
        }
    }

    /// Keeps only the wants that pass `keep`. A decision or an end becomes a wait.
    pub(super) fn only(self, keep: impl Fn(&WantedOp) -> bool) -> Self {
        match self {
            Next::Run(wants) => Next::Run(wants.into_iter().filter(keep).collect()),
            Next::Decide(_) | Next::EndAll => Next::IDLE,
        }
    }
}
