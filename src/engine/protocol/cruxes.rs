//! Writes a dispute up for the user: alpha proposes a synthesis, and the finding's owner responds.

use std::collections::BTreeMap;

use super::next::{Next, WantedOp};
use super::turns::{Turn, order};
use crate::engine::agents::call::Step;
use crate::engine::agents::reply::{CruxOutcome, Reply, ReplyBlock};
use crate::engine::ledger::{Fate, Finding, Synthesis};
use crate::engine::state::focus::Focus;

/// Whether agents may be called to write up a crux.
#[derive(Clone, Copy, PartialEq)]
pub enum CallPermission {
    Allowed,
    /// The crux is written up from what has been said already.
    Forbidden,
}

pub fn undrawn(focus: &Focus) -> impl Iterator<Item = &Finding> {
    let disputed = focus.ledger.with_fate(Fate::Disputed);
    disputed.filter(|finding| {
        finding
            .crux
            .as_ref()
            .is_some_and(|crux| crux.drawn.is_none())
    })
}

/// Returns the next step on the first crux that is not written up.
pub fn pending(focus: &Focus, calls: CallPermission) -> Option<Next> {
    undrawn(focus)
        .next()
        .map(|finding| advance(focus, finding, calls))
}

/// Returns the next step on this crux. A side that cannot be called is not waited for.
pub fn advance(focus: &Focus, finding: &Finding, calls: CallPermission) -> Next {
    let last_of = |alpha: bool| {
        focus
            .crux_calls(finding)
            .rfind(|call| call.order.agent.is_alpha() == alpha)
    };
    let peer = Some(&finding.owner).filter(|owner| focus.available(owner));
    let mut said = vec![];
    for (last_call, agent) in [
        (last_of(true), focus.acting_alpha()),
        (last_of(false), peer),
    ] {
        match (Turn::after(last_call), agent) {
            (Turn::Busy, _) => return Next::IDLE,
            (Turn::Due, Some(agent)) if calls == CallPermission::Allowed => {
                return Next::want(WantedOp::Call(order(
                    focus,
                    agent,
                    Step::Crux,
                    vec![finding.id],
                )));
            }
            (Turn::Done(call), _) => said.push(&call.reply),
            _ => break,
        }
    }
    Next::want(WantedOp::DrawCrux(
        finding.id,
        synthesis(said.first().copied(), said.get(1).copied()),
    ))
}

fn synthesis(alpha: Option<&Reply>, peer: Option<&Reply>) -> Synthesis {
    let blocks = [alpha, peer].map(|reply| reply?.block.as_ref());
    let text = blocks[0]
        .map(|block| block.synthesis.clone())
        .unwrap_or_default();
    // Neither side can claim more agreement than the other grants, and a silent side grants none.
    let claim = |block: Option<&ReplyBlock>| {
        block
            .and_then(|block| block.crux)
            .unwrap_or(CruxOutcome::NeedsInput)
    };
    let at_best = if text.is_empty() {
        CruxOutcome::NeedsInput
    } else {
        CruxOutcome::AlreadyAligned
    };
    let mut open_questions: Vec<_> = blocks
        .iter()
        .flatten()
        .flat_map(|block| block.open_questions.clone())
        .collect();
    open_questions.dedup();
    let prose = |reply: Option<&Reply>| reply.map(|reply| reply.prose.clone()).unwrap_or_default();
    Synthesis {
        outcome: claim(blocks[0]).max(claim(blocks[1])).max(at_best),
        text,
        open_questions,
        alpha_says: prose(alpha),
        peer_says: prose(peer),
        cited: BTreeMap::new(),
        hash: String::new(),
    }
}
