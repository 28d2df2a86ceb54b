//! The findings of a focus, in the order of their numbers.

use std::collections::BTreeMap;

use super::finding::{Fate, Finding, FindingChange, Moment, Proof, ThreadMove};
use crate::engine::agents::reply::Objection;
use crate::engine::ids::{AgentId, FindingId};

/// All the findings of a focus.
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

    pub(in crate::engine) fn get_mut(&mut self, id: FindingId) -> Option<&mut Finding> {
        self.findings.get_mut(id.0.checked_sub(1)?)
    }

    pub(in crate::engine) fn next_id(&self) -> FindingId {
        FindingId(self.findings.len() + 1)
    }

    /// Returns the findings with the same title, ignoring case and punctuation, oldest first.
    pub(in crate::engine) fn namesakes(&self, says: &Objection) -> impl Iterator<Item = &Finding> {
        let ids = self.by_title.get(&says.gist()).into_iter().flatten();
        ids.filter_map(|id| self.get(*id))
    }

    /// Records a change to a finding. It is ignored if the finding is unknown, or is raised with an
    /// id that is not the next.
    pub(in crate::engine) fn record(
        &mut self,
        id: FindingId,
        change: &FindingChange,
        when: Moment,
    ) {
        if id == self.next_id() {
            return self.add(id, change, when);
        }
        let Some(finding) = self.get_mut(id) else {
            return;
        };
        match change {
            FindingChange::Raised { .. }
            | FindingChange::Carried { .. }
            | FindingChange::Reported { .. }
            | FindingChange::Repeated(_) => {}
            FindingChange::Seconded(second) => {
                finding.says.severity = finding.says.severity.min(second.says.severity);
                finding.says.guess &= second.says.guess;
                finding.co_owners.push(second.by.agent.clone());
                finding.add_to_thread(
                    when,
                    Some(&second.by),
                    ThreadMove::Raised,
                    &second.says.detail,
                );
                finding.duplicates.push(second.clone());
            }
            FindingChange::Shown => finding.shown = true,
            FindingChange::Moved { by, what, why } => {
                finding.add_to_thread(when, by.as_ref(), what.clone(), why)
            }
            FindingChange::Contested => finding.contested += 1,
            FindingChange::Proved(proof) => finding.proof = *proof,
            FindingChange::Closed(fate) => {
                finding.fate = *fate;
                finding.closed = Some(when);
                if *fate == Fate::Disputed {
                    finding.crux.get_or_insert_default();
                }
            }
            FindingChange::Reopened => {
                finding.fate = Fate::Open;
                finding.closed = None;
                finding.answer = None;
            }
        }
    }

    fn add(&mut self, id: FindingId, change: &FindingChange, when: Moment) {
        let open = |says: &Objection, owner: &AgentId| Finding {
            id,
            says: says.clone(),
            author: owner.clone(),
            owner: owner.clone(),
            duplicates: vec![],
            co_owners: vec![],
            call: None,
            feedback_key: None,
            raised: when,
            task: None,
            about_code: true,
            fate: Fate::Open,
            closed: None,
            proof: Proof::None,
            answer: None,
            shown: false,
            contested: 0,
            thread: vec![],
            crux: None,
        };
        let (mut finding, by) = match change {
            FindingChange::Raised {
                says,
                by,
                task,
                about_code,
                proof,
            } => {
                let finding = Finding {
                    call: Some(by.call),
                    task: *task,
                    about_code: *about_code,
                    proof: *proof,
                    ..open(says, &by.agent)
                };
                (finding, Some(by))
            }
            FindingChange::Reported { feedback, owner } => {
                let finding = Finding {
                    author: AgentId::pull_request(),
                    feedback_key: Some(feedback.key.clone()),
                    ..open(&feedback.says, owner)
                };
                (finding, None)
            }
            FindingChange::Carried { says, author } => {
                let finding = Finding {
                    proof: says.repro.as_ref().map_or(Proof::None, |_| Proof::Pending),
                    ..open(says, author)
                };
                (finding, None)
            }
            _ => return,
        };
        let says = finding.says.clone();
        finding.add_to_thread(when, by, ThreadMove::Raised, &says.detail);
        self.by_title.entry(says.gist()).or_default().push(id);
        self.findings.push(finding);
    }
}
