//! What an agent said, once it has been read.

use serde::{Deserialize, Serialize};

use crate::engine::ids::{CommitId, FindingId};
use crate::engine::settings::choices::StageKind;
use crate::engine::words::{is_default, letters, words};

words!(Severity { Blocker = "blocker", Major = "major", Minor = "minor" });
words!(RulingKind { Resolved = "resolved", Upheld = "upheld", Withdrawn = "withdrawn" });
words!(AnswerKind {
    Fixed = "fixed",
    Rejected = "rejected",
    Deferred = "deferred",
    /// Right, but the fault is in the result of an earlier stage.
    Earlier = "earlier",
});
words!(Position { Agree = "agree", Disagree = "disagree" });
words!(
    /// What alpha says should happen after a stage.
    Advice { Proceed = "proceed", Blocked = "blocked", DoNotProceed = "do_not_proceed" });
words!(
    /// How far the two sides of a dispute have come together, from the furthest.
    CruxOutcome {
        AlreadyAligned = "already_aligned",
        Converged = "converged",
        PartialOverlap = "partial_overlap",
        NeedsInput = "needs_input",
        Irreconcilable = "irreconcilable",
    }
);
words!(
    /// Where a review stands on the work.
    Stance {
        Approve = "approve",
        Object = "object",
        Unclear = "unclear",
        /// Well formed, with no objection and no verdict. It is neither a yes nor a no.
        Silent = "silent",
    }
);

/// Why a reply cannot be taken at its word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unclear {
    /// Some word of it is unknown. A repair may say what was meant.
    Garbled(String),
    /// It holds signs of an objection that could not be read. A repair may state that, but cannot
    /// approve.
    MayObject(String),
}

impl Unclear {
    pub fn why(&self) -> &str {
        let (Self::Garbled(why) | Self::MayObject(why)) = self;
        why
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// The reply without the block that is meant for the program.
    pub prose: String,
    #[serde(skip_serializing_if = "is_default")]
    pub block: Option<ReplyBlock>,
    /// What the peer left in its sandbox.
    #[serde(skip_serializing_if = "is_default")]
    pub patch: Option<Patch>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReplyBlock {
    #[serde(skip_serializing_if = "is_default")]
    pub findings: Option<Vec<Objection>>,
    #[serde(skip_serializing_if = "is_default")]
    pub rulings: Vec<Ruling>,
    /// Why this is no review: the peer could not see the work, or gave no sign of having read it.
    #[serde(skip_serializing_if = "is_default")]
    pub unreviewed: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub unclear: Option<Unclear>,
    #[serde(skip_serializing_if = "is_default")]
    pub checked: String,
    /// Commands that the peer ran, each with its result.
    #[serde(skip_serializing_if = "is_default")]
    pub ran: Vec<String>,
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
    /// Alpha's message for the commit that lands the change.
    #[serde(skip_serializing_if = "is_default")]
    pub commit: String,
    /// Alpha's reason why `execute` needs no change.
    #[serde(skip_serializing_if = "is_default")]
    pub no_change: String,
    #[serde(skip_serializing_if = "is_default")]
    pub tasks: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub points: Vec<Point>,
    /// What the topic asked for and the change lacks. Only an empty list says that nothing is.
    #[serde(skip_serializing_if = "is_default")]
    pub unmet: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub flow: Vec<StageKind>,
    #[serde(skip_serializing_if = "is_default")]
    pub crux: Option<CruxOutcome>,
    #[serde(skip_serializing_if = "is_default")]
    pub synthesis: String,
    #[serde(skip_serializing_if = "is_default")]
    pub open_questions: Vec<String>,
}

impl ReplyBlock {
    /// Alpha ends the flow.
    pub fn halts(&self) -> bool {
        matches!(self.outcome, Some(Advice::Blocked | Advice::DoNotProceed))
    }

    /// A draft or a revision with this block needs no verdict after it.
    pub fn sums_up(&self) -> bool {
        !self.summary.is_empty() && self.unclear.is_none()
    }

    pub fn objections(&self) -> &[Objection] {
        self.findings.as_deref().unwrap_or_default()
    }

    /// It says no, or states a blocker or a major finding.
    pub fn objects(&self) -> bool {
        self.verdict == Some(Position::Disagree)
            || self.objections().iter().any(Objection::is_serious)
    }

    /// What the block says by itself, before the ledger is consulted.
    pub fn stance(&self) -> Stance {
        if self.objects() {
            Stance::Object
        } else if self.unclear.is_some() {
            Stance::Unclear
        } else if self.verdict == Some(Position::Agree)
            && self.findings.is_some()
            && self.unreviewed.is_none()
        {
            Stance::Approve
        } else {
            Stance::Silent
        }
    }
}

/// One thing that the topic asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub point: String,
    /// The test or the review that checks it.
    pub covered_by: Option<String>,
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
    /// It is about behaviour, and the peer ran nothing that shows it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guess: bool,
    /// The program made it of a `disagree` that named no blocker or major finding.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_a_bare_no: bool,
    /// The earlier finding that the peer says this only repeats.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeats: Option<FindingId>,
}

impl Objection {
    pub fn new(severity: Severity, title: String, detail: String) -> Self {
        Self {
            severity,
            title,
            detail,
            place: String::new(),
            repro: None,
            files: vec![],
            guess: false,
            is_a_bare_no: false,
            repeats: None,
        }
    }

    pub fn is_serious(&self) -> bool {
        self.severity != Severity::Minor
    }

    /// The title, as far as it tells one point from another.
    pub fn gist(&self) -> String {
        let gist = letters(&self.title);
        if gist.is_empty() {
            self.title.clone()
        } else {
            gist
        }
    }

    /// The file of `where`, without a line number.
    pub fn file(&self) -> &str {
        self.place
            .split([':', '#'])
            .next()
            .unwrap_or_default()
            .trim()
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
    pub commit: CommitId,
    pub diff: String,
}
