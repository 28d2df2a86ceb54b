//! Gathers what is known of a stage for [`Approval::earn`], and names the outcome when that is not
//! enough.

use std::collections::BTreeMap;

use super::approval::{
    Approval, CodeEvidence, Evidence, LastWord, Shortfall, VerifyEvidence, WorkDone,
};
use crate::engine::agents::call::Call;
use crate::engine::agents::reply::{ReplyBlock, Stance};
use crate::engine::event::Event;
use crate::engine::ids::{AgentId, FindingId};
use crate::engine::ledger::{Fate, Finding};
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::End;
use crate::engine::state::stage::{Ending, Outcome, Stage};

/// The event that ends the stage under way, as things stand.
pub fn stage_ended(focus: &Focus, stage: &Stage) -> Event {
    let short_of = |outcome, shortfall| Event::StageEnded {
        outcome,
        approval: None,
        shortfall,
    };
    if focus.verdict(stage).is_some_and(ReplyBlock::halts) {
        return short_of(Outcome::Blocked, None);
    }
    match stage.ending {
        Some(Ending::NoWork) => return short_of(Outcome::Blocked, Some(Shortfall::NoWork)),
        Some(Ending::Red) => return short_of(Outcome::RoundLimit, Some(Shortfall::Red)),
        _ if !focus.is_reviewed(stage, stage.latest()) => {
            return short_of(Outcome::Unreviewed, None);
        }
        _ => {}
    }
    let converged = stage.ending == Some(Ending::Converged);
    match Approval::earn(&gather(focus, stage)) {
        Ok(approval) if converged => Event::StageEnded {
            outcome: Outcome::Agreed,
            approval: Some(approval),
            shortfall: None,
        },
        // There were too few quiet rounds. That is also why no further snapshot was taken.
        Ok(_) => short_of(Outcome::RoundLimit, None),
        Err(Shortfall::TreeNotSeen) if !converged => short_of(Outcome::RoundLimit, None),
        Err(shortfall @ (Shortfall::Dispute(_) | Shortfall::Objection(_))) => {
            short_of(Outcome::Disputed, Some(shortfall))
        }
        Err(shortfall @ (Shortfall::NoYes | Shortfall::UnclearReview(_))) if converged => {
            short_of(Outcome::Unreviewed, Some(shortfall))
        }
        Err(shortfall) => short_of(Outcome::RoundLimit, Some(shortfall)),
    }
}

fn gather(focus: &Focus, stage: &Stage) -> Evidence {
    let disputed_here = |finding: &&Finding| {
        finding
            .closed
            .is_some_and(|closed| closed.stage == stage.id)
    };
    Evidence {
        version: stage.latest(),
        last_words: last_words(focus, stage),
        open: focus
            .open_findings()
            .filter(|finding| finding.serious())
            .map(|finding| finding.id)
            .collect(),
        disputed: focus
            .ledger
            .with_fate(Fate::Disputed)
            .filter(disputed_here)
            .map(|finding| finding.id)
            .collect(),
        overruled: vec![],
        alpha_unclear: stage
            .verdict
            .and_then(|call| focus.call(call))
            .is_some_and(|call| !call.is_valid()),
        code: if stage.executes() {
            Some(code(focus, stage))
        } else {
            None
        },
    }
}

/// Returns the evidence of a stage that has ended, as if these findings had never been raised. A no
/// that rests on them is then a yes, unless a part of that reply could not be read.
pub fn without_findings(focus: &Focus, stage: &Stage, let_go: &[&Finding]) -> Evidence {
    let forgive = |word: &mut LastWord| {
        if word.stance == Stance::Object && let_go.iter().any(|it| it.is_held_by(&word.peer)) {
            let block = focus.call(word.call).and_then(Call::block);
            let is_clear = block.is_some_and(|it| it.unclear.is_none());
            word.stance = if is_clear {
                Stance::Approve
            } else {
                Stance::Unclear
            };
        }
    };
    let stands = |id: &FindingId| let_go.iter().all(|it| it.id != *id);
    let mut evidence = gather(focus, stage);
    evidence.last_words = last_words_after(focus, stage, forgive);
    evidence.open.retain(stands);
    evidence.disputed.retain(stands);
    if let Some(code) = &mut evidence.code {
        code.on_disk = code.checkpoint.clone();
    }
    evidence
}

/// Returns each peer's last word, in the order of the roster. Peers that have left it come last.
pub fn last_words(focus: &Focus, stage: &Stage) -> Vec<LastWord> {
    last_words_after(focus, stage, |_| {})
}

/// `amend` gets each word before those on the parts of a review are combined.
fn last_words_after(focus: &Focus, stage: &Stage, amend: impl Fn(&mut LastWord)) -> Vec<LastWord> {
    let amended = |mut words: BTreeMap<AgentId, LastWord>| {
        words.values_mut().for_each(&amend);
        words
    };
    let calls = focus.stage_calls(stage);
    let mut by_peer = amended(latest_among(calls.iter()));
    if let Some(parts) = stage.parts().filter(|_| stage.is_split()) {
        let on_part = |part| latest_among(calls.iter().filter(|it| it.order.round == part));
        let on_parts: Vec<_> = (1..=parts).map(on_part).map(amended).collect();
        for (peer, word) in &mut by_peer {
            let own: Vec<_> = on_parts.iter().map(|words| words.get(peer)).collect();
            word.stance = stance_on_all(&own);
            word.saw_all = own.iter().all(|it| it.is_some_and(|it| it.saw_all));
        }
    }
    let mut words: Vec<_> = focus
        .peers()
        .filter_map(|peer| by_peer.remove(peer))
        .collect();
    words.extend(by_peer.into_values());
    words
}

/// Combines a peer's stances on the parts of a review. It objects if it objects to any part, and
/// approves only if it approves every part.
fn stance_on_all(parts: &[Option<&LastWord>]) -> Stance {
    let stances: Vec<_> = parts
        .iter()
        .map(|it| it.map_or(Stance::Silent, |it| it.stance))
        .collect();
    let mut worst_first = [Stance::Object, Stance::Unclear, Stance::Silent].into_iter();
    worst_first
        .find(|it| stances.contains(it))
        .unwrap_or(Stance::Approve)
}

fn latest_among<'a>(calls: impl Iterator<Item = &'a Call>) -> BTreeMap<AgentId, LastWord> {
    let mut by_peer: BTreeMap<_, LastWord> = BTreeMap::new();
    for call in calls {
        let Some(stance) = call.stance else {
            // A reply that cannot be read cancels an approval, but never an objection.
            if let Some(earlier) = by_peer.get_mut(&call.order.agent)
                && earlier.stance == Stance::Approve
                && call.order.judges()
                && call.why_invalid().is_some()
            {
                earlier.stance = Stance::Silent;
            }
            continue;
        };
        let peer = call.order.agent.clone();
        let saw_all = call.is_valid() && call.order.task.is_none();
        by_peer.insert(
            peer.clone(),
            LastWord {
                peer,
                call: call.id,
                stance,
                version: call.order.version,
                saw_all,
            },
        );
    }
    by_peer
}

fn code(focus: &Focus, stage: &Stage) -> CodeEvidence {
    let version = stage.latest_version();
    let verify = match version.and_then(|version| version.verify()) {
        Some(ran) => VerifyEvidence::Ran(ran.status),
        None if focus.has_verify() => VerifyEvidence::NotYet,
        None => VerifyEvidence::NoCommand,
    };
    CodeEvidence {
        checkpoint: version.and_then(|version| Some(version.checkpoint.as_ref()?.tree.clone())),
        on_disk: focus.tree_seen.as_ref().map(|seen| seen.tree.clone()),
        verify,
        rewritten_by_verify: version
            .map(|version| version.rewritten_by_verify.clone())
            .unwrap_or_default(),
        blanked: stage
            .last_checkpoint()
            .map(|it| it.blanked.clone())
            .unwrap_or_default(),
        conflict_marks: focus
            .latest_facts()
            .map(|it| it.conflict_marks.clone())
            .unwrap_or_default(),
        work: work(focus, stage),
    }
}

fn work(focus: &Focus, stage: &Stage) -> Option<WorkDone> {
    if focus.has_change(stage) {
        Some(WorkDone::Change)
    } else {
        focus
            .no_change_reason(stage)
            .map(|reason| WorkDone::NoneNeeded(reason.into()))
    }
}

impl Focus {
    /// Returns the event that makes a disputed stage agreed, once the user has decided all of its
    /// disputes for the work as it is. The other conditions must hold as ever.
    pub(in crate::engine) fn overruling(&self) -> Option<Event> {
        let is_disputed = |stage: &&Stage| {
            matches!(stage.shortfall, Some(Shortfall::Dispute(_)))
                && stage.ending == Some(Ending::Converged)
        };
        let stages = self
            .current_pass()
            .iter()
            .filter(|_| self.control.end == Some(End::Done));
        stages.filter(is_disputed).find_map(|stage| {
            let is_its_crux = |it: &&Finding| {
                it.crux.is_some() && it.closed.is_some_and(|at| at.stage == stage.id)
            };
            let cruxes: Vec<_> = self.ledger.iter().filter(is_its_crux).collect();
            if !cruxes.iter().all(|it| it.was_overruled()) {
                return None;
            }
            let mut evidence = gather(self, stage);
            evidence.overruled = cruxes.iter().flat_map(|it| it.owners()).cloned().collect();
            // A stage falls short for a dispute only after its tree has been found to be the
            // reviewed one.
            if let Some(code) = &mut evidence.code {
                code.on_disk = code.checkpoint.clone();
            }
            let approval = Approval::earn(&evidence).ok()?;
            Some(Event::Overruled {
                stage: stage.id,
                approval,
            })
        })
    }

    /// Returns whether the latest version differs from the review base.
    pub fn has_change(&self, stage: &Stage) -> bool {
        match (self.review_base(stage), stage.checkpoint(stage.latest())) {
            (Some(base), Some(latest)) => base.tree != latest.tree,
            _ => false,
        }
    }

    /// Returns alpha's reason why no change is needed, if it has changed nothing since it gave it.
    pub fn no_change_reason(&self, stage: &Stage) -> Option<&str> {
        let base = &self.review_base(stage)?.tree;
        let versions = stage.versions.iter().rev();
        let unchanged = versions.take_while(|version| {
            version
                .checkpoint
                .as_ref()
                .is_some_and(|it| it.tree == *base)
        });
        let blocks = unchanged.filter_map(|version| self.call(version.call()?)?.block());
        blocks
            .map(|block| block.no_change.as_str())
            .find(|reason| !reason.is_empty())
    }
}

impl Finding {
    /// Returns whether the user has decided it for the work as it is.
    pub(in crate::engine) fn was_overruled(&self) -> bool {
        let decision = self.crux.as_ref().and_then(|crux| crux.decision.as_ref());
        decision.is_some_and(|it| it.keeps_the_work)
    }
}
