//! How much review a build gets, and which peers give it.

use super::call::{Call, Failure};
use crate::engine::ids::AgentId;
use crate::engine::settings::choices::{Agent, Mode, StageKind};
use crate::engine::state::focus::Focus;
use crate::engine::state::size::{Scrutiny, Size};
use crate::engine::state::stage::{Outcome, Stage};

/// The most that a change of one size may touch.
struct SizeLimit {
    files: usize,
    lines: u64,
}

const TRIVIAL: SizeLimit = SizeLimit {
    files: 3,
    lines: 20,
};
const SMALL: SizeLimit = SizeLimit {
    files: 12,
    lines: 400,
};

impl Focus {
    /// Returns how much review the `execute` stage gets that is about to begin.
    pub fn scrutiny_of_next_build(&self) -> Scrutiny {
        let is_a_plan =
            |stage: &&Stage| matches!(stage.kind, StageKind::Research | StageKind::Plan);
        let mut since_the_plan = self.stages.iter().rev().take_while(|it| !is_a_plan(it));
        let has_built = |stage: &&Stage| {
            stage.base.is_some()
                && !stage.versions.is_empty()
                && stage.outcome != Some(Outcome::Blocked)
        };
        let is_thorough = self.choices().quiet > Some(1);
        match (since_the_plan.find(has_built), self.flow.size) {
            (Some(build), _) if build.fell_short() => build.scrutiny,
            (Some(_), _) => Scrutiny::FollowUp,
            _ if is_thorough || self.stages.iter().any(|it| is_a_plan(&it)) => Scrutiny::Full,
            (None, Some(Size::Trivial)) => Scrutiny::Trivial,
            (None, Some(Size::Small)) => Scrutiny::Small,
            (None, Some(Size::Large) | None) => Scrutiny::Full,
        }
    }

    /// Returns the review that the stage's change needs, if that is more than it gets. Its size is
    /// alpha's claim, and the diff checks it.
    pub(in crate::engine) fn scrutiny_outgrown(&self, stage: &Stage) -> Option<Scrutiny> {
        let size_of = |stage: &Stage| {
            let total = stage.last_checkpoint().map(|it| &it.total);
            total.map_or((0, 0), |it| (it.files, it.added + it.removed))
        };
        let (mut files, mut lines) = size_of(stage);
        // An update has the earlier work as its own change, and only what it adds is new.
        if let Some(update) = &stage.update {
            let last_update = self
                .stages_before(stage)
                .iter()
                .rposition(|it| it.update.is_some());
            let reviewed = self
                .stages_before(stage)
                .iter()
                .skip(update.first_stage.0.max(last_update.unwrap_or(0)));
            for (old_files, old_lines) in reviewed.map(size_of) {
                files = files.saturating_sub(old_files);
                lines = lines.saturating_sub(old_lines);
            }
        }
        let exceeds = |limit: SizeLimit| files > limit.files || lines > limit.lines;
        match stage.scrutiny {
            Scrutiny::Outgrown | Scrutiny::Full => None,
            _ if exceeds(SMALL) => Some(Scrutiny::Outgrown),
            Scrutiny::Trivial if exceeds(TRIVIAL) => Some(Scrutiny::Small),
            Scrutiny::Trivial | Scrutiny::Small | Scrutiny::FollowUp => None,
        }
    }

    /// Returns the peers that draft beside alpha.
    pub(in crate::engine) fn drafters(&self, stage: &Stage) -> Vec<&AgentId> {
        match stage.scrutiny {
            Scrutiny::Full => self.peers().collect(),
            Scrutiny::Small => self.writer_of_blind_tests(stage).into_iter().collect(),
            Scrutiny::Trivial | Scrutiny::FollowUp | Scrutiny::Outgrown => vec![],
        }
    }

    fn writer_of_blind_tests(&self, stage: &Stage) -> Option<&AgentId> {
        let has_had_its_turn = |peer: &Agent| {
            self.calls_of(stage, &peer.id)
                .any(|call| !call.failure().is_some_and(Failure::keeps_turn))
        };
        let peers = self.settings.roster.peers.iter();
        let best = peers.min_by_key(|peer| {
            let writes_tests = peer.options.mode == Mode::PairCode;
            (
                !has_had_its_turn(peer),
                !self.available(&peer.id),
                !writes_tests,
            )
        });
        best.map(|peer| &peer.id)
    }

    /// Returns the peers that review the stage's work. One that has taken a side stays among them,
    /// and another steps in for one that cannot review.
    pub fn reviewers(&self, stage: &Stage) -> Vec<&AgentId> {
        let mut open_seats = match stage.scrutiny {
            Scrutiny::Trivial => 1,
            Scrutiny::Small => 2,
            Scrutiny::FollowUp | Scrutiny::Outgrown | Scrutiny::Full => {
                return self.peers().collect();
            }
        };
        let mut peers: Vec<_> = self.settings.roster.peers.iter().collect();
        peers.sort_by_key(|peer| {
            let is_alphas_vendor = peer.same_vendor(&self.settings.roster.alpha);
            (!self.is_involved(stage, &peer.id), is_alphas_vendor)
        });
        let mut reviewers = vec![];
        for Agent { id, .. } in peers {
            if open_seats > 0 || self.is_involved(stage, id) {
                reviewers.push(id);
                if self.can_approve(stage, id) {
                    open_seats -= 1;
                }
            }
        }
        reviewers
    }

    fn is_involved(&self, stage: &Stage, peer: &AgentId) -> bool {
        let mut calls = self.calls_of(stage, peer);
        let has_worked = calls.any(|call| {
            call.failure().is_none() && (call.why_invalid().is_none() || call.stance.is_some())
        });
        has_worked || self.open_findings().any(|finding| finding.is_held_by(peer))
    }

    /// Returns whether the peer can be called, and its last review (if any) was a whole one.
    fn can_approve(&self, stage: &Stage, peer: &AgentId) -> bool {
        let last = self.calls_of(stage, peer).rfind(|call| call.order.judges());
        let has_let_down = |call: &Call| {
            call.failure().is_some() || call.why_invalid().is_some() || call.is_partial()
        };
        self.available(peer) && !last.is_some_and(has_let_down)
    }
}
