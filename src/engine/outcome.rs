//! How a stage ended. This is the only place that can say `agreed`.

use super::{Block, Ending, Fate, Finding, Focus, Outcome, Position, Stage, Step};

/// The outcome of the stage under way, were it to end now.
pub(super) fn of(focus: &Focus, stage: &Stage) -> Outcome {
    let index = focus.stages.len() - 1;
    if focus.verdict(stage).is_some_and(Block::halts) {
        return Outcome::Blocked;
    }
    if stage.ending == Some(Ending::Red) {
        return Outcome::RoundLimit;
    }
    if focus.reviews_of(index, stage.versions.len()).next().is_none() {
        return Outcome::Unreviewed;
    }
    let untested = stage.executes()
        && focus.verify_command(stage).is_some()
        && stage.work().is_none_or(|work| work.verify.is_none());
    if focus.live().any(Finding::serious) || stage.red() || untested {
        return Outcome::RoundLimit;
    }
    let disputed_here = |finding: &Finding| finding.closed.is_some_and(|closed| closed.stage == index);
    let dissents = |peer: &super::AgentId| {
        let mut calls = focus.stage_calls(index).iter();
        let last = calls.rfind(|call| call.order.agent == *peer && call.order.judges() && call.counts());
        last.is_some_and(|call| {
            call.order.step == Step::Final
                && call.block().is_some_and(|it| it.verdict == Some(Position::Disagree))
        })
    };
    if focus.ledger.with_fate(Fate::Disputed).any(disputed_here) || focus.peers().any(dissents) {
        return Outcome::Disputed;
    }
    if stage.ending == Some(Ending::Converged) { Outcome::Agreed } else { Outcome::RoundLimit }
}
