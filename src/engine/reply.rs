//! What an agent said, once it has been read.

use serde::{Deserialize, Serialize};

use super::{CruxOutcome, FindingId, StageKind, is_default, words};

words!(Severity { Blocker = "blocker", Major = "major", Minor = "minor" });
words!(RulingKind { Resolved = "resolved", Upheld = "upheld", Withdrawn = "withdrawn" });
words!(AnswerKind { Fixed = "fixed", Rejected = "rejected", Deferred = "deferred" });
words!(Position { Agree = "agree", Disagree = "disagree" });
words!(
    /// What alpha says should happen after a stage.
    Advice { Proceed = "proceed", Blocked = "blocked", DoNotProceed = "do_not_proceed" });

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// The reply without the block that is meant for the program.
    pub prose: String,
    #[serde(skip_serializing_if = "is_default")]
    pub block: Option<Block>,
    /// What the peer left in its sandbox.
    #[serde(skip_serializing_if = "is_default")]
    pub patch: Option<Patch>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Block {
    #[serde(skip_serializing_if = "is_default")]
    pub findings: Option<Vec<Objection>>,
    #[serde(skip_serializing_if = "is_default")]
    pub rulings: Vec<Ruling>,
    /// Why this is no review: the peer could not see the work, or gave no sign of having read it.
    #[serde(skip_serializing_if = "is_default")]
    pub unreviewed: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub checked: String,
    #[serde(skip_serializing_if = "is_default")]
    pub verdict: Option<Position>,
    /// A peer's new version of its own draft.
    #[serde(skip_serializing_if = "is_default")]
    pub draft: String,
    #[serde(skip_serializing_if = "is_default")]
    pub answers: Option<Vec<Answer>>,
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: Option<Advice>,
    #[serde(skip_serializing_if = "is_default")]
    pub summary: String,
    #[serde(skip_serializing_if = "is_default")]
    pub next_action: String,
    #[serde(skip_serializing_if = "is_default")]
    pub tasks: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub flow: Vec<StageKind>,
    #[serde(skip_serializing_if = "is_default")]
    pub crux: Option<CruxOutcome>,
    #[serde(skip_serializing_if = "is_default")]
    pub synthesis: String,
    #[serde(skip_serializing_if = "is_default")]
    pub open_questions: Vec<String>,
}

impl Block {
    /// Alpha ends the flow.
    pub fn halts(&self) -> bool {
        matches!(self.outcome, Some(Advice::Blocked | Advice::DoNotProceed))
    }
}

/// A finding as a peer states it, before it has an id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objection {
    pub severity: Severity,
    pub title: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub detail: String,
    #[serde(default, rename = "where", skip_serializing_if = "is_default")]
    pub place: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub repro: Option<String>,
    /// Files of the peer's sandbox that `repro` needs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Vec<String>,
}

impl Objection {
    pub fn new(severity: Severity, title: String, detail: String) -> Self {
        Self { severity, title, detail, place: String::new(), repro: None, files: vec![] }
    }

    /// The title, as far as it tells one point from another.
    pub fn gist(&self) -> String {
        Some(super::letters(&self.title))
            .filter(|gist| !gist.is_empty())
            .unwrap_or_else(|| self.title.clone())
    }

    /// The file of `where`, without a line number.
    pub fn file(&self) -> &str {
        self.place.split([':', '#']).next().unwrap_or_default().trim()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub id: FindingId,
    pub ruling: RulingKind,
    pub why: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub id: FindingId,
    pub answer: AnswerKind,
    pub why: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    /// The whole sandbox as the peer left it.
    pub commit: String,
    pub diff: String,
}
