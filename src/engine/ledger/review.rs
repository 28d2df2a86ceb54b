//! What a peer's review does to the ledger: its rulings, its findings, and a `disagree` that names
//! no finding.

use std::collections::{BTreeMap, BTreeSet};

use super::argument::{self, ReviewScope};
use super::duplicate::is_one_fault;
use super::finding::{DuplicateReport, Fate, Finding, FindingChange, Proof};
use super::list::Ledger;
use crate::engine::agents::call::{Call, Step};
use crate::engine::agents::reply::{Objection, Position, ReplyBlock, Ruling, RulingKind, Severity};
use crate::engine::ids::FindingId;
use crate::engine::state::stage::Stage;

/// A peer's review, with the context that is needed to take it in.
pub struct PeerReview<'a> {
    pub call: &'a Call,
    pub prose: &'a str,
    pub block: &'a ReplyBlock,
    pub sight: ReviewScope,
    pub stage: &'a Stage,
    /// All of the focus's calls.
    pub calls: &'a [Call],
}

/// The changes that a review makes to the ledger, and whether it objects.
#[derive(Default)]
pub struct ReviewEffect {
    pub changes: Vec<(FindingId, FindingChange)>,
    /// Set when it opened a blocker or a major finding.
    pub raises_serious: bool,
    /// Set when it disagrees, or raises, restates or upholds a blocker or a major finding.
    pub objects: bool,
}

pub fn take(ledger: &Ledger, review: &PeerReview) -> ReviewEffect {
    let mut reading = LedgerUpdate {
        ledger,
        review,
        closed: BTreeMap::new(),
        raised: vec![],
        seconded: BTreeMap::new(),
        effect: ReviewEffect::default(),
    };
    reading.take_rulings();
    for says in review.block.objections() {
        reading.take_objection(says);
    }
    if review.block.verdict == Some(Position::Disagree) {
        reading.take_no();
    }
    reading.effect
}

/// The ledger with what the review has done to it so far.
struct LedgerUpdate<'a> {
    ledger: &'a Ledger,
    review: &'a PeerReview<'a>,
    closed: BTreeMap<FindingId, Fate>,
    raised: Vec<&'a Objection>,
    seconded: BTreeMap<FindingId, &'a Objection>,
    effect: ReviewEffect,
}

impl<'a> LedgerUpdate<'a> {
    fn fate(&self, finding: &Finding) -> Fate {
        self.closed
            .get(&finding.id)
            .copied()
            .unwrap_or(finding.fate)
    }

    /// Returns whether the reviewer holds the finding, and this stage can settle it.
    fn is_own(&self, finding: &Finding) -> bool {
        let within_reach = self.review.stage.executes() || !finding.about_code;
        finding.is_held_by(&self.review.call.order.agent) && within_reach
    }

    fn take_rulings(&mut self) {
        let rulings = &self.review.block.rulings;
        // Where a reply rules twice on one finding, the ruling that keeps it open counts.
        let upholding = rulings
            .iter()
            .filter(|ruling| ruling.ruling == RulingKind::Upheld);
        let mut ruled = BTreeSet::new();
        for ruling in upholding.chain(rulings.iter().rev()) {
            let Some(finding) = self.ledger.get(ruling.id) else {
                continue;
            };
            if !self.is_own(finding) || !ruled.insert(ruling.id) {
                continue;
            }
            if finding.fate != Fate::Open {
                self.take_second_thought(finding, ruling);
                continue;
            }
            if ruling.ruling == RulingKind::Upheld && finding.serious() {
                self.effect.objects = true;
            }
            for change in argument::ruled(finding, ruling, self.review.call, self.review.sight) {
                if let FindingChange::Closed(fate) = change {
                    self.closed.insert(finding.id, fate);
                }
                self.effect.changes.push((finding.id, change));
            }
        }
    }

    /// Reopens a blocker or a major finding that its owner upholds after all. One that its command
    /// closed stays closed.
    fn take_second_thought(&mut self, finding: &Finding, ruling: &Ruling) {
        let was_ruled_away = match finding.fate {
            Fate::Resolved => !finding.reproduced(),
            Fate::Withdrawn => true,
            _ => false,
        };
        if ruling.ruling == RulingKind::Upheld && finding.serious() && was_ruled_away {
            self.weigh(&finding.says);
            self.closed.insert(finding.id, Fate::Open);
            let changes = argument::upheld_again(ruling, self.review.call).into_iter();
            self.effect
                .changes
                .extend(changes.map(|change| (finding.id, change)));
        }
    }

    fn take_objection(&mut self, says: &'a Objection) {
        if self.raised.contains(&says) || self.seconded.values().any(|it| *it == says) {
            return;
        }
        let Some(earlier) = self.repeated_by(says) else {
            match self.reported_by_another(says) {
                Some(first) => self.second(first.id, says),
                None => {
                    self.raise(says.clone());
                    self.raised.push(says);
                }
            }
            return;
        };
        if says.is_serious() && matches!(self.fate(earlier), Fate::Open | Fate::Disputed) {
            self.effect.objects = true;
        }
        self.effect
            .changes
            .push((earlier.id, FindingChange::Repeated(self.review.call.id)));
    }

    /// Returns another peer's report of this fault in this version, if alpha has not been asked
    /// about it yet.
    fn reported_by_another(&self, says: &Objection) -> Option<&'a Finding> {
        let PeerReview { call, calls, .. } = *self.review;
        let is_fresh = |finding: &&Finding| {
            let Some([first, later @ ..]) = finding.call.and_then(|id| calls.get(id.0..)) else {
                return false;
            };
            let is_of_this_version =
                (first.order.stage, first.order.version) == (call.order.stage, call.order.version);
            let asks_about_it = |other: &Call| other.order.findings.contains(&finding.id);
            is_of_this_version && !later.iter().any(asks_about_it)
        };
        let is_anothers = |finding: &&Finding| {
            !finding.is_held_by(&call.order.agent) && !self.seconded.contains_key(&finding.id)
        };
        let open = self.ledger.with_fate(Fate::Open);
        open.filter(is_fresh)
            .filter(is_anothers)
            .find(|first| is_one_fault(&first.says, says))
    }

    fn second(&mut self, id: FindingId, says: &'a Objection) {
        self.weigh(says);
        self.seconded.insert(id, says);
        let second = DuplicateReport {
            by: argument::speaker(self.review.call),
            says: says.clone(),
        };
        self.effect
            .changes
            .push((id, FindingChange::Seconded(second)));
    }

    fn weigh(&mut self, new: &Objection) {
        if new.is_serious() {
            self.effect.raises_serious = true;
            self.effect.objects = true;
        }
    }

    /// Returns the earlier finding that `says` only repeats. A similar title alone is never enough.
    fn repeated_by(&self, says: &Objection) -> Option<&'a Finding> {
        let declared = says.repeats.and_then(|id| self.ledger.get(id));
        let declared = declared.filter(|earlier| self.may_be_declared(says, earlier));
        declared.or_else(|| {
            let mut at_same_place = self
                .ledger
                .namesakes(says)
                .filter(|earlier| earlier.says.place == says.place);
            at_same_place.find(|earlier| {
                self.still_stands(says, earlier) || self.is_disproved(says, earlier)
            })
        })
    }

    /// Returns whether to believe the reviewer that `says` only repeats `earlier`. It is not
    /// believed if that would lose an objection.
    fn may_be_declared(&self, says: &Objection, earlier: &Finding) -> bool {
        match self.fate(earlier) {
            Fate::Open | Fate::Disputed => self.still_stands(says, earlier),
            // Restating a fixed fault means that it is back.
            Fate::Resolved => !says.is_serious() || self.is_disproved(says, earlier),
            // Another peer gave the finding up. That binds this peer only if its verdict is
            // `agree`.
            Fate::Withdrawn | Fate::FollowUp if says.is_serious() && !self.is_own(earlier) => {
                self.review.block.verdict == Some(Position::Agree) && adds_nothing(says, earlier)
            }
            Fate::Withdrawn | Fate::FollowUp | Fate::Decided => adds_nothing(says, earlier),
        }
    }

    /// Returns whether `earlier` is still unsettled and covers `says`. Another peer's open finding
    /// does not count, since that peer could close it.
    fn still_stands(&self, says: &Objection, earlier: &Finding) -> bool {
        let stands = match self.fate(earlier) {
            Fate::Open => self.is_own(earlier),
            Fate::Disputed => true,
            _ => false,
        };
        stands && adds_nothing(says, earlier)
    }

    /// Returns whether `says` gives the same command that closed `earlier` by passing on the
    /// version under review.
    fn is_disproved(&self, says: &Objection, earlier: &Finding) -> bool {
        let ran_here = Proof::Reproduced {
            stage: self.review.stage.id,
            version: self.review.call.order.version,
        };
        earlier.fate == Fate::Resolved
            && earlier.proof == ran_here
            && says.repro == earlier.says.repro
    }

    /// Takes in a `disagree`. One that rests on no finding still counts, so it becomes a finding.
    fn take_no(&mut self) {
        self.effect.objects = true;
        let grounds_it = |finding: &Finding| match self.fate(finding) {
            Fate::Disputed => finding.is_held_by(&self.review.call.order.agent),
            Fate::Open => self.is_own(finding) && finding.serious(),
            _ => false,
        };
        if self.effect.raises_serious || self.ledger.iter().any(grounds_it) {
            return;
        }
        let PeerReview {
            call,
            prose,
            block,
            stage,
            ..
        } = *self.review;
        let detail = if prose.is_empty() {
            &block.checked
        } else {
            prose
        };
        let no = |title| Objection {
            is_a_bare_no: true,
            ..Objection::new(Severity::Major, title, detail.to_owned())
        };
        if call.order.step == Step::Final {
            // The rounds are over, so only the user can weigh it.
            let id = self.raise(no(format!(
                "Disagrees with the final version of {}",
                stage.dir
            )));
            self.effect
                .changes
                .push((id, FindingChange::Closed(Fate::Disputed)));
        } else {
            self.raise(no(format!(
                "Disagrees with version {} of {}",
                call.order.version, stage.dir
            )));
        }
    }

    fn raise(&mut self, says: Objection) -> FindingId {
        let PeerReview { call, stage, .. } = *self.review;
        let id = FindingId(self.ledger.next_id().0 + self.raised.len());
        self.weigh(&says);
        let about_code = stage.executes();
        let proof = if about_code && says.repro.is_some() {
            Proof::Pending
        } else {
            Proof::None
        };
        let by = argument::speaker(call);
        self.effect.changes.push((
            id,
            FindingChange::Raised {
                says,
                by,
                task: call.order.task,
                about_code,
                proof,
            },
        ));
        id
    }
}

/// Returns whether `says` neither makes a minor finding serious nor brings a new command as proof.
fn adds_nothing(says: &Objection, earlier: &Finding) -> bool {
    let graver = says.is_serious() && !earlier.serious();
    let new_proof = says.repro.is_some() && says.repro != earlier.says.repro;
    !graver && !new_proof
}
