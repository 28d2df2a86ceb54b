//! The findings of a focus, and the rules by which each opens and closes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    AgentId, Answer, AnswerKind, Call, CallId, Crux, FindingId, Light, Objection, Ran, Ruling, RulingKind,
    Severity, Time, words,
};

/// Rejected by alpha and upheld by its author this often, a finding goes to the human.
const UPHELD_TO_DISPUTE: u32 = 2;

words!(Fate {
    Open = "open",
    Resolved = "resolved",
    Withdrawn = "withdrawn",
    /// Right, but outside the topic.
    FollowUp = "follow_up",
    Disputed = "disputed",
    /// The human settled it.
    Decided = "decided",
});

#[derive(Clone, Debug, PartialEq)]
pub enum Proof {
    None,
    Pending,
    /// Its command failed on alpha's code. `checked` is the last (stage, version) that it ran on.
    Reproduced {
        checked: (usize, usize),
    },
    NotReproduced,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    Raised,
    Answered(AnswerKind),
    Ruled(RulingKind),
    /// A ruling that the finding's failing command overrode.
    Overruled(RulingKind),
    Ran(Light),
    Inherited,
    Decided,
}

/// Where and when something happened to a finding.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub at: Time,
    pub seq: usize,
    pub stage: usize,
    pub round: u32,
    pub version: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub when: Moment,
    /// `None` for the program and the human.
    pub by: Option<AgentId>,
    pub call: Option<CallId>,
    pub what: Move,
    pub why: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub id: FindingId,
    pub says: Objection,
    pub author: AgentId,
    /// Who may close it: the author, or the peer that inherited it.
    pub owner: AgentId,
    pub call: CallId,
    pub raised: Moment,
    pub task: Option<usize>,
    /// It is about code, so only an `execute` stage can settle it.
    pub about_code: bool,
    pub fate: Fate,
    pub closed: Option<Moment>,
    pub proof: Proof,
    /// Alpha's answer that has not been ruled on yet.
    pub answer: Option<AnswerKind>,
    /// Alpha has had the chance to answer since the last ruling.
    pub shown: bool,
    pub upheld: u32,
    pub thread: Vec<Entry>,
    pub crux: Option<Crux>,
}

impl Finding {
    pub fn serious(&self) -> bool {
        self.says.severity != Severity::Minor
    }

    pub fn reproduced(&self) -> bool {
        matches!(self.proof, Proof::Reproduced { .. })
    }

    /// Alpha took the point, and it held up.
    pub fn accepted(&self) -> bool {
        self.fate == Fate::Resolved || self.fate == Fate::FollowUp
    }

    pub(super) fn note(&mut self, when: Moment, call: Option<&Call>, what: Move, why: &str) {
        let by = call.map(|call| call.order.agent.clone());
        self.thread.push(Entry { when, by, call: call.map(|call| call.id), what, why: why.into() });
    }

    pub(super) fn close(&mut self, fate: Fate, when: Moment) {
        self.fate = fate;
        self.closed = Some(when);
        if fate == Fate::Disputed {
            self.crux.get_or_insert_default();
        }
    }

    pub(super) fn take_answer(&mut self, answer: &Answer, call: &Call, when: Moment) {
        self.note(when, Some(call), Move::Answered(answer.answer), &answer.why);
        self.answer = Some(answer.answer);
        if self.reproduced() && answer.answer != AnswerKind::Fixed {
            // Alpha contests a command that fails. No further argument can change either fact.
            self.close(Fate::Disputed, when);
        }
    }

    pub(super) fn take_ruling(&mut self, ruling: &Ruling, call: &Call, when: Moment) {
        // A slow review may predate alpha's latest answer, and then it is about something else.
        let answered_since =
            |entry: &Entry| entry.when.seq > call.seq && matches!(entry.what, Move::Answered(_));
        if self.thread.iter().any(answered_since) && ruling.ruling != RulingKind::Withdrawn {
            return;
        }
        if self.reproduced() && ruling.ruling != RulingKind::Upheld {
            return self.note(when, Some(call), Move::Overruled(ruling.ruling), &ruling.why);
        }
        self.note(when, Some(call), Move::Ruled(ruling.ruling), &ruling.why);
        self.shown = false;
        match (ruling.ruling, self.answer.take()) {
            (RulingKind::Resolved | RulingKind::Withdrawn, Some(AnswerKind::Deferred)) => {
                self.close(Fate::FollowUp, when)
            }
            (RulingKind::Resolved, Some(AnswerKind::Rejected)) | (RulingKind::Withdrawn, _) => {
                self.close(Fate::Withdrawn, when)
            }
            (RulingKind::Resolved, _) => self.close(Fate::Resolved, when),
            (RulingKind::Upheld, Some(AnswerKind::Rejected | AnswerKind::Deferred)) => {
                self.upheld += 1;
                if self.upheld >= UPHELD_TO_DISPUTE {
                    self.close(Fate::Disputed, when);
                }
            }
            (RulingKind::Upheld, _) => {}
        }
    }

    pub(super) fn take_run(&mut self, ran: &Ran, when: Moment) {
        self.note(when, None, Move::Ran(ran.light), &format!("{}\n{}", ran.ending, ran.output));
        if !self.reproduced() && ran.light != Light::Red {
            self.proof = Proof::NotReproduced;
            return;
        }
        self.proof = Proof::Reproduced { checked: (when.stage, when.version) };
        match ran.light {
            Light::Green if self.fate == Fate::Open => self.close(Fate::Resolved, when),
            Light::Green => {}
            Light::Red | Light::NotRun => {
                (self.fate, self.closed, self.answer) = (Fate::Open, None, None);
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    findings: Vec<Finding>,
    by_title: BTreeMap<String, Vec<FindingId>>,
}

impl Ledger {
    pub fn iter(&self) -> std::slice::Iter<'_, Finding> {
        self.findings.iter()
    }

    pub fn get(&self, id: FindingId) -> Option<&Finding> {
        self.findings.get(id.0.checked_sub(1)?)
    }

    pub fn with_fate(&self, fate: Fate) -> impl Iterator<Item = &Finding> {
        self.iter().filter(move |finding| finding.fate == fate)
    }

    pub(super) fn get_mut(&mut self, id: FindingId) -> Option<&mut Finding> {
        self.findings.get_mut(id.0.checked_sub(1)?)
    }

    /// The earlier finding that `says` only repeats.
    ///
    /// Two peers who make one point each keep their own finding, since neither may close the other's. A point
    /// that was mended in a plan may be broken again in the code, so what is settled counts only within its
    /// own stage and task. Disputes and the human's decisions stand for good.
    pub(super) fn repeated(&self, says: &Objection, call: &Call) -> Option<FindingId> {
        let stands = |finding: &&Finding| {
            let seen =
                finding.closed.filter(|closed| closed.seq <= call.seq || finding.owner == call.order.agent);
            let graver = says.severity < finding.says.severity && !finding.serious();
            match finding.fate {
                Fate::Open => finding.owner == call.order.agent && !graver,
                Fate::Disputed | Fate::Decided => seen.is_some(),
                _ => {
                    !graver
                        && seen.is_some_and(|closed| Some(closed.stage) == call.order.stage)
                        && finding.task == call.order.task
                }
            }
        };
        let same_file =
            |finding: &&Finding| [says.file(), ""].contains(&finding.says.file()) || says.file().is_empty();
        let namesakes = self.by_title.get(&says.gist())?.iter().filter_map(|id| self.get(*id));
        namesakes.filter(stands).find(same_file).map(|finding| finding.id)
    }

    pub(super) fn raise(
        &mut self,
        says: Objection,
        call: &Call,
        when: Moment,
        about_code: bool,
    ) -> &mut Finding {
        let proof = if about_code && says.repro.is_some() { Proof::Pending } else { Proof::None };
        let mut finding = Finding {
            id: FindingId(self.findings.len() + 1),
            author: call.order.agent.clone(),
            owner: call.order.agent.clone(),
            call: call.id,
            raised: when,
            task: call.order.task,
            about_code,
            fate: Fate::Open,
            closed: None,
            proof,
            answer: None,
            shown: false,
            upheld: 0,
            thread: vec![],
            crux: None,
            says,
        };
        finding.note(when, Some(call), Move::Raised, &finding.says.detail.clone());
        self.by_title.entry(finding.says.gist()).or_default().push(finding.id);
        self.findings.push_mut(finding)
    }
}
