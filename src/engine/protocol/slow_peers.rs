//! When a round goes on without a slow peer, and how that peer makes up the rounds that it missed.

use std::collections::BTreeSet;

use super::limits::seconds;
use super::next::Next;
use super::rounds::Rounds;
use super::runs::Repros;
use crate::engine::agents::call::{Call, Step};
use crate::engine::ids::{AgentId, Time};
use crate::engine::ledger::Finding;
use crate::engine::state::stage::Phase;

/// A round waits at least this many seconds for a slow peer.
const LEAST_GRACE: f64 = 3.0;

impl Rounds<'_> {
    /// Returns whether the round must wait for its slow peers. It must if it would be the last,
    /// since a stage cannot end while a review runs. It also must if every open serious finding
    /// awaits a busy peer's ruling, or if the job only reviews.
    pub fn must_await_slow_peers(&self, quiet: bool) -> bool {
        let series = &self.stage.series;
        let would_be_last =
            quiet && series.task.is_none() && series.quiet + 1 >= self.quiet_needed();
        let serious: Vec<_> = self
            .focus
            .open_findings()
            .filter(|finding| finding.serious())
            .collect();
        let awaits_a_slow_peer =
            |finding: &&Finding| finding.shown && finding.owners().any(|owner| self.is_busy(owner));
        let only_rulings_are_left = !serious.is_empty() && serious.iter().all(awaits_a_slow_peer);
        would_be_last || only_rulings_are_left || self.focus.review_only()
    }

    /// Returns the time at which the round stops waiting for its slower peers.
    pub fn grace_ends(&self, valid: &[&Call]) -> Option<Time> {
        let slowest = valid
            .iter()
            .map(|call| call.usage.seconds)
            .fold(0.0, f64::max);
        let grace = self
            .focus
            .choices()
            .grace
            .map_or(slowest.max(LEAST_GRACE), |grace| grace as f64);
        let of_this_round =
            |call: &&Call| call.id >= self.stage.phase_call && call.order.round == self.stage.round;
        let slow = self.focus.unsettled_calls().filter(of_this_round);
        slow.map(|call| call.started + seconds(slowest + grace))
            .max()
    }

    /// Returns whether a peer that was left behind may have another round. It gets as many reviews
    /// as the others, as long as nothing is open that only they could close.
    pub fn a_slow_peer_can_catch_up(&self) -> bool {
        let can_review = |peer: &AgentId| self.has_reviews_left(peer, self.stage.round + 1);
        let mut serious = self
            .focus
            .open_findings()
            .filter(|finding| finding.serious());
        self.focus.peers().any(can_review)
            && serious.all(|finding| finding.owners().all(can_review))
    }

    /// Has alpha answer what late reviews found, before another round is paid for. Reviews in
    /// flight are awaited when the review of the whole follows the tasks, and when a slow peer
    /// makes up a round.
    pub fn take_in_late_reviews(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let follows_tasks = stage.series.rounds == 0 && !stage.tasks.is_empty();
        if !follows_tasks && stage.series.left_behind.is_empty() {
            return None;
        }
        let is_past_the_limit = stage.series.rounds >= self.review_rounds();
        if (follows_tasks || is_past_the_limit) && self.a_peer_is_busy() {
            return Some(Next::IDLE);
        }
        let is_unheard = |finding: &Finding| finding.serious() && !finding.shown;
        let needs_answer =
            self.rounds_left() && !self.stalled() && focus.open_findings().any(is_unheard);
        self.run_repros(Repros::Open)
            .or_else(|| needs_answer.then(|| Next::enter(Phase::Revise)))
    }

    /// Returns whether the peer skips this round: its late review counts for it, or the round is
    /// only for others to catch up.
    pub fn sits_this_round_out(&self, peer: &AgentId) -> bool {
        let stage = self.stage;
        let can_review = |peer: &AgentId| self.has_reviews_left(peer, stage.round);
        let is_past_the_limit = stage.series.rounds > self.review_rounds();
        if is_past_the_limit && self.focus.peers().any(can_review) {
            return !can_review(peer);
        }
        self.heard()
            .any(|call| call.order.agent == *peer && call.id < stage.phase_call)
    }

    fn has_reviews_left(&self, peer: &AgentId, in_round: u32) -> bool {
        let Rounds { focus, stage, .. } = *self;
        if !stage.series.left_behind.contains(peer) || !focus.available(peer) {
            return false;
        }
        let orders = focus.calls_of(stage, peer).map(|call| &call.order);
        let reviews =
            orders.filter(|order| order.step == Step::Review && order.task == stage.series.task);
        let rounds: BTreeSet<_> = reviews.map(|order| order.round).collect();
        rounds.range(..in_round).count() < self.review_rounds() as usize
    }
}
