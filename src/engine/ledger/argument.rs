//! What an answer, a ruling or a run of its command does to one finding.

use super::finding::{Fate, Finding, FindingChange, Proof, Speaker, ThreadMove};
use crate::engine::agents::call::{Call, Step};
use crate::engine::agents::reply::{Answer, AnswerKind, Ruling, RulingKind, Severity};
use crate::engine::checks::check::{CheckResult, CheckStatus};
use crate::engine::ids::{StageId, VersionId};

/// A finding goes to the user once alpha has refused it and its owner has upheld it this often.
const CONTESTS_TO_DISPUTE: u32 = 2;

pub fn speaker(call: &Call) -> Speaker {
    Speaker {
        agent: call.order.agent.clone(),
        call: call.id,
    }
}

fn said(call: &Call, what: ThreadMove, why: &str) -> FindingChange {
    FindingChange::Moved {
        by: Some(speaker(call)),
        what,
        why: why.into(),
    }
}

/// Returns the changes that follow when alpha was asked about an open finding and gave `answer`, or
/// none.
pub fn answered(finding: &Finding, answer: Option<&Answer>, call: &Call) -> Vec<FindingChange> {
    // While it builds a task, alpha may leave a finding for a revision.
    if answer.is_none() && call.order.step == Step::Draft {
        return vec![];
    }
    let mut changes = vec![FindingChange::Shown];
    let Some(answer) = answer else { return changes };
    let claims_a_fix = answer.answer == AnswerKind::Fixed;
    // In its verdict alpha changes nothing, so it cannot have fixed anything, and it is too late to
    // contest a proof.
    if call.order.step == Step::Final && (claims_a_fix || finding.reproduced()) {
        return changes;
    }
    changes.push(said(call, ThreadMove::Answered(answer.answer), &answer.why));
    changes
}

/// How much of the work a ruling rests on.
#[derive(Clone, Copy, PartialEq)]
pub enum ReviewScope {
    Whole,
    Part,
}

/// Returns the changes that follow from a ruling by one of the finding's owners.
pub fn ruled(
    finding: &Finding,
    ruling: &Ruling,
    call: &Call,
    sight: ReviewScope,
) -> Vec<FindingChange> {
    let Ruling {
        ruling: kind, why, ..
    } = ruling;
    // A slow review may predate alpha's latest answer, and then it does not rule on that answer.
    if answered_since(finding, call) && *kind != RulingKind::Withdrawn {
        return vec![];
    }
    // Alpha admits a fault that it puts off. If that is a blocker, only the user may accept it.
    let may_be_let_go = match finding.answer {
        Some(AnswerKind::Rejected) => true,
        Some(AnswerKind::Deferred | AnswerKind::Earlier) => {
            finding.says.severity != Severity::Blocker
        }
        Some(AnswerKind::Fixed) | None => false,
    };
    let is_let_go = may_be_let_go && *kind == RulingKind::Withdrawn;
    if finding.reproduced() && !is_let_go {
        let what = match kind {
            RulingKind::Upheld => ThreadMove::Ruled(*kind),
            RulingKind::Resolved | RulingKind::Withdrawn => ThreadMove::Overruled(*kind),
        };
        // Alpha contests a command that fails, and its owner stands by it. No further argument can
        // change either fact.
        let dispute = finding
            .is_refused()
            .then_some(FindingChange::Closed(Fate::Disputed));
        return [said(call, what, why)].into_iter().chain(dispute).collect();
    }
    if *kind != RulingKind::Upheld {
        if sight == ReviewScope::Part {
            return vec![said(call, ThreadMove::RuledOnPart(*kind), why)];
        }
        if !finding.co_owners.is_empty() {
            return vec![said(call, ThreadMove::LetGo(*kind), why)];
        }
    }
    let mut changes = vec![said(call, ThreadMove::Ruled(*kind), why)];
    match (kind, finding.answer) {
        (RulingKind::Upheld, _) if finding.is_refused() => {
            changes.push(FindingChange::Contested);
            if finding.contested + 1 >= CONTESTS_TO_DISPUTE {
                changes.push(FindingChange::Closed(Fate::Disputed));
            }
        }
        (RulingKind::Upheld, _) => {}
        (_, Some(AnswerKind::Deferred | AnswerKind::Earlier)) => {
            changes.push(FindingChange::Closed(Fate::FollowUp))
        }
        (RulingKind::Withdrawn, _) | (_, Some(AnswerKind::Rejected)) => {
            changes.push(FindingChange::Closed(Fate::Withdrawn));
        }
        (RulingKind::Resolved, _) => changes.push(FindingChange::Closed(Fate::Resolved)),
    }
    changes
}

/// Returns the changes that follow when an owner upholds a finding that a ruling had closed.
pub fn upheld_again(ruling: &Ruling, call: &Call) -> Vec<FindingChange> {
    vec![
        FindingChange::Reopened,
        said(call, ThreadMove::Ruled(ruling.ruling), &ruling.why),
    ]
}

fn answered_since(finding: &Finding, call: &Call) -> bool {
    let mut later = finding
        .thread
        .iter()
        .rev()
        .take_while(|entry| entry.when.seq > call.seq);
    later.any(|entry| matches!(entry.what, ThreadMove::Answered(_)))
}

/// Returns the changes that follow from a run of the finding's command on this version.
pub fn ran(
    finding: &Finding,
    ran: &CheckResult,
    stage: StageId,
    version: VersionId,
) -> Vec<FindingChange> {
    let why = format!("{}\n{}", ran.ending, ran.output);
    let mut changes = vec![FindingChange::Moved {
        by: None,
        what: ThreadMove::Ran(ran.status),
        why,
    }];
    if !finding.reproduced() && ran.status != CheckStatus::Red {
        changes.push(FindingChange::Proved(Proof::NotReproduced));
        return changes;
    }
    changes.push(FindingChange::Proved(Proof::Reproduced { stage, version }));
    // Alpha knew that the command fails when it refused the finding. That answer awaits a ruling.
    let is_known_to_fail =
        finding.fate == Fate::Open && finding.reproduced() && finding.is_refused();
    if !ran.passed() && !is_known_to_fail {
        changes.push(FindingChange::Reopened);
    } else if ran.passed() && finding.fate == Fate::Open {
        changes.push(FindingChange::Closed(Fate::Resolved));
    }
    changes
}
