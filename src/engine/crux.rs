//! A dispute written up for the human: alpha proposes a synthesis, and the finding's owner responds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::next::{Ask, Turn};
use super::{Action, Block, CallId, Fate, Finding, Focus, Step, words};

words!(CruxOutcome {
    AlreadyAligned = "already_aligned",
    Converged = "converged",
    PartialOverlap = "partial_overlap",
    NeedsInput = "needs_input",
    Irreconcilable = "irreconcilable",
});
words!(Choice { Accepted = "accepted", Rejected = "rejected", Attested = "attested" });
words!(Attestation {
    Bilateral = "bilateral_convergence",
    NoDialog = "user_attested_no_dialog",
    WithContext = "user_attested_with_network_context",
});

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Crux {
    /// The human's answers so far; the round number is one more than their count.
    pub clarified: Vec<String>,
    /// The first call that can belong to this round.
    pub from: CallId,
    pub drawn: Option<Synthesis>,
    pub decision: Option<Decision>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Synthesis {
    pub outcome: CruxOutcome,
    pub text: String,
    pub open_questions: Vec<String>,
    /// What each side said in this round.
    pub alpha_says: String,
    pub peer_says: String,
    /// The files that the two sides cite, with the hash that each had.
    #[serde(default)]
    pub cited: BTreeMap<String, String>,
    /// Of the crux file's body as it was written, to tell whether the human has edited it.
    #[serde(default)]
    pub hash: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub choice: Choice,
    pub attestation: Attestation,
    /// What binds the agents from now on.
    pub text: String,
    /// Where an accepted decision was written, relative to the project.
    pub file: Option<String>,
    /// The cited files had changed, and the human went on regardless.
    pub stale: bool,
}

impl Focus {
    /// The last call that one side made in the current round of a crux.
    pub fn crux_call(&self, finding: &Finding, alpha: bool) -> Option<CallId> {
        let from = finding.crux.as_ref()?.from;
        let calls = self.calls.get(from..)?.iter().rev();
        let mut mine =
            calls.filter(|call| call.order.step == Step::Crux && call.order.findings == [finding.id]);
        mine.find(|call| call.order.agent.is_alpha() == alpha).map(|call| call.id)
    }
}

/// The next step on the first crux that is not written up. A side that cannot speak is not waited for.
pub(super) fn pending(focus: &Focus, may_call: bool) -> Option<Vec<Action>> {
    let undrawn = |finding: &&Finding| finding.crux.as_ref().is_some_and(|crux| crux.drawn.is_none());
    let finding = focus.ledger.with_fate(Fate::Disputed).find(undrawn)?;
    let peer = Some(&finding.owner).filter(|owner| focus.available(owner));
    let mut said = [None, None];
    for (side, agent) in [focus.acting_alpha(), peer].into_iter().enumerate() {
        match (Turn::after(focus.crux_call(finding, side == 0).and_then(|id| focus.calls.get(id))), agent) {
            (Turn::Busy, _) => return Some(vec![]),
            (Turn::Due, Some(agent)) if may_call => {
                return Some(vec![Ask::new(focus, agent, Step::Crux).about(vec![finding.id]).action()]);
            }
            (Turn::Done(call), _) => said[side] = Some(&call.reply),
            _ => break,
        }
    }
    let blocks = said.map(|reply| reply.and_then(|reply| reply.block.as_ref()));
    let [alpha_says, peer_says] =
        said.map(|reply| reply.map(|reply| reply.prose.clone()).unwrap_or_default());
    let text = blocks[0].map(|block| block.synthesis.clone()).unwrap_or_default();
    // Neither side can claim more agreement than the other grants, and a silent side grants none.
    let outcome_of =
        |block: Option<&Block>| block.and_then(|block| block.crux).unwrap_or(CruxOutcome::NeedsInput);
    let floor = if text.is_empty() { CruxOutcome::NeedsInput } else { CruxOutcome::AlreadyAligned };
    let outcome = outcome_of(blocks[0]).max(outcome_of(blocks[1])).max(floor);
    let mut open_questions: Vec<_> =
        blocks.iter().flatten().flat_map(|block| block.open_questions.clone()).collect();
    open_questions.dedup();
    let synthesis = Synthesis {
        outcome,
        text,
        open_questions,
        alpha_says,
        peer_says,
        cited: BTreeMap::new(),
        hash: String::new(),
    };
    Some(vec![Action::DrawCrux(finding.id, synthesis)])
}
