//! What alpha is shown for a revision and for its verdict.

use super::pieces::Parts;
use crate::engine::{AgentId, Call, Stage, Step};
use crate::prompt::fit::Rank;

impl<'a> Parts<'a> {
    pub(super) fn answer(&mut self, stage: &'a Stage) {
        self.carried();
        self.tasks(stage);
        let work = stage.latest_version().map_or("", |work| work.text());
        self.text("work", "Your current version", Rank::Work, work);
        self.claims(
            stage,
            "What your last block said. Your new one takes its place",
        );
        if self.order.step == Step::Final {
            self.last_words(stage);
        } else {
            self.reviews(stage);
            self.patches(stage);
        }
        self.verify(stage);
        self.threads("Open findings", self.asked());
    }

    /// Returns the peers' calls that have ended since alpha last began to revise. A slow one may
    /// have begun long before.
    fn fresh_calls(&self, stage: &Stage) -> Vec<&'a Call> {
        let calls = self.focus.stage_calls(stage);
        let answered =
            |call: &&Call| call.order().step == Step::Revise && call.produced().is_some();
        let since = calls.iter().rfind(answered).map(|call| call.started());
        let is_fresh = |call: &&Call| !call.order().agent.is_alpha() && call.ended() >= since;
        calls.iter().filter(is_fresh).collect()
    }

    /// Returns the number that stands for a peer in prompts. A peer that left the roster has one
    /// too.
    fn number_of(&self, stage: &Stage, peer: &AgentId) -> usize {
        let called = self
            .focus
            .stage_calls(stage)
            .iter()
            .map(|call| &call.order().agent);
        let mut peers: Vec<_> = self.focus.peers().collect();
        for agent in called.filter(|agent| !agent.is_alpha()) {
            if !peers.contains(&agent) {
                peers.push(agent);
            }
        }
        peers.iter().take_while(|it| **it != peer).count() + 1
    }

    fn last_words(&mut self, stage: &'a Stage) {
        let focus = self.focus;
        for peer in focus.peers() {
            let last = focus.last_review(stage, peer);
            let Some(call) = last.filter(|call| call.order().version == self.order.version) else {
                continue;
            };
            let verdict = call.block().and_then(|block| block.verdict);
            let verdict = verdict.map_or("none given".into(), |it| it.to_string());
            let title = format!("The last word of reviewer {}", self.number_of(stage, peer));
            self.text(
                "reviews",
                title,
                Rank::Evidence,
                format!("{}\n\nVerdict: {verdict}", call.reply().prose),
            );
        }
    }

    fn reviews(&mut self, stage: &'a Stage) {
        for call in self.fresh_calls(stage) {
            let who = self.number_of(stage, &call.order().agent);
            let when = match call.order().step {
                Step::Final => "at the end".into(),
                _ => format!("in round {}", call.order().round),
            };
            let (slot, title) = match (call.order().step, call.why_invalid()) {
                (Step::Draft, _) => (
                    "drafts",
                    format!("The draft of reviewer {who}, written without seeing yours"),
                ),
                (Step::Review | Step::Final, None) => {
                    ("reviews", format!("What reviewer {who} said {when}"))
                }
                (Step::Review | Step::Final, Some(_)) => {
                    let number = call.id().number();
                    (
                        "reviews",
                        format!(
                            "A reply of reviewer {who} (call {number}), which did not count as a review"
                        ),
                    )
                }
                _ => continue,
            };
            self.text(slot, title, Rank::Opinions, &call.reply().prose);
        }
    }

    /// Adds each peer's latest patch, which includes its tests. A draft gets a patch only if one of
    /// that peer's findings has a `repro` command, which may need it.
    pub(super) fn patches(&mut self, stage: &'a Stage) {
        let fresh = self.fresh_calls(stage);
        for peer in self.focus.peers() {
            let has_proof = self
                .asked()
                .any(|it| it.author() == peer && it.says().repro.is_some());
            let own = fresh.iter().filter(|call| call.order().agent == *peer);
            let latest = own.rev().find_map(|call| call.reply().patch.as_ref());
            let Some(patch) = latest.filter(|_| has_proof || self.order.step != Step::Draft) else {
                continue;
            };
            let who = self.number_of(stage, peer);
            let mut title = if stage.executes() && self.focus.fork(stage, peer).is_some() {
                format!("The solution of reviewer {who}, as a diff from the base")
            } else {
                format!("The tests and edits of reviewer {who}, as a patch")
            };
            if self.opens_files() {
                let path = self.give(&format!("reviewer-{who}.patch"), patch.diff.clone());
                title += &format!(". It is also in {path}");
            }
            self.text("patches", title, Rank::Earlier, &patch.diff);
        }
    }
}
