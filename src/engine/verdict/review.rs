//! `paircode review`: how a large change is read in parts, and what a later review takes over.

use std::collections::BTreeSet;

use crate::engine::agents::call::Call;
use crate::engine::agents::reply::Stance;
use crate::engine::event::Event;
use crate::engine::ids::{AgentId, FindingId};
use crate::engine::ledger::{Fate, Finding, FindingChange};
use crate::engine::op::ReviewSplit;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::End;
use crate::engine::state::stage::Stage;

impl Focus {
    /// Returns whether the change under review may be a stranger's.
    pub fn is_of_a_stranger(&self) -> bool {
        self.brief
            .review
            .as_ref()
            .is_some_and(|it| it.head.is_some())
    }

    pub fn runs_nothing(&self) -> bool {
        self.brief.review.as_ref().is_some_and(|it| it.is_only_read)
    }

    pub fn division(&self) -> Option<ReviewSplit> {
        let change = self.review_target().filter(|change| !change.fix)?;
        Some(ReviewSplit {
            part_bytes: change.part_bytes?,
            read_before: change.read_before.clone(),
        })
    }

    /// Returns whether the job is done, and all of the user's change was reviewed.
    pub fn is_read_whole(&self) -> bool {
        let is_reviewed = |stage: &Stage| self.is_reviewed(stage, stage.latest());
        self.control.end == Some(End::Done) && self.stages.last().is_some_and(is_reviewed)
    }

    /// Returns whether a later review may reuse this one: every peer reviewed all of the change and
    /// gave a clear answer, and the user did not steer it.
    pub fn can_be_remembered(&self) -> bool {
        let Some(stage) = self.stages.last().filter(|_| self.review_only()) else {
            return false;
        };
        let is_clear = |call: &Call| {
            let has_decided = matches!(call.stance, Some(Stance::Approve | Stance::Object));
            let was_read = call.block().is_some_and(|it| it.unclear.is_none());
            was_read && (has_decided || self.ledger.iter().any(Finding::serious))
        };
        let has_read = |peer: &AgentId, part| {
            let mut reviews = self.reviews_of(stage, stage.latest());
            reviews.any(|it| it.order.agent == *peer && it.order.round == part && is_clear(it))
        };
        let mut parts = 1..=stage.parts().unwrap_or(1);
        let is_as_asked = self.control.steering.is_empty();
        // A review of format 2 has no facts, and so would pass without its holds.
        let was_proven = self.tip().is_some_and(|it| it.facts.is_some());
        is_as_asked
            && was_proven
            && self.is_read_whole()
            && parts.all(|part| self.peers().all(|peer| has_read(peer, part)))
    }

    /// Returns the findings that are unsettled and not dismissed, most severe first.
    pub fn standing_findings(&self, dismissed: &BTreeSet<FindingId>) -> Vec<&Finding> {
        let stands = |finding: &&Finding| {
            matches!(finding.fate, Fate::Open | Fate::Disputed) && !dismissed.contains(&finding.id)
        };
        let mut findings: Vec<_> = self.ledger.iter().filter(stands).collect();
        findings.sort_by_key(|finding| finding.says.severity);
        findings
    }

    /// Returns the first events of a review that starts from this one's findings. Their owners are
    /// asked to rule on them, unless alpha is to answer them first.
    pub fn findings_to_carry(
        &self,
        dismissed: &BTreeSet<FindingId>,
        for_alpha: bool,
    ) -> Vec<Event> {
        let mut events = vec![];
        for (index, old) in self.standing_findings(dismissed).into_iter().enumerate() {
            let mut says = old.says.clone();
            // The files that its command needs were in its author's copy, and are not carried over.
            let patch = old.call.and_then(|id| self.call(id)?.reply.patch.as_ref());
            says.repro
                .take_if(|_| patch.is_some() || !says.files.is_empty());
            says.repeats = None;
            let finding = FindingId(index + 1);
            let author = old.author.clone();
            let carried = FindingChange::Carried { says, author };
            let shown = (!for_alpha).then_some(FindingChange::Shown);
            let changes = [carried].into_iter().chain(shown);
            events.extend(changes.map(|change| Event::Finding { finding, change }));
        }
        events
    }
}
