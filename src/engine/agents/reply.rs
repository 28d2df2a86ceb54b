//! An agent's reply, after parsing.

use serde::{Deserialize, Serialize};

use crate::engine::ids::{CommitId, FindingId};
use crate::engine::settings::choices::StageKind;
use crate::engine::state::size::Question;
use crate::engine::state::size::Size;
use crate::engine::words::{is_default, letters, words};

words!(Severity { Blocker = "blocker", Major = "major", Minor = "minor" });
words!(RulingKind { Resolved = "resolved", Upheld = "upheld", Withdrawn = "withdrawn" });
words!(AnswerKind {
    Fixed = "fixed",
    Rejected = "rejected",
    Deferred = "deferred",
    /// The finding is right, but the fault is in the result of an earlier stage.
    Earlier = "earlier",
});
words!(Position { Agree = "agree", Disagree = "disagree" });
words!(
    /// What alpha says should happen after a stage.
    Advice { Proceed = "proceed", Blocked = "blocked", DoNotProceed = "do_not_proceed" });
words!(
    /// How close the two sides of a dispute have come, listed from closest to furthest apart.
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
        /// The review is well formed, but has no objection and no verdict.
        Silent = "silent",
    }
);

/// Why a reply's meaning is not certain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unclear {
    /// It uses a word that the program does not know. A repair may say what was meant.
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

/// An agent's parsed reply.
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

/// The JSON block of a reply, which is meant for the program. Each step uses some of the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReplyBlock {
    #[serde(skip_serializing_if = "is_default")]
    pub findings: Option<Vec<Objection>>,
    #[serde(skip_serializing_if = "is_default")]
    pub rulings: Vec<Ruling>,
    /// Why this does not count as a review: the peer could not see the work, or gave no sign of
    /// having read it.
    #[serde(skip_serializing_if = "is_default")]
    pub unreviewed: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub unclear: Option<Unclear>,
    /// What the reviewer says that it checked.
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
    /// The choices that the topic left open, and how alpha made them.
    #[serde(skip_serializing_if = "is_default")]
    pub assumptions: Vec<String>,
    /// Alpha's reason why `execute` needs no change.
    #[serde(skip_serializing_if = "is_default")]
    pub no_change: String,
    #[serde(skip_serializing_if = "is_default")]
    pub tasks: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub points: Vec<Point>,
    /// What the topic asked for and the change lacks. Only an empty list means that nothing is
    /// missing.
    #[serde(skip_serializing_if = "is_default")]
    pub unmet: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub flow: Vec<StageKind>,
    #[serde(skip_serializing_if = "is_default")]
    pub size: Option<Size>,
    #[serde(skip_serializing_if = "is_default")]
    pub questions: Vec<Question>,
    #[serde(skip_serializing_if = "is_default")]
    pub crux: Option<CruxOutcome>,
    #[serde(skip_serializing_if = "is_default")]
    pub synthesis: String,
    #[serde(skip_serializing_if = "is_default")]
    pub open_questions: Vec<String>,
}

impl ReplyBlock {
    /// Returns whether alpha ends the flow.
    pub fn halts(&self) -> bool {
        matches!(self.outcome, Some(Advice::Blocked | Advice::DoNotProceed))
    }

    /// Returns whether the block has a clear summary. A draft or a revision then needs no separate
    /// verdict.
    pub fn sums_up(&self) -> bool {
        !self.summary.is_empty() && self.unclear.is_none()
    }

    pub fn objections(&self) -> &[Objection] {
        self.findings.as_deref().unwrap_or_default()
    }

    /// Returns whether the block disagrees, or states a blocker or a major finding.
    pub fn objects(&self) -> bool {
        self.verdict == Some(Position::Disagree)
            || self.objections().iter().any(Objection::is_serious)
    }

    /// Returns the stance of the block by itself, before the ledger is consulted.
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
    /// Where the fault is, such as `src/a.rs:10`.
    #[serde(default, rename = "where", skip_serializing_if = "is_default")]
    pub place: String,
    /// A command that fails as long as the fault is there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repro: Option<String>,
    /// Files of the peer's sandbox that `repro` needs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Vec<String>,
    /// Set when it is about behaviour, and the peer ran nothing that shows it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guess: bool,
    /// Set when the program made it from a `disagree` that named no blocker or major finding.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_a_bare_no: bool,
    /// Set when the program made it from a failed run of the peer's blind tests.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_of_blind_tests: bool,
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
            is_of_blind_tests: false,
            repeats: None,
        }
    }

    pub fn is_serious(&self) -> bool {
        self.severity != Severity::Minor
    }

    /// Returns the title without case, spacing and punctuation, for comparing findings.
    pub fn gist(&self) -> String {
        let gist = letters(&self.title);
        if gist.is_empty() {
            self.title.clone()
        } else {
            gist
        }
    }

    /// Returns the first line that `place` names.
    pub fn line(&self) -> Option<usize> {
        let found = crate::text::pattern!(r"[:#]L?([0-9]+)").captures(&self.place)?;
        found[1].parse().ok()
    }

    /// Returns the file named in `place`, without a line number.
    pub fn file(&self) -> &str {
        self.place
            .split([':', '#'])
            .next()
            .unwrap_or_default()
            .trim()
    }
}

/// A peer's ruling on a finding that it owns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub id: FindingId,
    pub ruling: RulingKind,
    pub why: String,
}

/// Alpha's answer to a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub id: FindingId,
    pub answer: AnswerKind,
    pub why: String,
}

/// What a peer changed in its sandbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    /// The whole sandbox as the peer left it.
    pub commit: CommitId,
    pub diff: String,
}
